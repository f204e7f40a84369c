//go:build linux

package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/internal/platform/hide"
	"github.com/thothcheck/thothcheck/internal/platform/home"
)

// maxFile is the largest file that the probe reads.
const maxFile = 64 << 20

func (s *server) path(name string) string {
	return absolute(s.setup.Root, home.ExpandTo(s.setup.Env["HOME"], name))
}

// program reads the ~ in a program's path. A local stack's HOME is new and empty, so there it is the user's own.
func (s *server) program(name string) string { return home.ExpandTo(s.setup.ProgramHome, name) }

// resolve follows every link in a path whose end may not exist yet, dangling links included.
func resolve(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return resolved, err
	}
	parent, err := resolve(filepath.Dir(path))
	if err != nil {
		return "", err
	}
	path = filepath.Join(parent, filepath.Base(path))
	if link, err := os.Readlink(path); err == nil && absolute(parent, link) != path {
		return resolve(absolute(parent, link))
	}
	return path, nil
}

// inside resolves a path that is about to be changed, and refuses one that leaves the stack's copy.
func (s *server) inside(name string) (string, error) {
	path, err := resolve(s.path(name))
	if err != nil {
		return "", err
	}
	return path, s.confined(name, path)
}

func (s *server) confined(name, path string) error {
	if len(s.target.Confine) == 0 || hide.Within(path, s.target.Confine...) {
		return nil
	}
	return fmt.Errorf("refusing to touch %s: it resolves to %s, outside the stack's copy", name, path)
}

// own gives something new to the stack's user.
func (s *server) own(path string) error {
	if s.user == nil {
		return nil
	}
	return os.Lchown(path, int(s.user.Uid), int(s.user.Gid))
}

func (s *server) makeDirs(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := s.makeDirs(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return s.own(dir)
}

// put writes a file in place, so that an existing one keeps its owner.
func (s *server) put(path string, content []byte, mode fs.FileMode) error {
	if err := s.makeDirs(filepath.Dir(path)); err != nil {
		return err
	}
	info, missing := os.Stat(path)
	if missing == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	// A fork in mid-write would hold the file open, and make it unrunnable for a moment.
	syscall.ForkLock.RLock()
	err := os.WriteFile(path, content, 0o644)
	syscall.ForkLock.RUnlock()
	if err == nil && missing != nil {
		err = s.own(path)
	}
	if err == nil && (mode != 0 || missing != nil) {
		err = os.Chmod(path, cmp.Or(mode, 0o644))
	}
	return err
}

func (s *server) writeFile(_ context.Context, name string, content []byte, mode fs.FileMode) error {
	path, err := s.inside(name)
	if err != nil {
		return err
	}
	return s.put(path, content, mode)
}

// remove takes away a link itself, never what it points to.
func (s *server) remove(_ context.Context, name string) error {
	parent, err := resolve(filepath.Dir(s.path(name)))
	if err != nil {
		return err
	}
	path := filepath.Join(parent, filepath.Base(s.path(name)))
	if path == s.setup.Root || path == "/" {
		return fmt.Errorf("refusing to remove %q: it is the stack's root", name)
	}
	if err := s.confined(name, path); err != nil {
		return err
	}
	return os.RemoveAll(path)
}

// rootOwnsItsFolders reports whether the target runs as root, and may write to all its folders by their modes alone.
// Such a target loses nothing if it must obey them as any other user does, and its state can then be made read-only.
func (s *server) rootOwnsItsFolders() bool {
	owns := os.Getuid() == 0 && (s.user == nil || s.user.Uid == 0)
	for _, top := range append([]string{s.setup.Root, s.setup.Env["HOME"]}, s.target.State...) {
		_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case !owns:
				return fs.SkipAll
			case err != nil || !entry.IsDir():
				return nil
			case entry.Name() == "node_modules" || entry.Name() == "site-packages" || hide.Within(path, "/proc", "/sys"):
				return fs.SkipDir
			}
			info, err := entry.Info()
			owns = err != nil || info.Sys().(*syscall.Stat_t).Uid == 0 && info.Mode()&0o200 != 0
			return nil
		})
	}
	return owns
}

func (s *server) writable(ctx context.Context, name string) error {
	path, err := s.inside(name)
	if err != nil {
		return err
	}
	if _, err := os.Stat(path); err != nil {
		return err
	}
	output, err := s.run(ctx, probe.Command{Argv: []string{s.executable(), "writable", path}})
	if err == nil && output.Exit != 0 {
		return fmt.Errorf("the stack's user cannot write to %s", path)
	}
	return err
}

func (s *server) readFile(_ context.Context, name string) ([]byte, error) {
	return readRegular(s.path(name))
}

func readRegular(path string) ([]byte, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > maxFile:
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxFile>>20)
	}
	return os.ReadFile(path)
}

func (s *server) readTree(_ context.Context, name string) ([]probe.File, error) {
	top, err := filepath.EvalSymlinks(s.path(name))
	if err != nil {
		return nil, err
	}
	entries, err := scan(top)
	files := []probe.File{}
	for _, e := range entries {
		if e.mode.IsRegular() {
			files = append(files, probe.File{Name: strings.TrimPrefix(e.path[len(top):], "/"), Content: e.content})
		}
	}
	slices.SortFunc(files, func(a, b probe.File) int { return strings.Compare(a.Name, b.Name) })
	return files, err
}

// entry is a file, folder or link. A link's content is its target.
type entry struct {
	path     string
	mode     fs.FileMode
	uid, gid int
	content  []byte
}

// scan reads a tree, parents first. What is missing, or goes meanwhile, is left out.
func scan(top string) (entries []entry, err error) {
	err = filepath.Walk(top, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			stat := info.Sys().(*syscall.Stat_t)
			e := entry{path: path, mode: info.Mode(), uid: int(stat.Uid), gid: int(stat.Gid)}
			switch {
			case e.mode.IsRegular():
				e.content, err = readRegular(path)
			case e.mode&fs.ModeSymlink != 0:
				var link string
				link, err = os.Readlink(path)
				e.content = []byte(link)
			case !e.mode.IsDir():
				return nil
			}
			if err == nil {
				entries = append(entries, e)
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	return entries, err
}
