package bind

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	maxDepth     = 6
	maxFileBytes = 2 << 20

	anySource     = `\.([cm]?[jt]sx?|py|go)$`
	backendSource = `^(backend|server)/.*\.[cm]?[jt]s$`
	vendored      = `(^|/)(vendor\w*|third[-_]?party|bower_components|site-packages|static\w*|public|assets)/|[.-](min|bundle)\.`
)

var (
	// Dependencies, build output, tests and examples hold look-alikes of everything that is sought.
	skipped = regexp.MustCompile(`^(\.git|\.?venv|node_modules|dist|build|coverage|__\w+__|\.worktrees|\.devcontainer|` +
		`tests?|e2e|testdata|(test[-_])?fixtures?|mocks?|examples?|samples?|demos?)$`)
	skippedFile  = regexp.MustCompile(`\.(test|spec|example|sample)(\.|$)`)
	commentLines = regexp.MustCompile(`(?ms)^[ \t]*(//[^\n]*|/\*.*?\*/)`)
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
			c.thtScripts = append(c.thtScripts, keep([]string{name + "/bin/tht"}, c.has)...)
			return fs.SkipDir
		case entry.IsDir() && (skipped.MatchString(entry.Name()) || strings.Count(name, "/") >= maxDepth):
			return fs.SkipDir
		case !entry.IsDir() && !skippedFile.MatchString(entry.Name()):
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

// relative is a path of this machine as the checkout has it, or empty for one that is outside.
func (c checkout) relative(file string) string {
	if name, err := filepath.Rel(c.dir, file); err == nil && filepath.IsLocal(name) {
		return name
	}
	return ""
}

// find lists the files whose path matches a regular expression.
func (c checkout) find(pattern string) []string { return matching(pattern, c.files) }

// read gives no text for a file that cannot be read, or is too large to be source.
func (c checkout) read(name string) string {
	file := filepath.Join(c.dir, name)
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > maxFileBytes {
		return ""
	}
	text, _ := os.ReadFile(file)
	return strings.ReplaceAll(strings.TrimPrefix(string(text), "\uFEFF"), "\r\n", "\n")
}

// script is a source file without the comments that start a line. Its line numbers are as they were.
type script struct{ name, code string }

// scripts reads the target's own source files whose path matches. Lines as long as a minified script's are not its own.
func (c checkout) scripts(pattern string) (found []script) {
	const longestUsualLine = 300
	lineEnds := func(comment string) string { return strings.Repeat("\n", strings.Count(comment, "\n")) }
	for _, name := range slices.Sorted(slices.Values(without(vendored, c.find(pattern)))) {
		if text := c.read(name); len(text) < longestUsualLine*(10+strings.Count(text, "\n")) {
			found = append(found, script{name, commentLines.ReplaceAllStringFunc(text, lineEnds)})
		}
	}
	return found
}

// codeOf is the text of several scripts.
func codeOf(scripts []script) string {
	return strings.Join(mapped(scripts, func(s script) string { return s.code }), "\n")
}
