//go:build e2e && soak

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/thothcheck/thothcheck/internal/cache"
	"github.com/thothcheck/thothcheck/internal/meter"
	"github.com/thothcheck/thothcheck/internal/stacktest"
)

// keepBusy spins on every core until the test ends.
func keepBusy(t *testing.T) {
	t.Helper()
	for range runtime.NumCPU() {
		spin := exec.CommandContext(t.Context(), "sh", "-c", "while kill -0 $PPID; do :; done")
		stacktest.Must(t, spin.Start())
		t.Cleanup(func() { _ = spin.Wait() })
	}
}

func TestSoakSeedsAndLoadChangeNoStatus(t *testing.T) {
	for _, build := range []struct {
		name, target string
		exit         int
	}{{"correct", "reference", 0}, {"audited", "reference:audited", 1}} {
		var first map[string]string
		for seed := 1; seed <= 12; seed++ {
			busy := seed > 10
			t.Run(fmt.Sprintf("%s-%s-%d", map[bool]string{false: "idle", true: "busy"}[busy], build.name, seed), func(t *testing.T) {
				if busy {
					keepBusy(t)
				}
				result, report := runGate(t, "--target", build.target, "--strict", "--seed", strconv.Itoa(seed))
				if !busy || result.Exit != 3 {
					result.want(t, build.exit)
				}
				if first == nil && busy {
					t.Fatal("there is no idle run to compare with")
				} else if first == nil {
					first = report.statuses()
				}
				for _, finding := range report.Findings {
					for _, check := range finding.Checks {
						if check.Status == "inconclusive" && (busy || first[check.ID] == check.Status) {
							t.Logf("%s is inconclusive: %s", check.ID, check.Message)
						} else if check.Status != first[check.ID] {
							t.Errorf("%s was %s, and is %s: %s", check.ID, first[check.ID], check.Status, check.Message)
						}
					}
				}
			})
		}
	}
}

// A bad target may fail a check or leave it open. It must pass none that its fault is in the way of.
func TestSoakBadTargetsOnTheWholeCatalog(t *testing.T) {
	profileFor := withBadBackend(t)
	for _, bad := range badTargets {
		t.Run(bad.mode, func(t *testing.T) {
			temp, end := ownTemp(t), meter.Start()
			result, report := runGate(t, "--target", profileFor(bad.mode, "{}"))
			used := end()
			counts := map[string]int{}
			for _, finding := range report.Findings {
				for _, check := range finding.Checks {
					counts[check.Status]++
				}
			}
			t.Logf("%.0f s, %.0f MB, %v", used.Wall, used.PeakMB, counts)
			result.want(t, 3, bad.cause)
			if left := leftovers(t, temp, report.Target.Driver == "docker"); len(left) > 0 || used.PeakMB > 1000 {
				t.Errorf("the run took %.0f MB, and left %q", used.PeakMB, left)
			}
		})
	}
}

func TestSoakFuzz(t *testing.T) {
	for name, dir := range map[string]string{"FuzzFilter": "helpers/events", "FuzzRPCTap": "internal/probed/server", "FuzzTemplate": "helpers/profile"} {
		t.Run(name, func(t *testing.T) {
			result := finish(t, exec.CommandContext(t.Context(), "go", "test", "-run", "^$", "-fuzz", name, "-fuzztime", "30s", repoPath(t, dir)))
			result.want(t, 0, "PASS")
			t.Log(strings.SplitN(result.Output[strings.LastIndex(result.Output, "fuzz:"):], "\n", 2)[0])
		})
	}
}

// Root gives nobody a copy of the install, the tools and these tests, and the engine's group.
func TestSoakAsAnotherUser(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("this is not root, so every other step shows it")
	}
	const nobody = 65534
	home := ownTemp(t)
	tools := cache.Dir()
	tests, err := os.Executable()
	stacktest.Must(t, err)
	const furnish = `mkdir e2e && cp -a "$1/bin" "$1/libexec" . && cp -a "$2" cache && cp "$3" e2e/tests && chown -R "$4" .`
	prepare := exec.CommandContext(t.Context(), "sh", "-c", furnish, "sh", repoPath(t), tools, tests, strconv.Itoa(nobody))
	prepare.Dir = home
	finish(t, prepare).want(t, 0)

	user := &syscall.Credential{Uid: nobody, Gid: nobody}
	if inDocker() {
		socket, err := os.Stat(engineSocket(t))
		stacktest.Must(t, err)
		user.Groups = []uint32{socket.Sys().(*syscall.Stat_t).Gid}
	}
	run := func(argv ...string) outcome {
		cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
		cmd.Dir, cmd.SysProcAttr = filepath.Join(home, "e2e"), &syscall.SysProcAttr{Credential: user}
		cmd.Env = append(os.Environ(), "HOME="+home, "TMPDIR=/tmp", "THOTHCHECK_CACHE="+filepath.Join(home, "cache"), "PATH=/usr/local/bin:/usr/bin:/bin")
		return finish(t, cmd)
	}
	run("../bin/thothcheck", "run", "--target", "reference", "--strict", "--driver", driver()).want(t, 0)
	faults := run("./tests", "-test.v", "-test.run", "^TestFault", "-test.skip", "TheCheckout")
	faults.want(t, 0, "--- PASS: TestFaultAnOutThatCannotBeWritten/another_user's")
}
