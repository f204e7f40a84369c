//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/thothcheck/thothcheck/internal/reference"
)

// The statuses wanted here are those of the reference itself: a finding fails exactly when its defect is on.
// It takes one build with half of the defects, and in a self-test the correct and the audited build.
func TestSecondDialectGivesTheSameStatuses(t *testing.T) {
	builds := map[string][]string{"half": {"2.1", "3.1", "4.1", "4.3", "4.5", "5.1", "5.3", "6.2", "6.4"}}
	if selfTest() {
		builds = map[string][]string{"correct": nil, "audited": {"audited"}}
	}
	for name, defects := range builds {
		t.Run(name, func(t *testing.T) {
			want := func(finding string) string {
				if slices.Contains(defects, finding) || name == "audited" && !strings.HasPrefix(finding, "G") {
					return "fail"
				}
				return "pass"
			}
			profile := stageBuild(t, reference.Build{Name: "second dialect", Second: true, Driver: driver()}, defects...)

			result, report := runGate(t, "--target", profile, "--tier", "required", "--storage", "files")
			result.want(t, min(len(defects), 1))
			if len(report.Findings) != 22 {
				t.Errorf("the report has %d findings and guards, want 22", len(report.Findings))
			}
			for _, finding := range report.Findings {
				if finding.Status != want(finding.ID) {
					t.Errorf("%s is %s, want %s: %+v", finding.ID, finding.Status, want(finding.ID), finding.Checks)
				}
			}

			result, report = runGate(t, "5.1", "--target", profile, "--tier", "required", "--storage", "postgres")
			if got := report.statuses()["5.1"]; got != want("5.1") {
				t.Errorf("5.1 on Postgres is %s, want %s:\n%s", got, want("5.1"), result.Output)
			}
		})
	}
}
