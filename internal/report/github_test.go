package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

func TestEveryCheckIsAnnotatedWithinGitHubsLimit(t *testing.T) {
	for _, counts := range [][2]int{{18, 1}, {18, 12}, {1, 30}, {5, 5}, {11, 0}} {
		finding, planned := catalog.Finding{ID: "F", Severity: catalog.High}, map[string]int{}
		var results []verdict.Result
		for _, tier := range []catalog.Tier{catalog.Required, catalog.Hardening} {
			for i := range counts[0] + counts[1] {
				id := fmt.Sprintf("F/%s-%02d", tier, i)
				result := verdict.Result{Check: id, Status: verdict.Fail, Observed: "wrong"}
				if i >= counts[0] {
					result = verdict.Result{Check: id, Status: verdict.Inconclusive, Reason: "unbound: " + id}
				}
				finding.Checks, results, planned[id] = append(finding.Checks, catalog.Check{ID: id, Tier: tier}), append(results, result), 1
			}
		}
		r := &Report{}
		r.SetResults([]catalog.Finding{finding}, planned, results)
		r.Judge()
		shown := map[string][]string{}
		for line := range strings.Lines(render(t, r.Annotations)) {
			level, _, _ := strings.Cut(line, " ")
			shown[level] = append(shown[level], line)
		}
		if len(shown["::error"]) != 10 || len(shown["::warning"]) > 10 {
			t.Errorf("%v: %d errors and %d warnings", counts, len(shown["::error"]), len(shown["::warning"]))
		}
		for _, check := range finding.Checks {
			level := map[catalog.Tier]string{catalog.Required: "::error", catalog.Hardening: "::warning"}[check.Tier]
			contains(t, strings.Join(shown[level], ""), check.ID)
		}
	}
}
