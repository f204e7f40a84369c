package stack

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/thothcheck/thothcheck/internal/platform/hide"
	"github.com/thothcheck/thothcheck/internal/probed/wire"
)

// copyTree copies a mount's target to its source, but for the omitted paths.
func copyTree(ctx context.Context, m wire.Mount, omit map[string]bool, readLink func(string) (string, error)) error {
	return filepath.Walk(m.Target, func(path string, info fs.FileInfo, err error) error {
		switch {
		case info == nil || ctx.Err() != nil:
			return errors.Join(err, ctx.Err())
		case omit[path] && info.IsDir():
			return fs.SkipDir
		case omit[path]:
			return nil
		case err != nil:
			return err
		}
		return copyEntry(path, inCopy([]wire.Mount{m}, path), info, readLink)
	})
}

// copyEntry copies a file, a link, or a folder without its content. A link that reads as empty is left out.
func copyEntry(from, to string, info fs.FileInfo, readLink func(string) (string, error)) error {
	switch {
	case info.IsDir():
		return os.MkdirAll(to, info.Mode().Perm()|0o700)
	case info.Mode().IsRegular():
		return copyFile(from, to, info)
	case info.Mode()&fs.ModeSymlink != 0:
		link, err := readLink(from)
		if link == "" {
			return err
		}
		return os.Symlink(link, to)
	}
	return nil
}

// inCopy is where a path is in the copies, or the path itself if none has it.
func inCopy(copies []wire.Mount, path string) string {
	for _, m := range copies {
		if hide.Within(path, m.Target) {
			return filepath.Join(m.Source, path[len(m.Target):])
		}
	}
	return path
}

// relinker reads links for copies that are not at their originals' paths. A link into a copied folder leads into its copy,
// and any other where it did. One that leads to a hidden file, or to a folder above the checkout, is left out.
func relinker(copies []wire.Mount, omit map[string]bool) func(string) (string, error) {
	return func(path string) (string, error) {
		link, err := os.Readlink(path)
		if err != nil {
			return "", err
		}
		next := link
		if !filepath.IsAbs(link) {
			next = filepath.Join(filepath.Dir(path), link)
			if inCopy(copies, next) == filepath.Join(filepath.Dir(inCopy(copies, path)), link) {
				return link, nil
			}
		}
		final, err := filepath.EvalSymlinks(path)
		switch {
		case err != nil:
			return inCopy(copies, next), nil
		case inCopy(copies, final) != final:
			return inCopy(copies, final), nil
		case omit[final] || hide.Within(copies[0].Target, final):
			return "", nil
		}
		return inCopy(copies, next), nil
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
