package history

import (
	"fmt"
	"slices"

	"github.com/onsi/gomega/types"
)

// Invariant is a rule about one value, where a Rule is about a history.
type Invariant[T any] struct {
	// Promise states the rule. It is reported as what was expected.
	Promise string
	// Violation describes how the value breaks the rule, or returns "" if it does not.
	Violation func(T) string
}

// Standard is a Rule or an Invariant.
type Standard interface {
	judge(actual any) (promise, violation string)
}

func (i Invariant[T]) judge(actual any) (promise, violation string) {
	return i.Promise, i.Violation(actual.(T))
}

// Unexercised is the panic of a matcher whose rule was not put to the test. It makes a check inconclusive.
type Unexercised struct{ Rule Rule }

func (u Unexercised) Error() string { return "nothing put this rule to the test: " + u.Rule.Promise }

// judge leaves out the cases of a table's earlier rows.
func (r Rule) judge(actual any) (promise, violation string) {
	log := actual.(Log)
	_, start := Last[RowBoundary](log, nil)
	cases := slices.DeleteFunc(r.Cases(log), func(c Case) bool { return c.at > 0 && c.at < start })
	if len(cases) == 0 {
		panic(Unexercised{r})
	}
	var violations []string
	for _, c := range cases {
		if c.Violation != "" && !slices.Contains(violations, c.Violation) {
			violations = append(violations, c.Violation)
		}
	}
	return r.Promise, Few(violations)
}

// Uphold returns a Gomega matcher for a Log that exercises a Rule and keeps it, or for a value that keeps an Invariant.
func Uphold(standard Standard) types.GomegaMatcher { return &upholder{standard: standard} }

type upholder struct {
	standard           Standard
	promise, violation string
}

func (u *upholder) Match(actual any) (bool, error) {
	u.promise, u.violation = u.standard.judge(actual)
	return u.violation == "", nil
}

func (u *upholder) FailureMessage(any) string {
	return fmt.Sprintf("expected: %s\nobserved: %s", u.promise, u.violation)
}

func (u *upholder) NegatedFailureMessage(any) string {
	return fmt.Sprintf("expected: it is not true that %s\nobserved: %[1]s", u.promise)
}

// Inapplicable is the panic of a case whose situation, as the target has shown, cannot arise.
type Inapplicable string

func (i Inapplicable) Error() string { return string(i) }
