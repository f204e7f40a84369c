package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/thothcheck/thothcheck/helpers/verdict"
)

// asTheCommand lets the script call this test binary in place of thothcheck.
func asTheCommand(t *testing.T, line string) {
	r := &rig{T: t, ctx: t.Context(), statuses: map[string]verdict.Status{}, said: "it went wrong"}
	for pair := range strings.FieldsSeq(os.Getenv("STATUSES")) {
		check, status, _ := strings.Cut(pair, "=")
		r.statuses[check] = verdict.Status(status)
	}
	syscall.Exit(r.app(os.Stdout).Main(r.ctx, strings.Fields(line))) // os.Exit(0) would fail the test.
}

func TestNightlyKeepsARegressionRed(t *testing.T) {
	if line := os.Getenv("COMMAND_LINE"); line != "" {
		asTheCommand(t, line)
	}
	script, _ := filepath.Abs("../../../scripts/nightly.sh")
	self, _ := os.Executable()
	r := newRig(t)
	r.write("command", "#!/bin/sh\nCOMMAND_LINE=\"$*\" exec \"$SELF\" -test.run "+t.Name()+"\n")
	if err := os.Chmod("command", 0o755); err != nil {
		t.Fatal(err)
	}
	r.write("w.yaml", "waivers: [{id: 3.1/garbage, reason: unbound, expires: 2999-01-01, covers: inconclusive}]")
	home, _ := os.Getwd()
	for i, night := range []struct {
		statuses, args string
		exit           int
		says           string
	}{
		{"3.1/garbage=fail", "", 0, "now the baseline"},
		{"3.1/garbage=fail", "", 0, "  none"},
		{"G1/guard=fail", "", 1, "newly fixed          3.1/garbage"},
		{"G1/guard=fail 3.1/garbage=fail", "", 1, "newly broken         3.1/garbage"}, // Fixed while another was red.
		{"3.1/garbage=fail", "", 1, "newly broken"},
		{"", "G1", 0, "no longer run"},
		{"", "--bogus", 2, "unknown flag"},
		{"3.1/stale-cursor=inconclusive 3.1/garbage=inconclusive 3.10/replay=inconclusive G1/guard=inconclusive", "", 3, "INCONCLUSIVE"},
		{"3.1/garbage=inconclusive", "--waivers w.yaml", 0, "WAIVED"},
		{"3.1/garbage=fail", "", 1, "newly broken"},
		{"3.1/garbage=fail", "", 1, "newly broken"},
		{"", "", 0, "6/6    3.1/stale-cursor"},
	} {
		cmd := exec.CommandContext(t.Context(), script)
		cmd.Env = append(os.Environ(), "SELF="+self, "THOTHCHECK=./command", "TARGET="+defaultProfile, "ARGS="+night.args, "STATUSES="+night.statuses,
			"HOME="+home, "OUT=~/night", "BASELINE=~/kept/baseline.json", "REPEAT=")
		output, _ := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != night.exit || !strings.Contains(string(output), night.says) {
			t.Fatalf("night %d: exit %d, want %d and %q:\n%s", i+1, cmd.ProcessState.ExitCode(), night.exit, night.says, output)
		}
	}
	if r.files("kept/baseline.json") == "" {
		t.Error("the baseline is not under the home folder")
	}
}
