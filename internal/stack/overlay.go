package stack

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/thothcheck/thothcheck/internal/platform/hide"
	"github.com/thothcheck/thothcheck/internal/probed/wire"
)

// whiteout makes the entry that, in an overlay's upper layer, removes the same name from the lower one.
func whiteout(file string) error {
	return os.NewSyscallError("mknod", syscall.Mknod(file, syscall.S_IFCHR, 0))
}

// fillUpperLayer hides the omitted paths, and makes the rest the user's to change, as a copy would be.
func fillUpperLayer(ctx context.Context, m wire.Mount, omit map[string]bool) error {
	for file := range omit {
		if hide.Within(file, m.Target) {
			upper := moved(file, m.Target, m.Source)
			if err := cmp.Or(os.MkdirAll(filepath.Dir(upper), 0o755), whiteout(upper)); err != nil {
				return err
			}
		}
	}
	if os.Getuid() == 0 || m.Built != "" { // The build's layer has those copies already.
		return nil
	}
	return copyUnwritable(ctx, m, omit)
}

// copyUnwritable copies up the read-only folders, and what belongs to another user or group: the overlay could not,
// since the namespace has no id for them. Installed packages stay as they are, being most of the files and never edited.
func copyUnwritable(ctx context.Context, m wire.Mount, omit map[string]bool) error {
	uid, gid := os.Getuid(), os.Getgid()
	return filepath.WalkDir(m.Target, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil: // The stack cannot read it either.
			return nil
		case omit[path] && entry.IsDir():
			return fs.SkipDir
		case omit[path] || entry.Type().IsRegular() && isInstalled(path[len(m.Target):]):
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return nil
		}
		owner := info.Sys().(*syscall.Stat_t)
		if int(owner.Uid) == uid && int(owner.Gid) == gid && (!info.IsDir() || info.Mode()&0o700 == 0o700) {
			return nil
		}
		upper := moved(path, m.Target, m.Source)
		if err := os.MkdirAll(filepath.Dir(upper), 0o755); err != nil {
			return err
		}
		if err := copyEntry(path, upper, info, os.Readlink); !errors.Is(err, fs.ErrPermission) {
			return err
		}
		return nil
	})
}

func isInstalled(name string) bool {
	return strings.Contains(name, "/node_modules/") || strings.Contains(name, "/site-packages/")
}
