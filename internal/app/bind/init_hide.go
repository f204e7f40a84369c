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
		found = err == nil && matches(codeFile, file)
		if found {
			return fs.SkipAll
		}
		return nil // What cannot be read is not known to be code.
	})
	return found
}

// hidden lists the files that must not reach the stack. Unread says of each compose file that could not be read why not.
type hidden struct {
	Patterns []string
	Unread   map[string]error
}

// Hidden adds the checkout's workspace files, configuration, compose files and all that those mark to the base's patterns.
func (d draft) Hidden() hidden {
	h := hidden{Patterns: slices.Clone(d.Base.Stack.Hide), Unread: map[string]error{}}
	add := func(name, pattern string) {
		if !slices.ContainsFunc(h.Patterns, func(earlier string) bool { return glob.Match(earlier, name) || earlier == pattern }) {
			h.Patterns = append(h.Patterns, pattern)
		}
	}
	for _, name := range d.find(`(^|/)(?-i:workspaces)/.+\.ya?ml$`) {
		add(name, literally(name[:strings.Index(name, "workspaces/")]+"workspaces")+"/**/*"+path.Ext(name))
	}
	for _, name := range slices.Concat(d.find(`(^|/)config/tht\.ya?ml$|[^/]\.env$`), d.markedByCompose(h.Unread)) {
		if info, err := os.Lstat(filepath.Join(d.dir, name)); err == nil && info.IsDir() {
			add(name, literally(name)+"/*") // The target may need the folder itself.
		} else if err == nil && !matches(`^\.env(\.|$)`, path.Base(name)) {
			add(name, literally(name))
		}
	}
	return h
}

var globCharacter = regexp.MustCompile(`[*?[\\{]|^~`)

// literally is the pattern that matches just this name.
func literally(name string) string { return globCharacter.ReplaceAllString(name, `\$0`) }

// markedByCompose lists the checkout's compose files, and whatever any of them takes for a secret or a local setting.
func (c checkout) markedByCompose(unread map[string]error) (names []string) {
	files := c.find(`(^|[/.-])compose([.-][^/]*)?\.ya?ml$`)
	for i := 0; i < len(files); i++ {
		files = distinct(append(files, c.included(files[i])...))
		project, unset, err := c.loadCompose(files[i])
		if err != nil {
			unread[files[i]] = err
			names = append(names, c.named(files[i], c.read(files[i]))...)
			continue
		}
		names = append(names, c.marked(project)...)
		for _, variable := range unset { // The rest of a line that was passed over may still name a file.
			lines := matching(`\$\{?`+variable, strings.Split(c.read(files[i]), "\n"))
			names = append(names, c.named(files[i], strings.Join(lines, "\n"))...)
		}
	}
	slices.Sort(names)
	return append(files, without(`^\.?$`, names)...)
}

var pathLike = regexp.MustCompile(`[\pL\w.][\pL\w./-]*`)

// named lists each word of a file's text, as a path from that file's folder, unless it names code.
func (c checkout) named(file, text string) []string {
	names := mapped(pathLike.FindAllString(text, -1), func(word string) string { return path.Join(path.Dir(file), word) })
	return keep(names, func(name string) bool { return filepath.IsLocal(name) && !c.isCode(name) })
}

// included lists the files that a compose file names under include, at whatever depth its long form puts them.
func (c checkout) included(name string) []string {
	var top struct{ Include any }
	_ = yaml.Unmarshal([]byte(c.read(name)), &top) // Loading the file reports its mistakes.
	files := mapped(leaves(top.Include), func(f leaf) string { return path.Join(path.Dir(name), f.text()) })
	return keep(matching(`\.ya?ml$`, files), func(file string) bool { return filepath.IsLocal(file) && c.has(file) })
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
