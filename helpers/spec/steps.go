package spec

import (
	"fmt"
	"strings"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// observedMark fences the text of Observed inside Gomega's message.
const observedMark = "\x00observed\x00"

// Given sets the scene and proves it. A failure inside is inconclusive.
func Given(text string, body func()) {
	ginkgo.GinkgoHelper()
	current.step("given", text, body)
}

// When disturbs the target. A failure inside is inconclusive.
func When(text string, body func()) {
	ginkgo.GinkgoHelper()
	current.step("when", text, body)
}

// Then judges, and must make at least one assertion. Its text is reported as what was expected, so it reads as a statement of fact.
func Then(text string, body func()) {
	ginkgo.GinkgoHelper()
	current.step("then", text, body)
}

// Row runs one row of a table. The rows after it run whatever becomes of it.
func Row(name string, body func()) { current.row(name, false, body) }

// RowIfPossible is a Row whose scene not every profile or target allows. If the scene cannot be set, the report lists
// the row as not judged, and the check's status is that of the rest.
func RowIfPossible(name string, body func()) {
	if !current.sceneOnly || current.asserted.Load() == 0 {
		current.row(name, true, body)
	}
}

// NotApplicable skips the check, since the target has been shown to lack what it judges.
func NotApplicable(format string, args ...any) { panic(notApplicable(fmt.Sprintf(format, args...))) }

type notApplicable string

// Observed annotates an expectation with what was seen, in the user's terms. The matchers of history and thoth need none.
func Observed(format string, args ...any) func() string {
	return func() string { return observedMark + fmt.Sprintf(format, args...) + observedMark }
}

// Prove makes the check inconclusive unless the fact holds, and points the user at the profile's key.
func Prove(fact bool, key, format string, args ...any) {
	thoth.Prove(fact, key, format, args...)
}

// unmet is a failed expectation on its way up to the row or the check.
type unmet struct {
	// step is the kind of the innermost step around it, if any.
	step               string
	expected, observed string
	location           types.CodeLocation
}

func (u *unmet) Error() string { return "the scene could not be set: " + u.observed }

// assertions stands in for a testing.T, which is how Gomega tells of each assertion as well as of those that fail.
type assertions struct{ *execution }

func (a assertions) Helper() { a.asserted.Add(1) }

func (assertions) Fatalf(format string, args ...any) {
	failure := &unmet{observed: strings.TrimSpace(fmt.Sprintf(format, args...))}
	if parts := strings.Split(failure.observed, observedMark); len(parts) >= 3 {
		failure.observed = strings.Join(parts[1:len(parts)-1], "")
	} else if expected, observed, ok := strings.Cut(failure.observed, "\nobserved: "); ok && strings.HasPrefix(expected, "expected: ") {
		failure.expected, failure.observed = strings.TrimPrefix(expected, "expected: "), observed
	}
	panic(failure)
}
