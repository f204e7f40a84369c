package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/containerd/errdefs"
)

// ErrNoImage is wrapped when the engine lacks an image.
var ErrNoImage = errors.New("the Docker engine has no image")

// Image is how an image runs.
type Image struct {
	ID, Arch, User, Dir string
	// Argv is the entry point followed by the command.
	Argv []string
	Env  map[string]string
}

// Inspect describes an image that the engine has.
func (e *Engine) Inspect(ctx context.Context, name string) (Image, error) {
	found, err := e.api.ImageInspect(ctx, name)
	if errdefs.IsNotFound(err) {
		return Image{}, fmt.Errorf("%w %s", ErrNoImage, name)
	} else if err != nil {
		return Image{}, fmt.Errorf("image %s: %w", name, err)
	}
	image := Image{ID: found.ID, Arch: found.Architecture, Env: map[string]string{}}
	if config := found.Config; config != nil {
		image.User, image.Dir, image.Argv = config.User, config.WorkingDir, slices.Concat(config.Entrypoint, config.Cmd)
		for _, pair := range config.Env {
			name, value, _ := strings.Cut(pair, "=")
			image.Env[name] = value
		}
	}
	return image, nil
}
