package bind

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/internal/platform/engine"
)

// imageLayout is where a Dockerfile puts things. A field is empty when it does not tell.
type imageLayout struct {
	workdir string
	// root is the folder that stands for the checkout's top.
	root          string
	virtualenv    string
	hasEntrypoint bool
	// runs holds the words of its entry point and its command.
	runs []string
	// env and volumes are the image's own.
	env     map[string]string
	volumes []string
}

var (
	makesVirtualenv = regexp.MustCompile(`\b(?:venv|virtualenv)(?: +-\S+)* +([./$][^\s;]*|venv)`)
	leadingVariable = regexp.MustCompile(`^"?\$\{?\w+`)
)

// imageLayout reads one stage of a Dockerfile, with the stages that it is built on.
func (c checkout) imageLayout(dockerfile, context, stage string) (layout imageLayout) {
	variables := map[string]string{}
	layout.env = map[string]string{}
	resolve := func(name string) string {
		if _, known := variables[strings.Trim(leadingVariable.FindString(name), `"${}`)]; !known && leadingVariable.MatchString(name) {
			return name // It may come from the base image.
		}
		if name = engine.Expand(name, variables); !path.IsAbs(name) {
			name = path.Join("/", layout.workdir, name)
		}
		return path.Clean(name)
	}
	for _, it := range engine.StageInstructions(c.read(dockerfile), stage) {
		switch words := it.Words; it.Name {
		case "WORKDIR":
			layout.workdir = resolve(words[0])
		case "ENTRYPOINT", "CMD":
			layout.hasEntrypoint = layout.hasEntrypoint || it.Name == "ENTRYPOINT"
			layout.runs = append(layout.runs, words...)
		case "VOLUME":
			for _, word := range words {
				layout.volumes = append(layout.volumes, resolve(word))
			}
		case "ENV", "ARG":
			for _, word := range words {
				name, value, hasValue := strings.Cut(word, "=")
				if !hasValue {
					continue
				}
				if variables[name] = engine.Expand(value, variables); it.Name == "ENV" {
					layout.env[name] = variables[name]
				}
			}
		case "RUN":
			command := strings.Join(words, " ")
			if found := makesVirtualenv.FindStringSubmatch(command); found != nil && !matches(`\bcd `, command) {
				layout.virtualenv = resolve(found[1])
			}
		case "COPY", "ADD":
			if len(words) != 2 {
				continue
			}
			from, to := path.Join(context, words[0]), resolve(words[1])
			if strings.HasSuffix(path.Base(to), "venv") {
				layout.virtualenv = to
			} else if from == "." && !matches(`--from=`, strings.Join(it.Flags, " ")) {
				layout.root = to
			} else if root, isMirror := strings.CutSuffix(to, "/"+c.ownSuffix(from)); isMirror && layout.root == "" && c.ownSuffix(from) != "" {
				layout.root = cmp.Or(root, "/")
			}
		}
	}
	if named := cmp.Or(variables["VIRTUAL_ENV"], variables["UV_PROJECT_ENVIRONMENT"]); named != "" {
		layout.virtualenv = resolve(named)
	}
	return layout
}

// ownSuffix is the end of a path, from the first of its folders that is at the checkout's top.
func (c checkout) ownSuffix(name string) string {
	parts := strings.Split(name, "/")
	for i, part := range parts {
		if slices.ContainsFunc(c.files, func(file string) bool { return strings.HasPrefix(file, part+"/") }) {
			return path.Join(parts[i:]...)
		}
	}
	return ""
}

