package engine

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"

	"github.com/thothcheck/thothcheck/internal/platform/rundir"
)

// fingerprint hashes all that a build depends on: its Dockerfile, its arguments, the ids of its base
// images, and the name, mode and content of each file of the context that .dockerignore lets through.
func fingerprint(ctx context.Context, dir, dockerfile string, args map[string]string, bases []string) (string, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return "", err
	}
	ignored, err := ignoredIn(dir)
	if err != nil {
		return "", fmt.Errorf(".dockerignore: %w", err)
	}
	sum := sha256.New()
	_, _ = fmt.Fprintf(sum, "%q %q %q\n", dockerfile, args, bases)
	err = filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if info == nil || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
		if path == dir {
			return err
		}
		if info.IsDir() && info.Name() == rundir.DefaultOut {
			return fs.SkipDir
		}
		name, _ := filepath.Rel(dir, path)
		if skip, _ := ignored.MatchesOrParentMatches(name); skip {
			// A pattern with ! may let a file back in from an ignored folder.
			if info.IsDir() && (err != nil || !ignored.Exclusions()) {
				return fs.SkipDir
			}
			return nil
		}
		if err != nil {
			return err
		}
		link, _ := os.Readlink(path)
		_, _ = fmt.Fprintf(sum, "%q %v %q\n", name, info.Mode(), link)
		if !info.Mode().IsRegular() {
			return nil
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		size, err := io.Copy(sum, file)
		_, _ = fmt.Fprintln(sum, size)
		return errors.Join(err, file.Close())
	})
	return fmt.Sprintf("%.12x", sum.Sum(nil)), err
}

func ignoredIn(dir string) (*patternmatcher.PatternMatcher, error) {
	file, err := os.Open(filepath.Join(dir, ".dockerignore"))
	if errors.Is(err, fs.ErrNotExist) {
		return patternmatcher.New(nil)
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	patterns, err := ignorefile.ReadAll(file)
	if err != nil {
		return nil, err
	}
	return patternmatcher.New(patterns)
}
