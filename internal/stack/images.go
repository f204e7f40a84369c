package stack

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/platform/engine"
)

// imageSources maps the backend, and each service with a container of its own, to the keys that give its image.
func imageSources(p *profile.Profile) map[string]profile.Origin {
	sources := map[string]profile.Origin{backend: p.Stack.Origin}
	for name, service := range p.Services {
		if service.HasImage() {
			sources[name] = service.Origin
		}
	}
	return sources
}

func (d docker) obtainImages(ctx context.Context, note func(string)) error {
	images, sources := map[string]engine.Image{}, imageSources(d.profile)
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		var err error
		key := ".image"
		if source := sources[name]; source.Image != "" {
			images[name], err = d.obtain(ctx, source)
		} else {
			key = ".dockerfile"
			images[name], err = d.build(ctx, source, note)
		}
		if errors.Is(err, engine.ErrNoStage) {
			key = ".build_stage"
		} else if err == nil {
			key, err = ".platform", images[name].RunsAs(sources[name].Platform)
		}
		if err != nil {
			return &Error{Key: keyOf(name) + key, Err: err}
		}
	}
	d.facts.Images = images
	return nil
}

// obtain expands ${VAR} in an image's name, which is how a pipeline names the image that it has just built.
func (d docker) obtain(ctx context.Context, source profile.Origin) (engine.Image, error) {
	name, err := profile.Values{}.Text(source.Image)
	if err != nil {
		return engine.Image{}, err
	}
	return d.engine.ObtainFor(ctx, name, source.Platform)
}

func (d docker) build(ctx context.Context, source profile.Origin, note func(string)) (engine.Image, error) {
	p := d.profile
	args, err := profile.Values{}.Map(source.BuildArgs)
	if err != nil {
		return engine.Image{}, err
	}
	dir, path := filepath.Join(p.Checkout, source.BuildContext), filepath.Join(p.Checkout, source.Dockerfile)
	dockerfile, err := filepath.Rel(dir, path)
	if err != nil {
		return engine.Image{}, err
	}
	build := engine.Build{Context: dir, Dockerfile: dockerfile, Args: args, Stage: source.BuildStage, Platform: source.Platform,
		Building: func() { note("Building " + path + ".") }, Step: func(step string) { note("  " + step) }}
	if isReference(p) {
		build.Building, build.Step = func() { note("Building the reference's image.") }, func(string) {}
	}
	return d.engine.Build(ctx, build)
}
