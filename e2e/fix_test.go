//go:build e2e

package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/reference"
)

// bareProfile stages a build with its source, as a checkout has it. Its profile says only how to start the target
// and what its limits are, and leaves the rest to the built-in base.
func bareProfile(t *testing.T, second bool, defects ...string) string {
	staged := stageBuild(t, reference.Build{Name: "bare", Second: second, Driver: driver()}, defects...)
	dir, source := filepath.Dir(staged), repoPath(t, "fixtures", "reference")
	names, err := fs.Glob(os.DirFS(source), "cmd/backend/*.go")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		writeFile(t, filepath.Join(dir, name), readFile(t, filepath.Join(source, name)))
	}
	var whole map[string]any
	if err := yaml.Unmarshal([]byte(readFile(t, filepath.Join(dir, "profile.yaml"))), &whole); err != nil {
		t.Fatal(err)
	}
	bare := map[string]any{"extends": "thothii", "operations": map[string]any{"seed": whole["operations"].(map[string]any)["seed"]}}
	for _, key := range []string{"stack", "services", "values", "headers", "timeouts"} {
		bare[key] = whole[key]
	}
	text, err := yaml.Marshal(bare)
	if err != nil {
		t.Fatal(err)
	}
	writeFile(t, filepath.Join(dir, "profile.yaml"), string(text))
	return staged
}

// fix runs doctor --fix, and demands that at least 80% of the operations then pass their trials on every storage.
func fix(t *testing.T, target string) {
	before := readFile(t, target)
	output := thothcheck(t, t.TempDir(), "doctor", "--fix", "--target", target, "--driver", driver()).Output
	t.Log(output, readFile(t, target))
	after := strings.Split(readFile(t, target), "\n")
	for line := range strings.SplitSeq(before, "\n") {
		if !slices.Contains(after, line) {
			t.Errorf("the profile has lost the line %q", line)
		}
	}
	var all, left []string
	for _, verb := range profile.Verbs() {
		if strings.Contains(verb.Does, "(optional") {
			continue
		}
		// A dialog is answered in the trial of a tool.
		trial := strings.Replace(verb.Name, "answer", "reviewer_decide", 1)
		has := func(statuses string) bool {
			return regexp.MustCompile(fmt.Sprintf(`(?m)^  (%s) +%s( |$)`, statuses, trial)).MatchString(output)
		}
		if all = append(all, verb.Name); !has("ok") || has("FAIL|wait") {
			left = append(left, verb.Name)
		}
	}
	t.Logf("%d of %d operations are bound; left: %v", len(all)-len(left), len(all), left)
	if 5*len(left) > len(all) {
		t.Fatal("that is under 80%")
	}
}

// judge runs checks on a fixed profile. One may be left unjudged, but none may differ from the reference's own status.
func judge(t *testing.T, target string, audited bool, args ...string) {
	_, report := runGate(t, append(args, "--target", target)...)
	right := 0
	for _, finding := range report.Findings {
		want := "pass"
		if audited && !strings.HasPrefix(finding.ID, "G") {
			want = "fail"
		}
		switch finding.Status {
		case want:
			right++
		case "not-run":
		case "inconclusive":
			t.Logf("%s is inconclusive: %+v", finding.ID, finding.Checks)
		default:
			t.Errorf("%s is %s, want %s: %+v", finding.ID, finding.Status, want, finding.Checks)
		}
	}
	if t.Logf("%d findings have the right status", right); right == 0 {
		t.Error("nothing was judged")
	}
}

// TestFixFromABareProfile takes the second dialect, which shares the fewest names with the base. In a
// self-test it takes both, correct and audited, and runs every required check.
func TestFixFromABareProfile(t *testing.T) {
	if !selfTest() {
		target := bareProfile(t, true, "audited")
		fix(t, target)
		judge(t, target, true, "4.5", "4.6", "5.1", "--tier", "required", "--storage", "files")
		return
	}
	for _, dialect := range []string{"first", "second"} {
		for build, defects := range map[string][]string{"correct": nil, "audited": {"audited"}} {
			t.Run(dialect+"-"+build, func(t *testing.T) {
				target := bareProfile(t, dialect == "second", defects...)
				fix(t, target)
				judge(t, target, defects != nil, "--tier", "required")
			})
		}
	}
}
