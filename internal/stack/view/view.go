// Package view decides which of this machine's files an isolated target sees: the system's folders, and the programs
// that it runs, with their libraries. Everything else, the user's home included, is absent.
package view

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/internal/platform/hide"
	"github.com/thothcheck/thothcheck/internal/platform/home"
)

var (
	systemFolders = []string{"/usr", "/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/gnu/store"}
	// programFolders are the names of the folders in which an installation keeps its executables.
	programFolders = []string{"bin", "sbin", "shims", "libexec"}
	// installationParts lie beside such a folder. The installation is not shown whole, since it may be ~/.local or a project.
	installationParts = []string{"bin", "lib", "lib64", "libexec", "pyvenv.cfg", // any program
		"ssl", "share/zoneinfo", "share/git-core", // conda
		"versions", "version", "plugins", "pyenv.d", "installs", // pyenv and its kin
		"Cellar", "opt"} // Homebrew
	scriptExtensions = []string{".js", ".mjs", ".cjs", ".ts", ".py", ".sh"}

	absolutePath   = regexp.MustCompile(`(?:^|[\s"'=:!])(~?/[\pL\pN_./+@-]+)`)
	virtualenvHome = regexp.MustCompile(`(?m)^home = (/.*)$`)
)

const (
	// scriptHead is how much of a script is read for the programs that it starts.
	scriptHead = 4 << 10
	// mostLinks is the kernel's own limit on the links in one path.
	mostLinks = 40
)

// View collects what is to be shown.
type View struct {
	// Links maps each link on the way to something that is shown to what it reads as.
	Links map[string]string
	// homes and the private folders are never shown whole, nor is any folder that holds one.
	homes, private []string
	shown, visited map[string]bool
}

// New returns a view of the system's folders.
func New(private ...string) *View {
	v := &View{Links: map[string]string{}, private: private, shown: map[string]bool{}, visited: map[string]bool{}}
	homes := []string{home.Expand("~")}
	if account, err := user.Current(); err == nil {
		homes = append(homes, account.HomeDir)
	}
	for _, dir := range homes {
		if dir, err := filepath.EvalSymlinks(dir); err == nil {
			v.homes = append(v.homes, dir)
		}
	}
	for _, dir := range systemFolders {
		if resolved := v.Reach(dir); resolved != "" {
			v.shown[resolved] = true
		}
	}
	v.Show("/etc/resolv.conf") // It is often a link into /run.
	return v
}

// Shown lists the files and folders, with their links resolved. None lies in another.
func (v *View) Shown() []string { return hide.Outermost(slices.Collect(maps.Keys(v.shown))) }

// Reach makes an absolute path lead where it does on this machine, and returns that place. It is empty if there is none.
func (v *View) Reach(path string) string {
	if !filepath.IsAbs(path) {
		return ""
	}
	at, rest := "/", strings.Split(path, "/")
	for followed := 0; len(rest) > 0; {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		info, err := os.Lstat(next)
		if err != nil || followed > mostLinks {
			return ""
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			at = next
			continue
		}
		link, _ := os.Readlink(next)
		if filepath.IsAbs(link) {
			at = "/"
		}
		v.Links[next] = link
		rest = append(strings.Split(link, "/"), rest...)
		followed++
	}
	return at
}

// MayShow is false for a folder that is or holds a private one, and for what is neither a file nor a folder.
func (v *View) MayShow(resolved string) bool {
	info, err := os.Stat(resolved)
	if err != nil || hide.Within(resolved, "/proc", "/sys", "/dev") {
		return false
	}
	holds := func(dir string) bool { return hide.Within(dir, resolved) }
	return info.Mode().IsRegular() || info.IsDir() && !slices.ContainsFunc(slices.Concat(v.homes, v.private), holds)
}

// Show adds a file or a whole folder, and reports whether it could.
func (v *View) Show(path string) bool {
	resolved := v.Reach(home.Expand(path))
	if !v.MayShow(resolved) {
		return false
	}
	v.shown[resolved] = true
	return true
}

