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

	"github.com/thothcheck/thothcheck/internal/dev/meter"
	"github.com/thothcheck/thothcheck/internal/dev/stacktest"
	"github.com/thothcheck/thothcheck/internal/platform/cache"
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
	first := map[string]map[string]string{}
	for seed := 1; seed <= 12; seed++ {
		load := map[bool]string{false: "idle", true: "busy"}[seed == 2 || seed == 3]
		for target, exit := range map[string]int{"reference": 0, "reference:audited": 1} {
			t.Run(fmt.Sprint(load, "-", seed, "-", target), func(t *testing.T) {
				if load == "busy" {
					keepBusy(t)
				}
				result, report := runGate(t, "--target", target, "--strict", "--seed", strconv.Itoa(seed))
				if load == "idle" || result.Exit != 3 {
					result.want(t, exit)
				}
				if first[target] == nil && load == "busy" {
					t.Fatal("there is no idle run to compare with")
				} else if first[target] == nil {
					first[target] = report.statuses()
				}
				for _, check := range report.checks() {
					if was := first[target][check.ID]; check.Status == "inconclusive" && (load == "busy" || was == check.Status) {
						t.Logf("%s is inconclusive: %s", check.ID, check.Message)
					} else if check.Status != was {
						t.Errorf("%s was %s, and is %s: %s", check.ID, was, check.Status, check.Message)
					}
				}
			})
		}
	}
}

// The checks that a target's fault is not in the way of still pass, and none may fail.
func TestSoakBadTargetsOnTheWholeCatalog(t *testing.T) {
	profileFor := withBadBackend(t)
	for _, bad := range badTargets {
		t.Run(bad.mode, func(t *testing.T) {
			temp, end := ownTemp(t), meter.Start()
			result, report := runGate(t, "--strict", "--target", profileFor(bad.mode, "{}"))
			used := end()
			counts := map[string]int{}
			for _, check := range report.checks() {
				counts[check.Status]++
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
	tools, toy := cache.Dir(), stacktest.ShareToy(t, home)
	tests, err := os.Executable()
	stacktest.Must(t, err)
	// A Node from conda-forge reads files where it was installed, so a copy will not do.
	const furnish = `mkdir e2e && cp -a "$1/bin" "$1/libexec" . && cp -a "$2" cache && rm -rf "cache/$5" && cp "$3" e2e/tests &&
		chown -R "$4" . && THOTHCHECK_CACHE="$PWD/cache" bin/thothcheck deps`
	prepare := exec.CommandContext(t.Context(), "sh", "-c", furnish, "sh", repoPath(t), tools, tests, strconv.Itoa(nobody), filepath.Base(cache.Node()))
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
		cmd.Env = append(os.Environ(), "HOME="+home, "TMPDIR=/tmp", "THOTHCHECK_CACHE="+filepath.Join(home, "cache"),
			toy, "PATH=/usr/local/bin:/usr/bin:/bin")
		return finish(t, cmd)
	}
	run("../bin/thothcheck", "run", "--target", "reference", "--strict", "--driver", driver()).want(t, 0)
	faults := run("./tests", "-test.v", "-test.run", "^TestFault", "-test.skip", "TheCheckout")
	faults.want(t, 0, "--- PASS: TestFaultAnOutThatCannotBeWritten/another_user's")
}
