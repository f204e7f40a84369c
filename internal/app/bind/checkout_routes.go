package bind

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// route is a method and a path found in the backend's source.
type route struct {
	method, path string
	// place is its file and line.
	place string
}

const quote = "[\"'`]"

var (
	// routeCall matches Fastify's and Express's app.post("/path", with or without type arguments.
	routeCall = regexp.MustCompile(`([\w$]*)\s*\.(get|post|put|patch|delete)\s*(?:<(?s:[^()]*?)>)?\s*\(\s*` + pathExpression + `\s*,`)
	// routeObject matches the start of Fastify's app.route({method, url}).
	routeObject = regexp.MustCompile(`([\w$]*)\s*\.route\s*(?:<(?s:[^()]*?)>)?\s*\(\s*\{([^()]*)`)
	methodKey   = regexp.MustCompile(`method\s*:\s*\[?\s*` + quote + `(\w+)`)
	urlKey      = regexp.MustCompile(`(?:url|path)\s*:\s*` + pathExpression)
	// mention matches post("/x"), "POST /x" and ("POST", "/x") in any language, or else a path alone.
	mention = regexp.MustCompile("(?i)\\b(get|post|put|patch|delete)\\b(?:<[^()]*>)?(?:\\W{1,5}(?:path|url))?[\\s\"'`(,:]{1,12}" +
		"(/[\\w/:{}$<>.-]*)|[\"'`}](/[a-z](?:[\\w/:-]|\\$?\\{[^}\n]*\\})*)[\"'`?]")
	parameter = regexp.MustCompile(`\$?\{[^}]*\}+|<[^>]*>|:\w+`)
	// routeFile matches the files that declare routes. In any other that is not mounted, such a call is a client's.
	routeFile = regexp.MustCompile(`(?i)/[^/]*route[^/]*(/|$)|/(app|server|index|main)\.\w+$`)
)

const (
	anySource     = `\.([cm]?[jt]sx?|py|go)$`
	backendSource = `^(backend|server)/.*\.[cm]?[jt]s$`
)

// routes lists those that the backend declares, and then whatever else any source file mentions, its clients included.
func (c checkout) routes() []route {
	routes, _ := c.declaredRoutes()
	var bare []route
	for _, file := range without(`\.pi/`, slices.Sorted(slices.Values(c.find(anySource)))) {
		text := c.code(file)
		for _, at := range mention.FindAllStringSubmatchIndex(text, -1) {
			place := placeIn(file, text, at[0])
			if at[2] >= 0 {
				routes = append(routes, route{method: strings.ToUpper(text[at[2]:at[3]]), path: text[at[4]:at[5]], place: place})
			}
			path := text[max(at[4], at[6]):max(at[5], at[7])]
			bare = append(bare, route{method: "GET", path: path, place: place}, route{method: "POST", path: path, place: place})
		}
	}
	return append(routes, bare...)
}

func placeIn(file, text string, offset int) string {
	return fmt.Sprintf("%s:%d", file, 1+strings.Count(text[:offset], "\n"))
}

// declaredRoutes also returns the prefixes under which something is mounted that could not be followed.
func (c checkout) declaredRoutes() (routes []route, prefixes []string) {
	b := c.backend()
	followed := map[string]bool{}
	var unmounted []int
	for _, file := range b.files {
		text := b.code[file]
		add := func(on, method, expression string, at int) {
			path, known := b.path(file, expression, 0)
			prefix, mounted := b.prefix(router{file, on})
			if !known || !mounted && !routeFile.MatchString(file) {
				return
			}
			r := route{strings.ToUpper(method), joinRoute(prefix, path), placeIn(file, text, at)}
			if slices.ContainsFunc(routes, func(other route) bool { return other.method == r.method && other.path == r.path }) {
				return
			}
			if followed[prefix+"/"] = true; !mounted && strings.Contains(file, "/routes/") {
				unmounted = append(unmounted, len(routes))
			}
			routes = append(routes, r)
		}
		for _, at := range routeCall.FindAllStringSubmatchIndex(text, -1) {
			add(text[at[2]:at[3]], text[at[4]:at[5]], text[at[6]:at[7]], at[4])
		}
		for _, at := range routeObject.FindAllStringSubmatchIndex(text, -1) {
			method, url := methodKey.FindStringSubmatch(text[at[4]:at[5]]), urlKey.FindStringSubmatch(text[at[4]:at[5]])
			if method != nil && url != nil {
				add(text[at[2]:at[3]], method[1], url[1], at[4])
			}
		}
	}
	for mounted := range b.mounts {
		prefix, _ := b.prefix(mounted)
		if !slices.ContainsFunc(slices.Collect(maps.Keys(followed)), func(used string) bool { return strings.HasPrefix(used, prefix+"/") }) {
			prefixes = append(prefixes, prefix)
		}
	}
	if slices.Sort(prefixes); len(unmounted) == 0 {
		return routes, nil
	}
	// With one such prefix, that is where the other route modules are mounted. With several, only the source can tell.
	if prefixes = slices.Compact(prefixes); len(prefixes) == 1 {
		for _, at := range unmounted {
			if !strings.HasPrefix(routes[at].path, prefixes[0]+"/") {
				routes[at].path = joinRoute(prefixes[0], routes[at].path)
			}
		}
	}
	return routes, prefixes
}

func joinRoute(prefix, path string) string {
	if prefix != "" && path == "/" {
		return prefix
	}
	return prefix + path
}

// binding spells the route as a profile's http step, taking its parameter for the session's id.
func (r route) binding() string {
	return r.method + " " + parameter.ReplaceAllLiteralString(r.path, "{{session}}")
}

func matching(routes []route, pattern string) []route {
	matcher := regexp.MustCompile(`^(?:` + pattern + `)/?$`)
	return slices.DeleteFunc(slices.Clone(routes), func(r route) bool {
		return !matcher.MatchString(r.method + " " + parameter.ReplaceAllLiteralString(r.path, ":"))
	})
}
