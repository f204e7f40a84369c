package spec

import (
	"fmt"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// observedMark fences the text of Observed inside Gomega's message.
const observedMark = "\x00observed\x00"

// Given sets the scene and proves it. A failure inside is inconclusive.
func Given(text string, body func()) { current.step("given", text, body) }

// When disturbs the target. A failure inside is inconclusive.
func When(text string, body func()) { current.step("when", text, body) }

// Then judges. Its text is reported as what was expected, so it reads as a statement of fact.
func Then(text string, body func()) { current.step("then", text, body) }

// Row runs one row of a table. The rows after it run whatever becomes of it.
func Row(name string, body func()) { current.row(name, body) }

// Observed annotates an expectation with what was seen, in the user's terms.
func Observed(format string, args ...any) func() string {
	return func() string { return observedMark + fmt.Sprintf(format, args...) + observedMark }
}

// Prove makes the check inconclusive unless the fact holds, and points the user at the profile's key.
func Prove(fact bool, key, format string, args ...any) {
	thoth.Prove(fact, key, format, args...)
}

// unmet is a failed expectation on its way up to the row or the check.
type unmet struct {
	// judged is set when it failed inside Then.
	judged   bool
	expected string
	observed string
}

// failExpectation is Gomega's fail handler.
func failExpectation(message string, _ ...int) {
	if parts := strings.Split(message, observedMark); len(parts) >= 3 {
		message = strings.Join(parts[1:len(parts)-1], "")
	}
	panic(unmet{judged: current.kind == "then", expected: current.text, observed: message})
}