// start writes how the backend is started, and where its files and its tht are.
func (d *draft) start(file composeFile) *translator {
	dockerfile, context, stage := "", ".", ""
	dockerfiles := d.source.dockerfiles()
	switch service := file.backend; {
	case service != nil && (service.Build != nil || len(dockerfiles) == 0):
		d.found("the backend's service in %s: %s", file.name, service.Name)
		d.line("  # From the service %s of %s. The image must hold the backend, tht and Pi.", remark(service.Name), remark(file.name))
		if d.serviceImage("  ", service); service.Build != nil {
			dockerfile, context, stage = service.Build.Dockerfile, service.Build.Context, service.Build.Target
		}
	case len(dockerfiles) > 0:
		dockerfile = dockerfiles[0]
		d.found("a Dockerfile: %s", dockerfile)
		d.line("  # The image must hold the backend, tht and Pi. It is built with the checkout as its context.")
		d.line("  dockerfile: %s", scalar(dockerfile))
		if len(dockerfiles) > 1 {
			d.line("  # The other Dockerfiles:")
			d.list("  ", dockerfiles[1:])
		}
	default:
		d.todo("  ", "a Dockerfile", "Give dockerfile or image, or correct this command, which is a guess, for --driver local.")
		d.line("  command: [npm, --prefix, backend, start]")
		d.build([]string{"npm", "--prefix", "backend", "start"})
		d.shims(append(d.source.thtScripts, "")[0])
		return d.source.translator(nil, imageLayout{})
	}

	layout := d.source.imageLayout(dockerfile, context, stage)
	if layout.root != "" && layout.root != layout.workdir && !strings.Contains(layout.root, "$") {
		d.line("  root: %s # where the Dockerfile puts the checkout's files, which is not its WORKDIR", scalar(layout.root))
	}
	values, runs := d.source.translator(file.backend, layout), layout.runs
	if service := file.backend; service != nil && len(service.Entrypoint)+len(service.Command) > 0 {
		runs = slices.Concat(service.Entrypoint, service.Command)
		words, isComplete := values.command(runs)
		// stack.command replaces the entry point too, and runs in the root.
		isWhole := len(service.Entrypoint) > 0 || dockerfile != "" && !layout.hasEntrypoint
		if isComplete && isWhole && service.WorkingDir == "" && (layout.root == "" || layout.root == layout.workdir) {
			d.line("  command: %s", flowList(words))
		} else {
			d.line("  # TODO the compose file's command is below, with %s for each word that may lead to a real system.", withheldWord)
			d.line("  # Here a command replaces the entry point too, and runs in root.")
			d.line("  # command: %s", flowList(words))
		}
	}
	d.build(runs)
	tht := ""
	if layout.virtualenv != "" && !strings.Contains(layout.virtualenv, "$") {
		tht = path.Join(layout.virtualenv, "bin", "tht")
	}
	d.shims(tht)
	return values
}

// builtOutput matches a command that runs what a build has left.
const builtOutput = `(^|[\s/"'=])(dist|build|out|lib|\.next|\.output)([/\s"']|$)|\b(next start|vite preview)\b`

// build has the local driver build the backend if that is run from built output, and the page, which always is.
func (d *draft) build(runs []string) {
	command := strings.Join(runs, " ")
	var steps []string
	for _, dir := range []string{".", "backend", "server", "frontend", "web", "ui", "client"} {
		scripts := d.source.manifest(dir).Scripts
		if scripts["build"] == "" {
			continue
		}
		reached := command
		for _, name := range regexp.MustCompile(`[\w:-]+`).FindAllString(command, -1) {
			reached += " " + scripts[name]
		}
		// A command that names no source file, such as a shell script's, may run built output too.
		if matches(builtOutput, reached) || frontendName.MatchString(dir) || !matches(`\.[cm]?[jt]s\b`, reached) {
			steps = append(steps, "npm --prefix "+dir+" run build")
		}
	}
	if len(steps) == 0 {
		return
	}
	words := strings.Fields(steps[0])
	if len(steps) > 1 {
		words = []string{"sh", "-c", strings.Join(steps, " && ")}
	}
	d.line("  # The local driver runs this once for a run, so that it judges the sources as they are now.")
	d.line("  build: %s", flowList(words))
}

// shims replaces a virtualenv's tht and a package's Pi, which holds whether the backend finds them on PATH or by their paths.
func (d *draft) shims(tht string) {
	pi := d.source.piScript()
	if tht+pi != "" {
		d.line("  shims:")
	}
	if tht != "" {
		d.found("a virtualenv for tht: %s", path.Dir(path.Dir(tht)))
		d.line("    tht:\n      by: replace\n      path: %s", scalar(tht))
	}
	if pi != "" {
		d.found("a package that installs Pi: %s", pi)
		d.line("    pi:\n      by: replace\n      path: %s", scalar(pi))
	}
}
