package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/containerd/platforms"
	"github.com/moby/moby/client"

	"github.com/thothcheck/thothcheck/internal/platform/cache"
)

// A built image is tagged with its fingerprint. A new build removes the older ones, but for the
// keptImages that were used last, and any that a run may still be about to start.
const (
	builtRepo  = "thothcheck-target"
	builtLabel = "thothcheck.built"
	keptImages = 4
	recentUse  = time.Hour
)

// ErrNoStage is wrapped by Build when the Dockerfile lacks the stage that was asked for.
var ErrNoStage = errors.New("the Dockerfile has no stage")

// Build describes the build of a Dockerfile.
type Build struct {
	// Dockerfile is relative to Context.
	Context, Dockerfile string
	Args                map[string]string
	// Stage is the last one when empty, and Platform the engine's own.
	Stage, Platform string
	// Building is called when there is no image of these inputs yet, and Step as each pull or step begins.
	Building func()
	Step     func(string)
}

func (b Build) path() string { return filepath.Join(b.Context, b.Dockerfile) }

// Build returns the image of a Dockerfile, and builds it only if something that goes into it has changed.
// It uses BuildKit when the docker command has buildx, and otherwise the engine's classic builder.
func (e *Engine) Build(ctx context.Context, b Build) (Image, error) {
	content, err := os.ReadFile(b.path())
	if err != nil {
		return Image{}, err
	}
	text := string(content)
	predefined, err := e.platformArgs(ctx, b.Platform)
	if err != nil {
		return Image{}, err
	}
	noBuildKit := whyNoBuildKit(ctx)
	bases, err := baseImages(stages(text, b.Args, predefined), b.Stage, noBuildKit == "")
	if err != nil {
		return Image{}, err
	}
	inputs := []string{b.Stage, b.Platform, fmt.Sprint(noBuildKit == "")}
	// Pulled here, the bases count in the fingerprint, and neither builder has to ask a credential helper.
	for _, base := range bases {
		if _, err := e.Inspect(ctx, base.name); errors.Is(err, ErrNoImage) && !NoPull() {
			b.Step("pulling " + base.name)
		}
		image, err := e.ObtainFor(ctx, base.name, cmp.Or(base.platform, b.Platform))
		if err != nil {
			return Image{}, fmt.Errorf("%s needs another image: %w", b.Dockerfile, err)
		}
		inputs = append(inputs, image.ID)
	}
	tag, err := fingerprint(ctx, b.Context, IgnoreFile(b.Context, b.Dockerfile), text, b.Args, inputs)
	if err != nil {
		return Image{}, err
	}

	name := builtRepo + ":" + tag
	recordUse(tag)
	// On the classic store, tagging it again shows the use to other users of the engine too.
	if _, err := e.api.ImageTag(ctx, client.ImageTagOptions{Source: name, Target: name}); err != nil {
		b.Building()
		if noBuildKit == "" {
			err = e.buildWithBuildKit(ctx, b, text, name)
		} else if err = e.buildClassic(ctx, b, predefined, name); err != nil && ctx.Err() == nil && needsBuildKit(text) != "" {
			err = fmt.Errorf("%s needs BuildKit, since %s, but %s. The classic builder said: %w", b.Dockerfile, needsBuildKit(text), noBuildKit, err)
		}
		if err != nil {
			return Image{}, err
		}
		e.prune(ctx)
	}
	return e.Inspect(ctx, name)
}

// platformArgs are the arguments that BuildKit sets by itself.
func (e *Engine) platformArgs(ctx context.Context, target string) (map[string]string, error) {
	version, err := e.api.ServerVersion(ctx, client.ServerVersionOptions{})
	if err != nil {
		return nil, err
	}
	own, args := version.Os+"/"+version.Arch, map[string]string{}
	for prefix, name := range map[string]string{"BUILD": own, "TARGET": cmp.Or(target, own)} {
		p, err := platforms.Parse(name)
		if err != nil {
			return nil, err
		}
		args[prefix+"PLATFORM"], args[prefix+"OS"], args[prefix+"ARCH"], args[prefix+"VARIANT"] = name, p.OS, p.Architecture, p.Variant
	}
	return args, nil
}

// useMark is a file that is touched whenever a built image is used. The containerd store keeps no such time.
func useMark(tag string) string { return filepath.Join(cache.Dir(), "used-images", tag) }

func recordUse(tag string) {
	_ = os.MkdirAll(filepath.Dir(useMark(tag)), 0o755)
	_ = os.WriteFile(useMark(tag), []byte("\n"), 0o644)
}

// prune is housekeeping, so what it cannot remove stays. That includes an image which a container uses.
func (e *Engine) prune(ctx context.Context) {
	type use struct {
		tag string
		at  time.Time
	}
	var uses []use
	listed, _ := e.api.ImageList(ctx, client.ImageListOptions{Filters: client.Filters{}.Add("label", builtLabel).Add("reference", builtRepo)})
	for _, image := range listed.Items {
		found, err := e.api.ImageInspect(ctx, image.ID)
		for _, name := range found.RepoTags {
			if tag, ours := strings.CutPrefix(name, builtRepo+":"); ours && err == nil {
				last := found.Metadata.LastTagTime
				if mark, err := os.Stat(useMark(tag)); err == nil && mark.ModTime().After(last) {
					last = mark.ModTime()
				}
				uses = append(uses, use{tag, last})
			}
		}
	}
	slices.SortFunc(uses, func(a, b use) int { return b.at.Compare(a.at) })
	for _, old := range uses[min(keptImages, len(uses)):] {
		if time.Since(old.at) > recentUse {
			_, _ = e.api.ImageRemove(ctx, builtRepo+":"+old.tag, client.ImageRemoveOptions{PruneChildren: true})
			_ = os.Remove(useMark(old.tag))
		}
	}
}

// withOutput adds the end of a failed build's output to its error.
func withOutput(err error, output string) error {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	if lines[0] == "" {
		return err
	}
	return fmt.Errorf("%w. Its last output:\n%s", err, strings.Join(lines[max(0, len(lines)-30):], "\n"))
}
