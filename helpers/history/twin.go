package history

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Account says what came of a play: how each action was answered, and what is stored at the end. It holds no id or time.
type Account map[string]string

// How an account tells of an action, and of a session that the close has started again.
const (
	Served  = "served"
	Resumes = "resumes"
)

// Answer is how one step of a play was answered.
type Answer struct {
	Step int
	// Key is its name in an account, and Told the whole exchange.
	Key, Told string
	// MayFail is set if a circumstance entitles the target to refuse it, or to report a failure.
	MayFail bool
}

// Twin is a play under some circumstances, beside the account of the same play without them.
type Twin struct {
	Plain, Got Account
	Answers    []Answer
	// FailedAgain is an action that failed under a fault, and again once that was lifted.
	FailedAgain *Answer
}

// particulars matches the words that may differ from one play or crash to the next: those with a digit or a slash.
var particulars = regexp.MustCompile(`([\w.:+-]*[\d/][\w./:+-]* ?)+`)

// Masked is the text without its ids, times and paths.
func Masked(text string) string { return particulars.ReplaceAllString(text, "_") }

// SameOutcome is exercised by a play that has a plain twin. Once the target has openly answered in another way, all that
// it still owes is that its sessions can be resumed, and that the action works when it is tried again.
var SameOutcome = Rule{"twin/same-outcome", "a circumstance changes nothing, but for what the target openly refuses or reports as failed",
	each(func(log Log, t Twin) []Case {
		open, keys := false, slices.Sorted(maps.Keys(t.Plain))
		for _, answer := range t.Answers {
			plain, got := t.Plain[answer.Key], t.Got[answer.Key]
			keys = slices.DeleteFunc(keys, func(key string) bool { return key == answer.Key })
			if !open && !answer.MayFail && strings.HasPrefix(plain, Served) && !strings.HasPrefix(got, Served) {
				return differs(answer.Key, "step %d should be served, but: %s", answer.Step, answer.Told)
			}
			open = open || answer.MayFail && plain != got
		}
		for _, key := range keys {
			switch got, known := t.Got[key]; {
			case !known || got == t.Plain[key]:
			case !open || strings.HasSuffix(key, Resumes):
				return differs(key, "%s should be %q, but is %q", key, t.Plain[key], got)
			case t.FailedAgain != nil:
				return differs(key, "step %d still fails once its fault is lifted, so %s stays %q, and should be %q: %s",
					t.FailedAgain.Step, key, got, t.Plain[key], t.FailedAgain.Told)
			}
		}
		return log.failureShown()
	})}

func differs(key, format string, args ...any) []Case {
	return []Case{{Violation: fmt.Sprintf(format, args...), Spot: key}}
}

// failureShown needs no wording: a client that has seen a run succeed must get some event that it has not had before.
func (l Log) failureShown() []Case {
	turn, at := Last(l, func(t Turn) bool { return t.Fails })
	for _, client := range l[:max(at, 0)].Listeners(turn.Session) {
		earlier := Select(l[:at], func(r Received) bool { return r.Client == client })
		isNew := func(r Received) bool {
			return !slices.ContainsFunc(earlier, func(old Received) bool { return old.Name == r.Name && Masked(old.Data) == Masked(r.Data) })
		}
		if slices.ContainsFunc(earlier, func(r Received) bool { return r.Ends }) && !l[at:].tells(client, isNew) {
			return differs("", "%sthe model failed, and client %s got only what a run that succeeds gives it", l.stepAt(at), client)
		}
	}
	return []Case{{}}
}
