package stack

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	files "github.com/otiai10/copy"

	"github.com/thothcheck/thothcheck/internal/platform/hide"
)

// treeCopy describes the copy of a folder.
type treeCopy struct {
	from, to string
	// omit names what is left out, with all that lies in it.
	omit func(path string) bool
	// only, if set, picks the entries to copy. The folders above them are made as needed.
	only func(path string, entry fs.DirEntry) bool
	// relink is for a copy that is to be used where it lies. A link into the folder then leads into the copy, and any other where it did.
	relink bool
	// lenient leaves out what this user cannot read, and what goes meanwhile.
	lenient bool
}

func (c treeCopy) run(ctx context.Context) error {
	return filepath.WalkDir(c.from, func(path string, entry fs.DirEntry, err error) error {
		switch omitted := c.omit(path); {
		case err != nil || ctx.Err() != nil:
		case omitted && entry.IsDir():
			return fs.SkipDir
		case !omitted && (c.only == nil || c.only(path, entry)):
			err = c.copyEntry(path, moved(path, c.from, c.to))
		}
		if c.lenient && (errors.Is(err, fs.ErrPermission) || entry != nil && errors.Is(err, fs.ErrNotExist)) {
			return nil
		}
		return cmp.Or(err, ctx.Err())
	})
}

// CopyCheckout copies a folder, to be used where it lies. It leaves out git's own files, and what this user cannot read.
func CopyCheckout(ctx context.Context, from, to string) error {
	omit := func(path string) bool { return filepath.Base(path) == ".git" || path == to }
	return treeCopy{from: from, to: to, omit: omit, relink: true, lenient: true}.run(ctx)
}

// withoutSetID gives a copy the permissions of its source, but not its setuid and setgid bits, since the copy is this user's.
func withoutSetID(source fs.FileInfo, to string) (func(*error), error) {
	return func(*error) {}, os.Chmod(to, source.Mode().Perm())
}

// copyEntry copies a file, a link, or a folder without its content.
func (c treeCopy) copyEntry(from, to string) error {
	info, err := os.Lstat(from)
	if err == nil && c.only != nil {
		err = os.MkdirAll(filepath.Dir(to), 0o755)
	}
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return os.MkdirAll(to, info.Mode().Perm()|0o700)
	case info.Mode().IsRegular():
		// Python's compiled files depend on the times.
		return files.Copy(from, to, files.Options{PreserveTimes: true, PermissionControl: withoutSetID})
	case info.Mode()&fs.ModeSymlink == 0:
		return nil
	}
	link, err := os.Readlink(from)
	if err != nil {
		return err
	}
	if c.relink && filepath.IsAbs(link) {
		link = moved(link, c.from, c.to)
	} else if target := filepath.Join(filepath.Dir(from), link); c.relink && !hide.Within(target, c.from) {
		link = target
	}
	return os.Symlink(link, to)
}

// moved is where a path is after the folder from has moved to another place.
func moved(path, from, to string) string {
	if !hide.Within(path, from) {
		return path
	}
	return filepath.Join(to, path[len(from):])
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
