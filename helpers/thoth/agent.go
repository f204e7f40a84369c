package thoth

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/probe"
)

// agent is a session's Pi. The scripted model holds each request until a verb answers it, so between
// verbs the agent is running, and waiting for the model.
type agent struct {
	// Pi is the process, or 0 before the session has had one.
	Pi int
	// Dir is that process's working folder.
	Dir string

	// busy is set from a reply of the model's until its tool calls have ended.
	busy  bool
	ended bool
	gates *Stream
	// answered holds the events of earlier checks, which a new subscriber is replayed.
	answered History
	said     []string
}

// Start starts Pi for the session, and returns once its agent waits for the model.
func (s *Session) Start(ctx context.Context) {
	s.run(ctx, "start_runtime")
}

// Prompt sets the agent running again after EndRun.
func (s *Session) Prompt(ctx context.Context) {
	s.run(ctx, "prompt")
}

func (s *Session) run(ctx context.Context, operation string) {
	mark := s.app.Mark(ctx)
	s.Do(ctx, operation, nil)
	s.AwaitAgent(ctx, mark, operation)
}

// Wake sets the agent running, whether or not the backend has kept its Pi.
func (s *Session) Wake(ctx context.Context) {
	mark := s.app.Mark(ctx)
	reply := s.Do(ctx, "start_runtime", nil)
	s.app.Quiet(ctx, reply.Took)
	if mark.AgentRan(ctx) || len(mark.StartedPis(ctx)) > 0 || !s.app.Alive(ctx, s.Pi) {
		s.AwaitAgent(ctx, mark, "start_runtime")
	} else {
		s.Prompt(ctx)
	}
}

// AwaitAgent waits for the Pi that the operation set running to ask the model, and takes it as the session's.
func (s *Session) AwaitAgent(ctx context.Context, since Mark, operation string) {
	app := s.app
	var asked []record
	diedAtStart := func() bool {
		return len(since.StartedPis(ctx)) > 0 && len(since.LivePis(ctx)) == 0
	}
	ran, _ := app.withinStep(ctx, func() bool {
		asked = since.seen(ofKind(probe.KindModel, 0))
		return len(asked) > 0 || (len(since.seen(ofKind(probe.KindExit, 0))) > 0 && diedAtStart())
	})
	if len(asked) == 0 {
		output := since.Output(ctx)
		printed := app.Trail.Clip(strings.Join(output[max(0, len(output)-3):], " | "))
		Prove(!ran, app.Key(operation), "Pi ended before it asked the scripted model; the backend printed %q", printed)
		Prove(s.Pi != 0 || len(since.StartedPis(ctx)) > 0, "stack.shims.pi", "%s started no Pi through the shim; the backend printed %q", operation, printed)
		Prove(false, app.Key(operation), "after %s Pi never asked the scripted model; is the target set to {{model.provider}} and {{model.id}}?", operation)
	}
	if s.Pi != asked[len(asked)-1].PID {
		s.answered = nil
	}
	s.Pi, s.busy, s.ended = asked[len(asked)-1].PID, false, false
	for _, start := range (Mark{app: app}).seen(ofKind(probe.KindCall, s.Pi)) {
		s.Dir = start.Dir
	}
}

// ready leaves the agent waiting for the model, whatever an earlier row of a table did to it.
func (s *Session) ready(ctx context.Context) {
	switch {
	case s.Pi == 0:
		s.Start(ctx)
	case s.ended:
		s.Wake(ctx)
	case s.busy || !s.app.Alive(ctx, s.Pi):
		s.app.RestartBackend(ctx)
		s.Start(ctx)
	}
}

func (s *Session) say(ctx context.Context, turn probe.Turn) Mark {
	s.ready(ctx)
	mark := s.app.Mark(ctx)
	s.busy = true
	raise(s.app.probe().Say(ctx, s.Pi, turn))
	return mark
}

// ToolResult is how a tool call ended.
type ToolResult struct {
	Text string
	// IsError is Pi's own flag. It is set when the tool threw or a hook refused the call, and on newer
	// versions of Pi also when the tool set it.
	IsError bool
	// Threw and Returned say where the flag came from. With the flag and neither of them, Pi does not tell.
	Threw, Returned bool
	// PiDied is set when Pi went before the call ended.
	PiDied bool
	// Gates is how many dialogs the reviewer answered.
	Gates int
	// Args are the arguments, as JSON.
	Args string
}

func toolResult(line rpcLine) ToolResult {
	var result struct {
		Content []struct{ Text string }
		Details json.RawMessage
		IsError bool
	}
	_ = json.Unmarshal(line.Result, &result) // A result of another shape has no text.
	outcome := ToolResult{IsError: line.IsError, Returned: !line.IsError || result.IsError}
	// Pi makes the same bare result of everything that it catches: one text, and empty details.
	outcome.Threw = !outcome.Returned && len(result.Content) == 1 && string(result.Details) == "{}"
	for _, part := range result.Content {
		outcome.Text += part.Text
	}
	return outcome
}

func (s *Session) results(since Mark, calls []probe.ToolCall) (results []ToolResult, over bool) {
	ends := since.seen(func(r record) bool { return r.PID == s.Pi && r.rpc.Type == "tool_execution_end" })
	died := len(since.seen(ofKind(probe.KindExit, s.Pi))) > 0
	if !died && (len(ends) < len(calls) || len(since.seen(ofKind(probe.KindModel, s.Pi))) == 0) {
		return nil, false
	}
	for _, call := range calls {
		var result ToolResult
		if i := slices.IndexFunc(ends, func(r record) bool { return r.rpc.ToolCallID == call.ID }); i >= 0 {
			result = toolResult(ends[i].rpc)
		}
		result.PiDied = died
		results = append(results, result)
	}
	s.busy = false
	return results, true
}

// Bash is a call of Pi's bash tool.
func Bash(command string) probe.ToolCall {
	return probe.ToolCall{Name: "bash", Args: map[string]any{"command": command}}
}

// Call has the model make tool calls that open no dialog. Pi runs them side by side.
func (s *Session) Call(ctx context.Context, calls ...probe.ToolCall) []ToolResult {
	return s.turn(ctx, probe.Turn{Calls: calls})
}

func (s *Session) turn(ctx context.Context, turn probe.Turn) (results []ToolResult) {
	turn.Calls = slices.Clone(turn.Calls)
	for i := range turn.Calls {
		turn.Calls[i].ID = Marker("call")
	}
	mark := s.say(ctx, turn)
	s.app.Await(ctx, "timeouts.step", "Pi to run "+turn.Calls[0].Name, func() (over bool) {
		results, over = s.results(mark, turn.Calls)
		return over
	})
	Prove(!results[0].PiDied, "stack", "Pi went while it ran %s", turn.Calls[0].Name)
	return results
}

// Chat has the agent say something new and carry on, which publishes events.
func (s *Session) Chat(ctx context.Context) {
	word := Marker("said")
	s.said = append(s.said, word)
	s.turn(ctx, probe.Turn{Text: word, Calls: []probe.ToolCall{Bash("true")}})
}

// EndRun has the agent end its run, and returns once Pi has told the backend.
func (s *Session) EndRun(ctx context.Context) {
	mark := s.say(ctx, probe.Turn{Text: "That is all."})
	s.app.Await(ctx, "timeouts.step", "Pi to end its run", func() bool {
		return len(mark.seen(func(r record) bool { return r.PID == s.Pi && r.rpc.Type == "agent_end" })) > 0
	})
	s.busy, s.ended = false, true
}
