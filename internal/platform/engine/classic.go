package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/containerd/platforms"
	"github.com/moby/go-archive"
	"github.com/moby/moby/client"
)

// buildClassic builds with the engine's own builder, which must have the base images already.
func (e *Engine) buildClassic(ctx context.Context, b Build, predefined map[string]string, name string) error {
	dockerfile := filepath.Clean(b.Dockerfile)
	options := client.ImageBuildOptions{Tags: []string{name}, Dockerfile: dockerfile, Target: b.Stage,
		Labels: map[string]string{builtLabel: "true"}, BuildArgs: map[string]*string{}}
	for _, args := range []map[string]string{predefined, b.Args} {
		for arg, value := range args {
			options.BuildArgs[arg] = &value
		}
	}
	if b.Platform != "" {
		options.Platforms = append(options.Platforms, platforms.MustParse(b.Platform)) // Build has parsed it once.
	}
	dir, err := filepath.EvalSymlinks(b.Context)
	if err != nil {
		return err
	}
	ignored, err := ignorePatterns(IgnoreFile(b.Context, b.Dockerfile))
	if err != nil {
		return err
	}
	// The engine needs these two, and itself keeps them out of the image if they are ignored.
	ignored = append(ignored, "!"+dockerfile, "!.dockerignore")
	files, err := archive.TarWithOptions(dir, &archive.TarOptions{ExcludePatterns: ignored, ChownOpts: &archive.ChownOpts{}})
	if err != nil {
		return err
	}
	defer func() { _ = files.Close() }()
	return e.sendBuild(ctx, files, options, b.Step)
}

// BuildFiles builds from files that include a Dockerfile, whose base the engine must already have.
// Its steps get no network.
func (e *Engine) BuildFiles(ctx context.Context, tag string, content []File) error {
	files := packed(content)
	defer func() { _ = files.Close() }()
	if err := e.sendBuild(ctx, files, client.ImageBuildOptions{Tags: []string{tag}, NetworkMode: "none"}, func(string) {}); err != nil {
		return fmt.Errorf("building %s: %w", tag, err)
	}
	_, err := e.Inspect(ctx, tag)
	return err
}

func (e *Engine) sendBuild(ctx context.Context, files io.Reader, options client.ImageBuildOptions, step func(string)) error {
	options.Remove, options.ForceRemove = true, true
	response, err := e.api.ImageBuild(ctx, files, options)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	var output strings.Builder
	for messages := json.NewDecoder(response.Body); ; {
		var message struct {
			Stream      string
			ErrorDetail struct{ Message string }
		}
		if err := messages.Decode(&message); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if message.ErrorDetail.Message != "" {
			return withOutput(errors.New(message.ErrorDetail.Message), output.String())
		}
		output.WriteString(message.Stream)
		if strings.HasPrefix(message.Stream, "Step ") {
			step(strings.TrimSpace(message.Stream))
		}
	}
}
