//go:build e2e

package e2e

import (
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
	t.TempDir() // The first call fixes where the test's own folders go, which must be elsewhere.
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

// leftovers lists the files, processes, containers, networks and volumes of runs that used that temporary folder.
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
	for _, list := range [][]string{{"container", "ls", "--all"}, {"network", "ls"}, {"volume", "ls"}} {
		if !docker {
			break
		}
		for line := range strings.Lines(dockerCLI(t, append(list, "--format", `{{.Label "thothcheck.dir"}}`)...)) {
			if strings.Contains(line, temp) {
				found = append(found, list[0]+" "+line)
			}
		}
	}
	return found
}

func TestFaultASignalLeavesAPartialReportAndNothingElse(t *testing.T) {
	dir := t.TempDir()
	temp := ownTemp(t)
	for signal, exit := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143} {
		run := startRepeating(t, dir, "4.5", "--jobs", "2", "--repeat", "1000")
		if len(leftovers(t, temp, false)) < 2 {
			t.Error("the search does not see a live run, so it would miss a dead one's remains")
		}
		// Ctrl-C goes to the whole process group, and a CI runner's SIGTERM to the one process.
		_ = syscall.Kill(map[syscall.Signal]int{syscall.SIGINT: -run.Process.Pid, syscall.SIGTERM: run.Process.Pid}[signal], signal)
		run.wait().want(t, exit)
		partial := readReport(t, dir)
		if partial.Complete || partial.Verdict != "inconclusive" || partial.check(t, passingCheck).Status != "not-run" {
			t.Errorf("%v: the report is %s, with %+v", signal, partial.Verdict, partial.check(t, passingCheck))
		}
		if left := leftovers(t, temp, partial.Target.Driver == "docker"); len(left) > 0 {
			t.Errorf("%v left %q", signal, left)
		}
	}
}

func TestFaultReproKeepsAStackUntilClean(t *testing.T) {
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
