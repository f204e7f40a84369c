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
	// routeFile matches the files that declare routes. In any other that is not mounted, such a call is a client's.
	routeFile = regexp.MustCompile(`(?i)/[^/]*route[^/]*(/|$)|/(app|server|index|main)\.\w+$`)
)

const backendSource = `^(backend|server)/.*\.[cm]?[jt]s$`

// routes also returns the prefixes under which something is mounted that could not be followed.
func (c checkout) routes() (routes []route, prefixes []string) {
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
			r := route{strings.ToUpper(method), joinRoute(prefix, path), fmt.Sprintf("%s:%d", file, 1+strings.Count(text[:at], "\n"))}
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

var parameter = regexp.MustCompile(`:\w+`)

// binding spells the route as a profile's http step, taking its parameter for the session's id.
func (r route) binding() string {
	return r.method + " " + parameter.ReplaceAllLiteralString(r.path, "{{session}}")
}

// shape is how the route of an operation tends to look, as "METHOD path" with each parameter a colon.
type shape struct {
	operation string
	pattern   string
}

// anyPrefix is segments that hold no parameter.
const anyPrefix = `(/[^/:]+)*`

var shapes = []shape{
	{"start_session", `POST ` + anyPrefix + `/sessions?(/new|/start)?`},
	{"list_sessions", `GET ` + anyPrefix + `/sessions`},
	{"resume", `(POST|PUT) ` + anyPrefix + `/:/resume`},
	{"events", `GET ` + anyPrefix + `/:/(events|stream|sse)|GET ` + anyPrefix + `/(events|stream|sse)/:`},
	{"prompt", `POST ` + anyPrefix + `/:/(steer|prompt|messages?|input)`},
	{"answer", `POST ` + anyPrefix + `/:/(ui[-_]?)?(responses?|respond|answers?|reply)`},
	{"archive", `(POST|PUT|PATCH) ` + anyPrefix + `/:/archive`},
	{"unarchive", `(POST|PUT|PATCH) ` + anyPrefix + `/:/(unarchive|restore)|DELETE ` + anyPrefix + `/:/archive`},
	{"workflow_meta", `GET ` + anyPrefix + `/(workflow|phases?)(/meta)?`},
	{"ping", `(GET|POST) ` + anyPrefix + `/((db|dwh|database|warehouse)[/-](ping|health)|(health|ping)/(db|dwh|database|warehouse))`},
	{"preview", `POST ` + anyPrefix + `(/:)?` + anyPrefix + `/(sql-)?preview`},
	{"search", `(GET|POST) ` + anyPrefix + `/search([/-]pack)?`},
	{"ollama", `(GET|POST) ` + anyPrefix + `/ollama([/-]ensure)?`},
	{"save_setting", `(PUT|POST|PATCH) ` + anyPrefix + `/(settings|preferences)`},
}

const readyShape = `GET ` + anyPrefix + `/(health|healthz|livez?|readyz?)`

func matching(routes []route, pattern string) []route {
	matcher := regexp.MustCompile(`^(?:` + pattern + `)/?$`)
	return slices.DeleteFunc(slices.Clone(routes), func(r route) bool {
		return !matcher.MatchString(r.method + " " + parameter.ReplaceAllLiteralString(r.path, ":"))
	})
}
