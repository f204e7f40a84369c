package stack

import (
	"bytes"
	"cmp"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/thothcheck/thothcheck/internal/platform/hide"
	"github.com/thothcheck/thothcheck/internal/platform/home"
)

// largestScript is how much of a script is read.
const largestScript = 256 << 10

// word is what may be a path, or a program's name, in a script or a setting.
var word = regexp.MustCompile(`[\pL\pN_./~+@-]+`)

// afterVariables keeps what follows a variable or a template, as in "${here}/bin/tht", from reading as an absolute path.
var afterVariables = strings.NewReplacer("${HOME}/", "~/", "$HOME/", "~/", "}/", "}./", ")/", ")./")

// escapeSearch looks for a way from a stack's copy back to the checkout, whose hidden files name production.
// It reads text, so it cannot see a path that a program computes or has compiled in.
type escapeSearch struct {
	// spellings are the checkout's path with its links resolved, and as the profile has it.
	spellings []string
	// runDir may lie in the checkout.
	runDir, root string
	path         []string
	seen         map[string]bool
}

func (e *escapeSearch) inCheckout(file string) bool {
	for ; filepath.IsAbs(file) && file != "/"; file = filepath.Dir(file) {
		if resolved, err := filepath.EvalSymlinks(file); err == nil {
			return hide.Within(resolved, e.spellings[0]) && !hide.Within(resolved, e.runDir)
		}
	}
	return false
}

// inText says how a setting or a script in dir leads back, by itself or through a program that it names.
func (e *escapeSearch) inText(text, dir string) string {
	text = afterVariables.Replace(text)
	for _, spelling := range e.spellings { // It may have a space in it, and so not be one word.
		if word.FindString(spelling) != spelling && strings.Contains(strings.ReplaceAll(text, e.runDir, "")+"/", spelling+"/") {
			return "it names " + spelling
		}
	}
	for _, name := range word.FindAllString(text, -1) {
		if name = home.Expand(name); !strings.Contains(name, "/") {
			continue
		}
		if e.inCheckout(name) {
			return "it names " + name
		}
		// A relative path may start at the script's folder or at the root.
		for _, file := range []string{filepath.Join("/", name), filepath.Join(dir, name), filepath.Join(e.root, name)} {
			if route := e.inExecutable(file); route != "" {
				return route
			}
		}
	}
	return ""
}

// inProgram looks a program up as the stack would.
func (e *escapeSearch) inProgram(name string) string {
	folders := e.path
	if name = home.Expand(name); strings.Contains(name, "/") {
		folders = []string{""}
	}
	for _, folder := range folders {
		file := filepath.Join(home.Expand(folder), name)
		if !filepath.IsAbs(file) {
			file = filepath.Join(e.root, file)
		}
		if isExecutable(file) {
			return e.inExecutable(file)
		}
	}
	return ""
}

func isExecutable(file string) bool {
	info, err := os.Stat(file)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

func (e *escapeSearch) inExecutable(file string) string {
	if e.seen[file] || !isExecutable(file) {
		return ""
	}
	e.seen[file] = true
	resolved, _ := filepath.EvalSymlinks(file)
	if e.inCheckout(file) {
		return e.short(file) + " is " + resolved
	}
	if strings.HasPrefix(filepath.Base(file), "python") {
		for _, layout := range []string{"lib/python*/*-packages", "local/lib/python*/*-packages"} {
			prefix := filepath.Dir(filepath.Dir(file))
			folders, _ := fs.Glob(os.DirFS(prefix), layout)
			for _, folder := range folders {
				if route := e.inPackages(filepath.Join(prefix, folder)); route != "" {
					return route
				}
			}
		}
	}
	script := readScript(file)
	route := e.inText(script, filepath.Dir(resolved))
	for _, match := range launched.FindAllStringSubmatch(script, -1) {
		route = cmp.Or(route, e.inProgram(match[1]))
	}
	if route == "" {
		return ""
	}
	return "in " + e.short(file) + ", " + route
}

// launched matches the name of a program that a script starts.
var launched = regexp.MustCompile(`(?m)(?:\benv|\bexec|^)[ \t]*(?:-S )?\b([\w.-]+)(?:\s|$)`)

// readScript is empty for a compiled program.
func readScript(file string) string {
	opened, err := os.Open(file)
	if err != nil {
		return ""
	}
	defer func() { _ = opened.Close() }()
	text, _ := io.ReadAll(io.LimitReader(opened, largestScript))
	if bytes.IndexByte(text, 0) >= 0 {
		return ""
	}
	return string(text)
}

// inPackages reads the files by which an editable install adds its source to Python's path.
func (e *escapeSearch) inPackages(dir string) string {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name, file := entry.Name(), filepath.Join(dir, entry.Name())
		if entry.Type()&fs.ModeSymlink != 0 && e.inCheckout(file) {
			return e.short(file) + " is a link into it"
		}
		if strings.HasSuffix(name, ".pth") || strings.HasSuffix(name, ".egg-link") || strings.Contains(name, "_editable_") {
			if route := e.inText(readScript(file), dir); route != "" {
				return "in " + e.short(file) + ", " + route
			}
		}
	}
	return ""
}

func (e *escapeSearch) inEditableInstalls(root string) (route string) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != "site-packages" {
			return nil
		}
		if route = e.inPackages(path); route != "" {
			return fs.SkipAll
		}
		return nil
	})
	return route
}

// short names a file of the copy as the user knows it.
func (e *escapeSearch) short(file string) string { return strings.TrimPrefix(file, e.root+"/") }
