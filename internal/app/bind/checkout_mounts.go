package bind

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// pathExpression is a string, a template or a name, or several of them joined by +.
const (
	pathTerm       = `(?:"[^"\n]*"|'[^'\n]*'|` + "`[^`\\n]*`" + `|[A-Za-z_$][\w$.]*)`
	pathExpression = `(` + pathTerm + `(?:\s*\+\s*` + pathTerm + `)*)`
)

var (
	term = regexp.MustCompile(pathTerm)
	// pathConstant matches a constant, a key or a parameter's default that holds a path, also as the fallback of a setting.
	pathConstant = regexp.MustCompile(`([\w$]+)\s*(?::\s*string\s*=|[=:])\s*(?:[\w$.\[\]"']+\s*(?:\?\?|\|\|)\s*)?` +
		`(["'` + "`" + `](?:/|\$\{)[^"'` + "`" + `\s]*` + quote + `)`)
	placeholder = regexp.MustCompile(`\$\{\s*([\w$.]+)\s*\}`)
	// useCall matches Express's app.use("/prefix", ..., router) and Hono's app.route,
	// and registerCall Fastify's app.register(plugin, {prefix}).
	useCall = regexp.MustCompile(`([\w$]+)(?:\(\))?\s*\.(?:use|route)\s*\(\s*` + pathExpression +
		`\s*,(?:\s*[\w$.]+(?:\([^()]*\))?\s*,)*\s*([\w$]+)`)
	registerCall = regexp.MustCompile(`([\w$]+)\s*\.register\s*\(\s*([\w$]+)(?:\([^()]*\))?\s*,\s*\{[^()]*?\bprefix\b(?:\s*:\s*` +
		pathExpression + `)?`)
	// bareUse matches a router that is mounted with no path of its own.
	bareUse  = regexp.MustCompile(`([\w$]+)\s*\.use\s*\(\s*([\w$]*[rR]oute[\w$]*)\s*[()]`)
	importOf = regexp.MustCompile(`import\s+([^;'"]*?)\s+from\s*["'](\.[^"']*)["']|` +
		`(?:const|let|var)\s+([^=;]*?)=\s*require\(\s*["'](\.[^"']*)["']`)
	identifier   = regexp.MustCompile(`[\w$]+`)
	scriptSuffix = regexp.MustCompile(`\.[cm]?[jt]s$`)
)

// router is a variable of a file. With no name it is whatever the file's routes are declared on.
type router struct{ file, name string }

// backend is the backend's source, as far as it says where routes are.
type backend struct {
	files []string
	code  map[string]string
	// constants maps each file, and "" for all of them, to the values that each name has there.
	constants map[string]map[string][]string
	mounts    map[router]mount
}

type mount struct {
	on     router
	prefix string
}

func (c checkout) backend() backend {
	b := backend{files: c.find(backendSource), code: map[string]string{},
		constants: map[string]map[string][]string{"": {}}, mounts: map[router]mount{}}
	for _, file := range b.files {
		b.code[file], b.constants[file] = c.code(file), map[string][]string{}
		for _, found := range pathConstant.FindAllStringSubmatch(b.code[file], -1) {
			for _, scope := range []string{file, ""} {
				if !slices.Contains(b.constants[scope][found[1]], found[2]) {
					b.constants[scope][found[1]] = append(b.constants[scope][found[1]], found[2])
				}
			}
		}
	}
	for _, file := range b.files {
		add := func(on, expression, name string) {
			if prefix, known := b.path(file, expression, 0); known {
				b.mounts[b.routerNamed(file, name)] = mount{router{file, on}, prefix}
			}
		}
		for _, found := range useCall.FindAllStringSubmatch(b.code[file], -1) {
			add(found[1], found[2], found[3])
		}
		for _, found := range bareUse.FindAllStringSubmatch(b.code[file], -1) {
			add(found[1], `"/"`, found[2])
		}
		for _, found := range registerCall.FindAllStringSubmatch(b.code[file], -1) {
			if found[3] == "" {
				found[3] = "prefix"
			}
			add(found[1], found[3], found[2])
		}
	}
	return b
}

// maxNesting ends the search through constants or routers that refer to each other.
const maxNesting = 8

// path works out an expression. A name is known when it has one value in the file, or else one in the whole backend.
func (b backend) path(file, expression string, depth int) (value string, known bool) {
	known = depth < maxNesting
	named := func(name string) string {
		name = name[strings.LastIndex(name, ".")+1:]
		values := b.constants[file][name]
		if values == nil {
			values = b.constants[""][name]
		}
		if known = known && len(values) == 1; !known {
			return ""
		}
		var part string
		part, known = b.path(file, values[0], depth+1)
		return part
	}
	for _, part := range term.FindAllString(expression, -1) {
		if strings.ContainsAny(part[:1], "\"'`") {
			value += placeholder.ReplaceAllStringFunc(part[1:len(part)-1], func(found string) string {
				return named(placeholder.FindStringSubmatch(found)[1])
			})
		} else {
			value += named(part)
		}
	}
	return value, known && strings.HasPrefix(value, "/") && !strings.ContainsAny(value, "$ \t")
}

// routerNamed follows a name to the file that it is imported from, if it is.
func (b backend) routerNamed(file, name string) router {
	for _, found := range importOf.FindAllStringSubmatch(b.code[file], -1) {
		if !slices.Contains(identifier.FindAllString(found[1]+found[3], -1), name) {
			continue
		}
		module := scriptSuffix.ReplaceAllString(path.Join(path.Dir(file), found[2]+found[4]), "")
		for _, other := range b.files {
			if stem := scriptSuffix.ReplaceAllString(other, ""); stem != module && stem != module+"/index" {
				continue
			}
			// One file may export several routers.
			if regexp.MustCompile(`(^|[^\w$])` + regexp.QuoteMeta(name) + `\s*\.(get|post|put|patch|delete|use)\b`).MatchString(b.code[other]) {
				return router{other, name}
			}
			return router{file: other}
		}
	}
	return router{file, name}
}

// prefix is all that goes before the paths that are declared on a router.
func (b backend) prefix(r router) (prefix string, mounted bool) {
	for range maxNesting {
		m, found := b.mounts[r]
		if !found {
			if m, found = b.mounts[router{file: r.file}]; !found {
				break
			}
		}
		r, prefix, mounted = m.on, strings.TrimSuffix(m.prefix, "/")+prefix, true
	}
	return prefix, mounted
}
