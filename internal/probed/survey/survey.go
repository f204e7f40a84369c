// Package survey looks through a target's image, from inside it, for the checkout's files.
package survey

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/internal/platform/digest"
	"github.com/thothcheck/thothcheck/internal/platform/hide"
	"github.com/thothcheck/thothcheck/internal/probed/wire"
)

// Main reads a wire.Survey from a file, and prints its wire.Surveyed.
func Main(requestFile string) error {
	request, err := wire.ReadFile[wire.Survey](requestFile)
	if err != nil {
		return err
	}
	answer, err := survey(request)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(answer)
}

// systemDirs hold no application, and most of an image's files.
var systemDirs = []string{"/proc", "/sys", "/dev", "/usr/include", "/usr/local/include", "/usr/share/doc", "/usr/share/man",
	"/usr/share/locale", "/usr/share/zoneinfo", "/var/lib/dpkg"}

func survey(request wire.Survey) (answer wire.Surveyed, err error) {
	if root, err := filepath.EvalSymlinks(request.Root); err == nil {
		request.Root = root
	}
	found, err := hide.Find(context.Background(), request.Root, request.Hide, request.Skip)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return answer, err
	}
	answer.Root = score(request.Root, request.Landmarks)
	answer.Best, answer.Matched = answer.Root, found.Matched
	byFirstName := map[string][]wire.Landmark{}
	for _, landmark := range request.Landmarks {
		first, _, _ := strings.Cut(landmark.Glob, "/")
		byFirstName[first] = append(byFirstName[first], landmark)
	}
	// Each entry adds the landmarks that start with its name to the score of its folder.
	candidates := map[string]wire.Candidate{}
	err = filepath.WalkDir("/", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil // The target cannot read there either.
		}
		if entry.IsDir() && (entry.Name() == "node_modules" || path == request.Skip || slices.Contains(systemDirs, path)) {
			return fs.SkipDir
		}
		if landmarks := byFirstName[entry.Name()]; landmarks != nil {
			c := score(filepath.Dir(path), landmarks)
			c.Score, c.Nested = c.Score+candidates[c.Dir].Score, c.Nested+candidates[c.Dir].Nested
			candidates[c.Dir] = c
			if c.Nested > answer.Best.Nested {
				answer.Best = c
			}
		}
		if digests := request.Digests[entry.Name()]; digests != nil && entry.Type().IsRegular() && !hide.Within(path, found.Hidden...) {
			if slices.Contains(digests, digest.File(path)) {
				answer.Copies = append(answer.Copies, path)
			}
		}
		for _, output := range request.Stale {
			if isCopy(entry, output) {
				output.Output = strings.TrimSuffix(path, strings.TrimPrefix(output.Newest, output.Output))
				answer.Stale = append(answer.Stale, output)
			}
		}
		return nil
	})
	return answer, err
}

// isCopy goes by the time too, which a Dockerfile's COPY keeps and a build in the image does not.
func isCopy(entry fs.DirEntry, output wire.Stale) bool {
	if entry.Name() != filepath.Base(output.Newest) {
		return false
	}
	info, err := entry.Info()
	return err == nil && info.Size() == output.Size && info.ModTime().Sub(output.Made).Abs() < time.Second
}

func score(dir string, landmarks []wire.Landmark) wire.Candidate {
	c := wire.Candidate{Dir: dir}
	for _, landmark := range landmarks {
		matches, _ := fs.Glob(os.DirFS(dir), landmark.Glob)
		if len(matches) == 0 {
			continue
		}
		if info, err := os.Stat(filepath.Join(dir, matches[0])); landmark.Size != 0 && (err != nil || info.Size() != landmark.Size) {
			continue
		}
		c.Score++
		if strings.Contains(landmark.Glob, "/") {
			c.Nested++
		}
	}
	return c
}
