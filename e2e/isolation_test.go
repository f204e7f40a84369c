//go:build e2e

package e2e

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/thothcheck/thothcheck/internal/reference"
)

func TestFaultAnotherRunAndCleanDisturbNothing(t *testing.T) {
	dir := t.TempDir()
	ownTemp(t)
	first := startRepeating(t, dir, "4.5", "--jobs", "1", "--repeat", "2000")
	judgeIn(t, t.TempDir(), "--target reference:4.5 "+failingCheck).want(t, 1, "FAIL 4.5")
	if cleaned := thothcheck(t, dir, "clean"); strings.Contains(cleaned.Output, "Removed") {
		t.Errorf("clean found something to remove:\n%s", cleaned.Output)
	}
	_ = first.Process.Signal(syscall.SIGTERM)
	result := first.wait()
	if result.want(t, 143); strings.Contains(result.Output, "] fail") || strings.Contains(result.Output, "] inconclusive") {
		t.Errorf("the first run was disturbed:\n%s", result.Output)
	}
}

// contents describes each file and folder under dir.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	all := map[string]string{}
	err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			content, _ := os.ReadFile(path) // A folder has none.
			all[path] = fmt.Sprintf("%v %v %x", info.Mode(), info.ModTime(), sha256.Sum256(content))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

// These checks edit, delete and overwrite the target's files, and with the defect on, the gate lets them.
func TestFaultTheCheckoutIsUntouched(t *testing.T) {
	profile := stageBuild(t, reference.Build{Name: "checkout", Driver: driver()}, "5.3")
	before := contents(t, filepath.Dir(profile))
	result, _ := runGate(t, "--target", profile, "5.3/evasive-writes-refused", "2.2/allowlist-drives-gate", "4.3/deleted-after-use", "6.2")
	result.want(t, 1, "was changed by", "5 pass")
	if after := contents(t, filepath.Dir(profile)); !maps.Equal(before, after) {
		maps.DeleteFunc(after, func(path, now string) bool { return before[path] == now })
		t.Errorf("the run removed files, or changed these: %v", after)
	}
}

func TestChecksShareAStackButNoPi(t *testing.T) {
	args := []string{"--target", "reference:4.6", "--jobs", "1", "4.6/answer-without-id", "4.6/stale-answer-dropped"}
	_, shared := runGate(t, args...)
	if shared.Cost.PiStarts != 2 || shared.Cost.Stacks != 1 {
		t.Errorf("two checks took %+v, want one stack and a Pi each", shared.Cost)
	}
	_, alone := runGate(t, append(args, "--isolate", "spec")...)
	if alone.Cost.Stacks != 2 || !maps.Equal(alone.statuses(), shared.statuses()) {
		t.Errorf("isolated, they took %+v and gave %v; on one stack they gave %v", alone.Cost, alone.statuses(), shared.statuses())
	}
}

func TestAnImageIsBuiltOnlyWhenItChanges(t *testing.T) {
	needEngine(t)
	profile := stageBuild(t, reference.Build{Name: "checkout", Driver: "docker"})
	for _, step := range []struct {
		file   string
		builds bool
	}{{"notes.txt", true}, {"", false}, {".env", false}, {"notes.txt", true}} {
		if step.file != "" {
			writeFile(t, filepath.Join(filepath.Dir(profile), step.file), t.TempDir())
		}
		result, _ := runGate(t, "--target", profile, "6.2/tests-are-clean")
		if result.want(t, 0); strings.Contains(result.Output, "Building") != step.builds {
			t.Errorf("after a change to %q, want a build: %t\n%s", step.file, step.builds, result.Output)
		}
	}
}
