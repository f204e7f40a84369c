package bind

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// route is a method and a path that the source mentions.
type route struct {
	Method, Path string
	// Place is its file and line.
	Place string
	// declared is set for one that the backend seems to serve, and not just to call.
	declared bool
}

const quote = "[\"'`]"

var (
	// mention matches post("/x", "POST /x" and ("POST", "/x") in any language, also after a variable, or else a path alone.
	mention = regexp.MustCompile("(?i)\\b(get|post|put|patch|delete)\\b(?:<[^()]*>)?(?:\\W{1,5}(?:path|url))?[\\s\"'`(,:]{1,12}" +
		`(?:\$\{[\w.]+\}|[\w.]+\s*\+\s*["'])?(/[\w/:{}$<>.-]*)(` + quote + `\s*,)?|` +
		"[\"'`}](/[a-z](?:[\\w/:-]|\\$?\\{[^}\n]*\\})*)[\"'`?]")
	parameter = regexp.MustCompile(`\$?\{[^}]*\}+|<[^>]*>|:\w+`)

	// mounting matches what may put routes under a prefix, and prefixLiteral a text that may be part of one.
	mounting = regexp.MustCompile(`\.(use|route)\(\s*(` + quote + `|[\w.]+\s*[,+])|\bprefix\s*[:,}]|basePath|Prefix\(|(?i:autoload)|` +
		`\.(get|post)\(\s*(.\$\{|[\w.]+\s*\+)`)
	prefixLiteral = regexp.MustCompile(`(?:\.(?:use|route)\(\s*|(?i:prefix|base|api)\w*\s*[=:(][^;,\n]*?)` +
		quote + `(?:\$\{[\w.]+\})?(/[\w/-]*\w)/?` + quote)
	servesFiles = regexp.MustCompile(`(?i)\.(use|register)\([^;\n]*static[^;\n]*`)
)

// routes lists those that any source file mentions, and then each of their paths as a GET and as a POST.
func (c checkout) routes() (routes []route) {
	var bare []route
	for _, file := range keep(c.scripts(anySource), func(s script) bool { return !strings.Contains(s.name, ".pi/") }) {
		serves := matches(backendSource, file.name) && matches(`route|endpoint|controller|/(app|server|index|main)\.\w+$`, file.name)
		for _, at := range mention.FindAllStringSubmatchIndex(file.code, -1) {
			place := fmt.Sprintf("%s:%d", file.name, 1+strings.Count(file.code[:at[0]], "\n"))
			address := file.code[max(at[4], at[8]):max(at[5], at[9])]
			if at[2] >= 0 {
				routes = append(routes, route{strings.ToUpper(file.code[at[2]:at[3]]), address, place, serves && at[6] >= 0})
			}
			bare = append(bare, route{"GET", address, place, false}, route{"POST", address, place, false})
		}
	}
	return append(routes, bare...)
}

// mounts reports whether the backend may serve a route under a prefix, and lists the texts that may make one up.
// Which route has which prefix is for an experiment to tell.
func (c checkout) mounts() (mounted bool, prefixes []string) {
	code := servesFiles.ReplaceAllString(codeOf(c.scripts(backendSource)), "")
	return mounting.MatchString(code), distinct(groups(prefixLiteral, code))
}

// Binding spells the route as a profile's http step, taking its parameter for the session's id.
func (r route) Binding() string {
	return r.Method + " " + parameter.ReplaceAllLiteralString(r.Path, "{{session}}")
}

// under lists the routes again under each prefix that they do not have yet.
func under(prefixes []string, routes []route) (longer []route) {
	for _, prefix := range prefixes {
		for _, r := range keep(routes, func(r route) bool { return !strings.Contains(r.Path+"/", prefix+"/") }) {
			r.Path = path.Join(prefix, r.Path)
			longer = append(longer, r)
		}
	}
	return longer
}

// resembling returns the routes that match a pattern of the table's, each once.
func resembling(routes []route, pattern string) (found []route) {
	methods, address, _ := strings.Cut(pattern, " ")
	for _, r := range routes {
		fits := matches(`^(`+methods+`) (/api)?(/v\d+)?`+address+`/?$`, r.Method+" "+parameter.ReplaceAllLiteralString(r.Path, ":"))
		if fits && !slices.ContainsFunc(found, func(other route) bool { return other.Binding() == r.Binding() }) {
			found = append(found, r)
		}
	}
	return found
}
