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

func (d docker) obtainImages(ctx context.Context, note func(string)) error {
	images, sources := map[string]engine.Image{}, described(d.profile)
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		var err error
		key := ".image"
		if source := sources[name].Origin; !source.HasImage() {
			continue
		} else if source.Image != "" {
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

// NamedImages maps "backend" and each service to the id of the image that the profile names for it.
// An image that was built is left out, since its id differs on each machine.
func (s *Site) NamedImages() map[string]string {
	ids := map[string]string{}
	for name, image := range s.facts.Images {
		if described(s.profile)[name].Image != "" {
			ids[name] = image.ID
		}
	}
	return ids
}
