//go:build linux

package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/internal/probed/fork"
	"github.com/thothcheck/thothcheck/internal/probed/proc"
	"github.com/thothcheck/thothcheck/internal/probed/wire"
)

// harnessPrefix starts the owner of a command that thothcheck ran.
const harnessPrefix = "(command) "

// lineage says who owns a process, and who counts as the caller if it is a shim. An orphan that has
// left its session is taken to be the backend's.
func (s *server) lineage(p proc.Stat) (owner, caller string) {
	for self := os.Getpid(); ; {
		if p.Name == fork.ServerName {
			return forkOwner, probe.ByTht
		}
		if shim, isFork := shimOf(p); isFork {
			p.PPID = shim
		}
		if p.PPID == self {
			break
		}
		parent, ok := proc.Read(p.PPID)
		if !ok {
			break
		}
		if c := s.callOf(parent); c != nil {
			return c.owner, c.program
		}
		p = parent
	}
	s.children.mu.Lock()
	owner, known := s.children.sessions[p.Session]
	s.children.mu.Unlock()
	switch {
	case strings.HasPrefix(owner, harnessPrefix):
		return owner, probe.ByHarness
	case known:
		return owner, probe.ByBackend
	case p.PID == 1 || p.PPID == 0: // someone who entered a kept stack
		return harnessPrefix, probe.ByHarness
	}
	return wire.Backend, probe.ByBackend
}

func (s *server) ownerOf(p proc.Stat) string {
	if c := s.callOf(p); c != nil {
		return c.owner
	}
	owner, _ := s.lineage(p)
	return owner
}

// processes shows the tree that cold calls would make: a shim stands for its fork, and has that fork's children.
func (s *server) processes(context.Context) ([]probe.Process, error) {
	all, err := proc.Descendants(os.Getpid())
	list, shims := []probe.Process{}, map[int]int{}
	for _, p := range all {
		if shim, isFork := shimOf(p); isFork {
			shims[p.PID] = shim
			continue
		}
		if s.ownerOf(p) == forkOwner {
			continue
		}
		p.PPID = cmp.Or(shims[p.PPID], p.PPID)
		text, _ := os.ReadFile("/proc/" + strconv.Itoa(p.PID) + "/cmdline")
		process := probe.Process{PID: p.PID, PPID: p.PPID, Argv: strings.Split(strings.TrimRight(string(text), "\x00"), "\x00")}
		if c := s.callOf(p); c != nil {
			process.Program = c.program
		}
		s.children.mu.Lock()
		if c := s.children.live[p.PID]; c != nil && !strings.HasPrefix(c.owner, harnessPrefix) {
			process.Service = c.owner
		}
		s.children.mu.Unlock()
		list = append(list, process)
	}
	return list, err
}

func (s *server) signal(_ context.Context, pid int, name string) error {
	all, err := proc.Descendants(os.Getpid())
	if err != nil {
		return err
	}
	for _, p := range all {
		if p.PID == pid {
			if c := s.callOf(p); c != nil && c.fork.Load() != nil && name == "SIGSTOP" {
				_ = unix.Kill(c.fork.Load().PID, unix.SIGSTOP) // No shim can pass this one on.
			}
			return unix.Kill(pid, unix.SignalNum(name))
		}
	}
	return fmt.Errorf("process %d is not a live process of the stack", pid)
}

// owned lists the live processes whose owner matches, parents first.
func (s *server) owned(matches func(owner string) bool) (pids []int, err error) {
	all, err := proc.Descendants(os.Getpid())
	for _, p := range all {
		if matches(s.ownerOf(p)) {
			pids = append(pids, p.PID)
		}
	}
	return pids, err
}

// killOwned kills the processes whose owner is doomed until none is left. Parents go first, so that
// none sees its children die.
func (s *server) killOwned(ctx context.Context, doomed func(owner string) bool) error {
	for {
		victims, err := s.owned(doomed)
		if len(victims) == 0 {
			return err
		}
		for _, pid := range victims {
			_ = unix.Kill(pid, unix.SIGKILL)
		}
		if err := pause(ctx, 2*time.Millisecond); err != nil {
			return fmt.Errorf("processes %v outlived SIGKILL: %w", victims, err)
		}
	}
}

// end kills what is doomed, and returns once the log says so.
func (s *server) end(ctx context.Context, doomed func(owner string) bool) error {
	if err := s.killOwned(ctx, doomed); err != nil {
		return err
	}
	var waits []chan struct{}
	s.mu.Lock()
	for name, service := range s.services {
		if doomed(name) {
			waits = append(waits, service.gone)
		}
	}
	for _, c := range s.calls {
		if doomed(c.owner) {
			waits = append(waits, c.gone)
		}
	}
	s.mu.Unlock()
	for _, gone := range waits {
		select {
		case <-gone:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (s *server) kill(ctx context.Context, name string) error {
	if s.service(name) == nil {
		return fmt.Errorf("no service %q has been started here", name)
	}
	return s.end(ctx, func(owner string) bool { return owner == name })
}

func (s *server) reset(ctx context.Context) error {
	err := s.end(ctx, func(owner string) bool {
		return owner == wire.Backend || owner == wire.Replay || strings.HasPrefix(owner, harnessPrefix)
	})
	s.rules.clear()
	s.log.clear()
	return errors.Join(err, s.forks.allow(ctx, false), s.forgetConversations())
}
