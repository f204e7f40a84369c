// Package hide decides which of a checkout's files must not reach a stack.
package hide

import (
	"fmt"
	"path"

	"github.com/thothcheck/thothcheck/internal/platform/glob"
)

// Check refuses a pattern that is malformed or could never match, since it would hide nothing.
func Check(patterns []string) error {
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("%q is not a glob pattern", pattern)
		}
		if first := glob.Split(pattern)[0]; first == "" || first == "." || first == ".." || first == "~" {
			return fmt.Errorf("%q must name something inside the root, by a relative path", pattern)
		}
	}
	return nil
}
