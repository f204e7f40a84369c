package thoth

import (
	"context"

	"github.com/thothcheck/thothcheck/helpers/history"
)

// Mark is a moment in the history. Its methods tell what has happened since.
type Mark struct {
	app   *App
	index int
}

// History is all that has happened in the check up to now.
func (a *App) History(ctx context.Context) history.Log {
	if a.booted() {
		raise(a.lease.Journal.Sync(ctx))
	}
	return a.seen()
}

// seen is as much of the history as has come in. It suits a condition that is waited on.
func (a *App) seen() history.Log {
	if !a.booted() {
		return nil
	}
	return a.lease.Journal.Log()
}

func (a *App) booted() bool { return a.lease != nil && a.lease.Journal != nil }

// Record adds what the check has found to the history, for the rules to judge.
func (a *App) Record(fact history.Fact) {
	if a.booted() {
		a.lease.Journal.Record(fact, nil)
	}
}

// Mark returns the present moment.
func (a *App) Mark(ctx context.Context) Mark { return Mark{a, len(a.History(ctx))} }

func (m Mark) arrived() history.Log { return m.app.seen()[m.index:] }

// Log is the history from the mark up to now.
func (m Mark) Log(ctx context.Context) history.Log { return m.app.History(ctx)[m.index:] }

// StartedPis lists the Pi processes that were started as agents, for whichever session or for none.
func (m Mark) StartedPis(ctx context.Context) (pids []int) {
	for _, start := range history.Select[history.PiStart](m.Log(ctx), nil) {
		pids = append(pids, start.Pi)
	}
	return pids
}

// LivePis lists those of them that are still alive.
func (m Mark) LivePis(ctx context.Context) []int {
	return m.app.Living(ctx, m.StartedPis(ctx))
}

// AgentRan reports whether any Pi has asked the model for a reply.
func (m Mark) AgentRan(ctx context.Context) bool {
	return len(history.Select[history.ModelRequest](m.Log(ctx), nil)) > 0
}

// Tools lists the tools that Pi last offered the model.
func (m Mark) Tools(ctx context.Context) (tools []string) {
	for _, request := range history.Select[history.ModelRequest](m.Log(ctx), nil) {
		tools = request.Tools
	}
	return tools
}

// Commands lists the types of the RPC commands that reached a Pi.
func (m Mark) Commands(ctx context.Context) (types []string) {
	for _, command := range history.Select[history.Command](m.Log(ctx), nil) {
		types = append(types, command.Type)
	}
	return types
}

// Answers lists the answers to dialogs that reached a Pi. The acknowledgement of a status request is none.
func (m Mark) Answers(ctx context.Context) (lines []string) {
	since := m.Log(ctx)
	for _, command := range history.Select(since, m.app.seen().AnswersDialog) {
		lines = append(lines, command.Line)
	}
	return lines
}

// Output lists the lines that the backend printed.
func (m Mark) Output(ctx context.Context) (lines []string) {
	for _, printed := range history.Select(m.Log(ctx), func(o history.Output) bool { return o.Service == backend }) {
		lines = append(lines, printed.Line)
	}
	return lines
}
