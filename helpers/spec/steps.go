package spec

import (
	"fmt"
	"strings"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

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

// Row runs one case of a table. The rows after it run whatever becomes of it. A row whose scene cannot be set makes the
// check inconclusive.
func Row(name string, body func()) { current.row(name, body) }

// NotApplicable ends the row, or outside any the check, since the target has shown that its situation cannot arise.
func NotApplicable(format string, args ...any) {
	panic(history.Inapplicable(fmt.Sprintf(format, args...)))
}

// Uses is NotApplicable if the profile says that the target lacks the optional part.
func Uses(part string) {
	if reason, lacks := current.app.Profile.Lacks[part]; lacks {
		NotApplicable("%s", reason)
	}
}

// Observed annotates an expectation with what was seen, in the user's terms. The matchers of history and thoth need none.
func Observed(format string, args ...any) func() string {
	return func() string { return "observed: " + strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", " ") }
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

// Fatalf reads Gomega's message, in which an annotation comes before the matcher's own words.
func (assertions) Fatalf(format string, args ...any) {
	message := strings.TrimSpace(fmt.Sprintf(format, args...))
	failure := &unmet{observed: message}
	if annotation, ok := strings.CutPrefix(message, "observed: "); ok {
		failure.observed, _, _ = strings.Cut(annotation, "\n")
	} else if expected, observed, ok := strings.Cut(message, "\nobserved: "); ok && strings.HasPrefix(expected, "expected:") {
		failure.expected, failure.observed = strings.TrimSpace(strings.TrimPrefix(expected, "expected:")), observed
	}
	panic(failure)
}
