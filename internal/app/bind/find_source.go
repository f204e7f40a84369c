package bind

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/profile"
)

const (
	maxRoutes = 2000
	maxFields = 120
)

// source is what the checkout's code suggests.
type source struct {
	// routes are spelled as http steps. fields may be those of a request.
	routes, fields []string
	// gateFields are the names that the gate extension reads from objects, and gateWords the strings that it compares with.
	gateFields, gateWords []string
	// decisionTypes are the strings that it gives as a type.
	decisionTypes []string
}

var (
	workspaceInPath = regexp.MustCompile(`(/workspaces?/)(?:` + parameter.String() + `)`)
	requestField    = regexp.MustCompile(`json:"(\w+)|(?:body|query|[pP]arams|payload|input|data)\)?\??(?:\.get\(["']|\[["']|\.)(\w+)|` +
		`\.Get\("(\w+)"`)
	objectKey    = regexp.MustCompile(`[{,;\n]\s*["']?([a-z]\w*)["']?\??:`)
	destructured = regexp.MustCompile(`\{([\w\s,=:"'\[\]]+)\}\s*(?:=[^=>]|[,)])`)
	property     = regexp.MustCompile(`\.([a-z]\w*\(?)`)
	compared     = regexp.MustCompile(`(?:[=!]==?|includes\(|has\(|case)\s*["']([\w -]{2,24})["']`)
	typeLiteral  = regexp.MustCompile(`(?:type["']?[:,]\s*)["']([a-z]+_[a-z_]+)["']`)
	word         = regexp.MustCompile(`[a-z]\w*`)
)

// usualFields come first, so that a target that takes any field gets a sensible one.
var usualFields = []string{"question", "text", "message", "prompt", "sql", "query", "q", "id", "value"}

// builtIn matches a method, and the properties of JavaScript's own objects.
const builtIn = `\($|^(length|then|catch|constructor|prototype|env|js|ts|mjs|stack|stdin|stdout|stderr|toJSON|toString)$`

func readSource(p *profile.Profile) (s source) {
	c, _ := survey(p.Checkout) // A folder that cannot be read suggests nothing.
	var gate, routers, others string
	for _, file := range ranked(c.scripts(anySource), func(s script) string { return s.code }, `reviewer_`) {
		if strings.Contains(file.name, ".pi/") {
			gate += file.code
		} else if len(without(`^/`, groups(mention, file.code))) > 2 || matches(`route`, file.name) {
			routers += file.code
		} else if matches(`schema|types|dto|valid|api|bridge|server|app\.`, file.name) {
			others += file.code
		}
	}
	s.routes = candidateRoutes(c, p)
	s.fields = atMost(maxFields, fieldNames(usualFields, groups(requestField, routers), unpacked(routers), groups(requestField, others),
		groups(objectKey, routers), groups(property, routers), groups(objectKey, others)))
	s.gateFields = atMost(maxFields, fieldNames(groups(property, gate), unpacked(gate)))
	s.gateWords, s.decisionTypes = distinct(groups(compared, gate)), distinct(groups(typeLiteral, gate))
	return s
}

// candidateRoutes spells the source's routes and the profile's as http steps. They come again under the ready path's
// prefix, and the backend's own under up to three of the prefixes that it mounts routes on.
func candidateRoutes(c checkout, p *profile.Profile) []string {
	routes := c.routes()
	for _, name := range sortedKeys(p.Operations) {
		method, address, _ := strings.Cut(p.Operations[name].HTTP, " ")
		routes = append(routes, route{Method: method, Path: address})
	}
	_, prefixes := c.mounts()
	nested := keep(routes, func(r route) bool { return r.declared })
	routes = append(routes, under(without(`^.$`, []string{path.Dir(p.Stack.Ready)}), routes)...)
	for range 3 {
		nested = atMost(maxRoutes, under(prefixes, nested))
		routes = append(routes, nested...)
	}
	named, _ := namedWorkspace(p, "")
	steps := mapped(routes, func(r route) string {
		// A path cannot leave its workspace out, so such a route is always given the same one.
		r.Path = workspaceInPath.ReplaceAllString(r.Path, "${1}"+named)
		return r.Binding()
	})
	return atMost(maxRoutes, distinct(without(`^ | /?$|\{\{.*\{\{`, steps)))
}

func unpacked(text string) []string {
	return word.FindAllString(strings.Join(groups(destructured, text), " "), -1)
}

func fieldNames(lists ...[]string) []string {
	return without(builtIn, distinct(slices.Concat(lists...)))
}
