// Package stale finds the built output in a checkout that is older than its sources.
package stale

import (
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/djherbis/times"

	"github.com/thothcheck/thothcheck/internal/platform/git"
	"github.com/thothcheck/thothcheck/internal/probed/wire"
)

var (
	usualOutputs = []string{"dist", "build", "out", ".next", ".output"}
	// outputSetting finds another output folder in a package's settings or scripts.
	outputSetting = regexp.MustCompile(`(?i)out-?dir["']?\s*[:= ]\s*["']?([\w./-]+)`)
	settingsFile  = regexp.MustCompile(`^(package\.json|tsconfig.*\.json|vite\.config\.\w+)$`)

	compiled = regexp.MustCompile(`\.([cm]?ts|tsx|jsx|vue|svelte)$`)
	bundled  = regexp.MustCompile(`\.([cm]?js|s?css|html)$`)
	// notBuilt matches tests, type declarations and tools' settings, which a build need not read.
	notBuilt = regexp.MustCompile(`\.(test|spec|stories|d|config)\.\w+$|(^|/)(tests?|__\w+__|e2e)/`)
)

const (
	// copyTime is how long a copy of a package may take, and burst how long it may take over the sources.
	copyTime = 2 * time.Minute
	burst    = time.Second
	// checkoutTime is how long git may take to get from an output folder to the sources.
	checkoutTime = 5 * time.Second
)

// file is a file of the checkout, by its name there.
type file struct {
	name string
	fs.FileInfo
}

type checkout struct {
	root string
	// outputs maps each folder of output to the folder of the package that it is built from.
	outputs map[string]string
	code    []file
	// installs are the records of what pip has installed from a folder.
	installs []string
}

// Find returns each folder of output in which even the newest file is older than one of its sources.
func Find(ctx context.Context, root string, hidden []string) (found []wire.Stale) {
	c := &checkout{root: root, outputs: map[string]string{}}
	// What cannot be read cannot be run either.
	_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || ctx.Err() != nil {
			return ctx.Err()
		}
		if _, isHidden := slices.BinarySearch(hidden, filepath.Join(root, name)); !isHidden {
			return c.visit(name, entry)
		}
		return skip(entry)
	})
	for output, project := range c.outputs {
		built, source := c.newestOutput(output), c.newestSource(project)
		if built.name == "" || source.name == "" || !source.ModTime().After(built.ModTime()) {
			continue
		}
		if !c.cameTogether(ctx, project, built, source) {
			found = append(found, pair(output, built, source, "[npm, --prefix, "+project+", run, build]"))
		}
	}
	for _, record := range c.installs {
		found = append(found, c.staleInstall(record)...)
	}
	slices.SortFunc(found, func(a, b wire.Stale) int { return strings.Compare(a.Output, b.Output) })
	return found
}

func pair(output string, built, source file, build string) wire.Stale {
	return wire.Stale{Output: output, Newest: built.name, Size: built.Size(), Made: built.ModTime(), Source: source.name, Build: build}
}

func skip(entry fs.DirEntry) error {
	if entry.IsDir() {
		return fs.SkipDir
	}
	return nil
}

func (c *checkout) visit(name string, entry fs.DirEntry) error {
	base, dir := entry.Name(), path.Dir(name)
	switch {
	case base == "node_modules":
		return skip(entry)
	case base == "site-packages":
		records, _ := fs.Glob(os.DirFS(filepath.Join(c.root, name)), "*.dist-info/direct_url.json")
		for _, record := range records {
			c.installs = append(c.installs, path.Join(name, record))
		}
		return skip(entry)
	case slices.Contains(usualOutputs, base) && !slices.Contains(strings.Split(dir, "/"), "src"):
		if _, named := c.outputs[name]; !named {
			c.outputs[name] = dir
		}
		return skip(entry)
	case settingsFile.MatchString(base):
		text, _ := os.ReadFile(filepath.Join(c.root, name))
		for _, setting := range outputSetting.FindAllSubmatch(text, -1) {
			if output := path.Join(dir, string(setting[1])); output != dir && filepath.IsLocal(output) {
				c.outputs[output] = dir
			}
		}
	case entry.Type().IsRegular() && base[0] != '.' && (compiled.MatchString(base) || bundled.MatchString(base)):
		if info, err := entry.Info(); err == nil {
			c.code = append(c.code, file{name, info})
		}
	}
	return nil
}

