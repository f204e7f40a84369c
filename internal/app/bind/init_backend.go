package bind

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/compose-spec/compose-go/v2/types"
)

// backend is how the backend is started, and where its files and its tht are.
type backend struct {
	// Service is nil when there is no image. Dockerfiles are the others, when its own is a guess.
	Service     *service
	Dockerfiles []string
	// Root is set when the one root is not the image's working folder.
	Root  string
	Roots []string
	// Command can be used as it is if IsWhole.
	Command, Build []string
	IsWhole        bool
	Tht            string
	// Ready and StartTime come from a healthcheck.
	Ready     string
	StartTime time.Duration
	// Variables are those that the source reads. Folders are those for state that must exist.
	Variables, Folders []string
	Env                variables
}

var (
	variableRead = regexp.MustCompile(`\benv(?:\.|\[["'])([A-Z][A-Z0-9_]*)`)
	// checkedPath matches the path that a healthcheck asks its own container for, if that is plain words.
	checkedPath = regexp.MustCompile(`(?:localhost|127\.0\.0\.1|0\.0\.0\.0)[^/\s]*((?:/(?:[a-z_-]+|v\d))+/?|/)(?:[\s"'?` + "`" + `]|$)`)
)

// Backend goes by the compose file's service, and by the likeliest Dockerfile where that builds none.
func (d draft) Backend() (b backend) {
	own := *cmp.Or(d.Compose.Backend, &types.ServiceConfig{})
	dockerfiles := without(`front|\.dockerignore$`, d.find(`(^|/)(Dockerfile|Containerfile)(\.[\w-]+)?$|\.Dockerfile$`))
	dockerfiles = ranked(dockerfiles, itself, `backend`, `^Dockerfile$`)
	if own.Build == nil && len(dockerfiles) > 0 {
		own.Build, b.Dockerfiles = &types.BuildConfig{Context: ".", Dockerfile: dockerfiles[0]}, dockerfiles[1:]
	}
	var layout imageLayout
	if own.Build != nil {
		layout = d.imageLayout(own.Build.Dockerfile, own.Build.Context, own.Build.Target)
	}
	b.Roots = layout.roots
	if len(b.Roots) == 1 && b.Roots[0] != layout.workdir {
		b.Root = b.Roots[0]
	}
	if layout.virtualenv != "" && !strings.Contains(layout.virtualenv, "$") {
		b.Tht = path.Join(layout.virtualenv, "bin", "tht")
	}
	values, runs := d.translator(own, layout), slices.Concat(own.Entrypoint, own.Command)
	b.Command, b.Folders = values.command(runs), values.stateFolders()
	// stack.command replaces the entry point too, and runs in the root.
	b.IsWhole = len(runs) > 0 && !slices.Contains(b.Command, withheldWord) && own.WorkingDir == "" && b.Root == "" &&
		(len(own.Entrypoint) > 0 || own.Build != nil && !layout.hasEntrypoint)
	if own.Build != nil || own.Image != "" {
		b.Service = &service{&own, "  "}
	} else {
		runs = []string{"npm", "--prefix", "backend", "start"}
		b.Command, b.IsWhole, b.Tht = runs, true, first(d.thtScripts)
	}
	if len(runs) == 0 {
		runs = layout.runs
	}
	b.Build = d.buildOf(strings.Join(runs, " "))
	b.Variables = distinct(slices.Sorted(slices.Values(groups(variableRead, codeOf(d.scripts(backendSource))))))
	b.Env = values.environment()
	d.addOwnValues(b.Env.Kept, b.Variables)
	b.Ready, b.StartTime = healthcheck(own.HealthCheck, layout)
	return b
}

// healthcheck returns the path that the compose file's or the image's healthcheck asks for, and the time that it allows
// for a start, if that is longer than a profile's default.
func healthcheck(check *types.HealthCheckConfig, image imageLayout) (ready string, start time.Duration) {
	check = cmp.Or(check, &types.HealthCheckConfig{})
	start = time.Duration(*cmp.Or(check.StartPeriod, new(types.Duration(image.startPeriod))))
	if check.Retries != nil {
		start += time.Duration(*check.Retries) * time.Duration(*cmp.Or(check.Interval, new(types.Duration(30*time.Second))))
	}
	if start <= time.Minute {
		start = 0
	}
	return first(groups(checkedPath, cmp.Or(strings.Join(check.Test, " "), image.healthcheck))), start
}

// addOwnValues gives the stack's port, model and data folder to the one variable of the source that names each.
func (d draft) addOwnValues(env map[string]string, read []string) {
	read = without(`(^|_)(DB|PG|POSTGRES|DATABASE|DWH|REDIS|SMTP|OLLAMA|REPLAY|FRONTEND|VITE|AUTH)|EMBED`, read)
	for pattern, template := range map[string]string{
		`(^|_)PORT$`: "{{port}}", `_PROVIDER$`: "{{model.provider}}", `_MODEL$`: "{{model.id}}", `DATA_DIR$`: "{{data}}",
	} {
		if names := matching(pattern, read); len(names) == 1 && d.Base.Stack.Env[names[0]] == "" && !strings.Contains(env[names[0]], "{{") {
			env[names[0]] = template
		}
	}
}

// builtOutput matches a command that runs what a build has left.
const builtOutput = `(^|[\s/"'=])(dist|build|out|lib|\.next|\.output)([/\s"']|$)|\b(next start|vite preview)\b`

// buildOf has the local driver build the backend if the command runs built output, and the page, which always is.
func (c checkout) buildOf(command string) []string {
	var steps []string
	for _, dir := range []string{".", "backend", "server", "frontend", "web", "ui", "client"} {
		scripts, reached := c.manifest(dir).Scripts, command
		for word := range strings.FieldsSeq(command) {
			reached += " " + scripts[word]
		}
		// A command that names no source file, such as a shell script's, may run built output too.
		if scripts["build"] != "" && (matches(builtOutput, reached) || matches(frontendName, dir) || !matches(`\.[cm]?[jt]s\b`, reached)) {
			steps = append(steps, "npm --prefix "+dir+" run build")
		}
	}
	if len(steps) > 1 {
		return []string{"sh", "-c", strings.Join(steps, " && ")}
	}
	return strings.Fields(first(steps))
}
