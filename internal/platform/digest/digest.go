// Package digest names files and values by their content, alike on every machine.
package digest

import (
	"context"
	"crypto/pbkdf2"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
)

// Secret digests a value that may be a secret. It is slow to compute and short, so that guessing gets little from it.
func Secret(value, salt string) string {
	key, _ := pbkdf2.Key(sha256.New, value, []byte(salt), 100_000, 16) // It fails only on a bad length.
	return fmt.Sprintf("%.4x", key)
}

// File digests a file's content. One that cannot be read is "unreadable", as it is to a target.
func File(name string) string {
	return file(name, make([]byte, 64<<10))
}

func file(name string, buffer []byte) string {
	f, err := os.Open(name)
	if err != nil {
		return "unreadable"
	}
	defer func() { _ = f.Close() }()
	sum := sha256.New()
	// The wrapper keeps io from allocating a buffer for each file.
	if _, err := io.CopyBuffer(sum, struct{ io.Reader }{f}, buffer); err != nil {
		return "unreadable"
	}
	return fmt.Sprintf("%.8x", sum.Sum(nil))
}

// Skip says whether to leave out an entry, whose name is slash-separated and relative to the tree.
type Skip func(name string, isDir bool) bool

// Tree digests the names and contents of the files under each entry at the top of dir. Times, modes and empty
// folders do not count. A link that leads out of dir counts as what it leads to.
func Tree(ctx context.Context, dir string, skip Skip) (map[string]string, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	t := tree{top: dir, skip: skip}
	if err := t.walk(ctx, dir, ""); err != nil {
		return nil, err
	}
	var workers sync.WaitGroup
	count := runtime.GOMAXPROCS(0)
	for first := range count {
		workers.Go(func() {
			buffer := make([]byte, 64<<10)
			for i := first; i < len(t.entries) && ctx.Err() == nil; i += count {
				if e := &t.entries[i]; e.path != "" {
					e.digest = file(e.path, buffer)
				}
			}
		})
	}
	workers.Wait()

	lists := map[string][]byte{}
	for _, e := range t.entries {
		top := strings.SplitAfterN(e.name, "/", 2)[0]
		lists[top] = fmt.Appendf(lists[top], "%q %s\n", e.name, e.digest)
	}
	digests := map[string]string{}
	for top, list := range lists {
		digests[top] = fmt.Sprintf("%.8x", sha256.Sum256(list))
	}
	return digests, ctx.Err()
}

type tree struct {
	top     string
	skip    Skip
	entries []entry
}

// entry is a file, with the path to read, or a link, whose digest is already known.
type entry struct{ name, path, digest string }

// walk lists the folder dir, which the tree knows as prefix.
func (t *tree) walk(ctx context.Context, dir, prefix string) error {
	return filepath.WalkDir(dir, func(at string, found fs.DirEntry, err error) error {
		if found == nil || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
		if at == dir {
			return nil
		}
		name := path.Join(prefix, filepath.ToSlash(at[len(dir)+1:]))
		switch skipped := t.skip(name, found.IsDir()); {
		case skipped && found.IsDir():
			return fs.SkipDir
		case skipped:
		case found.Type().IsRegular():
			t.entries = append(t.entries, entry{name: name, path: at})
		case found.Type()&fs.ModeSymlink != 0:
			return t.link(ctx, at, name, prefix == "")
		}
		return nil
	})
}

// link lists what a link leads to. Links to folders are followed only from the tree's own, which rules out cycles.
func (t *tree) link(ctx context.Context, at, name string, follow bool) error {
	to, err := filepath.EvalSymlinks(at)
	info, statErr := os.Stat(to)
	inside, _ := filepath.Rel(t.top, to)
	switch {
	case err != nil || statErr != nil:
		t.entries = append(t.entries, entry{name: name, digest: "dangling"})
	case filepath.IsLocal(inside):
		t.entries = append(t.entries, entry{name: name, digest: "link to " + inside})
	case info.Mode().IsRegular():
		t.entries = append(t.entries, entry{name: name, path: to})
	case info.IsDir() && follow && !t.skip(name, true):
		return t.walk(ctx, to, name)
	}
	return nil
}
