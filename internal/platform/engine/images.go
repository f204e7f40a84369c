package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/containerd/platforms"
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

// RunsAs returns an error unless a container of the image is of that platform, or the platform is empty.
func (i Image) RunsAs(platform string) error {
	wanted, err := platforms.Parse(platform)
	if platform == "" || err == nil && wanted.Architecture == i.Arch {
		return nil
	}
	return fmt.Errorf("the engine would run this image as linux/%s, and not as %s. Of an image with several platforms it takes its own: "+
		"name the image of %[2]s by its digest, which `docker manifest inspect` shows, or give a dockerfile", i.Arch, platform)
}
