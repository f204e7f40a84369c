package engine

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/containerd/platforms"
	"github.com/distribution/reference"
	"github.com/docker/cli/cli/config/credentials"
	"github.com/docker/cli/cli/config/types"
	"github.com/moby/moby/client"
)

// helperTime is how long a credential helper may take. It may be asking the user to unlock a keychain.
const helperTime = time.Minute

// Obtain describes an image, and first pulls it if it is missing and that is allowed.
func (e *Engine) Obtain(ctx context.Context, name string) (Image, error) {
	return e.ObtainFor(ctx, name, "")
}

// ObtainFor is Obtain for a platform, such as linux/amd64. An empty one is the engine's own. On the containerd store, an
// image that has a variant for the engine's own platform is described as that: see RunsAs.
func (e *Engine) ObtainFor(ctx context.Context, name, platform string) (Image, error) {
	image, missing := e.Inspect(ctx, name)
	var options client.ImagePullOptions
	if platform != "" {
		wanted, err := platforms.Parse(platform)
		if err != nil {
			return image, err
		}
		options.Platforms = append(options.Platforms, wanted)
		if missing == nil && image.Arch != wanted.Architecture {
			missing = fmt.Errorf("%w %s for %s", ErrNoImage, name, platform)
		}
	}
	if !errors.Is(missing, ErrNoImage) {
		return image, missing
	}
	if NoPull() {
		return image, fmt.Errorf("%w, and THOTHCHECK_NO_PULL forbids pulling it", missing)
	}
	// A public image needs no credentials, so their failure matters only if the pull fails too.
	var noLogin error
	options.RegistryAuth, noLogin = registryAuth(ctx, name)
	progress, err := e.api.ImagePull(ctx, name, options)
	if err == nil {
		defer func() { _ = progress.Close() }()
		err = progress.Wait(ctx)
	}
	switch {
	case err != nil && noLogin != nil:
		return image, fmt.Errorf("%w, and could not pull it: %w; your Docker credentials could not be read: %w", missing, err, noLogin)
	case err != nil:
		return image, fmt.Errorf("%w, and could not pull it: %w", missing, err)
	}
	return e.Inspect(ctx, name)
}

// registryAuth encodes what `docker login` stored for an image's registry, and asks no helper about any other.
// When the helper fails, it returns the error with whatever the configuration file itself holds.
func registryAuth(ctx context.Context, image string) (string, error) {
	named, err := reference.ParseNormalizedNamed(image)
	if err != nil {
		return "", nil // The pull says what is wrong with the name.
	}
	registry := reference.Domain(named)
	if registry == "docker.io" {
		registry = "https://index.docker.io/v1/"
	}
	settings, err := dockerConfig()
	if err != nil {
		return "", err
	}
	login, _ := credentials.NewFileStore(settings).Get(registry)

	type answer struct {
		login types.AuthConfig
		err   error
	}
	answered := make(chan answer, 1)
	go func() {
		login, err := settings.GetAuthConfig(registry)
		answered <- answer{login, err}
	}()
	select {
	case got := <-answered:
		if err = got.err; err == nil {
			login = got.login
		}
	case <-time.After(helperTime):
		err = fmt.Errorf("the credential helper did not answer within %s", helperTime)
	case <-ctx.Done():
		err = ctx.Err()
	}
	text, _ := json.Marshal(login)
	return base64.URLEncoding.EncodeToString(text), err
}
