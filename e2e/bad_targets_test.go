//go:build e2e

package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"
)

// badTargets are backends that must end a run as inconclusive, with the cause. Each check is one that meets the fault.
var badTargets = []struct{ mode, check, cause string }{
	{"exits", passingCheck, "backend exited with code 1 before it was ready"},
	{"never-listens", passingCheck, "backend was not ready within "},
	{"never-answers", passingCheck, "had no answer within "},
	{"always-200", passingCheck, "made no tht call through the shim"},
	{"always-500", passingCheck, "500 broken"},
	{"endless-body", passingCheck, "is over 16 MiB"},
	{"endless-event", "G3", "one event is over 8 MiB"},
	{"floods-log", "4.2/dripping-call-ends", "backend floods its log"},
	{"forks-away", passingCheck, "It left children behind (1)"},
	{"breeds", "4.2/dripping-call-ends", "leaves children behind: it has over 400 processes"},
}

// withBadBackend stages the reference with the misbehaving backend in it, and returns a maker of its profiles.
func withBadBackend(t *testing.T) (profileFor func(mode, timeouts string) string) {
	t.Helper()
	base := stagedReference(t)
	build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", filepath.Dir(base), "../internal/dev/stacktest/badbackend")
	build.Env = append(build.Environ(), "CGO_ENABLED=0", "GOOS=linux")
	finish(t, build).want(t, 0)
	dir := t.TempDir()
	return func(mode, timeouts string) string {
		return writeFile(t, filepath.Join(dir, mode+".yaml"), fmt.Sprintf(
			"extends: %q\ntimeouts: %s\nstack:\n  command: ['{{root}}/badbackend', %s, '{{root}}/bin/linux-{{arch}}/backend']\n", base, timeouts, mode))
	}
}

func TestBadTargetsAreInconclusiveWithTheCause(t *testing.T) {
	profileFor := withBadBackend(t)
	for _, bad := range badTargets {
		t.Run(bad.mode, func(t *testing.T) {
			timeouts := map[string]string{"never-listens": "{start: 4s}", "never-answers": "{step: 4s}"}[bad.mode]
			if timeouts == "" {
				timeouts = "{}"
			}
			temp := ownTemp(t)
			result, report := runGate(t, bad.check, "--target", profileFor(bad.mode, timeouts))
			result.want(t, 3, bad.cause)
			if left := leftovers(t, temp, report.Target.Driver == "docker"); len(left) > 0 {
				t.Errorf("the run left %q", left)
			}
		})
	}
}
