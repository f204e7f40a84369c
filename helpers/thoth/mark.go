package thoth

import (
	"context"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/internal/binding"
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

// Call is one run of tht.
type Call struct {
	Args []string
	// Stdout is what it printed, when a rule tapped it and it has ended.
	Stdout   string
	Standing bool
}

func (c Call) String() string {
	return binding.ShellLine(append([]string{probe.Tht}, c.Args...)...)
}

// Subcommand is the call up to its first flag, such as "tht phase current".
func (c Call) Subcommand() string {
	if end := slices.IndexFunc(c.Args, func(arg string) bool { return strings.HasPrefix(arg, "-") }); end > 0 {
		c.Args = c.Args[:end]
	}
	return c.String()
}

// Words are the first two arguments that are neither a flag nor its value. They name the command.
func (c Call) Words() (words []string) {
	for i, arg := range c.Args {
		isValue := i > 0 && strings.HasPrefix(c.Args[i-1], "-") && !strings.Contains(c.Args[i-1], "=")
		if !strings.HasPrefix(arg, "-") && !isValue && len(words) < 2 {
			words = append(words, arg)
		}
	}
	return words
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
func (m Mark) Calls(ctx context.Context, caller string, words ...string) (calls []Call) {
	log := m.Log(ctx)
	for _, made := range history.Select(log, func(c history.ThtCall) bool { return c.Caller == caller }) {
		call := Call{Args: made.Args, Standing: made.Standing}
		for _, printed := range history.Select(log, func(o history.ThtOutput) bool { return o.PID == made.PID }) {
			call.Stdout += printed.Text
		}
		if len(words) == 0 || call.End(words) >= 0 {
			calls = append(calls, call)
		}
	}
	return calls
}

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
