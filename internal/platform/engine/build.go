package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
)

// A built image is tagged with its fingerprint. A new build removes the older ones, but for the
// keptImages that were used last, and any that a run may still be about to start.
const (
	builtRepo  = "thothcheck-target"
	builtLabel = "thothcheck.built"
	keptImages = 4
	recentUse  = time.Hour
)

// Build describes the build of a Dockerfile.
type Build struct {
	// Dockerfile is relative to Context.
	Context, Dockerfile string
	Args                map[string]string
	// Building is called when there is no image of these inputs yet.
	Building func()
}

// Build returns the image of a Dockerfile, and builds it only if something that goes into it has changed.
func (e *Engine) Build(ctx context.Context, b Build) (Image, error) {
	text, err := os.ReadFile(filepath.Join(b.Context, b.Dockerfile))
	if err != nil {
		return Image{}, err
	}
	var bases []string
	for _, name := range baseImages(string(text), b.Args) {
		base, err := e.Inspect(ctx, name)
		if err != nil && NoPull() {
			_, err = e.Obtain(ctx, name)
			return Image{}, fmt.Errorf("%s needs another image: %w", b.Dockerfile, err)
		}
		bases = append(bases, base.ID)
	}
	tag, err := fingerprint(ctx, b.Context, string(text), b.Args, bases)
	if err != nil {
		return Image{}, err
	}
	// Tagging it again records the use.
	name := builtRepo + ":" + tag
	if _, err := e.api.ImageTag(ctx, client.ImageTagOptions{Source: name, Target: name}); err != nil {
		b.Building()
		if err := build(ctx, b, tag); err != nil {
			return Image{}, err
		}
		e.prune(ctx)
	}
	return e.Inspect(ctx, name)
}

func build(ctx context.Context, b Build, tag string) error {
	args := map[string]*string{}
	for name, value := range b.Args {
		args[name] = &value
	}
	provider, err := testcontainers.NewDockerProvider()
	if err != nil {
		return err
	}
	defer func() { _ = provider.Close() }()
	var output bytes.Buffer
	_, err = provider.BuildImage(ctx, &testcontainers.ContainerRequest{FromDockerfile: testcontainers.FromDockerfile{
		Context: b.Context, Dockerfile: b.Dockerfile, BuildArgs: args, Repo: builtRepo, Tag: tag, KeepImage: true, BuildLogWriter: &output,
		BuildOptionsModifier: func(options *client.ImageBuildOptions) { options.Labels = map[string]string{builtLabel: "true"} },
	}})
	if err != nil {
		lines := strings.Split(strings.TrimSpace(output.String()), "\n")
		return fmt.Errorf("%w. Its last output:\n%s", err, strings.Join(lines[max(0, len(lines)-20):], "\n"))
	}
	return nil
}

// prune is housekeeping, so what it cannot remove stays. That includes an image which a container uses.
func (e *Engine) prune(ctx context.Context) {
	type use struct {
		name string
		at   time.Time
	}
	var uses []use
	listed, _ := e.api.ImageList(ctx, client.ImageListOptions{Filters: client.Filters{}.Add("label", builtLabel).Add("reference", builtRepo)})
	for _, image := range listed.Items {
		found, err := e.api.ImageInspect(ctx, image.ID)
		for _, name := range found.RepoTags {
			if err == nil && strings.HasPrefix(name, builtRepo+":") {
				uses = append(uses, use{name, found.Metadata.LastTagTime})
			}
		}
	}
	slices.SortFunc(uses, func(a, b use) int { return b.at.Compare(a.at) })
	for _, old := range uses[min(keptImages, len(uses)):] {
		if time.Since(old.at) > recentUse {
			_, _ = e.api.ImageRemove(ctx, old.name, client.ImageRemoveOptions{PruneChildren: true})
		}
	}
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
