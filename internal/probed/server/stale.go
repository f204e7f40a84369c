//go:build linux

package server

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/internal/platform/hide"
	"github.com/thothcheck/thothcheck/internal/probed/wire"
)

// reads tells which files the stack has read, of those that it was asked to watch. It asks the kernel at the moment of
// the question, so it is never behind.
type reads struct {
	mu      sync.Mutex
	fd      int
	watched map[uint32]string
	files   map[string]bool
}

// watch adds a file, or a folder and all below it.
func (r *reads) watch(top string) (err error) {
	if r.watched == nil {
		if r.fd, err = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK); err != nil {
			return fmt.Errorf("cannot watch %s: %w", top, err)
		}
		r.watched, r.files = map[uint32]string{}, map[string]bool{}
	}
	add := func(path string) error {
		id, err := unix.InotifyAddWatch(r.fd, path, unix.IN_ACCESS)
		r.watched[uint32(id)] = path
		return os.NewSyscallError("inotify_add_watch", err)
	}
	if _, missing := os.Stat(top); missing != nil {
		return nil
	}
	return errors.Join(add(top), fs.WalkDir(os.DirFS(top), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return nil
		}
		return add(filepath.Join(top, name))
	}))
}

// any reports whether a file that matches has been read.
func (r *reads) any(matches func(file string) bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for buffer := make([]byte, 4<<10); r.watched != nil; {
		n, err := unix.Read(r.fd, buffer)
		if err != nil {
			break
		}
		for events := buffer[:n]; len(events) > 0; {
			id, length := binary.NativeEndian.Uint32(events), binary.NativeEndian.Uint32(events[12:])
			name := strings.TrimRight(string(events[unix.SizeofInotifyEvent:][:length]), "\x00")
			r.files[filepath.Join(r.watched[id], name)] = true
			events = events[unix.SizeofInotifyEvent+length:]
		}
	}
	for file := range r.files {
		if matches(file) {
			return true
		}
	}
	return false
}

// built is how a build ended, and which of the edited sources it read.
type built struct {
	probe.Output
	Read []string
}

func (s *server) build(ctx context.Context, argv []string, stale []wire.Stale) (result built, err error) {
	for _, output := range stale {
		if err := s.reads.watch(s.path(output.Source)); err != nil {
			return result, err
		}
	}
	result.Output, err = s.run(ctx, probe.Command{Argv: argv})
	for _, output := range stale {
		if s.reads.any(func(file string) bool { return file == s.path(output.Source) }) {
			result.Read = append(result.Read, output.Source)
		}
	}
	return result, err
}

// ranStale returns an error once the target has read stale output, unless it has built that again by itself.
func (s *server) ranStale() error {
	for _, output := range s.target.Stale {
		folder := s.path(output.Output)
		ran := s.reads.any(func(file string) bool { return wire.IsBuilt(file) && hide.Within(file, folder) })
		if ran && !s.rebuilt(output) {
			return &wire.Failure{Key: "stack.build", Message: output.Advice}
		}
	}
	return nil
}

// rebuilt reports whether code in the output was written after the probe's own changes, such as a shim.
func (s *server) rebuilt(output wire.Stale) (found bool) {
	_ = filepath.Walk(s.path(output.Output), func(file string, info fs.FileInfo, err error) error {
		found = found || err == nil && wire.IsBuilt(file) && info.ModTime().After(s.prepared)
		return nil
	})
	return found
}

// records fails once the stack is not the one that was asked for, so that no check passes or fails on it.
func (s *server) records(ctx context.Context, after int, wait time.Duration) ([]probe.Record, error) {
	records, err := s.log.since(ctx, after, wait)
	if err == nil && wait == 0 {
		err = s.ranStale()
	}
	return records, err
}
