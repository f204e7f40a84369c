package thoth

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
)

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
	// RunEnded is set when an extension aborted the run. The calls beside the one that it meant may not have been tried.
	RunEnded bool
	// Dialogs is how many dialogs the reviewer answered.
	Dialogs int
	// Gates is the same number.
	//
	// Deprecated: use Dialogs.
	Gates int
	// Args are the arguments, as JSON.
	Args string
}

func toolResult(end history.ToolEnd) ToolResult {
	var result struct {
		Content []struct{ Text string }
		Details json.RawMessage
		IsError bool
	}
	_ = json.Unmarshal(end.Result, &result) // A result of another shape has no text.
	outcome := ToolResult{IsError: end.IsError, Returned: !end.IsError || result.IsError}
	// Pi makes the same bare result of everything that it catches: one text, and empty details.
	outcome.Threw = !outcome.Returned && len(result.Content) == 1 && string(result.Details) == "{}"
	for _, part := range result.Content {
		outcome.Text += part.Text
	}
	return outcome
}

// Idle reports whether the session's agent can take the model's next reply. One that cannot has died, or is stuck
// in a tool call, and only a restart of the backend is sure to free the session of it.
func (s *Session) Idle(ctx context.Context) bool {
	return !s.busy && s.app.Alive(ctx, s.Pi)
}

// ready leaves the agent waiting for the model.
func (s *Session) ready(ctx context.Context) {
	switch {
	case s.Pi == 0 || !s.app.Alive(ctx, s.Pi):
		s.Start(ctx)
	case s.ended && (!s.Op(op.Prompt).Bound() || Catch(func() { s.Prompt(ctx) }) != nil):
		s.Wake(ctx) // The backend may have ended Pi with its run.
	}
	ProveOfTarget(!s.busy, "the session's agent is still in an earlier tool call")
}

func (s *Session) say(ctx context.Context, turn probe.Turn) Mark {
	s.ready(ctx)
	mark := s.app.Mark(ctx)
	s.busy = true
	raise(s.app.probe().Say(ctx, s.Pi, turn))
	return mark
}

func (s *Session) runEnded(since Mark, settled bool) bool {
	return len(history.Select(since.arrived(), func(e history.RunEnd) bool { return e.Pi == s.Pi && (e.Settled || !settled) })) > 0
}

// results returns the calls' results once the turn is over: Pi has asked the model again, ended its run, or died.
func (s *Session) results(ctx context.Context, since Mark, calls []probe.ToolCall) (results []ToolResult, over bool) {
	log := since.arrived()
	ends := history.Select(log, func(e history.ToolEnd) bool { return e.Pi == s.Pi })
	asked := len(history.Select(log, func(r history.ModelRequest) bool { return r.Pi == s.Pi })) > 0
	died, ended := log.Exited(s.Pi), s.runEnded(since, false)
	if !died && !ended && (len(ends) < len(calls) || !asked) {
		return nil, false
	}
	if ended {
		s.noteRunEnd(ctx, since)
	}
	for _, call := range calls {
		var result ToolResult
		i := slices.IndexFunc(ends, func(e history.ToolEnd) bool { return e.CallID == call.ID })
		if i >= 0 {
			result = toolResult(ends[i])
		}
		// A backend may end Pi with its run, and that is no death.
		result.PiDied, result.RunEnded = died && (!ended || i < 0), ended
		results = append(results, result)
	}
	s.busy = false
	return results, true
}

// noteRunEnd waits for Pi to take prompts again. Versions that never say so are ready by then.
func (s *Session) noteRunEnd(ctx context.Context, since Mark) {
	s.app.Within(ctx, promptAnswer, func() bool { return s.runEnded(since, true) || since.arrived().Exited(s.Pi) })
	s.busy, s.ended = false, true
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
		results, over = s.results(ctx, mark, turn.Calls)
		return over
	})
	Prove(!results[0].PiDied, "stack", "Pi went while it ran %s", turn.Calls[0].Name)
	return results
}

// Chat has the agent say a new word and carry on, which publishes events.
func (s *Session) Chat(ctx context.Context) {
	word := Marker("said")
	s.said = append(s.said, word)
	s.turn(ctx, probe.Turn{Text: word, Calls: []probe.ToolCall{Bash("true")}})
}

// Said lists the words of every Chat so far.
func (s *Session) Said() []string { return slices.Clip(s.said) }

// EndRun has the agent end its run, and returns once Pi has told the backend.
func (s *Session) EndRun(ctx context.Context) {
	mark := s.say(ctx, probe.Turn{Text: "That is all."})
	s.app.Await(ctx, "timeouts.step", "Pi to end its run", func() bool { return s.runEnded(mark, false) })
	s.noteRunEnd(ctx, mark)
}
