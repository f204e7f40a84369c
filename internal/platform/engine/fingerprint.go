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

// fingerprint hashes all that a build depends on: its Dockerfile, its arguments, other inputs such as the ids
// of its base images, and the name, mode and content of each file of the context that the ignore file lets through.
func fingerprint(ctx context.Context, dir, ignoreFile, dockerfile string, args map[string]string, inputs []string) (string, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return "", err
	}
	patterns, readErr := ignorePatterns(ignoreFile)
	ignored, err := patternmatcher.New(patterns)
	if err := errors.Join(readErr, err); err != nil {
		return "", fmt.Errorf("%s: %w", ignoreFile, err)
	}
	sum := sha256.New()
	_, _ = fmt.Fprintf(sum, "%q %q %q\n", dockerfile, args, inputs)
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

// IgnoreFile is the path of the file that keeps things out of a build: the Dockerfile's own, else the context's.
func IgnoreFile(context, dockerfile string) string {
	if own := filepath.Join(context, dockerfile) + ".dockerignore"; exists(own) {
		return own
	}
	return filepath.Join(context, ".dockerignore")
}

func ignorePatterns(path string) ([]string, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return ignorefile.ReadAll(file)
}
