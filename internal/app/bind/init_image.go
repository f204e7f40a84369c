package bind

import (
	"cmp"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/internal/platform/engine"
)

// imageLayout is where a Dockerfile puts things. A field is empty when it does not tell.
type imageLayout struct {
	workdir, virtualenv string
	// roots are the folders that stand for the checkout's top, the likeliest first.
	roots         []string
	hasEntrypoint bool
	// runs holds the words of its entry point and its command.
	runs []string
	// env and volumes are the image's own. variables holds its arguments too.
	env, variables map[string]string
	volumes        []string
	healthcheck    string
	startPeriod    time.Duration
}

var (
	leadingVariable = regexp.MustCompile(`^"?\$\{?(\w+)`)
	namedVirtualenv = regexp.MustCompile(`\s(?:venv|virtualenv)(?: +-\S+(?: +3[\d.]*)?)* +([a-z./$][^\s;]*)`)
	// projectFolder matches where a command goes, or sends uv.
	projectFolder = regexp.MustCompile(`(?:\bcd|--project|--directory)[ =]([^\s;]+)`)
	// ownFolder splits a path at the first of the folders that a ThothII has at its top.
	ownFolder = regexp.MustCompile(`^(.*?)/(backend|server|harness)(/|$)`)
)

// imageLayout reads one stage of a Dockerfile, with the stages that it is built on.
func (c checkout) imageLayout(dockerfile, context, stage string) imageLayout {
	l := imageLayout{env: map[string]string{}, variables: map[string]string{}}
	for _, it := range engine.StageInstructions(c.read(dockerfile), stage) {
		switch words := it.Words; it.Name {
		case "WORKDIR":
			l.workdir = l.resolve(words[0])
		case "ENTRYPOINT", "CMD":
			l.hasEntrypoint = l.hasEntrypoint || it.Name == "ENTRYPOINT"
			l.runs = append(l.runs, words...)
		case "HEALTHCHECK":
			l.healthcheck = strings.Join(words, " ")
			l.startPeriod, _ = time.ParseDuration(strings.TrimPrefix(first(matching(`^--start-period=`, it.Flags)), "--start-period="))
		case "VOLUME":
			l.volumes = append(l.volumes, mapped(words, l.resolve)...)
		case "ENV", "ARG":
			for _, word := range matching(`=`, words) {
				name, value, _ := strings.Cut(word, "=")
				l.variables[name] = engine.Expand(value, l.variables)
				if it.Name == "ENV" {
					l.env[name] = l.variables[name]
				}
			}
		case "RUN":
			l.virtualenv = cmp.Or(l.virtualenvMadeBy(strings.Join(words, " ")), l.virtualenv)
		case "COPY", "ADD":
			from, to := path.Join(context, words[0]), l.resolve(words[len(words)-1])
			if strings.HasSuffix(to, "venv") {
				l.virtualenv = to
			} else if from == "." && len(matching(`^--from=`, it.Flags)) == 0 {
				l.roots = []string{to}
			} else if own := ownFolder.FindStringSubmatch(to); own != nil && c.has(own[2]) && strings.Contains("/"+from, "/"+own[2]) {
				l.roots = append(l.roots, cmp.Or(own[1], "/"))
			}
		}
	}
	onPath := strings.TrimSuffix(first(matching(`venv/bin$`, strings.Split(l.variables["PATH"], ":"))), "/bin")
	if named := cmp.Or(l.variables["VIRTUAL_ENV"], l.variables["UV_PROJECT_ENVIRONMENT"], onPath); named != "" {
		l.virtualenv = l.resolve(named)
	}
	l.roots = ranked(without(`\$`, distinct(l.roots)), itself, "^"+regexp.QuoteMeta(l.workdir)+"$")
	return l
}

// resolve makes a path absolute. One that starts with a variable of the base image stays as it is.
func (l *imageLayout) resolve(name string) string {
	if variable := groups(leadingVariable, name); variable != nil && l.variables[variable[0]] == "" {
		return name
	}
	name = engine.Expand(name, l.variables)
	if !path.IsAbs(name) {
		name = path.Join("/", l.workdir, name)
	}
	return path.Clean(name)
}

func (l imageLayout) virtualenvMadeBy(command string) string {
	if folder := groups(projectFolder, command); folder != nil {
		l.workdir = l.resolve(folder[0])
	}
	if named := groups(namedVirtualenv, command); named != nil && !matches(`\binstall\b[^&;]*\s(venv|virtualenv)\s`, command) {
		return l.resolve(named[0])
	} else if matches(`\buv (--\S+ \S+ )?(sync|venv)\b`, command) {
		return l.resolve(".venv")
	}
	return ""
}
