//go:build e2e

// Package e2e tests the built command as its users run it. It needs `make build` first.
package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// driver is the value for --driver.
func driver() string {
	return cmp.Or(os.Getenv("THOTHCHECK_DRIVER"), "auto")
}

// selfTest reports whether the tests that CI only samples are to run whole, as `make selftest` has them.
func selfTest() bool { return os.Getenv("THOTHCHECK_ALL_BINDINGS") == "1" }

// repoPath returns the absolute path of a file of this repository.
func repoPath(t *testing.T, parts ...string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join(append([]string{".."}, parts...)...))
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// binary returns the path of the command under test.
func binary(t *testing.T) string {
	t.Helper()
	path := repoPath(t, "bin", "thothcheck")
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("run `make build` first: %v", err)
	}
	return path
}

// command prepares thothcheck to run in dir. The end of the test interrupts it, so that it cleans up.
func command(t *testing.T, dir string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), binary(t), args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GITHUB_ACTIONS=", "GITHUB_STEP_SUMMARY=")
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = time.Minute
	return cmd
}

// outcome is how a command ended. Output holds both of its streams.
type outcome struct {
	Exit   int
	Output string
}

// finish runs cmd to its end.
func finish(t *testing.T, cmd *exec.Cmd) outcome {
	t.Helper()
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatalf("%s: %v\n%s", cmd, err, &output)
	}
	return outcome{Exit: cmd.ProcessState.ExitCode(), Output: output.String()}
}

// thothcheck runs the command in dir.
func thothcheck(t *testing.T, dir string, args ...string) outcome {
	t.Helper()
	return finish(t, command(t, dir, args...))
}

// want stops the test unless the exit code is as given and the output has each of the texts.
func (o outcome) want(t *testing.T, exit int, texts ...string) {
	t.Helper()
	if o.Exit != exit {
		t.Fatalf("exit %d, want %d:\n%s", o.Exit, exit, o.Output)
	}
	for _, text := range texts {
		if !strings.Contains(o.Output, text) {
			t.Fatalf("the output lacks %q:\n%s", text, o.Output)
		}
	}
}

// runGate runs `thothcheck run` with args, on the tests' driver, and reads its report.
func runGate(t *testing.T, args ...string) (outcome, storedReport) {
	t.Helper()
	dir := t.TempDir()
	result := thothcheck(t, dir, append([]string{"run", "--driver", driver(), "--out", dir}, args...)...)
	if result.Exit == 2 {
		t.Fatalf("exit 2:\n%s", result.Output)
	}
	return result, readReport(t, dir)
}

// storedReport reads report.json by its documented field names, as a user's script would.
type storedReport struct {
	Schema   int
	Verdict  string
	Complete bool
	Seed     int64
	Target   struct{ Name, Driver string }
	Cost     struct {
		Stacks    int
		PiStarts  int `json:"pi_starts"`
		ThtCalls  int `json:"tht_calls"`
		ThtForked int `json:"tht_forked"`
	}
	Findings []struct {
		ID, Severity, Status string
		Checks               []storedCheck
	}
}

type storedCheck struct{ ID, Tier, Status, Message string }

// readReport reads report.json in dir.
func readReport(t *testing.T, dir string) storedReport {
	t.Helper()
	var stored storedReport
	if err := json.Unmarshal([]byte(readFile(t, filepath.Join(dir, "report.json"))), &stored); err != nil {
		t.Fatal(err)
	}
	return stored
}

// statuses maps the id of each finding and check to its status, leaving out those that did not run.
func (r storedReport) statuses() map[string]string {
	statuses := map[string]string{}
	for _, finding := range r.Findings {
		if finding.Status != "not-run" {
			statuses[finding.ID] = finding.Status
		}
		for _, check := range finding.Checks {
			if check.Status != "not-run" {
				statuses[check.ID] = check.Status
			}
		}
	}
	return statuses
}

func (r storedReport) checks() (all []storedCheck) {
	for _, finding := range r.Findings {
		all = append(all, finding.Checks...)
	}
	return all
}

// check returns the check with that id.
func (r storedReport) check(t *testing.T, id string) storedCheck {
	t.Helper()
	for _, check := range r.checks() {
		if check.ID == id {
			return check
		}
	}
	t.Fatalf("the report has no check %s", id)
	return storedCheck{}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// writeFile makes the file and its folders, and returns its path.
func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}