// firstVisit reports whether the path is absolute and new.
func (v *View) firstVisit(path string) bool {
	first := filepath.IsAbs(path) && !v.visited[path]
	v.visited[path] = true
	return first
}

// Folder adds a folder of programs, such as one on PATH, and what those need.
func (v *View) Folder(dir string) {
	dir = filepath.Clean(home.Expand(dir))
	if !v.firstVisit(dir + "/") {
		return
	}
	v.Show(dir)
	v.packagesAbove(dir)
	if slices.Contains(programFolders, filepath.Base(dir)) {
		v.installation(filepath.Dir(dir))
	}
	// The distribution's own programs need nothing outside the system's folders, but a link there may lead anywhere.
	resolved := v.Reach(dir)
	onlyLinks := hide.Within(resolved, "/usr/bin", "/usr/sbin", "/bin", "/sbin")
	entries, _ := os.ReadDir(resolved)
	for _, entry := range entries {
		if !onlyLinks || entry.Type()&fs.ModeSymlink != 0 {
			v.executable(filepath.Join(dir, entry.Name()))
		}
	}
}

func (v *View) installation(prefix string) {
	parts := installationParts
	if prefix == "/" || slices.Contains(v.homes, v.Reach(prefix)) {
		parts = []string{"lib"}
	}
	for _, part := range parts {
		v.Show(filepath.Join(prefix, part))
	}
	settings, _ := os.ReadFile(filepath.Join(prefix, "pyvenv.cfg"))
	if found := virtualenvHome.FindSubmatch(settings); found != nil {
		v.Folder(string(found[1]))
	}
	// An editable install names its source in a .pth file.
	pathFiles, _ := fs.Glob(os.DirFS(prefix), "lib/python*/site-packages/*.pth")
	for _, name := range pathFiles {
		text, _ := os.ReadFile(filepath.Join(prefix, name))
		for line := range strings.Lines(string(text)) {
			v.Show(strings.TrimSpace(line))
		}
	}
}

// packagesAbove adds the outermost node_modules that a path lies in.
func (v *View) packagesAbove(path string) {
	if project, _, found := strings.Cut(path, "/node_modules/"); found {
		v.Show(project + "/node_modules")
	}
}

// Program adds an executable or a script, with its installation and the programs that it starts. It ignores any other file.
func (v *View) Program(file string) {
	file = home.Expand(file)
	if slices.Contains(scriptExtensions, filepath.Ext(file)) {
		v.program(file, 0o444)
	} else {
		v.executable(file)
	}
}

func (v *View) executable(file string) { v.program(file, 0o111) }

func (v *View) program(file string, permission fs.FileMode) {
	info, err := os.Stat(file)
	if err != nil || !info.Mode().IsRegular() || info.Mode()&permission == 0 || !v.firstVisit(file) {
		return
	}
	resolved := v.Reach(file)
	v.Show(resolved)
	v.packagesAbove(resolved)
	for _, dir := range []string{filepath.Dir(file), filepath.Dir(resolved)} {
		if slices.Contains(programFolders, filepath.Base(dir)) {
			v.Folder(dir)
		}
	}
	v.NamedIn(readScript(resolved))
}

// NamedIn adds the programs that a command or a script names by their absolute paths.
func (v *View) NamedIn(text string) {
	for _, found := range absolutePath.FindAllStringSubmatch(text, -1) {
		v.Program(found[1])
	}
}

// readScript returns the start of a script, and nothing for any other file.
func readScript(file string) string {
	opened, err := os.Open(file)
	if err != nil {
		return ""
	}
	defer func() { _ = opened.Close() }()
	head, _ := io.ReadAll(io.LimitReader(opened, scriptHead))
	if !strings.HasPrefix(string(head), "#!") && filepath.Ext(file) != ".sh" {
		return ""
	}
	return string(head)
}
