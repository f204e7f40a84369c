//go:build linux

package tracer

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// StandIn runs the job in this process's place: it ends as the command does, and returns only with an error.
func (j Job) StandIn() error {
	runtime.LockOSThread() // only the thread that started a tracee may steer it
	t := &tracer{job: j, sockets: map[string]*connection{}, tasks: map[int]bool{}, pending: map[int]int{}}
	if err := t.run(); err != nil {
		return err
	}
	if t.result.Killed {
		return unix.Kill(unix.Getpid(), unix.SIGKILL)
	}
	os.Exit(t.result.Exit)
	return nil
}
