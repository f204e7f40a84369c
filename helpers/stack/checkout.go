package stack

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/thothcheck/thothcheck/internal/platform/hide"
)

// copyCheckout copies all but the hidden files. Links stay links, and lead where they did if that is outside.
func copyCheckout(ctx context.Context, from, to string, hidden []string) error {
	if from == "" {
		return os.Mkdir(to, 0o755)
	}
	from, err := filepath.EvalSymlinks(from)
	if err != nil {
		return err
	}
	runDir := filepath.Dir(filepath.Dir(to))
	return filepath.Walk(from, func(path string, info fs.FileInfo, err error) error {
		if info == nil || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
		name, _ := filepath.Rel(from, path)
		copied := filepath.Join(to, name)
		switch {
		case path == runDir || name != "." && hide.Match(hidden, name, info.IsDir()):
			if info.IsDir() {
				return fs.SkipDir
			}
		case err != nil:
			return err
		case info.IsDir():
			return os.Mkdir(copied, info.Mode().Perm()|0o700)
		case info.Mode().IsRegular():
			return copyFile(path, copied, info)
		case info.Mode()&fs.ModeSymlink != 0:
			link, err := os.Readlink(path)
			if err != nil {
				return err
			}
			if !filepath.IsAbs(link) && !filepath.IsLocal(filepath.Join(filepath.Dir(name), link)) {
				link = filepath.Join(filepath.Dir(path), link)
			}
			return os.Symlink(link, copied)
		}
		return nil
	})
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
