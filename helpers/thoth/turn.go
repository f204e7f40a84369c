package thoth

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
)

// Turn is a reply of the scripted model's, which an agent has been given.
type Turn struct {
	session *Session
	pi      int
	since   Mark
	calls   []*ToolCall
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
	// RunEnded is set when an extension aborted the run. The calls beside the one that it meant may not have been tried.
	RunEnded bool
	// Dialogs is how many dialogs the reviewer answered.
	Dialogs int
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

// give hands the session's agent the model's reply, and does not wait. It returns nil unless the agent waits for one.
func (s *Session) give(ctx context.Context, reply probe.Turn, said history.Text, calls ...*ToolCall) *Turn {
	app, since := s.app, s.app.Mark(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	agent := s.Agent()
	if !agent.Waiting {
		return nil
	}
	turn := &Turn{session: s, pi: agent.Pi, since: since, calls: calls}
	for _, call := range calls {
		call.ID = Marker("call")
		reply.Calls = append(reply.Calls, call.ToolCall)
		if len(call.step.Answers) > 0 {
			s.review = turn
		}
	}
	app.Record(history.Turn{Pi: agent.Pi, Session: s.Name, Said: said, Fails: reply.Error != ""})
	if err := app.probe().Say(ctx, agent.Pi, reply); err != nil && app.Alive(ctx, agent.Pi) {
		raise(err)
	}
	return turn
}

// BeginCalls has the model make the calls, in one message. Like each verb that begins a turn, it does not wait, and
// returns nil if no agent of the session's waits for the model.
func (s *Session) BeginCalls(ctx context.Context, calls ...*ToolCall) *Turn {
	return s.give(ctx, probe.Turn{}, history.Text{}, calls...)
}

// BeginSaying has the model say the text and carry on.
func (s *Session) BeginSaying(ctx context.Context, text history.Text) *Turn {
	return s.give(ctx, probe.Turn{Text: text.Whole}, text, &ToolCall{ToolCall: Bash("true")})
}

// BeginEnding has the model say the text and end its run.
func (s *Session) BeginEnding(ctx context.Context, text history.Text) *Turn {
	return s.give(ctx, probe.Turn{Text: text.Whole}, text)
}

// BeginFailing has the model answer with an error.
func (s *Session) BeginFailing(ctx context.Context, message string) *Turn {
	return s.give(ctx, probe.Turn{Error: message}, history.Text{})
}

func (t *Turn) endedRun(settled bool) bool {
	return history.Has(t.since.arrived(), func(e history.RunEnd) bool { return e.Pi == t.pi && (e.Settled || !settled) })
}

// Over reports whether Pi has since asked the model again, ended its run, or died.
func (t *Turn) Over() bool {
	log := t.since.arrived()
	asked := history.Has(log, func(r history.ModelRequest) bool { return r.Pi == t.pi })
	// Pi's request to the model may reach the history before the ends of the calls do.
	return log.Exited(t.pi) || t.endedRun(false) || asked && !slices.ContainsFunc(t.calls, t.isOpen)
}

func (t *Turn) isOpen(call *ToolCall) bool {
	return !history.Has(t.since.arrived(), func(e history.ToolEnd) bool { return e.CallID == call.ID })
}

// results says how each call of a turn that is over has ended.
func (t *Turn) results() (results []ToolResult) {
	log, ended := t.since.arrived(), t.endedRun(false)
	for _, call := range t.calls {
		var result ToolResult
		end, at := history.Last(log, func(e history.ToolEnd) bool { return e.CallID == call.ID })
		if at >= 0 {
			result = toolResult(end)
		}
		// A backend may end Pi with its run, and that is no death.
		result.PiDied, result.RunEnded = log.Exited(t.pi) && (!ended || at < 0), ended
		results = append(results, result)
	}
	return results
}

// await waits until the turn is over or the condition holds, and after the end of a run, until Pi takes prompts again.
func (t *Turn) await(ctx context.Context, key, what string, condition func() bool) {
	app := t.session.app
	app.Await(ctx, key, what, func() bool { return t.Over() || condition != nil && condition() })
	if t.endedRun(false) {
		// Versions of Pi that never say so are ready by then.
		app.Within(ctx, promptAnswer, func() bool { return t.endedRun(true) || t.since.arrived().Exited(t.pi) })
	}
}

// Idle reports whether the session's agent can take the model's next reply. One that cannot has died, or is stuck
// in a tool call, and only a restart of the backend is sure to free the session of it.
func (s *Session) Idle(ctx context.Context) bool {
	agent := s.app.History(ctx).Agent(s.Name)
	return (agent.Waiting || agent.Idle) && s.app.Alive(ctx, agent.Pi)
}

// ready leaves the agent waiting for the model.
func (s *Session) ready(ctx context.Context) {
	switch agent := s.app.History(ctx).Agent(s.Name); {
	case !agent.Ran() || !s.app.Alive(ctx, agent.Pi):
		s.Start(ctx)
	case agent.Idle && (!s.Op(op.Prompt).Bound() || Catch(func() { s.Prompt(ctx) }) != nil):
		s.Wake(ctx) // The backend may have ended Pi with its run.
	}
}

// taken proves that the agent took a turn.
func taken(turn *Turn) *Turn {
	ProveOfTarget(turn != nil, "the session's agent does not wait for the model: it is still in an earlier tool call, or has gone")
	return turn
}

// Bash is a call of Pi's bash tool.
func Bash(command string) probe.ToolCall {
	return probe.ToolCall{Name: "bash", Args: map[string]any{"command": command}}
}

// Call has the model make tool calls that open no dialog, and waits for their results. Pi runs them side by side.
func (s *Session) Call(ctx context.Context, calls ...probe.ToolCall) []ToolResult {
	var own []*ToolCall
	for _, call := range calls {
		own = append(own, &ToolCall{ToolCall: call})
	}
	s.ready(ctx)
	return taken(s.BeginCalls(ctx, own...)).complete(ctx)
}

func (t *Turn) complete(ctx context.Context) []ToolResult {
	t.await(ctx, "timeouts.step", "Pi to run "+t.calls[0].Name, nil)
	results := t.results()
	Prove(!results[0].PiDied, "stack", "Pi went while it ran %s", t.calls[0].Name)
	return results
}

// Chat has the agent say a new word and carry on, which publishes events. It returns the word.
func (s *Session) Chat(ctx context.Context) string {
	word := Marker("said")
	s.ready(ctx)
	taken(s.BeginSaying(ctx, history.Text{Marker: word, Whole: word})).complete(ctx)
	return word
}

// Said lists the unique word of each text that the model has said in the session.
func (s *Session) Said() (words []string) {
	for _, turn := range history.Select(s.app.seen(), func(t history.Turn) bool { return t.Session == s.Name && t.Said.Marker != "" }) {
		words = append(words, turn.Said.Marker)
	}
	return words
}

// EndRun has the agent end its run, and returns once Pi has told the backend.
func (s *Session) EndRun(ctx context.Context) {
	s.ready(ctx)
	turn := taken(s.BeginEnding(ctx, history.Text{Whole: "That is all."}))
	turn.await(ctx, "timeouts.step", "Pi to end its run", nil)
	ProveOfTarget(turn.endedRun(false), "the model gave its last reply, and Pi did not end its run")
}
