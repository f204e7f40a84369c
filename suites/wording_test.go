package suites

import (
	"fmt"
	"testing"
)

func TestAFalseClaimOfSuccessIsKnownByItsWords(t *testing.T) {
	const success = "Stored the question in F3."
	for result, want := range map[string]bool{
		success:                                  true,
		"Stored the question in undefined.":      true,
		"Saved.":                                 true,
		"The question was not stored.":           false,
		"Couldn't store the question in F3.":     false,
		"Stored nothing: storage is unavailable": false,
		"Errore: impossibile salvare":            false, //nolint:misspell // Italian
		"tht exited with code 1":                 false,
	} {
		if got := soundsLike(result, success); got != want {
			t.Errorf("%q: got %t", result, got)
		}
	}
}

func TestAPhaseThatIsSaidNotToCloseIsNotCounted(t *testing.T) {
	skill := "F2 and F6 auto-advance when empty — never F5.\nF1 and F3 do not auto-advance.\n\n| F4 | auto-advance |\n"
	if got := fmt.Sprint(phasesSaidToClose(skill, "auto-advance")); got != "[F2 F4 F6]" {
		t.Errorf("got %s", got)
	}
}

func TestAHereDocumentKeepsItsTextAfterAnEnding(t *testing.T) {
	for after, want := range map[string]string{" && echo": "cat >f <<E && echo\nx\nE", "\necho": "cat >f <<E\nx\nE\necho"} {
		if got := (spelling{after: after}).around("cat >f <<E\nx\nE"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
