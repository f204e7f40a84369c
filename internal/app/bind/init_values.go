package bind

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/thothcheck/thothcheck/internal/platform/hide"
)

// A checkout's files name real warehouses, keys and folders. So no value is copied from them unless it is
// recognised here as harmless, or can be replaced by the stack's own.

const (
	secretName = `token|secret|pass|key|cred|auth|salt|dsn|(^|[_-])(pwd?|pin|otp|code)([_-]|$)`
	limitName  = `(^|[_-])(timeout|interval|delay|ttl|limit|max|min|size|ms|seconds|uid|gid)([_-]|$)`
	stateName  = `session|data|state|stor|cache|log|upload|artifact|output|te?mp|index|setting|(^|[_-])db([_-]|$)`
	// switchValue matches the usual switches, a small number and a version.
	switchValue = `^(true|false|yes|no|on|off|production|development|test|trace|debug|info|warn|warning|error|` +
		`\d{1,3}|v?\d{1,3}(\.\d{1,3}){1,2})$`
	// launcher matches the words that start a program, beside its own name.
	launcher   = `^(node|npm|npx|pnpm|yarn|bun|tsx|python3?|uv|sh|bash|tini|dumb-init|exec|run|start|serve|dev|watch|--)$`
	scriptFile = `^\w[\w./-]*\.([cm]?[jt]s|py|sh)$`
	fileName   = `[^/]\.\w+$`

	withheldWord = "..."
)

// variables are those that a draft sets, and the names of those whose values it must not copy.
type variables struct {
	Kept     map[string]string
	Withheld []string
}

// valuesOf leaves out what is no variable's name, such as a value that has lost its name to a slip of the pen.
func valuesOf(given types.MappingWithEquals) map[string]string {
	values := map[string]string{}
	for _, name := range matching(`^[a-z_][\w.]*$`, sortedKeys(given)) {
		values[name] = *cmp.Or(given[name], new(""))
	}
	return values
}

// isHarmless reports whether a value can be neither a credential nor the way to a real system.
func isHarmless(name, value string) bool {
	return !matches(secretName+`|port$`, name) && (matches(switchValue, value) ||
		matches(limitName, name) && matches(`^\d+[a-z]{0,2}$`, value) ||
		matches(`(version|tag|image)$`, name) && matches(`^([a-z/-]+:)?v?\d{1,3}(\.\d+){0,2}(-[a-z]+[\d.]*)*$`, value))
}

// translator puts the stack's own port, address and folders in place of those that a compose service is given.
type translator struct {
	source  checkout
	service types.ServiceConfig
	layout  imageLayout
	// mounts are the places in the container where state is kept: its volumes, and the folders that its variables name.
	mounts []string
	// used are the mounts that a value has been found in.
	used []string
}

func (c checkout) translator(service types.ServiceConfig, layout imageLayout) *translator {
	t := &translator{source: c, service: service, layout: layout, mounts: slices.Clone(layout.volumes)}
	for _, volume := range t.service.Volumes {
		if volume.Type != types.VolumeTypeBind || !c.isCode(c.relative(volume.Source)) {
			t.mounts = append(t.mounts, path.Clean(volume.Target))
		}
	}
	// Whether a mount is the only one in use must be known before the first value is spelt.
	t.environment()
	t.command(slices.Concat(t.service.Entrypoint, t.service.Command))
	return t
}

// value is what the stack gets in place of the value of a variable or a flag, if anything.
func (t *translator) value(name, value string) (own string, known bool) {
	isOwnPort := slices.ContainsFunc(t.service.Ports, func(p types.ServicePortConfig) bool { return fmt.Sprint(p.Target) == value })
	switch {
	case matches(`^(--)?port$`, name) || matches(`port$|^-p$`, name) && isOwnPort:
		return "{{port}}", true
	case value == "0.0.0.0":
		return "{{listen}}", true
	case matches(secretName, name):
		return "", false
	case matches(`^[./~][\w./~-]*$`, value):
		return t.path(name, value)
	}
	return value, isHarmless(name, value)
}

