//go:build e2e

package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/thothcheck/thothcheck/internal/reference"
)

// stageBuild lays out a build of the reference with those defects, and returns the path of its profile.
func stageBuild(t *testing.T, build reference.Build, defects ...string) string {
	t.Helper()
	var err error
	if build.Defects, err = reference.Defects(defects...); err != nil {
		t.Fatal(err)
	}
	profile, err := build.Stage(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return profile
}

// The reference's image has no psycopg, so this test always uses the local driver.
func TestCrashSweepOfPythonReopen(t *testing.T) {
	if output, err := exec.Command("/usr/bin/python3", "-c", "import psycopg, yaml").CombinedOutput(); err != nil {
		t.Fatalf("run `apt-get install python3-psycopg python3-yaml` first: %v\n%s", err, output)
	}
	const check = "5.1/crash-at-every-write"
	orders := []struct {
		name, status, says string
		defects            []string
	}{
		{"ledger first", "pass", "", nil},
		{"teardown first", "fail", "cte_plan.json", []string{"5.1"}},
	}
	for _, order := range orders {
		for _, storage := range []string{"files", "postgres"} {
			t.Run(order.name+" on "+storage, func(t *testing.T) {
				t.Parallel()
				staged := stageBuild(t, reference.Build{Name: "reference", Driver: "local"}, order.defects...)
				profile := filepath.Join(filepath.Dir(staged), "python", "profile.yaml")
				result, report := runGate(t, check, "--target", profile, "--storage", storage, "--driver", "local")
				if got := report.check(t, check); got.Status != order.status || !strings.Contains(got.Message, order.says) {
					t.Errorf("%s is %s, want %s with %q:\n%s", check, got.Status, order.status, order.says, result.Output)
				}
			})
		}
	}
}
