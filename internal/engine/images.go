package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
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

// Obtain describes an image, and first pulls it if it is missing and that is allowed.
func (e *Engine) Obtain(ctx context.Context, name string) (Image, error) {
	image, missing := e.Inspect(ctx, name)
	if !errors.Is(missing, ErrNoImage) {
		return image, missing
	}
	if NoPull() {
		return image, fmt.Errorf("%w, and THOTHCHECK_NO_PULL forbids pulling it", missing)
	}
	progress, err := e.api.ImagePull(ctx, name, client.ImagePullOptions{})
	if err == nil {
		defer func() { _ = progress.Close() }()
		err = progress.Wait(ctx)
	}
	if err != nil {
		return image, fmt.Errorf("%w, and could not pull it: %w", missing, err)
	}
	return e.Inspect(ctx, name)
}

// Build describes the build of a Dockerfile.
type Build struct {
	// Dockerfile is relative to Context.
	Context, Dockerfile string
	Args, Labels        map[string]string
	Repo, Tag           string
	// Private shares no layer with other builds, so that removing the image disturbs none.
	Private bool
}

// Build builds an image, honouring the context's .dockerignore.
func (e *Engine) Build(ctx context.Context, b Build) (Image, error) {
	text, err := os.ReadFile(filepath.Join(b.Context, b.Dockerfile))
	if err != nil {
		return Image{}, err
	}
	if NoPull() {
		for _, base := range baseImages(string(text), b.Args) {
			if _, err := e.Obtain(ctx, base); err != nil {
				return Image{}, fmt.Errorf("%s needs another image: %w", b.Dockerfile, err)
			}
		}
	}
	args := map[string]*string{}
	for name, value := range b.Args {
		args[name] = &value
	}
	provider, err := testcontainers.NewDockerProvider()
	if err != nil {
		return Image{}, err
	}
	defer func() { _ = provider.Close() }()
	var output bytes.Buffer
	name, err := provider.BuildImage(ctx, &testcontainers.ContainerRequest{FromDockerfile: testcontainers.FromDockerfile{
		Context: b.Context, Dockerfile: b.Dockerfile, BuildArgs: args, Repo: b.Repo, Tag: b.Tag, KeepImage: true, BuildLogWriter: &output,
		BuildOptionsModifier: func(options *client.ImageBuildOptions) { options.Labels, options.NoCache = b.Labels, b.Private },
	}})
	if err != nil {
		lines := strings.Split(strings.TrimSpace(output.String()), "\n")
		return Image{}, fmt.Errorf("%w. Its last output:\n%s", err, strings.Join(lines[max(0, len(lines)-20):], "\n"))
	}
	return e.Inspect(ctx, name)
}

// BuildStream builds from a tar stream with a Dockerfile in it, whose base the engine must already have.
// Its steps get no network.
func (e *Engine) BuildStream(ctx context.Context, tag string, archive io.Reader) error {
	response, err := e.api.ImageBuild(ctx, archive, client.ImageBuildOptions{Tags: []string{tag}, Remove: true, ForceRemove: true,
		NetworkMode: "none"})
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	var output string
	for messages := json.NewDecoder(response.Body); messages.More(); {
		var message struct {
			Stream      string
			ErrorDetail struct{ Message string }
		}
		if err := messages.Decode(&message); err != nil {
			return err
		}
		if output += message.Stream; message.ErrorDetail.Message != "" {
			return fmt.Errorf("building %s: %s\n%s", tag, message.ErrorDetail.Message, output)
		}
	}
	_, err = e.Inspect(ctx, tag)
	return err
}
