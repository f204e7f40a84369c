package thoth

import (
	"context"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/probe"
)

// Mark is a moment in the stack's life. Its methods tell what has happened since.
type Mark struct {
	app   *App
	index int
}

// Mark returns the present moment.
func (a *App) Mark(ctx context.Context) Mark {
	raise(a.journal.fetch(ctx, 0))
	return Mark{a, len(a.journal.from(0))}
}

// seen returns the matching records that have arrived so far. It suits a condition that is waited on.
func (m Mark) seen(match func(record) bool) []record {
	var found []record
	for _, entry := range m.app.journal.from(m.index) {
		if match(entry) {
			found = append(found, entry)
		}
	}
	return found
}

// all returns every matching record up to now.
func (m Mark) all(ctx context.Context, match func(record) bool) []record {
	raise(m.app.journal.fetch(ctx, 0))
	return m.seen(match)
}

func ofKind(kind string, pid int) func(record) bool {
	return func(r record) bool { return r.Kind == kind && (pid == 0 || r.PID == pid) }
}

// Call is one run of tht.
type Call struct {
	Args []string
	// Stdout is what it printed, when a rule tapped it and it has ended.
	Stdout   string
	Standing bool
}

func (c Call) String() string {
	return shellLine(append([]string{probe.Tht}, c.Args...))
}

// End is the position of the last of the words in the arguments, or -1 unless all are there in order.
func (c Call) End(words []string) int {
	end := -1
	for _, word := range words {
		next := slices.Index(c.Args[end+1:], word)
		if next < 0 {
			return -1
		}
		end += next + 1
	}
	return end
}

// Flag finds a flag under any of its spellings, and returns its position, or -1, and its value.
func (c Call) Flag(spellings ...string) (position int, value string) {
	for i, arg := range c.Args {
		name, value, joined := strings.Cut(arg, "=")
		if !slices.Contains(spellings, name) {
			continue
		}
		if !joined && i+1 < len(c.Args) {
			value = c.Args[i+1]
		}
		return i, value
	}
	return -1, ""
}

// Calls lists the tht calls that hold the words, by probe.ByBackend or probe.ByPi.
func (m Mark) Calls(ctx context.Context, caller string, words ...string) []Call {
	var calls []Call
	for _, entry := range m.all(ctx, ofKind(probe.KindCall, 0)) {
		call := Call{Args: entry.Args, Standing: entry.Standing}
		if entry.Program != probe.Tht || entry.Caller != caller || (len(words) > 0 && call.End(words) < 0) {
			continue
		}
		for _, printed := range m.seen(ofKind(probe.KindStdout, entry.PID)) {
			call.Stdout += printed.Text
		}
		calls = append(calls, call)
	}
	return calls
}

// StartedPis lists the Pi processes that were started as agents.
func (m Mark) StartedPis(ctx context.Context) []int {
	var pids []int
	for _, entry := range m.all(ctx, ofKind(probe.KindCall, 0)) {
		if entry.Program == probe.Pi && slices.ContainsFunc(entry.Args, func(arg string) bool { return arg == "rpc" || arg == "--mode=rpc" }) {
			pids = append(pids, entry.PID)
		}
	}
	return pids
}

// LivePis lists those of them that are still alive.
func (m Mark) LivePis(ctx context.Context) []int {
	return slices.DeleteFunc(m.StartedPis(ctx), func(pid int) bool { return !m.app.Alive(ctx, pid) })
}

// AgentRan reports whether any Pi has asked the model for a reply.
func (m Mark) AgentRan(ctx context.Context) bool {
	return len(m.all(ctx, ofKind(probe.KindModel, 0))) > 0
}

// Tools lists the tools that Pi last offered the model.
func (m Mark) Tools(ctx context.Context) []string {
	var tools []string
	for _, entry := range m.all(ctx, ofKind(probe.KindModel, 0)) {
		tools = entry.Tools
	}
	return tools
}

// Commands lists the types of the RPC commands that reached a Pi.
func (m Mark) Commands(ctx context.Context) []string {
	var types []string
	for _, entry := range m.all(ctx, ofKind(probe.KindToPi, 0)) {
		types = append(types, entry.rpc.Type)
	}
	return types
}

// Answers lists the answers to dialogs that reached a Pi.
func (m Mark) Answers(ctx context.Context) []string {
	return texts(m.all(ctx, func(r record) bool { return r.Kind == probe.KindToPi && r.rpc.Type == "extension_ui_response" }))
}

// Output lists the lines that the backend printed.
func (m Mark) Output(ctx context.Context) []string {
	return texts(m.all(ctx, func(r record) bool { return r.Kind == probe.KindOutput && r.Service == backend }))
}

func texts(records []record) []string {
	var lines []string
	for _, entry := range records {
		lines = append(lines, entry.Text)
	}
	return lines
}
