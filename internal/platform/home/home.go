// Package home reads the ~ at the start of a path that no shell has seen.
package home

import (
	"os"
	"strings"
)

// Expand replaces a leading ~ with this user's home folder.
func Expand(path string) string {
	dir, _ := os.UserHomeDir()
	return ExpandTo(dir, path)
}

// ExpandTo replaces a leading ~ with dir. With no dir the path stays as it is, so that an error shows it.
func ExpandTo(dir, path string) string {
	if dir == "" || !Starts(path) {
		return path
	}
	return dir + path[1:]
}

// Starts reports whether a path starts at the home folder.
func Starts(path string) bool { return path == "~" || strings.HasPrefix(path, "~/") }
