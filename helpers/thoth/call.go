package thoth

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/internal/binding"
)

// Call is one run of tht.
type Call struct {
	Args []string
	// Caller is probe.ByBackend or probe.ByPi, and Dir the folder that it was made in.
	Caller, Dir string
	// Stdin and Stdout are what it was sent and has printed, if a rule taps them and it has ended.
	Stdin, Stdout string
	// Standing is set if one of the profile's replies answered it, and AfterAnswer if a dialog had been answered since the mark.
	Standing, AfterAnswer bool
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

// commandWord matches a subcommand's name, which unlike an id or a path is the same in every call.
var commandWord = regexp.MustCompile(`^[a-z][a-z_:-]*$`)

// Words name the command: the first argument that is neither a flag nor its value, and the next if that is a plain word.
func (c Call) Words() []string {
	var words []string
	for i, arg := range c.Args {
		takesValue := i > 0 && strings.HasPrefix(c.Args[i-1], "-") && !strings.Contains(c.Args[i-1], "=")
		switch {
		case strings.HasPrefix(arg, "-") || takesValue && (words != nil || c.Args[i-1] != "--json"):
		case words == nil:
			words = []string{arg}
		case commandWord.MatchString(arg):
			return append(words, arg)
		default:
			return words
		}
	}
	return words
}

// Has reports whether there are words, and the arguments hold them in order.
func (c Call) Has(words []string) bool { return c.End(words) >= 0 }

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
	log, answered := m.Log(ctx), false
	for _, fact := range log {
		if command, ok := fact.(history.Command); ok && !answered {
			answered = log.AnswersDialog(command)
		}
		made, ok := fact.(history.ThtCall)
		if !ok || made.Caller != caller {
			continue
		}
		call := Call{Args: made.Args, Caller: caller, Dir: made.Dir, Standing: made.Standing, AfterAnswer: answered}
		for _, sent := range history.Select(log, func(i history.ThtInput) bool { return i.PID == made.PID }) {
			call.Stdin += sent.Text
		}
		for _, printed := range history.Select(log, func(o history.ThtOutput) bool { return o.PID == made.PID }) {
			call.Stdout += printed.Text
		}
		if len(words) == 0 || call.Has(words) {
			calls = append(calls, call)
		}
	}
	return calls
}
