package stack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/internal/platform/digest"
	"github.com/thothcheck/thothcheck/internal/platform/engine"
	"github.com/thothcheck/thothcheck/internal/platform/hide"
	"github.com/thothcheck/thothcheck/internal/platform/rundir"
	"github.com/thothcheck/thothcheck/internal/probed/wire"
	"github.com/thothcheck/thothcheck/internal/stack/stale"
)

// Landmarks are taken from this many levels of the checkout, and this many from each folder.
const (
	landmarkDepth   = 3
	landmarksPerDir = 12
)

func (d docker) root() string {
	return path.Join("/", cmp.Or(d.profile.Stack.Root, d.facts.Images[backend].Dir))
}

// proveRoot looks through the target's image once. It refuses a stack.root that does not hold the checkout's files,
// since nothing would be hidden, and notes the copies of hidden files that the image keeps elsewhere.
func (d docker) proveRoot(ctx context.Context, note func(string)) error {
	image := d.facts.Images[backend]
	inCheckout, rendered, err := d.findHidden(ctx, layout{root: d.root(), arch: image.Arch})
	if err != nil {
		return err
	}
	outputs, err := d.findStale(ctx, inCheckout.Hidden)
	if err != nil {
		return err
	}
	patterns := slices.Concat(slices.Collect(maps.Values(rendered))...)
	inImage, err := d.survey(ctx, image, wire.Survey{Root: d.root(), Hide: patterns, Skip: probeDir, Digests: digests(inCheckout.Hidden),
		Landmarks: append(landmarks(d.profile.Checkout, "", landmarkDepth), patternLandmarks(patterns)...), Stale: outputs})
	if err != nil {
		return fmt.Errorf("cannot look through the image (can this engine run linux/%s?): %w", image.Arch, err)
	}
	d.facts.Stale = inImage.Stale // The backend's probe watches whether these copies are read.
	root, best := inImage.Root, inImage.Best
	// An image may keep a fuller copy apart from the one that it runs, as /src beside /app.
	apart := root.Nested > 0 && !hide.Within(root.Dir, best.Dir) && !hide.Within(best.Dir, root.Dir)
	switch {
	case best.Nested > root.Nested && !apart:
		return &Error{Key: "stack.root", Err: fmt.Errorf("the image keeps the checkout's files in %s, not in %s, "+
			"so stack.hide and stack.files would miss them: set stack.root to %[1]s", best.Dir, root.Dir)}
	case root.Score == 0 && slices.Contains(slices.Collect(maps.Values(inCheckout.Matched)), true):
		return &Error{Key: "stack.root", Err: fmt.Errorf("%s in the image holds none of the checkout's files, "+
			"so stack.hide and stack.files would miss them: set stack.root to the folder that is laid out like the checkout", root.Dir)}
	case root.Score == 0:
		note("In the image, " + root.Dir + " has none of the files of " + d.profile.Checkout +
			", so nothing shows that it is the right stack.root.")
	}
	for _, file := range inImage.Copies {
		name, underRoot := strings.CutPrefix(file, root.Dir+"/")
		if _, err := os.Lstat(filepath.Join(d.profile.Checkout, name)); !underRoot || err != nil {
			d.facts.HiddenCopies = append(d.facts.HiddenCopies, file)
			note("The image's " + file + " is a copy of a hidden file, so it is hidden too.")
		}
	}
	// A file that the checkout has and the image lacks was left out of the build, which is as good as hidden.
	d.warnOfUnmatched(note, rendered, inCheckout.Matched, inImage.Matched)
	return nil
}

func (d docker) survey(ctx context.Context, image engine.Image, request wire.Survey) (answer wire.Surveyed, err error) {
	files, err := probeFiles(probeDir, image.Arch, request)
	if err != nil {
		return answer, err
	}
	ended, err := d.engine.Run(ctx, "0:0", "/", engine.Container{Name: d.name("survey", rundir.NewID()),
		Image: image.ID, Files: files, Labels: d.labels(), Argv: []string{probeDir + "/probe", "survey", probeDir + "/boot.json"}})
	if err != nil {
		return answer, err
	}
	if ended.Exit != 0 {
		return answer, fmt.Errorf("the probe ended without an answer: %s", strings.TrimSpace(ended.Stderr))
	}
	return answer, json.Unmarshal([]byte(ended.Stdout), &answer)
}

// findStale returns the checkout's output that is older than its sources. An image of a service has the one job of
// serving its own output, and so is refused at once if it has a copy.
func (d docker) findStale(ctx context.Context, hidden []string) ([]wire.Stale, error) {
	outputs := stale.Find(ctx, d.profile.Checkout, hidden)
	for i, output := range outputs {
		outputs[i].Advice = fmt.Sprintf("the build is stale: the image has a copy of %s, which is older than %s. Build it again, "+
			"or have the Dockerfile build it and add this line to .dockerignore: %s", output.Newest, output.Source, output.Output)
	}
	for name, image := range d.facts.Images {
		if name == backend || len(outputs) == 0 {
			continue
		}
		found, err := d.survey(ctx, image, wire.Survey{Root: probeDir, Skip: probeDir, Stale: outputs})
		if err != nil {
			return nil, err
		}
		if len(found.Stale) > 0 {
			return nil, &Error{Key: keyOf(name) + ".dockerfile", Err: errors.New(found.Stale[0].Advice)}
		}
	}
	return outputs, nil
}

// landmarks samples the checkout. A name at its top, such as README.md, is common, so there only a file of the same size counts.
func landmarks(checkout, dir string, depth int) (found []wire.Landmark) {
	entries, _ := os.ReadDir(filepath.Join(checkout, dir))
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		return entry.Name()[0] == '.' || entry.Name() == "node_modules" || strings.ContainsAny(entry.Name(), `*?[\`)
	})
	if dir != "" {
		entries = entries[:min(len(entries), landmarksPerDir)]
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		if dir != "" {
			found = append(found, wire.Landmark{Glob: name})
		} else if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			found = append(found, wire.Landmark{Glob: name, Size: info.Size()})
		}
		if entry.IsDir() && depth > 1 {
			found = append(found, landmarks(checkout, name, depth-1)...)
		}
	}
	return found
}

// patternLandmarks show where an image keeps what is to be hidden, even when the checkout holds only the profile.
func patternLandmarks(patterns []string) (found []wire.Landmark) {
	for _, pattern := range patterns {
		for glob := path.Clean(pattern); strings.Contains(glob, "/"); glob = path.Dir(glob) {
			if first, _, _ := strings.Cut(glob, "/"); !strings.ContainsAny(first, `*?[\`) {
				found = append(found, wire.Landmark{Glob: glob})
			}
		}
	}
	return found
}

// largestSecret is the size above which a hidden file is taken for data, and its copies are not looked for.
const largestSecret = 1 << 20

// digests are those of the hidden files, by base name. The files of a hidden folder, such as a virtualenv, are left
// out, since an image may well need the same ones.
func digests(hidden []string) map[string][]string {
	byName := map[string][]string{}
	for _, file := range hidden {
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && info.Size() > 0 && info.Size() <= largestSecret {
			byName[info.Name()] = append(byName[info.Name()], digest.File(file))
		}
	}
	return byName
}
