// Package glob gives every file pattern of a profile one meaning: that of path.Match for each name on the way,
// with ** for any number of folders.
package glob

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const anyFolders = "**"

// Split gives the pattern of each name on the way. It reads **.yaml as **/*.yaml.
func Split(pattern string) (parts []string) {
	for part := range strings.SplitSeq(path.Clean(pattern), "/") {
		if rest, found := strings.CutPrefix(part, anyFolders); found && rest != "" {
			parts = append(parts, anyFolders, "*"+rest)
		} else {
			parts = append(parts, part)
		}
	}
	return parts
}

// Match reports whether a relative path fits the pattern.
func Match(pattern, name string) bool { return match(Split(pattern), strings.Split(name, "/")) }

func match(parts, names []string) bool {
	switch {
	case len(parts) == 0 || len(names) == 0:
		return len(parts) == len(names)
	case parts[0] == anyFolders:
		return match(parts[1:], names) || match(parts[1:], names[1:]) || match(parts, names[1:])
	}
	fits, _ := path.Match(parts[0], names[0])
	return fits && match(parts[1:], names[1:])
}

// Files lists the files under dir that fit the pattern. It follows links, and a folder that cannot be read is an error.
func Files(dir, pattern string) ([]string, error) {
	if _, err := path.Match(pattern, ""); err != nil {
		return nil, err
	}
	parts := Split(pattern)
	if parts[len(parts)-1] == anyFolders {
		parts = append(parts, "*")
	}
	w := walker{visited: map[visit]bool{}}
	err := w.walk(dir, parts)
	slices.Sort(w.files)
	return w.files, err
}

// visit is a folder, with its links resolved, and how many parts of the pattern were left there.
type visit struct {
	dir  string
	left int
}

type walker struct {
	visited map[visit]bool
	files   []string
}

func (w *walker) walk(dir string, parts []string) error {
	resolved, err := filepath.EvalSymlinks(dir)
	if errors.Is(err, fs.ErrNotExist) || w.visited[visit{resolved, len(parts)}] {
		return nil
	}
	w.visited[visit{resolved, len(parts)}] = true
	entries, err := os.ReadDir(dir)
	if parts[0] == anyFolders {
		err = errors.Join(err, w.walk(dir, parts[1:]))
	}
	for _, entry := range entries {
		file := filepath.Join(dir, entry.Name())
		info, statErr := os.Stat(file)
		isDir := statErr == nil && info.IsDir()
		switch fits, _ := path.Match(parts[0], entry.Name()); {
		case isDir && parts[0] == anyFolders:
			err = errors.Join(err, w.walk(file, parts))
		case isDir && fits && len(parts) > 1:
			err = errors.Join(err, w.walk(file, parts[1:]))
		case !isDir && fits && len(parts) == 1:
			w.files = append(w.files, file)
		}
	}
	return err
}
