package stack

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/engine"
)

// referenceBuildTime bounds a build of the reference, which takes seconds.
const referenceBuildTime = 5 * time.Minute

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

// build keeps a checkout's image under one tag, so that the next run finds its layers. The image of a
// temporary checkout goes with the run.
func (d docker) build(ctx context.Context, note func(string)) (engine.Image, error) {
	p := d.profile
	args, err := profile.Values{}.Map(p.Stack.BuildArgs)
	if err != nil {
		return engine.Image{}, err
	}
	build := engine.Build{Context: p.Checkout, Dockerfile: p.Stack.Dockerfile, Args: args, Repo: "thothcheck-target",
		Tag: fmt.Sprintf("%.6x", sha256.Sum256([]byte(p.Checkout+"\x00"+p.Stack.Dockerfile)))}
	if within, err := filepath.Rel(os.TempDir(), p.Checkout); isReference(p) || err == nil && filepath.IsLocal(within) {
		build.Repo, build.Tag, build.Labels, build.Private = "thothcheck-run", d.facts.ID, d.labels(), true
	}
	if isReference(p) {
		// A build that is cut short leaves layers that no label finds.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), referenceBuildTime)
		defer cancel()
	} else {
		note("Building " + filepath.Join(p.Checkout, p.Stack.Dockerfile) + ".")
	}
	return d.engine.Build(ctx, build)
}
