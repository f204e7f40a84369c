package scaffold

import (
	"context"
	"fmt"
	"io"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/loader"
	"github.com/compose-spec/compose-go/v2/template"
	"github.com/compose-spec/compose-go/v2/types"
	"github.com/sirupsen/logrus"
)

var (
	frontendName = regexp.MustCompile(`(?i)front|^(web|ui|client|nginx)$`)
	backendName  = regexp.MustCompile(`(?i)backend|thoth|^(api|app|server|core)$`)
	// sidecarName matches what thothcheck brings itself, or stands in for, and jobs that run once.
	sidecarName = regexp.MustCompile(`(?i)postgres|ollama|migrat|seed|test|^(db|database|warehouse|dwh)$`)
)

// composeFile is what a compose file says of the target. Either service may be nil.
type composeFile struct {
	name              string
	backend, frontend *types.ServiceConfig
	others            []string
}

// composeFile reads the likeliest compose file. Its variables take their defaults: neither this machine's
// environment nor any .env file is read, since those name real databases.
func (c checkout) composeFile() (composeFile, error) {
	const usual = `(^|/)(docker-)?compose`
	names := append(c.find(usual+`\.ya?ml$`), c.find(usual+`[.-](dev|prod|local)\w*\.ya?ml$`)...)
	if len(names) == 0 {
		return composeFile{}, nil
	}
	file := composeFile{name: names[0]}
	root, err := filepath.Abs(c.dir)
	if err != nil {
		return file, err
	}
	logrus.SetOutput(io.Discard) // The library's warnings are for those who maintain the file.
	details := types.ConfigDetails{WorkingDir: filepath.Join(root, path.Dir(file.name)),
		ConfigFiles: []types.ConfigFile{{Filename: filepath.Join(root, file.name), Content: []byte(c.read(file.name) + "\n")}}}
	project, err := loader.LoadWithContext(context.Background(), details, func(o *loader.Options) {
		o.SetProjectName("target", true)
		o.SkipInclude, o.SkipResolveEnvironment, o.SkipResolveLabels, o.SkipConsistencyCheck = true, true, true, true
		o.Profiles = []string{"*"}
		o.Interpolate.Substitute = func(text string, values template.Mapping) (string, error) {
			// ${NAME:?message} is as unknown here as ${NAME}.
			return template.Substitute(requiredVariable.ReplaceAllString(text, "$${$1}"), values)
		}
	})
	if err != nil {
		return file, err
	}

	var built []*types.ServiceConfig
	for _, name := range slices.Sorted(maps.Keys(project.Services)) {
		service := project.Services[name]
		if build := service.Build; build != nil {
			// From here on, both paths are relative to the checkout.
			if !filepath.IsAbs(build.Dockerfile) {
				build.Dockerfile = filepath.Join(build.Context, build.Dockerfile)
			}
			build.Dockerfile, _ = filepath.Rel(root, build.Dockerfile)
			if build.Context, _ = filepath.Rel(root, build.Context); !slices.Contains(c.files, build.Dockerfile) {
				service.Build = nil
			}
		}
		switch {
		case sidecarName.MatchString(name) || service.Build == nil && service.Image == "":
		case frontendName.MatchString(name) && file.frontend == nil:
			file.frontend = &service
		case backendName.MatchString(name) && file.backend == nil:
			file.backend = &service
		case service.Build != nil:
			built = append(built, &service)
		}
	}
	if file.backend == nil && len(built) == 1 {
		file.backend = built[0]
	} else if file.backend == nil && len(built) == 0 && file.frontend != nil && !strings.Contains(strings.ToLower(file.frontend.Name), "front") {
		file.backend, file.frontend = file.frontend, nil // A lone service named web is the whole app.
	}
	for _, name := range slices.Sorted(maps.Keys(project.Services)) {
		if (file.backend == nil || name != file.backend.Name) && (file.frontend == nil || name != file.frontend.Name) {
			file.others = append(file.others, name)
		}
	}
	return file, nil
}

