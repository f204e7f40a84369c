package bind

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/profile"
)

const (
	maxRoutes = 600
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
	for _, name := range slices.Sorted(slices.Values(c.find(anySource))) {
		text := c.code(name)
		if strings.Contains(name, ".pi/") {
			if strings.Contains(text, "reviewer_") {
				gate = text + gate
			} else {
				gate += text
			}
			continue
		}
		if len(keep(groups(mention, text), func(found string) bool { return found[0] != '/' })) > 2 || matches(`route`, name) {
			routers += text
		} else if matches(`schema|types|dto|valid|api|bridge|server|app\.`, name) {
			others += text
		}
	}
	for _, r := range c.routes() {
		s.routes = append(s.routes, r.method+" "+r.path)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Operations)) {
		s.routes = append(s.routes, p.Operations[name].HTTP)
	}
	if named, _ := namedWorkspace(p, ""); named != "" {
		// A path cannot leave its workspace out, so such a route is always given the same one.
		for i, route := range s.routes {
			s.routes[i] = workspaceInPath.ReplaceAllString(route, "${1}"+named)
		}
	}
	s.routes = spelled(s.routes, path.Dir(p.Stack.Ready))
	s.fields = atMost(maxFields, fieldNames(usualFields, groups(requestField, routers), unpacked(routers), groups(requestField, others),
		groups(objectKey, routers), groups(property, routers), groups(objectKey, others)))
	s.gateFields = atMost(maxFields, fieldNames(groups(property, gate), unpacked(gate)))
	s.gateWords, s.decisionTypes = distinct(groups(compared, gate)), distinct(groups(typeLiteral, gate))
	return s
}

// spelled takes a route's parameter for the session's id, and adds each route again under the ready path's prefix.
func spelled(written []string, prefix string) (routes []string) {
	var prefixed []string
	for _, route := range written {
		method, address, _ := strings.Cut(parameter.ReplaceAllLiteralString(route, "{{session}}"), " ")
		if len(address) < 2 || strings.Count(address, "{{") > 1 {
			continue
		}
		if routes = append(routes, method+" "+address); len(prefix) > 1 && !strings.HasPrefix(address, prefix) {
			prefixed = append(prefixed, method+" "+prefix+address)
		}
	}
	return atMost(maxRoutes, distinct(append(routes, prefixed...)))
}

// groups lists the text of whichever group took part in each match.
func groups(pattern *regexp.Regexp, text string) (found []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, strings.Join(match[1:], ""))
	}
	return found
}

func unpacked(text string) []string {
	return word.FindAllString(strings.Join(groups(destructured, text), " "), -1)
}

func fieldNames(lists ...[]string) []string {
	return without(builtIn, distinct(slices.Concat(lists...)))
}

func without(pattern string, words []string) []string {
	matcher := regexp.MustCompile("(?i)" + pattern)
	return keep(words, func(word string) bool { return !matcher.MatchString(word) })
}
