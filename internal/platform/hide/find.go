package hide

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/internal/platform/glob"
)

// Found is the result of a search. Its paths are absolute, with every folder on the way resolved.
type Found struct {
	// Hidden are the files, links and whole folders to hide. None lies in another.
	Hidden []string
	// Linked are the folders outside the root that its links lead to. None lies in another, or holds the root.
	Linked []string
	// Links are the links that lead out of the root, but for the hidden ones and those to a folder above it.
	Links []string
	// Matched holds the patterns that name something.
	Matched map[string]bool
}

// position is what is left of a pattern at some depth.
type position struct {
	pattern string
	rest    []string
}

type search struct {
	Found
	root    string
	skip    []string
	visited map[string]bool
}

// Find lists what the patterns name under root, by any route through linked folders, and every .git, .env and
// .env.* too. A hidden link hides what it leads to. In a pattern, ** stands for any number of folders.
// Find stays out of the skip folders, and of /proc, /sys and /dev.
func Find(ctx context.Context, root string, patterns []string, skip ...string) (Found, error) {
	root, err := filepath.Abs(root)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return Found{}, err
	}
	s := &search{Found: Found{Matched: map[string]bool{}}, root: root, visited: map[string]bool{}}
	s.skip = slices.DeleteFunc(append([]string{"/proc", "/sys", "/dev"}, skip...), func(dir string) bool { return Within(root, dir) })
	var start []position
	for _, pattern := range patterns {
		start = enter(start, position{pattern, glob.Split(pattern)})
	}
	err = s.walk(ctx, root, start, false)
	s.Hidden = Outermost(s.Hidden)
	s.Linked = slices.DeleteFunc(Outermost(s.Linked), func(dir string) bool { return Within(dir, s.Hidden...) })
	return s.Found, err
}

// walk searches one folder. Above the root, where a search could cover the whole machine, it goes only
// where a pattern spells the way.
func (s *search) walk(ctx context.Context, dir string, at []position, above bool) error {
	if above {
		at = slices.DeleteFunc(slices.Clone(at), func(p position) bool { return p.rest[0] == "**" })
	}
	visit := fmt.Sprint(dir, at, above)
	if s.visited[visit] || above && len(at) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	s.visited[visit] = true
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrPermission) {
		entries, err = spelledOut(dir, at), nil
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		if err := s.visit(ctx, filepath.Join(dir, entry.Name()), entry.Type(), at, above); err != nil {
			return err
		}
	}
	return nil
}

// spelledOut finds the entries that patterns name in full, in a folder that can be entered but not listed.
func spelledOut(dir string, at []position) (entries []fs.DirEntry) {
	for _, p := range at {
		if info, err := os.Lstat(filepath.Join(dir, p.rest[0])); err == nil {
			entries = append(entries, fs.FileInfoToDirEntry(info))
		}
	}
	return entries
}

func (s *search) visit(ctx context.Context, file string, kind fs.FileMode, at []position, above bool) error {
	if Within(file, s.skip...) {
		return nil
	}
	target := file
	if kind&fs.ModeSymlink != 0 {
		resolved, err := filepath.EvalSymlinks(file)
		if info, missing := os.Stat(resolved); err == nil && missing == nil && !Within(resolved, s.skip...) {
			target, kind = resolved, info.Mode().Type()
		}
	}
	name := filepath.Base(file)
	next, named := s.advance(at, name)
	// A folder named .env is a virtualenv.
	always := name == ".git" || !kind.IsDir() && (name == ".env" || strings.HasPrefix(name, ".env."))
	hidden := named || always && !above
	if target != file && !hidden && !above && !Within(target, s.root) && !s.encloses(target) {
		s.Links = append(s.Links, file)
	}
	switch {
	case hidden:
		for _, p := range next { // A pattern that spells the way into a hidden folder is not idle.
			s.Matched[p.pattern] = s.Matched[p.pattern] || !strings.Contains(p.pattern, "**/")
		}
		s.Hidden = append(s.Hidden, file)
		if (kind.IsDir() || kind.IsRegular()) && !s.encloses(target) {
			s.Hidden = append(s.Hidden, target)
		}
	case !kind.IsDir():
	case Within(target, s.root):
		return s.walk(ctx, target, next, false)
	case target == file:
		return s.walk(ctx, target, next, above)
	case s.encloses(target):
		return s.walk(ctx, target, next, true)
	default:
		s.Linked = append(s.Linked, target)
		return s.walk(ctx, target, next, false)
	}
	return nil
}

// encloses reports whether dir holds the root or a folder that is skipped.
func (s *search) encloses(dir string) bool {
	return Within(s.root, dir) || slices.ContainsFunc(s.skip, func(skipped string) bool { return Within(skipped, dir) })
}

// advance moves each pattern past a name, and reports whether one ended there.
func (s *search) advance(at []position, name string) (next []position, named bool) {
	for _, p := range at {
		switch matches, _ := path.Match(p.rest[0], name); {
		case !matches:
		case len(p.rest) == 1:
			s.Matched[p.pattern], named = true, true
		case p.rest[0] == "**":
			next = enter(next, p)
		default:
			next = enter(next, position{p.pattern, p.rest[1:]})
		}
	}
	return next, named
}

// enter adds a position once, and with it the one at which its ** has stood for no folder.
func enter(at []position, p position) []position {
	if slices.ContainsFunc(at, func(q position) bool { return q.pattern == p.pattern && len(q.rest) == len(p.rest) }) {
		return at
	}
	at = append(at, p)
	if p.rest[0] == "**" && len(p.rest) > 1 {
		return enter(at, position{p.pattern, p.rest[1:]})
	}
	return at
}

// Within reports whether a clean, absolute path is one of the folders or lies in one.
func Within(file string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(dir string) bool {
		rest, found := strings.CutPrefix(file, dir)
		return found && (rest == "" || rest[0] == '/' || dir == "/")
	})
}

// Outermost sorts paths, and drops those that repeat another or lie in another.
func Outermost(paths []string) []string {
	slices.Sort(paths)
	all := slices.Compact(paths)
	return slices.DeleteFunc(slices.Clone(all), func(file string) bool {
		for dir := filepath.Dir(file); dir != "/"; dir = filepath.Dir(dir) {
			if _, found := slices.BinarySearch(all, dir); found {
				return true
			}
		}
		return false
	})
}
