// Package hide decides which of a checkout's files must not reach a stack.
package hide

import (
	"fmt"
	"path"
	"strings"
)

// Check refuses a pattern that is malformed or could never match, since it would hide nothing.
func Check(patterns []string) error {
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("%q is not a glob pattern", pattern)
		}
		if first := split(pattern)[0]; first == "" || first == "." || first == ".." {
			return fmt.Errorf("%q must name something inside the root, by a relative path", pattern)
		}
	}
	return nil
}

// Match reports whether the entry at name, a slash-separated path relative to the root, is hidden.
// In a pattern, ** stands for any number of folders.
func Match(patterns []string, name string, isDir bool) bool {
	base := path.Base(name)
	if base == ".git" || !isDir && (base == ".env" || strings.HasPrefix(base, ".env.")) {
		return true
	}
	for _, pattern := range patterns {
		if match(split(pattern), split(name)) {
			return true
		}
	}
	return false
}

func split(name string) []string { return strings.Split(path.Clean(name), "/") }

func match(pattern, name []string) bool {
	if len(pattern) == 0 || len(name) == 0 {
		return len(pattern) == len(name)
	}
	if pattern[0] == "**" {
		return len(pattern) == 1 || match(pattern[1:], name) || match(pattern, name[1:])
	}
	ok, _ := path.Match(pattern[0], name[0])
	return ok && match(pattern[1:], name[1:])
}
