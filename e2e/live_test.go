//go:build e2e

package e2e

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/thothcheck/thothcheck/internal/probed/proc"
)

// liveRun is a command whose output is read as it comes.
type liveRun struct {
	*exec.Cmd
	lines  *bufio.Scanner
	output string
}

// startUntil starts thothcheck, and returns once it has printed the text.
func startUntil(t *testing.T, cmd *exec.Cmd, text string) *liveRun {
	t.Helper()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := cmd.StdoutPipe()
	if cmd.Stderr = cmd.Stdout; err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	run := &liveRun{Cmd: cmd, lines: bufio.NewScanner(pipe)}
	for !strings.Contains(run.output, text) {
		if !run.lines.Scan() {
			t.Fatalf("it never printed %q:\n%s", text, run.wait().Output)
		}
		run.output += run.lines.Text() + "\n"
	}
	return run
}

// startRepeating starts a run of a quick check that goes on for long, and returns at its first pass.
func startRepeating(t *testing.T, dir string, args ...string) *liveRun {
	t.Helper()
	args = append([]string{"run", "--target", "reference", "--driver", driver(), "--out", "."}, args...)
	return startUntil(t, command(t, dir, args...), "] pass")
}

func (r *liveRun) wait() outcome {
	for r.lines.Scan() {
		r.output += r.lines.Text() + "\n"
	}
	_ = r.Wait()
	return outcome{r.ProcessState.ExitCode(), r.output}
}

// descendants lists those of the run's own processes whose command line has the text.
func (r *liveRun) descendants(t *testing.T, text string) (pids []int) {
	t.Helper()
	all, err := proc.Descendants(r.Process.Pid)
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range all {
		if line, _ := os.ReadFile(filepath.Join("/proc", strconv.Itoa(p.PID), "cmdline")); bytes.Contains(line, []byte(text)) {
			pids = append(pids, p.PID)
		}
	}
	return pids
}
