//go:build linux

package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/thothcheck/thothcheck/internal/platform/hide"
)

// removeHidden deletes the hidden files from a container's own layer, and proves on either driver that they are gone.
func (s *server) removeHidden(ctx context.Context) error {
	hidden := s.target.Hidden
	if s.target.InContainer {
		found, err := hide.Find(ctx, s.setup.Root, s.target.Hide, s.boot.Dir)
		if err != nil {
			return err
		}
		hidden = slices.Concat(hidden, found.Hidden)
		for _, path := range hidden {
			if err := os.RemoveAll(path); err != nil {
				return err
			}
		}
	}
	for _, path := range hidden {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s should be hidden, but is in the stack", path)
		}
	}
	return nil
}
