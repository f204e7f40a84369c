//go:build e2e

package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/internal/dev/stacktest"
)

func pasted(t *testing.T, line string) outcome {
	t.Helper()
	return finish(t, exec.CommandContext(t.Context(), "sh", "-c", line))
}

func TestReproPausesWithTheBackendInReach(t *testing.T) {
	g := NewWithT(t)
	cmd := command(t, t.TempDir(), "repro", failingCheck, "--pause", "--logs", "--driver", driver())
	keys, err := cmd.StdinPipe()
	stacktest.Must(t, err)
	progress, err := cmd.StderrPipe()
	stacktest.Must(t, err)
	stacktest.Must(t, cmd.Start())
	lines := bufio.NewScanner(progress)
	until := func(text string) (read string) {
		for lines.Scan() {
			if read += lines.Text() + "\n"; strings.Contains(lines.Text(), text) {
				break
			}
		}
		return read
	}

	shown := until("Press Enter")
	g.Expect(shown).To(And(ContainSubstring("    backend | "), MatchRegexp(`- (.*: )?(when|then) .*\n(    backend \| .*\n)*    Paused`)))
	url := regexp.MustCompile(`backend   (http\S+)`).FindStringSubmatch(shown)
	process := regexp.MustCompile(`process   (\d+)`).FindStringSubmatch(shown)
	g.Expect([][]string{url, process}).To(HaveEach(HaveLen(2)), shown)
	enter := ""
	if found := regexp.MustCompile(`to enter  (.*) COMMAND`).FindStringSubmatch(shown); found != nil {
		enter = found[1]
	}
	pasted(t, enter+" test -d /proc/"+process[1]).want(t, 0)
	pasted(t, "curl --silent --noproxy '*' "+url[1]).want(t, 0)

	_, _ = fmt.Fprintln(keys, "c")
	rest := until("no such line")
	_ = cmd.Wait()
	g.Expect(rest).NotTo(ContainSubstring("Paused"))
	outcome{cmd.ProcessState.ExitCode(), rest}.want(t, 1, "fail ")
}

func TestCleanRemovesOneKeptStackWhoseLogsWereReadable(t *testing.T) {
	g, dir, temp := NewWithT(t), t.TempDir(), ownTemp(t)
	keep := func() (logs, id string) {
		result := thothcheck(t, dir, "repro", failingCheck, "--keep", "--driver", driver())
		found := regexp.MustCompile(`(?s)\n  ((?:docker logs|cat) \S+)\n.*thothcheck clean (\w+)`).FindStringSubmatch(result.Output)
		g.Expect(found).To(HaveLen(3), result.Output)
		t.Cleanup(func() { _ = exec.Command(binary(t), "clean", found[2]).Run() })
		return found[1], found[2]
	}
	firstLogs, first := keep()
	secondLogs, second := keep()
	pasted(t, firstLogs).want(t, 0, "backend | ")
	thothcheck(t, dir, "clean", "nosuchid").want(t, 2, first, second)
	thothcheck(t, dir, "clean", first).want(t, 0, "Removed what run "+first)
	g.Expect(pasted(t, firstLogs).Exit).NotTo(BeZero())
	pasted(t, secondLogs).want(t, 0, "backend | ")
	thothcheck(t, dir, "clean", second).want(t, 0)
	g.Expect(leftovers(t, temp, false)).To(BeEmpty())
}

func TestReproWatchJudgesEachEdit(t *testing.T) {
	profile, temp := stagedReference(t), ownTemp(t)
	dir := filepath.Dir(profile)
	thothcheck(t, dir, "repro", "6.1", "--watch", "--target", "reference").want(t, 2, "the reference is built in")
	cmd := command(t, dir, "repro", "6.1/obsolete-claims-gone", "--watch", "--driver", driver())
	output, err := cmd.StdoutPipe()
	stacktest.Must(t, err)
	cmd.Stderr = cmd.Stdout
	stacktest.Must(t, cmd.Start())
	lines := bufio.NewScanner(output)
	round := func() (read string) {
		for lines.Scan() && !strings.Contains(lines.Text(), "Waiting for an edit") {
			read += lines.Text() + "\n"
		}
		return read
	}
	g, guide, bindings := NewWithT(t), readFile(t, filepath.Join(dir, "CLAUDE.md")), readFile(t, profile)
	g.Expect(round()).To(ContainSubstring("ACCEPT"))
	writeFile(t, profile, "stack: [")
	g.Expect(round()).To(And(ContainSubstring("thothcheck: "), Not(ContainSubstring("ACCEPT"))))
	writeFile(t, profile, bindings)
	writeFile(t, filepath.Join(dir, "CLAUDE.md"), guide+"\nThe backend has no database.\n")
	g.Expect(round()).To(And(ContainSubstring("began: CLAUDE.md"), ContainSubstring("REJECT")))
	stacktest.Must(t, cmd.Process.Signal(os.Interrupt))
	round()
	g.Expect(cmd.Wait()).To(MatchError("exit status 130"))
	g.Expect(leftovers(t, temp, inDocker())).To(BeEmpty())
}
