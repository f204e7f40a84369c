//go:build e2e

package e2e

import "testing"

// TestFourFindingsOnBothBuilds is the live part of `make test`. Between them, these findings use Pi, the event stream,
// the browser, the crash tracer and both storages.
func TestFourFindingsOnBothBuilds(t *testing.T) {
	findings := []string{"3.1", "4.1", "4.4", "5.1"}
	for _, build := range []struct {
		target, flag, status string
		exit                 int
	}{
		{"reference", "--strict", "pass", 0},
		{"reference:audited", "--tier=required", "fail", 1},
	} {
		t.Run(build.target, func(t *testing.T) {
			result, stored := runGate(t, append([]string{"--target", build.target, build.flag}, findings...)...)
			result.want(t, build.exit)
			statuses := stored.statuses()
			for _, finding := range findings {
				if statuses[finding] != build.status {
					t.Errorf("%s is %s, want %s:\n%s", finding, statuses[finding], build.status, result.Output)
				}
			}
			for id, status := range statuses {
				if status == "inconclusive" {
					t.Errorf("%s was not judged:\n%s", id, result.Output)
				}
			}
		})
	}
}