// path moves state to the data folder, and keeps a path of the checkout or of the image's virtualenv.
func (t *translator) path(name, value string) (own string, known bool) {
	root := cmp.Or(first(t.layout.roots), t.layout.workdir, "/")
	if !path.IsAbs(value) {
		value = path.Join(cmp.Or(t.service.WorkingDir, t.layout.workdir, root), value)
	}
	value = path.Clean(value)
	inCheckout := strings.TrimPrefix(strings.TrimPrefix(value, root), "/")
	mounted := slices.IndexFunc(t.mounts, func(mount string) bool { return hide.Within(value, mount) })
	switch {
	case mounted >= 0:
	case hide.Within(value, root) && t.source.isCode(cmp.Or(inCheckout, ".")):
		return path.Join("{{root}}", inCheckout), true
	case t.layout.virtualenv != "" && hide.Within(value, t.layout.virtualenv):
		return value, true
	case matches(stateName, name):
		mounted, t.mounts = len(t.mounts), append(t.mounts, value)
	case hide.Within(value, root) && slices.Contains(t.source.files, inCheckout):
		return path.Join("{{root}}", inCheckout), true
	default:
		return "", false
	}
	mount := t.mounts[mounted]
	if !slices.Contains(t.used, mount) {
		t.used = append(t.used, mount)
	}
	return t.place(mount) + strings.TrimPrefix(value, mount), true
}

// place is where the stack keeps what the target kept in a mount.
func (t *translator) place(mount string) string {
	if len(t.used) == 1 && !matches(fileName, mount) {
		return "{{data}}"
	}
	name := path.Base(mount)
	if first := slices.IndexFunc(t.used, func(other string) bool { return path.Base(other) == name }); t.used[first] != mount {
		name = fmt.Sprint(slices.Index(t.used, mount), "-", name)
	}
	return "{{data}}/" + name
}

// stateFolders are those that the volumes would have made.
func (t *translator) stateFolders() []string {
	return without(`^\{\{data\}\}$`, mapped(without(fileName, t.used), t.place))
}

// environment translates the service's variables. The image brings its own, and only those that name state need moving.
func (t *translator) environment() variables {
	env, given := variables{Kept: map[string]string{}}, valuesOf(t.service.Environment)
	for _, name := range sortedKeys(given) {
		if own, known := t.value(name, given[name]); known {
			env.Kept[name] = own
		} else {
			env.Withheld = append(env.Withheld, name)
		}
	}
	for _, name := range without(`^(UV|PIP|NPM|XDG|PYTHON|NODE|PLAYWRIGHT)`, sortedKeys(t.layout.env)) {
		if _, isGiven := given[name]; isGiven {
			continue
		}
		if own, _ := t.value(name, t.layout.env[name]); strings.HasPrefix(own, "{{data}}") {
			env.Kept[name] = own
		}
	}
	return env
}

// command translates each word of a command, or puts withheldWord in its place.
func (t *translator) command(words []string) (own []string) {
	flag := ""
	for _, word := range words {
		name, value, hasValue := strings.Cut(word, "=")
		translated, known := t.value(flag, word)
		switch {
		case matches(secretName, flag):
		case matches(`^(--[a-z][a-z-]*|-[a-z])$`, name) && hasValue:
			translated, known = t.value(name, value)
			translated = name + "=" + translated
		case matches(`^(--[a-z][a-z-]*|-[a-z])$`, word), matches(launcher, word), t.isOwn(word):
			translated, known = word, true
		}
		if !known {
			translated = withheldWord
		}
		own, flag = append(own, translated), ""
		if strings.HasPrefix(word, "-") && !hasValue {
			flag = word
		}
	}
	return own
}

// isOwn reports whether a word names a script, a folder of code or one of npm's scripts in the checkout.
func (t *translator) isOwn(word string) bool {
	isScript := func(dir string) bool { return t.source.manifest(dir).Scripts[word] != "" }
	return !strings.Contains(word, "..") && !path.IsAbs(word) &&
		(matches(scriptFile, path.Clean(word)) || t.source.isCode(word) || isScript(".") || isScript("backend"))
}
