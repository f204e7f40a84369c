package promise

import "github.com/thothcheck/thothcheck/helpers/history"

// Promise is a guarantee of a correct target.
type Promise struct {
	Name, Title string
	Rules       []Rule
}

// Rule is one way to break a promise. Reports and waivers hold its name, so that never changes.
type Rule struct {
	Name string
	history.Invariant[History]
	// spot, if set, says where a history that breaks the rule does so.
	spot func(History) string
}

func rule(name, holds string, violation func(History) string) Rule {
	return Rule{Name: name, Invariant: history.Invariant[History]{Promise: holds, Violation: violation}}
}

// spotted is a rule that many unrelated faults can break. Its function returns a spot beside the violation.
func spotted(name, holds string, violation func(History) (observed, spot string)) Rule {
	r := rule(name, holds, func(h History) string { observed, _ := violation(h); return observed })
	r.spot = func(h History) string { _, spot := violation(h); return spot }
	return r
}

// All lists the promises. A cause tends to come before its effects.
var All = []Promise{
	{"ownership", "The backend exits only when told to, and a Pi outlives neither it nor its session", ownership},
	{"progress", "Once faults are lifted, every request is answered and every run gets somewhere", progress},
	{"acknowledgement", "The stored state is some serial order of what was acknowledged", acknowledgement},
	{"ledger", "The ledger only grows, and folds to the phase", ledger},
	{"delivery", "Each client gets its own session's output, unchanged, once and in order", delivery},
	{"content", "What works on plain text works on awkward text, or is refused with no effect", content},
}

// Violation is a broken rule.
type Violation struct {
	// Check is the promise's name, a slash and the rule's.
	Check              string
	Expected, Observed string
	// Spot tells faults apart that break one rule: two violations with different spots are of different faults.
	Spot string
}

// Judge returns the first violation of each rule that the history breaks.
func Judge(h History) (violations []Violation) {
	for _, promise := range All {
		for _, r := range promise.Rules {
			if observed := r.Violation(h); observed != "" {
				v := Violation{Check: promise.Name + "/" + r.Name, Expected: r.Promise, Observed: observed}
				if r.spot != nil {
					v.Spot = r.spot(h)
				}
				violations = append(violations, v)
			}
		}
	}
	return violations
}

// first returns the first violation among the items.
func first[T any](items []T, violation func(T) string) string {
	for _, item := range items {
		if found := violation(item); found != "" {
			return found
		}
	}
	return ""
}