func (f file) orNewer(other file) file {
	if f.name == "" || other.ModTime().After(f.ModTime()) {
		return other
	}
	return f
}

func (c *checkout) newestOutput(output string) (newest file) {
	_ = fs.WalkDir(os.DirFS(c.root), output, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && wire.IsBuilt(name) {
			if info, err := entry.Info(); err == nil {
				newest = newest.orNewer(file{name, info})
			}
		}
		return nil
	})
	return newest
}

// newestSource looks in a package's src and its index.html. A package with no src has whatever needs compiling for its sources.
func (c *checkout) newestSource(project string) (newest file) {
	_, noSrc := os.Stat(filepath.Join(c.root, project, "src"))
	for _, candidate := range c.code {
		name, inProject := strings.CutPrefix(candidate.name, project+"/")
		if !inProject && project != "." || notBuilt.MatchString(name) || c.isOutput(candidate.name) {
			continue
		}
		if strings.HasPrefix(name, "src/") || name == "index.html" || noSrc != nil && compiled.MatchString(name) {
			newest = newest.orNewer(candidate)
		}
	}
	return newest
}

func (c *checkout) isOutput(name string) bool {
	for output := range c.outputs {
		if strings.HasPrefix(name, output+"/") {
			return true
		}
	}
	return false
}

// copiedTogether reports whether a copy wrote the output and then the sources, and kept the times of neither.
func (c *checkout) copiedTogether(project string, built, source file) bool {
	born := func(name string) time.Time {
		if stat, err := times.Stat(filepath.Join(c.root, name)); err == nil && stat.HasBirthTime() {
			return stat.BirthTime()
		}
		return time.Time{}
	}
	top, _, _ := strings.Cut(strings.TrimPrefix(source.name, project+"/"), "/")
	sources := born(path.Join(project, top))
	return inOrder(copyTime, born(project), born(built.name), built.ModTime(), sources) && inOrder(burst, sources, source.ModTime())
}

// inOrder reports whether the moments follow each other, all within the span.
func inOrder(span time.Duration, moments ...time.Time) bool {
	return slices.IsSortedFunc(moments, time.Time.Compare) && moments[len(moments)-1].Sub(moments[0]) <= span
}

// cameTogether reports whether a copy or git wrote both files, in an order that says nothing of the build.
func (c *checkout) cameTogether(ctx context.Context, project string, built, source file) bool {
	// holds reports whether a command succeeds, and prints nothing.
	holds := func(args ...string) bool {
		output, err := git.Run(ctx, c.root, "", args...)
		return err == nil && output == ""
	}
	if !holds("cat-file", "-e", "HEAD:./"+built.name) {
		return c.copiedTogether(project, built, source)
	}
	unedited := holds("cat-file", "-e", "HEAD:./"+source.name) && holds("diff-index", "--patch", "HEAD", "--", source.name)
	return unedited && (inOrder(checkoutTime, built.ModTime(), source.ModTime()) || c.copiedTogether(project, built, source))
}

// staleInstall compares a Python package that was installed from the checkout, as a copy, with its sources.
func (c *checkout) staleInstall(record string) []wire.Stale {
	read := func(name string) string {
		text, _ := os.ReadFile(filepath.Join(c.root, name))
		return string(text)
	}
	var origin struct{ URL string }
	_ = json.Unmarshal([]byte(read(record)), &origin)
	project, err := filepath.Rel(c.root, strings.TrimPrefix(origin.URL, "file://"))
	if err != nil || !filepath.IsLocal(project) {
		return nil
	}
	packages := path.Dir(path.Dir(record))
	for line := range strings.Lines(read(path.Join(path.Dir(record), "RECORD"))) {
		module, _, _ := strings.Cut(line, ",")
		built := file{name: path.Join(packages, module)}
		for _, source := range []file{{name: path.Join(project, module)}, {name: path.Join(project, "src", module)}} {
			built.FileInfo, _ = os.Stat(filepath.Join(c.root, built.name))
			source.FileInfo, _ = os.Stat(filepath.Join(c.root, source.name))
			if path.Ext(module) != ".py" || built.FileInfo == nil || source.FileInfo == nil || read(built.name) == read(source.name) {
				continue
			}
			top, _, _ := strings.Cut(module, "/")
			python := path.Join(packages, "../../../bin/python")
			build := "[" + python + ", -m, pip, install, --no-deps, --no-build-isolation, ./" + project + "]"
			return []wire.Stale{pair(path.Join(packages, top), built, source, build)}
		}
	}
	return nil
}