var (
	requiredVariable = regexp.MustCompile(`\$\{(\w+):?\?[^}]*\}`)
	secretName       = regexp.MustCompile(`(?i)token|secret|pass|key|credential|auth`)
	// harmless matches a value that can name no other machine: a path, a number or a word of the usual switches.
	harmless = regexp.MustCompile(`^(/[\w./:-]*|\d+|true|false|production|development|debug|info|warn|error)$`)
)

// serviceImage writes the keys that give a compose service its image.
func (d *draft) serviceImage(indent string, service *types.ServiceConfig) {
	build := service.Build
	if build == nil {
		d.line("%simage: %s", indent, scalar(service.Image))
		return
	}
	d.line("%sdockerfile: %s", indent, scalar(build.Dockerfile))
	if build.Context != "." {
		d.line("%sbuild_context: %s", indent, scalar(build.Context))
	}
	if build.Target != "" {
		d.line("%sbuild_stage: %s", indent, scalar(build.Target))
	}
	if service.Platform == "linux/amd64" || service.Platform == "linux/arm64" {
		d.line("%splatform: %s", indent, service.Platform)
	}
	args := map[string]string{}
	for name, value := range build.Args {
		if value != nil && *value != "" && !secretName.MatchString(name) {
			args[name] = scalar(*value)
		}
	}
	d.mapping(indent, "build_args", args)
}

// mapping writes a key whose values are spelt already, unless it has none.
func (d *draft) mapping(indent, key string, values map[string]string) {
	if len(values) > 0 {
		d.line("%s%s:", indent, key)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		d.line("%s  %s: %s", indent, scalar(name), values[name])
	}
}

// composeEnv spells the variables of a compose service that are safe to give a test stack, and names the rest.
func composeEnv(service *types.ServiceConfig) (env map[string]string, left []string) {
	env = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(service.Environment)) {
		value := ""
		if given := service.Environment[name]; given != nil {
			value = *given
		}
		isOwnPort := slices.ContainsFunc(service.Ports, func(p types.ServicePortConfig) bool { return fmt.Sprint(p.Target) == value })
		inVolume := slices.ContainsFunc(service.Volumes, func(v types.ServiceVolumeConfig) bool {
			return v.Type == types.VolumeTypeVolume && strings.HasPrefix(value+"/", v.Target+"/")
		})
		switch {
		case name == "PORT" || strings.HasSuffix(name, "_PORT") && isOwnPort:
			env[name] = `"{{port}}"`
		case value == "0.0.0.0":
			env[name] = `"{{listen}}"`
		case secretName.MatchString(name) || strings.HasSuffix(name, "PORT") || !harmless.MatchString(value):
			left = append(left, name)
		case inVolume:
			// What the target keeps in a volume is its state.
			env[name] = `"{{data}}` + value + `"`
			if slices.ContainsFunc(service.Volumes, func(v types.ServiceVolumeConfig) bool { return v.Target == value }) {
				env[name] = `"{{data}}"`
			}
		default:
			env[name] = fmt.Sprintf("%q", value)
		}
	}
	return env, left
}

// frontend has the page served as the compose file serves it.
func (d *draft) frontend(file composeFile) {
	if len(file.others) > 0 {
		d.line("\n# These services of %s are left out. thothcheck brings its own Postgres and model; add any other that the backend needs under services.", remark(file.name))
		d.list("", file.others)
	}
	if file.frontend == nil {
		return
	}
	d.found("the page's service in %s: %s", file.name, file.frontend.Name)
	d.line("\n# TODO if the backend serves the page too, remove this. If not, give it the backend's address, {{services.backend.url}}, under env.")
	d.line("services:\n  frontend:")
	d.serviceImage("    ", file.frontend)
	if len(file.frontend.Ports) > 0 {
		d.line("    port: %d", file.frontend.Ports[0].Target)
	}
}
