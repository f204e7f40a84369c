package bind

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/platform/glob"
)

// First returns the usual file if the checkout has it, else the shallowest that matches, else nothing.
func (c checkout) First(usual, pattern string) string {
	return first(append(keep([]string{usual}, c.has), c.find(pattern)...))
}

// Mentions reports whether a file holds the text.
func (c checkout) Mentions(file, text string) bool { return strings.Contains(c.read(file), text) }

// declaredRoutes are those that the backend serves. Their paths are whole unless Mounted is set.
type declaredRoutes struct {
	All        []route
	Mounted    bool
	Prefixes   []string
	Ready      *route
	Operations []routedOperation
}

type routedOperation struct {
	profile.Verb
	Candidates []route
}

// Routes sorts the backend's routes by the operation that they resemble.
func (c checkout) Routes() (found declaredRoutes) {
	found.All = keep(c.routes(), func(r route) bool { return r.declared })
	found.Mounted, found.Prefixes = c.mounts()
	if ready := resembling(found.All, `GET /(health|healthz|livez?|readyz?)`); len(ready) > 0 {
		found.Ready = &ready[0]
	}
	for _, r := range keep(table(), func(r row) bool { return r.route != "" }) {
		found.Operations = append(found.Operations, routedOperation{verbOf(r.name), resembling(found.All, r.route)})
	}
	return found
}

var (
	toolName = regexp.MustCompile(`registerTool\s*(?:<[^(]*>)?\(\s*(?:\{(?s:.*?)\bname["']?\s*:\s*)?` + quote + `([\w-]+)` + quote)
	// helperCall matches a tool that a function of the extension's own registers: a name, and then a description or a file.
	helperCall = regexp.MustCompile(`(?m)^\s*[\w$]+\((?:pi,\s*)?["']([a-z]+_[a-z_]+)["'],\s*["']`)
)

type gate struct {
	File  string
	Tools []string
}

// Gate returns the extension that registers the most tools, and the tools of all extensions.
func (c checkout) Gate() (found gate) {
	most := 0
	for _, extension := range c.scripts(`(^|/)\.pi/extensions/.*\.[cm]?[jt]s$`) {
		tools := groups(toolName, extension.code)
		if len(tools) == 0 && strings.Contains(extension.code, "registerTool") {
			tools = groups(helperCall, extension.code)
		}
		if len(tools) > most {
			found.File, most = extension.name, len(tools)
		}
		found.Tools = append(found.Tools, tools...)
	}
	return found
}

// Harness returns the folder of the Python project that installs tht, if there is one.
func (c checkout) Harness() string {
	const script = `(?m)^\[(project|tool\.poetry)\.scripts\].*\n([^\[\n].*\n|\n)*?\s*["']?tht["']?\s*=`
	projects := keep(c.find(`(^|/)pyproject\.toml$`), func(name string) bool { return matches(script, c.read(name)) })
	return first(mapped(projects, path.Dir))
}

// manifest is a package.json.
type manifest struct {
	Scripts, Dependencies map[string]string
	Workspaces            any
}

// manifest reads the one in a folder. What cannot be read is empty.
func (c checkout) manifest(dir string) (m manifest) {
	_ = json.Unmarshal([]byte(c.read(path.Join(dir, "package.json"))), &m)
	return m
}

// Pi is the shim for the Pi that a package needs to run. One that has it only for its types does not count.
func (c checkout) Pi() profile.Shim {
	for _, dir := range mapped(c.find(`(^|/)package\.json$`), path.Dir) {
		if name := first(matching(`(^|/)pi-coding-agent$`, sortedKeys(c.manifest(dir).Dependencies))); name != "" {
			modules, code := c.modulesOf(dir, name), codeOf(c.scripts(backendSource))
			switch {
			case strings.Contains(code, "rpc-entry"):
				return profile.Shim{Interpreter: "node", Path: path.Join(modules, name, "dist/rpc-entry.js")}
			case matches(`pi-coding-agent\W+dist\W+cli\.js`, code):
				return profile.Shim{Interpreter: "node", Path: path.Join(modules, name, "dist/cli.js")}
			}
			return profile.Shim{Path: path.Join(modules, ".bin/pi")}
		}
	}
	return profile.Shim{}
}

// modulesOf is the folder that a package's dependency is installed in. npm and Yarn hoist it to the top of the workspace,
// unless its version clashes there.
func (c checkout) modulesOf(dir, dependency string) string {
	own := path.Join(dir, "node_modules")
	for top := dir; top != "." && !c.has(path.Join(own, dependency)); {
		top = path.Dir(top)
		member := strings.TrimPrefix(dir, top+"/")
		isMember := slices.ContainsFunc(leaves(c.manifest(top).Workspaces), func(f leaf) bool { return glob.Match(f.text(), member) })
		isNested := c.Mentions(path.Join(top, "package-lock.json"), path.Join(member, "node_modules", dependency))
		if isMember && !isNested && !c.has(path.Join(top, "pnpm-lock.yaml")) {
			return path.Join(top, "node_modules")
		}
	}
	return own
}
