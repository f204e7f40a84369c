// Package history holds what a check has observed of a target, as typed values, and the named invariants
// that judge them. It does no I/O, so every invariant can be tried on a history that is written by hand.
package history

import (
	"fmt"
	"strings"

	"github.com/onsi/gomega/types"

	"github.com/thothcheck/thothcheck/internal/platform/steady"
)

// Invariant is a rule that a correct target never breaks.
type Invariant[T any] struct {
	// Promise states the rule. It is reported as what was expected.
	Promise string
	// Violation describes how the observation breaks the rule, or returns "" if it does not.
	Violation func(T) string
}

// Uphold returns a Gomega matcher for an observation that keeps the invariant.
func Uphold[T any](invariant Invariant[T]) types.GomegaMatcher {
	return &upholder[T]{Invariant: invariant}
}

type upholder[T any] struct {
	Invariant[T]
	violation string
}

func (u *upholder[T]) Match(actual any) (bool, error) {
	observation, ok := actual.(T)
	if !ok {
		return false, fmt.Errorf("the matcher for %q takes a %T, not a %T", u.Promise, observation, actual)
	}
	u.violation = u.Violation(observation)
	return u.violation == "", nil
}

func (u *upholder[T]) FailureMessage(any) string {
	return "expected: " + u.Promise + "\nobserved: " + u.violation
}

func (u *upholder[T]) NegatedFailureMessage(any) string {
	return "expected: it is not true that " + u.Promise + "\nobserved: " + u.Promise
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
