//go:build e2e

package e2e

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// ownTemp gives the test's commands a temporary folder of their own, which marks all that they start.
func ownTemp(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "e2e")
	if err == nil {
		err = os.Chmod(dir, 0o755) // Postgres may run as another user.
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	t.Setenv("TMPDIR", dir)
	return dir
}

// leftovers lists the files, processes, containers and networks of runs that used that temporary folder.
func leftovers(t *testing.T, temp string, docker bool) (found []string) {
	t.Helper()
	found, _ = filepath.Glob(filepath.Join(temp, "*"))
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		arguments, _ := os.ReadFile(process + "/cmdline")
		environment, _ := os.ReadFile(process + "/environ")
		if bytes.Contains(append(environment, arguments...), []byte(temp)) {
			found = append(found, process+" "+string(arguments))
		}
	}
	for _, list := range [][]string{{"ps", "--all"}, {"network", "ls"}} {
		if !docker {
			break
		}
		listed := finish(t, exec.CommandContext(t.Context(), "docker", append(list, "--format", `{{.ID}} {{.Label "thothcheck.dir"}}`)...))
		listed.want(t, 0)
		for line := range strings.Lines(listed.Output) {
			if strings.Contains(line, temp) {
				found = append(found, "docker "+line)
			}
		}
	}
	return found
}

func TestASignalLeavesAPartialReportAndNothingElse(t *testing.T) {
	dir := t.TempDir()
	temp := ownTemp(t)
	for signal, exit := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143} {
		cmd := command(t, dir, "run", "4.5", "--target", "reference", "--driver", driver(), "--jobs", "2", "--repeat", "1000", "--out", ".")
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		progress, err := cmd.StderrPipe()
		if err == nil {
			err = cmd.Start()
		}
		if err != nil {
			t.Fatal(err)
		}
		// Ctrl-C goes to the whole process group, and a CI runner's SIGTERM to the one process.
		pid := map[syscall.Signal]int{syscall.SIGINT: -cmd.Process.Pid, syscall.SIGTERM: cmd.Process.Pid}[signal]
		output, sent := "", false
		for lines := bufio.NewScanner(progress); lines.Scan(); {
			output += lines.Text() + "\n"
			if !sent && strings.Contains(lines.Text(), "] pass") {
				if sent = true; len(leftovers(t, temp, false)) < 2 {
					t.Error("the search does not see a live run, so it would miss a dead one's remains")
				}
				_ = syscall.Kill(pid, signal)
			}
		}
		_ = cmd.Wait()
		outcome{cmd.ProcessState.ExitCode(), output}.want(t, exit)
		partial := readReport(t, dir)
		if partial.Complete || partial.Verdict != "inconclusive" || partial.check(t, passingCheck).Status != "not-run" {
			t.Errorf("%v: the report is %s, with %+v", signal, partial.Verdict, partial.check(t, passingCheck))
		}
		if left := leftovers(t, temp, partial.Target.Driver == "docker"); len(left) > 0 {
			t.Errorf("%v left %q", signal, left)
		}
	}
}

func TestReproKeepsAStackUntilClean(t *testing.T) {
	dir := t.TempDir()
	temp := ownTemp(t)
	t.Cleanup(func() { _ = exec.Command(binary(t), "clean").Run() })
	kept := thothcheck(t, dir, "repro", "4.5", "--keep", "--driver", driver())
	kept.want(t, 1, "the target is reference:4.5", "\n  - ", "FAIL 4.5", "Timeline of "+failingCheck, "still up at http://127.0.0.1:", "thothcheck clean")

	_, advice, _ := strings.Cut(kept.Output, "To look around:")
	advice, _, _ = strings.Cut(advice, "To remove it:")
	commands := regexp.MustCompile(`(?m)^  (\S.*)$`).FindAllStringSubmatch(advice, -1)
	if !strings.Contains(advice, "curl ") || !strings.Contains(advice, "tht") {
		t.Errorf("no curl or no tht command:\n%s", advice)
	}
	for _, pasted := range commands {
		if result := finish(t, exec.CommandContext(t.Context(), "sh", "-c", pasted[1])); result.Exit != 0 {
			t.Errorf("%s: exit %d: %s", pasted[1], result.Exit, result.Output)
		}
	}

	thothcheck(t, dir, "clean").want(t, 0, "Removed")
	if left := leftovers(t, temp, strings.Contains(advice, "docker")); len(left) > 0 {
		t.Errorf("clean left %q", left)
	}
}
