package engine

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"

	"github.com/thothcheck/thothcheck/internal/platform/digest"
	"github.com/thothcheck/thothcheck/internal/platform/rundir"
)

// fingerprint hashes all that a build depends on: its Dockerfile, its arguments, other inputs such as the ids
// of its base images, and the name, mode and content of each file of the context that the ignore file lets through.
func fingerprint(ctx context.Context, dir, ignoreFile, dockerfile string, args map[string]string, inputs []string) (string, error) {
	isIgnored, err := Ignores(ignoreFile)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	contents, err := digest.Tree(ctx, dir, func(name string, isDir bool) bool {
		if isDir && filepath.Base(name) == rundir.DefaultOut || isIgnored(name, isDir) {
			return true
		}
		if isIgnored(name, false) {
			return false // The folder is entered for what a pattern lets back in, and does not count itself.
		}
		link, _ := os.Readlink(filepath.Join(dir, name))
		if info, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			_, _ = fmt.Fprintf(sum, "%q %v %q\n", name, info.Mode(), link)
		}
		return link != "" // A build does not follow one.
	})
	_, _ = fmt.Fprintf(sum, "%q %q %q %q\n", dockerfile, args, inputs, contents)
	return fmt.Sprintf("%.12x", sum.Sum(nil)), err
}

// IgnoreFile is the path of the file that keeps things out of a build: the Dockerfile's own, else the context's.
func IgnoreFile(context, dockerfile string) string {
	if own := filepath.Join(context, dockerfile) + ".dockerignore"; exists(own) {
		return own
	}
	return filepath.Join(context, ".dockerignore")
}

// Ignores returns the test of what an ignore file keeps out of a build. One that is not there keeps nothing out.
func Ignores(path string) (digest.Skip, error) {
	patterns, readErr := ignorePatterns(path)
	ignored, err := patternmatcher.New(patterns)
	if err := errors.Join(readErr, err); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return func(name string, isDir bool) bool {
		matches, _ := ignored.MatchesOrParentMatches(name)
		return matches && (!isDir || !ignored.Exclusions()) // A pattern with ! may let a file back in from an ignored folder.
	}, nil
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
