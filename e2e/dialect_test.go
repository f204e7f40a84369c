//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/thothcheck/thothcheck/internal/reference"
)

// The statuses wanted here are those of the reference itself: everything passes on the correct build,
// and on the audited one every finding fails and every guard passes.
func TestSecondDialectGivesTheSameStatuses(t *testing.T) {
	builds := []struct {
		name, findings string
		exit           int
		defects        []string
	}{
		{"correct", "pass", 0, nil},
		{"audited", "fail", 1, []string{"audited"}},
	}
	for _, build := range builds {
		t.Run(build.name, func(t *testing.T) {
			profile := stageBuild(t, reference.Build{Name: "second dialect", Second: true, Driver: driver()}, build.defects...)

			result, report := runGate(t, "--target", profile, "--tier", "required", "--storage", "files")
			result.want(t, build.exit)
			if len(report.Findings) != 22 {
				t.Errorf("the report has %d findings and guards, want 22", len(report.Findings))
			}
			for _, finding := range report.Findings {
				want := build.findings
				if strings.HasPrefix(finding.ID, "G") {
					want = "pass"
				}
				if finding.Status != want {
					t.Errorf("%s is %s, want %s: %+v", finding.ID, finding.Status, want, finding.Checks)
				}
			}

			result, report = runGate(t, "5.1", "--target", profile, "--tier", "required", "--storage", "postgres")
			if got := report.statuses()["5.1"]; got != build.findings {
				t.Errorf("5.1 on Postgres is %s, want %s:\n%s", got, build.findings, result.Output)
			}
		})
	}
}
