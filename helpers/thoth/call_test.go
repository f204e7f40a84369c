package thoth

import (
	"strings"
	"testing"
)

func TestACallsWordsAreTheSameForEverySession(t *testing.T) {
	for line, want := range map[string]string{
		"session show s-123 --json":           "session show",
		"finalize s-123":                      "finalize",
		"finalize 7 now":                      "finalize",
		"--config a/b.yaml phase reopen 7":    "phase reopen",
		"--config=a/b.yaml phase reopen 7":    "phase reopen",
		"--json session list":                 "session list",
		"session --config default show s-123": "session show",
		"search --json orders":                "search",
		"db2 ping":                            "db2 ping",
		"--version":                           "",
	} {
		if got := strings.Join(Call{Args: strings.Fields(line)}.Words(), " "); got != want {
			t.Errorf("the words of `tht %s` are %q, not %q", line, got, want)
		}
	}
}
