// Package history holds what has happened on a stack, as typed facts, and the rules that judge it. Specs, scenarios and
// the explorer all use these. It does no I/O, so every rule can be tried on a history that is written by hand.
package history

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/internal/platform/steady"
)

// Rule is something that a correct target never breaks.
type Rule struct {
	// ID is the promise or the finding that owns the rule, a slash and a name. Reports and waivers hold it.
	ID string
	// Promise states the rule. It is reported as what was expected.
	Promise string
	// Cases has an entry for each time that the history held the situation which the rule is about.
	Cases func(Log) []Case
}

// Case is one exercise of a rule.
type Case struct {
	// Violation says how the rule was broken, and is empty if it was kept.
	Violation string
	// Spot tells faults apart that break one rule.
	Spot string
	// at is the place of the fact that decided it, if there is one.
	at int
}

// Violation is a broken rule.
type Violation struct {
	// Check is the rule's id.
	Check                    string
	Expected, Observed, Spot string
}

// Violation returns the first case that breaks the rule, or nil.
func (r Rule) Violation(log Log) *Violation { return r.firstBroken(r.Cases(log)) }

// KeptAtEnd reports whether the history's last fact breaks nothing.
func (r Rule) KeptAtEnd(log Log) bool {
	return r.firstBroken(slices.DeleteFunc(r.Cases(log), func(c Case) bool { return c.at < len(log)-1 })) == nil
}

func (r Rule) firstBroken(cases []Case) *Violation {
	for _, c := range cases {
		if c.Violation != "" {
			return &Violation{Check: r.ID, Expected: r.Promise, Observed: c.Violation, Spot: c.Spot}
		}
	}
	return nil
}

// Promise is a guarantee of any correct target. The promises decide a scenario.
type Promise struct {
	Name, Title string
	Rules       []Rule
}

// Promises lists them. A cause tends to come before its effects.
var Promises = []Promise{
	{"ownership", "The backend exits only when told to, and a Pi outlives neither it nor its session",
		[]Rule{StaysUp, ExitsWhenTold, OnePi, NoOrphan}},
	{"progress", "Once faults are lifted, every request is answered and every run gets somewhere",
		[]Rule{RequestAnswered, RunAdvances, EndSeen, DeathSeen, DialogAnswerable}},
	{"acknowledgement", "The stored state is some serial order of what was acknowledged",
		[]Rule{SessionSerial, SettingSerial, AllOrNothing, RecordedOnce, RefusalCounts, ReopenIsAtomic}},
	{"ledger", "The ledger only grows, and folds to the phase",
		[]Rule{LedgerOnlyGrows, PhaseFollowsMoves, FinishedIsFrozen}},
	{"delivery", "Each client gets its own session's output, unchanged, once and in order",
		[]Rule{OwnSession, Unchanged, DeliveredOnce, InOrder, NothingLost}},
	{"content", "What works on plain text works on awkward text, or is refused with no effect",
		[]Rule{StreamedIntact, StoredIntact, WholeEffect}},
	{"workspace", "Work is done in the workspace that was named", []Rule{RequestInPlace, AgentInPlace}},
	{"secrets", "A password in the configuration reaches no client", []Rule{SecretsStay}},
	{"resources", "What the backend holds levels off", []Rule{LevelsOff}},
	{"twin", "A circumstance changes nothing in silence", []Rule{SameOutcome}},
}

// ofFindings are the rules that only a finding of the audit owns.
var ofFindings = []Rule{ExactDelivery, FailedStartEndsPi, NextStartWorks, FinishedNeverResumes}

// Rules lists every rule, the promises' first.
func Rules() (all []Rule) {
	for _, promise := range Promises {
		all = append(all, promise.Rules...)
	}
	return append(all, ofFindings...)
}

// Judge returns the first violation of each rule that the history breaks.
func Judge(log Log) (violations []Violation) {
	for _, rule := range Rules() {
		if broken := rule.Violation(log); broken != nil {
			violations = append(violations, *broken)
		}
	}
	return violations
}

// BrokenPromises is Judge for the rules of the promises.
func BrokenPromises(log Log) []Violation {
	return slices.DeleteFunc(Judge(log), func(v Violation) bool {
		return !slices.ContainsFunc(Promises, func(p Promise) bool { return strings.HasPrefix(v.Check, p.Name+"/") })
	})
}

// each judges every fact of one type, given the history before it.
func each[T Fact](judge func(before Log, fact T) []Case) func(Log) []Case {
	return func(log Log) (cases []Case) {
		for at, fact := range log {
			typed, ok := fact.(T)
			if !ok {
				continue
			}
			for _, c := range judge(log[:at], typed) {
				c.at = at
				cases = append(cases, c)
			}
		}
		return cases
	}
}

// eventually makes a rule that the target has some time to keep. It is judged only at its own deadlines.
func eventually(id, promise string, judge func(before Log, deadline Deadline) []Case) Rule {
	return Rule{id, promise, each(func(before Log, deadline Deadline) []Case {
		if deadline.Rule != id {
			return nil
		}
		return judge(before, deadline)
	})}
}

// both joins the cases of a rule that is about two kinds of situation.
func both(first, second func(Log) []Case) func(Log) []Case {
	return func(log Log) []Case { return append(first(log), second(log)...) }
}

// brokenIf is one case, with the violation that it has if it is broken.
func brokenIf(broken bool, format string, args ...any) []Case {
	if !broken {
		return []Case{{}}
	}
	return []Case{{Violation: cmp.Or(fmt.Sprintf(format, args...), "it was broken")}}
}

// Few lists the first items, and counts the rest.
func Few[T any](items []T) string {
	const shown = 4
	var texts []string
	for _, item := range items[:min(len(items), shown)] {
		texts = append(texts, fmt.Sprint(item))
	}
	if len(items) > shown {
		texts = append(texts, fmt.Sprintf("and %d more %s", len(items)-shown, steady.Mark(fmt.Sprint(items[shown:]))))
	}
	return strings.Join(texts, ", ")
}
