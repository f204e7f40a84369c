package stack

import (
	"context"
	"path/filepath"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/platform/engine"
)

func (d docker) obtainImages(ctx context.Context, note func(string)) error {
	images := map[string]engine.Image{}
	var err error
	if name := d.profile.Stack.Image; name != "" {
		if images[backend], err = d.obtain(ctx, name); err != nil {
			return &Error{Key: "stack.image", Err: err}
		}
	} else if images[backend], err = d.build(ctx, note); err != nil {
		return &Error{Key: "stack.dockerfile", Err: err}
	}
	for name, service := range d.profile.Services {
		if service.Image == "" {
			continue
		}
		if images[name], err = d.obtain(ctx, service.Image); err != nil {
			return &Error{Key: "services." + name + ".image", Err: err}
		}
	}
	d.facts.Images = images
	return nil
}

// obtain expands ${VAR} in an image's name, which is how a pipeline names the image that it has just built.
func (d docker) obtain(ctx context.Context, template string) (engine.Image, error) {
	name, err := profile.Values{}.Text(template)
	if err != nil {
		return engine.Image{}, err
	}
	return d.engine.Obtain(ctx, name)
}

func (d docker) build(ctx context.Context, note func(string)) (engine.Image, error) {
	p := d.profile
	args, err := profile.Values{}.Map(p.Stack.BuildArgs)
	if err != nil {
		return engine.Image{}, err
	}
	build := engine.Build{Context: p.Checkout, Dockerfile: p.Stack.Dockerfile, Args: args,
		Building: func() { note("Building " + filepath.Join(p.Checkout, p.Stack.Dockerfile) + ".") }}
	if isReference(p) {
		build.Building = func() { note("Building the reference's image.") }
	}
	return d.engine.Build(ctx, build)
}
