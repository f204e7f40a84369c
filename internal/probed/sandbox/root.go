//go:build linux

package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/thothcheck/thothcheck/internal/probed/wire"
)

// largestCopied is the size above which a single file is shown read-only, and not as a copy in memory.
const largestCopied = 256 << 10

var (
	devices  = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}
	ownLinks = map[string]string{"/dev/fd": "/proc/self/fd", "/dev/stdin": "/proc/self/fd/0", "/dev/stdout": "/proc/self/fd/1",
		"/dev/stderr": "/proc/self/fd/2", "/dev/ptmx": "pts/ptmx", "/var/run": "/run"}
)

// root is a new root folder in the making. It and its throw-away layers are in memory, and end with the namespace.
type root struct{ stage, top string }

// changeRoot builds the planned file system, and leaves no way back to the machine's.
func changeRoot(plan wire.Sandbox) error {
	r := root{stage: plan.Stage, top: filepath.Join(plan.Stage, "root")}
	defer unix.Umask(unix.Umask(0))
	if err := cmp.Or(unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""), unix.Mount("tmpfs", r.stage, "tmpfs", 0, "")); err != nil {
		return fmt.Errorf("cannot mount: %w", err)
	}
	if err := cmp.Or(os.Mkdir(r.top, 0o755), bind(r.top, r.top), r.furnish(plan.Links)); err != nil {
		return fmt.Errorf("cannot make the stack's root folder: %w", err)
	}
	slices.SortStableFunc(plan.Mounts, func(a, b wire.Mount) int { return len(a.Target) - len(b.Target) })
	for _, m := range plan.Mounts {
		if err := r.mount(m); err != nil {
			return fmt.Errorf("cannot mount %s: %w", m.Target, err)
		}
	}
	for _, file := range plan.Masks {
		if err := mask(r.top + file); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("cannot hide %s: %w", file, err)
		}
	}
	if err := errors.Join(os.Chdir(r.top), unix.PivotRoot(".", ".")); err != nil {
		return fmt.Errorf("cannot change the root folder: %w", err)
	}
	return unix.Unmount(".", unix.MNT_DETACH)
}

// furnish makes what any program expects of a machine, and the links.
func (r root) furnish(links map[string]string) (err error) {
	for _, dir := range []string{"/proc", "/sys", "/dev/pts", "/run", "/var"} {
		err = cmp.Or(err, os.MkdirAll(r.top+dir, 0o755))
	}
	for _, dir := range []string{"/tmp", "/var/tmp", "/dev/shm"} {
		err = cmp.Or(err, os.Mkdir(r.top+dir, 0o777|fs.ModeSticky))
	}
	for _, device := range devices {
		err = cmp.Or(err, os.WriteFile(r.top+device, nil, 0o644), bind(device, r.top+device))
	}
	all := maps.Clone(ownLinks)
	maps.Copy(all, links)
	for name, target := range all {
		err = cmp.Or(err, os.MkdirAll(filepath.Dir(r.top+name), 0o755))
		if _, missing := os.Lstat(r.top + name); missing != nil {
			err = cmp.Or(err, os.Symlink(target, r.top+name))
		}
	}
	if err != nil {
		return err
	}
	if err := unix.Mount("proc", r.top+"/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("cannot mount /proc: %w", err)
	}
	// Root could change the machine's own settings through these two.
	return errors.Join(bindReadOnly(r.top+"/proc/sys", r.top+"/proc/sys"), bindReadOnly("/sys", r.top+"/sys"),
		unix.Mount("devpts", r.top+"/dev/pts", "devpts", 0, "newinstance,ptmxmode=0666"))
}

func (r root) mount(m wire.Mount) error {
	place := r.top + m.Target
	info, err := os.Stat(m.Target)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return showFile(m.Target, place, info)
	}
	if err := os.MkdirAll(place, 0o755); err != nil {
		return err
	}
	switch {
	case m.Empty:
		return unix.Mount("tmpfs", place, "tmpfs", 0, "")
	case m.Work != "":
		return overlay(m, place)
	case m.ReadOnly:
		return bindReadOnly(m.Source, place)
	case m.Source != "":
		return bind(m.Source, place)
	}
	layer, err := os.MkdirTemp(r.stage, "")
	if err != nil {
		return err
	}
	m.Source, m.Work = layer+"/upper", layer+"/work"
	if cmp.Or(os.Mkdir(m.Source, 0o755), os.Mkdir(m.Work, 0o700), overlay(m, place)) == nil {
		return nil
	}
	return bindReadOnly(m.Target, place) // No overlay can be put on a folder that has mounts in it.
}

func showFile(file, place string, info fs.FileInfo) (err error) {
	var content []byte
	if info.Size() <= largestCopied {
		content, err = os.ReadFile(file)
	}
	if errors.Is(err, fs.ErrPermission) {
		return nil // The target could not read it either.
	}
	err = cmp.Or(err, os.MkdirAll(filepath.Dir(place), 0o755), os.WriteFile(place, content, info.Mode().Perm()))
	if err != nil || info.Size() <= largestCopied {
		return err
	}
	return bindReadOnly(file, place)
}

// overlay also cuts off the sockets and pipes of the lower layers.
func overlay(m wire.Mount, place string) error {
	var names []string
	for _, dir := range []string{m.Source, m.Work, m.Built, m.Target} {
		if dir == "" {
			continue
		}
		// A descriptor's name has no comma or colon to escape.
		fd, err := unix.Open(dir, unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			return &fs.PathError{Op: "open", Path: dir, Err: err}
		}
		names = append(names, fmt.Sprint("/proc/self/fd/", fd))
	}
	// volatile spares the sync of the whole upper file system when the stack ends.
	options := fmt.Sprintf("userxattr,volatile,upperdir=%s,workdir=%s,lowerdir=%s", names[0], names[1], strings.Join(names[2:], ":"))
	return unix.Mount("overlay", place, "overlay", 0, options)
}

func bind(from, to string) error { return unix.Mount(from, to, "", unix.MS_BIND, "") }

func bindReadOnly(from, to string) error {
	if err := unix.Mount(from, to, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return err
	}
	readOnly := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}
	return os.NewSyscallError("mount_setattr", unix.MountSetattr(unix.AT_FDCWD, to, unix.AT_RECURSIVE, readOnly))
}

// mask covers a file or a folder with an empty one. What a hidden link leads to has a mask of its own.
func mask(file string) error {
	info, err := os.Lstat(file)
	switch {
	case err != nil || info.Mode()&fs.ModeSymlink != 0:
		return err
	case info.IsDir():
		return unix.Mount("tmpfs", file, "tmpfs", unix.MS_RDONLY, "")
	}
	return bind(os.DevNull, file)
}
