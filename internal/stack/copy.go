package stack

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/thothcheck/thothcheck/internal/platform/hide"
	"github.com/thothcheck/thothcheck/internal/probed/wire"
)

// copyTree copies a mount's target, or what the build made of it, to its source, but for the omitted paths.
// With relink the copy is to be used where it lies, and not at the target's path.
func copyTree(ctx context.Context, m wire.Mount, omit map[string]bool, relink bool) error {
	from, readLink := cmp.Or(m.Built, m.Target), os.Readlink
	if relink {
		readLink = relinker(from, m.Source)
	}
	return filepath.Walk(from, func(path string, info fs.FileInfo, err error) error {
		omitted := omit[moved(path, from, m.Target)]
		switch {
		case info == nil || ctx.Err() != nil:
			return errors.Join(err, ctx.Err())
		case omitted && info.IsDir():
			return fs.SkipDir
		case omitted:
			return nil
		case err != nil:
			return err
		}
		return copyEntry(path, moved(path, from, m.Source), info, readLink)
	})
}

// CopyCheckout copies a folder, to be used where it lies. It leaves out git's own files, and what this user cannot read.
func CopyCheckout(ctx context.Context, from, to string) error {
	return filepath.Walk(from, func(path string, info fs.FileInfo, err error) error {
		switch omitted := filepath.Base(path) == ".git" || path == to; {
		case err != nil || ctx.Err() != nil:
		case !omitted:
			err = copyEntry(path, moved(path, from, to), info, relinker(from, to))
		case info.IsDir():
			return fs.SkipDir
		}
		if errors.Is(err, fs.ErrPermission) {
			return nil
		}
		return cmp.Or(err, ctx.Err())
	})
}

// copyEntry copies a file, a link, or a folder without its content.
func copyEntry(from, to string, info fs.FileInfo, readLink func(string) (string, error)) error {
	switch {
	case info.IsDir():
		return os.MkdirAll(to, info.Mode().Perm()|0o700)
	case info.Mode().IsRegular():
		return copyFile(from, to, info)
	case info.Mode()&fs.ModeSymlink != 0:
		link, err := readLink(from)
		if err != nil {
			return err
		}
		return os.Symlink(link, to)
	}
	return nil
}

// moved is where a path is after the folder from has moved to another place.
func moved(path, from, to string) string {
	if !hide.Within(path, from) {
		return path
	}
	return filepath.Join(to, path[len(from):])
}

// relinker reads links for a copy of a folder. A link into the folder leads into the copy, and any other where it did.
func relinker(from, to string) func(string) (string, error) {
	return func(path string) (string, error) {
		link, err := os.Readlink(path)
		if !filepath.IsAbs(link) {
			if hide.Within(filepath.Join(filepath.Dir(path), link), from) {
				return link, err
			}
			link = filepath.Join(filepath.Dir(path), link)
		}
		return moved(link, from, to), err
	}
}

// copyFile keeps the time too, which Python's compiled files depend on.
func copyFile(from, to string, info fs.FileInfo) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Close(), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// removeTree also removes folders that a target has made read-only.
func removeTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
