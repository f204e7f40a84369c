package scaffold

import (
	"fmt"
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
	routeCall = regexp.MustCompile(`\.(get|post|put|patch|delete)\s*(?:<(?s:[^()]*?)>)?\s*\(\s*` + quote + `(/[^"'` + "`" + `\s$]*)` + quote + `\s*,`)
	// routeObject matches the start of Fastify's app.route({method, url}).
	routeObject = regexp.MustCompile(`\.route\s*(?:<(?s:[^()]*?)>)?\s*\(\s*\{([^()]*)`)
	methodKey   = regexp.MustCompile(`method\s*:\s*\[?\s*` + quote + `(\w+)`)
	urlKey      = regexp.MustCompile(`(?:url|path)\s*:\s*` + quote + `(/[^"'` + "`" + `\s$]*)` + quote)
	// mountPrefix matches a prefix under which a plugin's or a router's routes are mounted.
	mountPrefix = regexp.MustCompile(`(?:\bprefix\s*:|\.use\s*\()\s*` + quote + `(/[\w/-]+)` + quote)
)

const backendSource = `^backend/src/(routes/.*|app|server|index|main)\.[cm]?[jt]s$`

func (c checkout) routes() (routes []route, prefixes []string) {
	for _, name := range c.find(backendSource) {
		if strings.Contains(name, ".test.") || strings.Contains(name, ".spec.") {
			continue
		}
		text := c.code(name)
		add := func(method, path string, at int) {
			r := route{strings.ToUpper(method), path, fmt.Sprintf("%s:%d", name, 1+strings.Count(text[:at], "\n"))}
			if !slices.ContainsFunc(routes, func(other route) bool { return other.method == r.method && other.path == r.path }) {
				routes = append(routes, r)
			}
		}
		for _, at := range routeCall.FindAllStringSubmatchIndex(text, -1) {
			add(text[at[2]:at[3]], text[at[4]:at[5]], at[0])
		}
		for _, at := range routeObject.FindAllStringSubmatchIndex(text, -1) {
			method, url := methodKey.FindStringSubmatch(text[at[2]:at[3]]), urlKey.FindStringSubmatch(text[at[2]:at[3]])
			if method != nil && url != nil {
				add(method[1], url[1], at[0])
			}
		}
		for _, match := range mountPrefix.FindAllStringSubmatch(text, -1) {
			prefixes = append(prefixes, match[1])
		}
	}
	slices.Sort(prefixes)
	prefixes = slices.Compact(prefixes)
	// With one prefix, that is where the route modules are mounted. With several, only the source can tell.
	for i, r := range routes {
		if len(prefixes) == 1 && strings.HasPrefix(r.place, "backend/src/routes/") && !strings.HasPrefix(r.path, prefixes[0]+"/") {
			routes[i].path = strings.TrimSuffix(strings.TrimSuffix(prefixes[0], "/")+r.path, "/")
		}
	}
	return routes, prefixes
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
