package bind

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
	"go.yaml.in/yaml/v3"

	"github.com/thothcheck/thothcheck/internal/platform/glob"
)

const (
	// codeFile matches the files that the target is made of, as opposed to its settings and its data.
	codeFile = `\.([cm]?[jt]sx?|py|go|sh|html|css)$|(^|/)(package\.json|pyproject\.toml|workflow\.ya?ml|SKILL\.md)$|` +
		`migrat.*\.sql$|(docker|container)file`
	// localName matches a file or a folder that holds settings or data, even if it has the form of code.
	localName = `^\.?(secrets?|credentials?|(local[_.-]?)?(settings|config)|data|sessions|workspaces)(\.|$)|\.local(\.|$)`
)

// isCode reports whether a file of the checkout is code, or a folder holds some.
func (c checkout) isCode(name string) (found bool) {
	if name == "" || matches(localName, path.Base(name)) {
		return false
	}
	_ = fs.WalkDir(os.DirFS(c.dir), path.Clean(name), func(file string, _ fs.DirEntry, err error) error {
		if found = err == nil && matches(codeFile, file); found {
			return fs.SkipAll
		}
		return nil // What cannot be read is not known to be code.
	})
	return found
}

// hide lists the files that must not reach the stack.
func (d *draft) hide() {
	patterns := slices.Clone(d.base.Stack.Hide)
	add := func(name, pattern string) {
		covers := func(earlier string) bool {
			return glob.Match(earlier, name) || earlier == pattern
		}
		if !slices.ContainsFunc(patterns, covers) {
			patterns = append(patterns, pattern)
		}
	}
	for _, name := range d.source.find(`(^|/)workspaces/.+\.ya?ml$`) {
		folder := name[:strings.Index(name, "workspaces/")] + "workspaces"
		if path.Dir(name) == folder {
			add(name, literally(folder)+"/*"+path.Ext(name))
		} else {
			add(name, literally(folder)+"/**/*"+path.Ext(name))
		}
	}
	for _, name := range slices.Concat(d.source.find(`(^|/)config/tht\.ya?ml$|[^/]\.env$`), d.markedByCompose()) {
		if info, err := os.Lstat(filepath.Join(d.source.dir, name)); err == nil && info.IsDir() {
			add(name, literally(name)+"/*") // The target may need the folder itself.
		} else if err == nil && !matches(`^\.env(\.|$)`, path.Base(name)) {
			add(name, literally(name))
		}
	}
	d.line("  # These never reach the stack, and nor does any .env file. Add any other file that names a real database or holds a key.")
	d.line("  hide:")
	for _, pattern := range patterns {
		d.line("    - %s", scalar(pattern))
	}
}

var globCharacter = regexp.MustCompile(`[*?[\\{]|^~`)

// literally is the pattern that matches just this name.
func literally(name string) string { return globCharacter.ReplaceAllString(name, `\$0`) }

// markedByCompose lists the checkout's compose files, and whatever any of them takes for a secret or a local setting.
func (d *draft) markedByCompose() (names []string) {
	files := d.source.find(`(^|[/.-])compose([.-][^/]*)?\.ya?ml$`)
	for i := 0; i < len(files); i++ {
		for _, included := range d.source.included(files[i]) {
			if !slices.Contains(files, included) {
				files = append(files, included)
			}
		}
		project, err := d.source.loadCompose(files[i])
		if err != nil {
			d.todo("  ", "the services of "+files[i], "Every file that it names is hidden, but for code, since "+err.Error()+".")
			names = append(names, d.source.named(files[i])...)
			continue
		}
		names = append(names, d.source.marked(project)...)
	}
	slices.Sort(names)
	return append(files, without(`^\.?$`, names)...)
}

var pathLike = regexp.MustCompile(`[\pL\w.][\pL\w./-]*`)

// named lists each word of a file, as a path from that file's folder, unless it names code.
func (c checkout) named(file string) (names []string) {
	for _, word := range pathLike.FindAllString(c.read(file), -1) {
		if name := path.Join(path.Dir(file), word); filepath.IsLocal(name) && !c.isCode(name) {
			names = append(names, name)
		}
	}
	return names
}

// included lists the files that a compose file names under include, at whatever depth its long form puts them.
func (c checkout) included(name string) (files []string) {
	var top struct{ Include yaml.Node }
	_ = yaml.Unmarshal([]byte(c.read(name)), &top) // Loading the file reports its mistakes.
	for nodes := []*yaml.Node{&top.Include}; len(nodes) > 0; nodes = append(nodes[1:], nodes[0].Content...) {
		if file := path.Join(path.Dir(name), nodes[0].Value); matches(`\.ya?ml$`, file) && filepath.IsLocal(file) && c.has(file) {
			files = append(files, file)
		}
	}
	return files
}

// marked lists a project's env files, secrets and configs, and all that it mounts but code. One outside the checkout is empty.
func (c checkout) marked(project *types.Project) (names []string) {
	var mounted []string
	for _, secret := range project.Secrets {
		names = append(names, c.relative(secret.File))
	}
	for _, config := range project.Configs {
		names = append(names, c.relative(config.File))
	}
	for _, volume := range project.Volumes {
		mounted = append(mounted, volume.DriverOpts["device"])
	}
	for _, service := range project.Services {
		for _, file := range service.EnvFiles {
			names = append(names, c.relative(file.Path))
		}
		for _, volume := range service.Volumes {
			mounted = append(mounted, volume.Source)
		}
	}
	for _, source := range mounted {
		if name := c.relative(source); !c.isCode(name) {
			names = append(names, name)
		}
	}
	return names
}
