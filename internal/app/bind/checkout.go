package bind

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	maxDepth     = 6
	maxFileBytes = 2 << 20
)

// Dependencies, build output, tests and examples hold look-alikes of everything that is sought.
var (
	skipped = regexp.MustCompile(`^(\.git|\.?venv|node_modules|dist|build|coverage|__\w+__|\.worktrees|\.devcontainer|` +
		`tests?|e2e|testdata|(test[-_])?fixtures?|mocks?|examples?|samples?|demos?)$`)
	skippedFile = regexp.MustCompile(`\.(test|spec|example|sample)(\.|$)`)
)

// checkout is a source folder. Its paths are relative and use slashes.
type checkout struct {
	dir string
	// files is sorted with the shallowest first.
	files []string
	// thtScripts are those of the virtualenvs in the checkout.
	thtScripts []string
}

func survey(dir string) (checkout, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return checkout{}, err
	}
	c := checkout{dir: dir}
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil && name == ".":
			return err
		case err != nil:
			return fs.SkipDir
		case entry.IsDir() && name != "." && c.has(name+"/pyvenv.cfg"):
			if c.has(name + "/bin/tht") {
				c.thtScripts = append(c.thtScripts, name+"/bin/tht")
			}
			return fs.SkipDir
		case entry.IsDir() && (skipped.MatchString(entry.Name()) || strings.Count(name, "/") >= maxDepth):
			return fs.SkipDir
		case c.isFile(name) && !skippedFile.MatchString(entry.Name()):
			c.files = append(c.files, name)
		}
		return nil
	})
	slices.SortStableFunc(c.files, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	return c, err
}

func (c checkout) has(name string) bool {
	_, err := os.Lstat(filepath.Join(c.dir, name))
	return err == nil
}

// isFile follows a link.
func (c checkout) isFile(name string) bool {
	info, err := os.Stat(filepath.Join(c.dir, name))
	return err == nil && info.Mode().IsRegular()
}

// relative is a path of this machine as the checkout has it, or empty for one that is outside.
func (c checkout) relative(file string) string {
	if name, err := filepath.Rel(c.dir, file); err == nil && filepath.IsLocal(name) {
		return name
	}
	return ""
}

// find lists the files whose path matches a regular expression.
func (c checkout) find(pattern string) []string {
	matcher := regexp.MustCompile(pattern)
	return slices.DeleteFunc(slices.Clone(c.files), func(name string) bool { return !matcher.MatchString(name) })
}

// first returns usual when the checkout has it, else the shallowest match, else nothing.
func (c checkout) first(usual, pattern string) string {
	if slices.Contains(c.files, usual) {
		return usual
	}
	return append(c.find(pattern), "")[0]
}

func (c checkout) read(name string) string {
	file := filepath.Join(c.dir, name)
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > maxFileBytes {
		return ""
	}
	text, _ := os.ReadFile(file)
	return strings.ReplaceAll(strings.TrimPrefix(string(text), "\uFEFF"), "\r\n", "\n")
}

var commentLines = regexp.MustCompile(`(?ms)^[ \t]*(//[^\n]*|/\*.*?\*/)`)

// code reads JavaScript without the comments that start a line. Line numbers stay as they were.
func (c checkout) code(name string) string {
	return commentLines.ReplaceAllStringFunc(c.read(name), func(comment string) string {
		return strings.Repeat("\n", strings.Count(comment, "\n"))
	})
}

// dockerfiles lists the Dockerfiles, the likeliest to be the backend's first.
func (c checkout) dockerfiles() []string {
	files := c.find(`(?i)(^|/)(Dockerfile|Containerfile)(\.[\w-]+)?$|\.Dockerfile$`)
	files = slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, ".dockerignore") })
	rank := func(name string) int {
		switch name = strings.ToLower(name); {
		case strings.Contains(name, "frontend"):
			return 3
		case strings.Contains(name, "backend"):
			return 0
		case name == "dockerfile":
			return 1
		}
		return 2
	}
	slices.SortStableFunc(files, func(a, b string) int { return rank(a) - rank(b) })
	return files
}

var toolName = regexp.MustCompile("registerTool\\s*(?:<[^(]*>)?\\(\\s*(?:\\{(?s:.*?)\\bname[\"']?\\s*:\\s*)?[\"'`]([\\w-]+)[\"'`]")

// helperCall matches a tool that a function of the extension's own registers: a name, and then a description or a file.
var helperCall = regexp.MustCompile(`(?m)^\s*[\w$]+\((?:pi,\s*)?["']([a-z]+_[a-z_]+)["'],\s*["']`)

// gate returns the extension that registers the most tools, and the tools of all extensions.
func (c checkout) gate() (file string, tools []string) {
	most := 0
	for _, name := range c.find(`(^|/)\.pi/extensions/.*\.[cm]?[jt]s$`) {
		matches := toolName.FindAllStringSubmatch(c.code(name), -1)
		if len(matches) == 0 && strings.Contains(c.code(name), "registerTool") {
			matches = helperCall.FindAllStringSubmatch(c.code(name), -1)
		}
		if len(matches) > most {
			file, most = name, len(matches)
		}
		for _, match := range matches {
			tools = append(tools, match[1])
		}
	}
	return file, tools
}

var thtScript = regexp.MustCompile(`(?m)^\[(?:project|tool\.poetry)\.scripts\][^\n]*\n(?:[^\[\n][^\n]*\n|\n)*?\s*["']?tht["']?\s*=`)

// harness returns the folder of the Python project that installs tht.
func (c checkout) harness() (dir string, found bool) {
	for _, name := range c.find(`(^|/)pyproject\.toml$`) {
		if thtScript.MatchString(c.read(name)) {
			return path.Dir(name), true
		}
	}
	return "", false
}

// manifest is a package.json.
type manifest struct{ Scripts, Dependencies map[string]string }

// manifest reads the one in a folder. What cannot be read is empty.
func (c checkout) manifest(dir string) (m manifest) {
	_ = json.Unmarshal([]byte(c.read(path.Join(dir, "package.json"))), &m)
	return m
}

// piScript is where npm puts Pi's command, if a package needs Pi to run. One that has it only for its types does not count.
func (c checkout) piScript() string {
	for _, name := range c.find(`(^|/)package\.json$`) {
		for dependency := range c.manifest(path.Dir(name)).Dependencies {
			if path.Base(dependency) == "pi-coding-agent" {
				return path.Join(path.Dir(name), "node_modules/.bin/pi")
			}
		}
	}
	return ""
}

var variableRead = regexp.MustCompile(`\benv(?:\.|\[["'])([A-Z][A-Z0-9_]*)`)

// variables lists the environment variables that the backend's source reads.
func (c checkout) variables() []string {
	names := map[string]bool{}
	for _, name := range c.find(backendSource) {
		for _, match := range variableRead.FindAllStringSubmatch(c.code(name), -1) {
			names[match[1]] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}
