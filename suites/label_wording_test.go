package suites

import (
	"strings"
	"testing"
)

func TestPhasesMeant(t *testing.T) {
	wording := map[string][]string{"memoria": {"Memory"}, "sql_finale": {"Final SQL"}, "promozione": {"Memory promotion"}}
	names := append([]string{"promozione"}, auditedSequence...)
	for label, want := range map[string]string{
		"Schema linking":      "schema_linking",
		" F4Schema linking":   "schema_linking",
		"4. Schema linking ✓": "schema_linking",
		"Memory (F2), done":   "memoria",
		"Memory promotion":    "promozione",
		"SQL plan":            "",
		"Rejected":            "",
	} {
		if got := strings.Join(phasesMeant(label, names, wording), " "); got != want {
			t.Errorf("%q names %q, want %q", label, got, want)
		}
	}
}
