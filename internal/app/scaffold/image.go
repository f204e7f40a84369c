package scaffold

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
}

var makesVirtualenv = regexp.MustCompile(`\b(?:venv|virtualenv)(?: +-\S+)* +([./$]\S*|venv)`)

// imageLayout reads one stage of a Dockerfile, with the stages that it is built on.
func (c checkout) imageLayout(dockerfile, context, stage string) (layout imageLayout) {
	variables := map[string]string{}
	resolve := func(name string) string {
		name = strings.Trim(name, `"',;[]`)
		for variable, value := range variables {
			name = strings.NewReplacer("${"+variable+"}", value, "$"+variable+"/", value+"/").Replace(name + "/")
			name = strings.TrimSuffix(name, "/")
		}
		if !path.IsAbs(name) && !strings.HasPrefix(name, "$") {
			name = path.Join("/", layout.workdir, name)
		}
		return path.Clean(name)
	}
	for _, words := range engine.StageInstructions(c.read(dockerfile), stage) {
		switch instruction, words := words[0], words[1:]; instruction {
		case "WORKDIR":
			layout.workdir = resolve(words[0])
		case "ENTRYPOINT":
			layout.hasEntrypoint = true
		case "ENV", "ARG":
			for _, word := range words {
				if name, value, isPair := strings.Cut(word, "="); isPair {
					variables[name] = strings.Trim(value, `"'`)
				}
			}
		case "RUN":
			if found := makesVirtualenv.FindStringSubmatch(strings.Join(words, " ")); found != nil && !slices.Contains(words, "cd") {
				layout.virtualenv = resolve(found[1])
			}
		case "COPY", "ADD":
			fromStage := slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, "--from=") })
			words = slices.DeleteFunc(words, func(word string) bool { return strings.HasPrefix(word, "--") })
			if len(words) != 2 {
				continue
			}
			from, to := path.Join(context, strings.Trim(words[0], `"',[`)), resolve(words[1])
			if strings.HasSuffix(path.Base(to), "venv") {
				layout.virtualenv = to
			} else if from == "." && !fromStage {
				layout.root = to
			} else if root, isMirror := strings.CutSuffix(to, "/"+c.ownSuffix(from)); isMirror && layout.root == "" {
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
func (d *draft) start(file composeFile) {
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
		d.shims(append(d.source.thtScripts, "")[0])
		return
	}

	layout := d.source.imageLayout(dockerfile, context, stage)
	if layout.root != "" && layout.root != layout.workdir && !strings.Contains(layout.root, "$") {
		d.line("  root: %s # where the Dockerfile puts the checkout's files, which is not its WORKDIR", scalar(layout.root))
	}
	if service := file.backend; service != nil && len(service.Entrypoint)+len(service.Command) > 0 {
		var words []string
		for _, word := range slices.Concat(service.Entrypoint, service.Command) {
			words = append(words, quoted(word))
		}
		// stack.command replaces the entry point too, and runs in the root.
		isWhole := len(service.Entrypoint) > 0 || dockerfile != "" && !layout.hasEntrypoint
		if isWhole && service.WorkingDir == "" && (layout.root == "" || layout.root == layout.workdir) {
			d.line("  command: [%s]", strings.Join(words, ", "))
		} else {
			d.line("  # TODO the compose file's command is below. Here a command replaces the entry point too, and runs in root.")
			d.line("  # command: [%s]", strings.Join(words, ", "))
		}
	}
	tht := ""
	if layout.virtualenv != "" && !strings.Contains(layout.virtualenv, "$") {
		tht = path.Join(layout.virtualenv, "bin", "tht")
	}
	d.shims(tht)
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
