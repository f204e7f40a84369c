package proc

import (
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"
)

// A scan remembers the parent of an older process. That parent can exit, and its pid go round to one of ours.
func TestAnOlderProcessIsNoDescendantWhenItsParentsPidIsReused(t *testing.T) {
	child := exec.CommandContext(t.Context(), "sleep", "600")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = child.Wait() })
	stranger := exec.CommandContext(t.Context(), "sleep", "600")
	if err := stranger.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = stranger.Wait() })
	latest.table = map[int]Stat{stranger.Process.Pid: {PID: stranger.Process.Pid, PPID: child.Process.Pid, Started: 1}}
	latest.at = time.Now().Add(time.Hour)

	live, err := Descendants(os.Getpid())
	if err != nil {
		t.Fatal(err)
	}
	var pids []int
	for _, p := range live {
		pids = append(pids, p.PID)
	}
	if want := []int{child.Process.Pid}; !slices.Equal(pids, want) {
		t.Errorf("the descendants are %v, want only the child %v; the older process is %d", pids, want, stranger.Process.Pid)
	}
}
