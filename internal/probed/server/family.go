//go:build linux

package server

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/thothcheck/thothcheck/internal/probed/sandbox"
)

// child is a process that the probe started. It leads a session of its own.
type child struct {
	pid int
	// owner is a service's name, or harnessPrefix and a number for a command.
	owner string
	// status is set before reaped closes.
	status unix.WaitStatus
	reaped chan struct{}
}

// family starts and reaps the probe's children. A subreaper must wait for any child, which rules os/exec out.
type family struct {
	mu   sync.Mutex
	live map[int]*child
	// sessions maps the session of each child, dead ones too, to its owner.
	sessions map[int]string
	closed   bool
}

func (f *family) watch() {
	f.live, f.sessions = map[int]*child{}, map[int]string{}
	deaths := make(chan os.Signal, 1)
	signal.Notify(deaths, syscall.SIGCHLD)
	go func() {
		for range deaths {
			f.reap()
		}
	}()
}

func (f *family) reap() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WNOHANG, nil)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if pid <= 0 {
			return
		}
		if c := f.live[pid]; c != nil {
			delete(f.live, pid)
			c.status = status
			close(c.reaped)
		}
	}
}

func (f *family) close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
}

// launch describes a child to start.
type launch struct {
	owner, dir string
	argv       []string
	env        map[string]string
	files      []*os.File
}

// spawn starts a child as the stack's user, and closes its files.
func (s *server) spawn(l launch) (*child, error) {
	defer closeAll(l.files...)
	if len(l.argv) == 0 {
		return nil, errors.New("the command is empty")
	}
	if _, err := os.Stat(l.dir); err != nil {
		return nil, fmt.Errorf("cannot run %s in that folder: %w", l.argv[0], err)
	}
	path, err := lookPath(s.program(l.argv[0]), l.env["PATH"], l.dir)
	if err != nil {
		return nil, err
	}
	attr := &syscall.ProcAttr{Dir: l.dir, Env: environ(l.env),
		Sys: &syscall.SysProcAttr{Setsid: true, Credential: s.user, Pdeathsig: syscall.SIGKILL}}
	for _, file := range l.files {
		attr.Files = append(attr.Files, file.Fd())
	}
	f := &s.children
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return nil, errors.New("the stack is shutting down")
	}
	if s.obeysPermissions {
		runtime.LockOSThread() // Capabilities belong to a thread.
		defer runtime.UnlockOSThread()
		if err := sandbox.Withhold(unix.CAP_DAC_OVERRIDE); err != nil {
			return nil, err
		}
	}
	pid, err := syscall.ForkExec(path, l.argv, attr)
	if err != nil {
		return nil, fmt.Errorf("cannot run %s: %w", path, err)
	}
	c := &child{pid: pid, owner: l.owner, reaped: make(chan struct{})}
	f.live[pid], f.sessions[pid] = c, l.owner
	return c, nil
}

// pipes makes n pipes. They belong to the stack's user, who could not otherwise open /dev/stdout.
func (s *server) pipes(n int) (readers, writers []*os.File, err error) {
	for range n {
		r, w, err := os.Pipe()
		if err != nil {
			closeAll(append(readers, writers...)...)
			return nil, nil, err
		}
		if s.user != nil {
			_ = w.Chown(int(s.user.Uid), int(s.user.Gid))
		}
		readers, writers = append(readers, r), append(writers, w)
	}
	return readers, writers, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

// lookPath finds a program as a shell in dir would.
func lookPath(name, path, dir string) (string, error) {
	if strings.Contains(name, "/") {
		return absolute(dir, name), nil
	}
	for _, folder := range filepath.SplitList(path) {
		if candidate := filepath.Join(absolute(dir, folder), name); isExecutable(candidate) {
			return candidate, nil
		}
	}
	return "", fmt.Errorf("%s is not on the stack's PATH (%s)", name, path)
}

func isExecutable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func environ(env map[string]string) (list []string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		list = append(list, name+"="+env[name])
	}
	return list
}
