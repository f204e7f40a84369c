//go:build e2e && linux

package e2e

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

func TestFaultAfterSIGKILLTheStackEndsAndTheNextRunClearsUp(t *testing.T) {
	dir, temp := t.TempDir(), ownTemp(t)
	run := startRepeating(t, dir, "2.1/labels-name-the-phases", "--jobs", "1", "--repeat", "1000")
	_ = run.Process.Kill()
	run.wait()
	running := func(left string) bool {
		return strings.HasPrefix(left, "/proc/") || strings.HasPrefix(left, "container ")
	}
	for deadline := time.Now().Add(time.Minute); slices.ContainsFunc(leftovers(t, temp, inDocker()), running); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("a minute later there is still %q", leftovers(t, temp, inDocker()))
		}
	}
	if len(leftovers(t, temp, inDocker())) == 0 {
		t.Fatal("the killed run left nothing, so this test shows nothing")
	}

	foreign := []string{writeFile(t, filepath.Join(temp, "thothcheck-run-mine", "notes"), "mine"), writeFile(t, filepath.Join(temp, "other", "run.lock"), "")}
	if inDocker() {
		name := "thothcheck-" + filepath.Base(temp) + "-closed"
		dockerCLI(t, "volume", "create", name)
		defer func() { dockerCLI(t, "volume", "rm", name) }() // This fails if the run has removed it.
	}
	judgeIn(t, dir, "--target reference "+passingCheck).want(t, 0)
	for _, path := range foreign {
		readFile(t, path)
		_ = os.RemoveAll(filepath.Dir(path))
	}
	if left := leftovers(t, temp, inDocker()); len(left) > 0 {
		t.Errorf("the next run left %q", left)
	}
}

func TestFaultAKilledPostgresFailsNoCheck(t *testing.T) {
	dir, temp := t.TempDir(), ownTemp(t)
	run := startRepeating(t, dir, "5.1", "--storage", "postgres", "--jobs", "2", "--repeat", "20")
	if inDocker() {
		folders, _ := filepath.Glob(filepath.Join(temp, "*"))
		for _, folder := range folders {
			for _, id := range strings.Fields(dockerCLI(t, "ps", "--quiet", "--filter", "label=thothcheck.dir="+folder, "--filter", "name=postgres$")) {
				dockerCLI(t, "kill", id)
			}
		}
	} else {
		_ = syscall.Kill(run.descendants(t, "listen_addresses")[0], syscall.SIGKILL)
	}
	run.wait().want(t, 3, "the run's Postgres has gone")
	if left := leftovers(t, temp, inDocker()); len(left) > 0 {
		t.Errorf("the run left %q", left)
	}
}

// cuttable passes a socket on to the engine's own, until it is cut.
func cuttable(t *testing.T) (host string, cut func()) {
	t.Helper()
	engine := engineSocket(t)
	listener, err := net.Listen("unix", filepath.Join(t.TempDir(), "s"))
	if err != nil {
		t.Fatal(err)
	}
	var open sync.Map
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("unix", engine); err == nil {
				open.Store(near, true)
				go func() { _, _ = io.Copy(far, near); _ = far.Close() }()
				go func() { _, _ = io.Copy(near, far); _ = near.Close() }()
			}
		}
	}()
	return "unix://" + listener.Addr().String(), func() {
		_ = listener.Close()
		open.Range(func(conn, _ any) bool { _ = conn.(net.Conn).Close(); return true })
	}
}

func TestFaultTheEngineGoes(t *testing.T) {
	needEngine(t)
	host, cut := cuttable(t)
	dir, temp := t.TempDir(), ownTemp(t)
	cmd := command(t, dir, "run", passingCheck, "--target", "reference", "--driver", "docker", "--repeat", "200")
	cmd.Env = append(cmd.Env, "DOCKER_HOST="+host)
	run := startUntil(t, cmd, "] pass")
	cut()
	run.wait().want(t, 3, "no Docker engine answers any more", "run `thothcheck clean`")

	thothcheck(t, dir, "clean").want(t, 0)
	if left := leftovers(t, temp, true); len(left) > 0 {
		t.Errorf("clean left %q", left)
	}
}

func TestFaultAStalledMachineFailsNoCheck(t *testing.T) {
	run := startUntil(t, command(t, t.TempDir(), "repro", "4.2/dripping-call-ends", "--target", "reference", "--driver", driver()), "then the route answers")
	worker := run.descendants(t, "--internal-worker")[0]
	_ = syscall.Kill(worker, syscall.SIGSTOP)
	time.Sleep(6 * time.Second) // The stall itself: longer than the ping's limit and its grace.
	_ = syscall.Kill(worker, syscall.SIGCONT)
	run.wait().want(t, 3, "the machine stood still")
}

// The page is only one row of this check, and the others pass.
func TestFaultAKilledBrowserPassesNoCheck(t *testing.T) {
	for name, argument := range map[string]string{"the tab": "--type=renderer", "the whole browser": "--remote-debugging"} {
		t.Run(name, func(t *testing.T) {
			repro := command(t, t.TempDir(), "repro", "3.1/stale-cursor-after-restart", "--target", "reference", "--driver", driver())
			run := startUntil(t, repro, "the target's page follows the session")
			for _, pid := range run.descendants(t, argument) {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
			run.wait().want(t, 3, "the browser or its tab has crashed")
		})
	}
}

func TestFaultAnOutThatCannotBeWritten(t *testing.T) {
	mount := func(t *testing.T, flags uintptr) string {
		dir := t.TempDir()
		if err := syscall.Mount("tmpfs", dir, "tmpfs", flags, "size=8k"); err != nil {
			t.Skipf("cannot mount a small file system: %v", err)
		}
		t.Cleanup(func() { _ = syscall.Unmount(dir, 0) })
		return dir
	}
	refused := func(t *testing.T, out string, texts ...string) {
		judgeIn(t, t.TempDir(), "--target reference --out "+out+" "+passingCheck).want(t, 2, texts...)
		if files, _ := filepath.Glob(filepath.Join(out, "report.*")); len(files) > 0 {
			t.Errorf("it left %q", files)
		}
	}
	t.Run("read-only", func(t *testing.T) { refused(t, mount(t, syscall.MS_RDONLY), "--out", "read-only file system") })
	t.Run("full by the end", func(t *testing.T) { refused(t, mount(t, 0), "the reports were not written", "no space left") })
	t.Run("full from the start", func(t *testing.T) {
		out := mount(t, 0)
		writeFile(t, filepath.Join(out, "filler"), strings.Repeat("x", 8<<10))
		refused(t, out, "--out", "no space left")
	})
	t.Run("another user's", func(t *testing.T) {
		if os.Getuid() == 0 {
			t.Skip("root can write anywhere")
		}
		refused(t, "/", "--out", "permission denied")
	})
}
