// Package view decides which of this machine's files an isolated target sees: the system's folders, and the programs
// that it runs, with their libraries. Everything else, the user's home included, is absent.
package view

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/thothcheck/thothcheck/internal/platform/hide"
	"github.com/thothcheck/thothcheck/internal/platform/home"
)

var (
	systemFolders = []string{"/usr", "/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/gnu/store"}
	// distribution holds programs that need nothing outside the system's folders. A link there may still lead anywhere.
	distribution = []string{"/usr/bin", "/usr/sbin", "/usr/lib", "/usr/share", "/bin", "/sbin"}
	// programFolders are the names of the folders in which an installation keeps its executables.
	programFolders = []string{"bin", "sbin", "shims", "libexec"}
	// installationParts lie beside such a folder. The installation is not shown whole, since it may be ~/.local or a project.
	installationParts = []string{"bin", "lib", "lib64", "libexec", "pyvenv.cfg", // any program
		"ssl", "share/zoneinfo", "share/git-core", // conda
		"versions", "version", "plugins", "pyenv.d", "installs", // pyenv and its kin
		"Cellar", "opt"} // Homebrew
	scriptExtensions = []string{".js", ".mjs", ".cjs", ".ts", ".py", ".sh"}
	// executableMarks start a compiled program, for Linux and for macOS.
	executableMarks = []string{"\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe"}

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
	// links maps each path that has been passed to what it reads as, which is empty unless it is a link.
	links map[string]string
	// homes and the private folders are never shown whole, nor is any folder that holds one.
	homes, private []string
	shown, visited map[string]bool
}

// New returns a view of the system's folders.
func New(private ...string) *View {
	v := &View{links: map[string]string{}, private: private, shown: map[string]bool{}, visited: map[string]bool{}}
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

// Redirect puts a link to another folder in a folder's place. It must come before anything in that folder is shown.
func (v *View) Redirect(folder, to string) {
	v.Reach(filepath.Dir(folder))
	v.links[folder] = to
}

// SystemHomes lists the home folders that lie in the system's, as /usr/home/NAME does, and so must be covered.
func (v *View) SystemHomes() []string {
	return slices.DeleteFunc(hide.Outermost(slices.Clone(v.homes)), func(dir string) bool {
		return !hide.Within(dir, systemFolders...) || strings.Count(dir, "/") < 3 // A daemon's home may be /usr/sbin.
	})
}

// Shown lists the files and folders, with their links resolved. None lies in another, unless one of SystemHomes is between them.
func (v *View) Shown() []string {
	homes, byPlace := v.SystemHomes(), map[bool][]string{}
	for path := range v.shown {
		atHome := hide.Within(path, homes...)
		byPlace[atHome] = append(byPlace[atHome], path)
	}
	return append(hide.Outermost(byPlace[false]), hide.Outermost(byPlace[true])...)
}

// Links maps the links on the way to what is shown, but for those that are shown themselves, to what they read as.
func (v *View) Links() map[string]string {
	links, shown := maps.Clone(v.links), v.Shown()
	maps.DeleteFunc(links, func(name, link string) bool { return link == "" || hide.Within(name, shown...) })
	return links
}

// Reach makes an absolute path lead where it does on this machine, and returns that place. It is empty if there is none.
func (v *View) Reach(path string) string {
	if !filepath.IsAbs(path) {
		return ""
	}
	at, rest := "/", strings.Split(path, "/")
	for followed := 0; len(rest) > 0; {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		link, exists := v.readLink(next)
		if !exists || followed > mostLinks {
			return ""
		}
		if link == "" {
			at = next
			continue
		}
		if filepath.IsAbs(link) {
			at = "/"
		}
		rest = append(strings.Split(link, "/"), rest...)
		followed++
	}
	return at
}

func (v *View) readLink(path string) (link string, exists bool) {
	if link, known := v.links[path]; known {
		return link, true
	}
	link, err := os.Readlink(path)
	if err != nil && !errors.Is(err, syscall.EINVAL) {
		return "", false
	}
	v.links[path] = link
	return link, true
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
	resolved := v.Reach(dir)
	entries, _ := os.ReadDir(resolved)
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink != 0 || !hide.Within(resolved, distribution...) {
			v.Program(filepath.Join(resolved, entry.Name()))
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
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || !v.firstVisit(file) {
		return
	}
	head := readHead(file)
	isScript := strings.HasPrefix(head, "#!") || slices.Contains(scriptExtensions, filepath.Ext(file))
	if !isScript && !slices.Contains(executableMarks, head[:min(4, len(head))]) {
		return
	}
	v.folderOf(file)
	resolved := v.Reach(file)
	if hide.Within(resolved, distribution...) {
		return
	}
	v.Show(resolved)
	v.packagesAbove(resolved)
	v.folderOf(resolved)
	if isScript {
		v.NamedIn(head)
	}
}

func (v *View) folderOf(program string) {
	if dir := filepath.Dir(program); slices.Contains(programFolders, filepath.Base(dir)) {
		v.Folder(dir)
	}
}

// NamedIn adds the programs that a command or a script names by their absolute paths.
func (v *View) NamedIn(text string) {
	for _, found := range absolutePath.FindAllStringSubmatch(text, -1) {
		v.Program(found[1])
	}
}

func readHead(file string) string {
	opened, err := os.Open(file)
	if err != nil {
		return ""
	}
	defer func() { _ = opened.Close() }()
	head, _ := io.ReadAll(io.LimitReader(opened, scriptHead))
	return string(head)
}
