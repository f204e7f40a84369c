package bind

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/loader"
	"github.com/compose-spec/compose-go/v2/template"
	"github.com/compose-spec/compose-go/v2/types"
	"github.com/distribution/reference"
	"github.com/sirupsen/logrus"
)

var (
	frontendName = regexp.MustCompile(`(?i)front|^(web|ui|client|nginx)$`)
	backendName  = regexp.MustCompile(`(?i)backend|thoth|^(api|app|server|core)$`)
	// sidecarName matches what thothcheck brings itself, or stands in for, and jobs that run once.
	sidecarName = regexp.MustCompile(`(?i)postgres|ollama|migrat|seed|test|^(db|database|warehouse|dwh)$`)

	requiredVariable = regexp.MustCompile(`\$\{(\w+):?\?[^}]*\}`)
	composePlace     = regexp.MustCompile(`line \d+|\b(services|volumes|secrets|configs|networks)(\.[\w-]+){1,2}`)
)

// composeFile is what a compose file says of the target. Either service may be nil.
type composeFile struct {
	name              string
	backend, frontend *types.ServiceConfig
	others            []string
}

// loadCompose reads a compose file. Its variables take their defaults: neither this machine's environment nor
// any .env file is read, since those name real databases.
func (c checkout) loadCompose(name string) (*types.Project, error) {
	logrus.SetOutput(io.Discard) // The library's warnings are for those who maintain the file.
	file := filepath.Join(c.dir, name)
	details := types.ConfigDetails{
		WorkingDir:  filepath.Dir(file),
		ConfigFiles: []types.ConfigFile{{Filename: file, Content: []byte(c.read(name) + "\n")}},
	}
	project, err := loader.LoadWithContext(context.Background(), details, func(o *loader.Options) {
		o.SetProjectName("target", true)
		o.SkipInclude, o.SkipResolveEnvironment, o.SkipResolveLabels, o.SkipConsistencyCheck = true, true, true, true
		o.Profiles = []string{"*"}
		o.Interpolate.Substitute = func(text string, values template.Mapping) (string, error) {
			// ${NAME:?message} is as unknown here as ${NAME}.
			text, err := template.Substitute(requiredVariable.ReplaceAllString(text, "$${$1}"), values)
			if strings.HasPrefix(text, ":/") {
				text = "/unset" + text // A volume needs a source.
			}
			return text, err
		}
	})
	if err != nil {
		// The library's message may quote a value, so only the place is passed on.
		place := cmp.Or(composePlace.FindString(err.Error()), "its top level")
		return nil, fmt.Errorf("there is a mistake at %s, which `docker compose config` explains", place)
	}
	return project, nil
}

// composeFile reads the likeliest compose file. One that cannot be read has no services, and is named with the files to hide.
func (c checkout) composeFile() composeFile {
	const usual = `(^|/)(docker-)?compose`
	names := append(c.find(usual+`\.ya?ml$`), c.find(usual+`[.-](dev|prod|local)\w*\.ya?ml$`)...)
	if len(names) == 0 {
		return composeFile{}
	}
	file := composeFile{name: names[0]}
	project, err := c.loadCompose(file.name)
	if err != nil {
		return file
	}

	var built []*types.ServiceConfig
	for _, name := range slices.Sorted(maps.Keys(project.Services)) {
		service := project.Services[name]
		if build := service.Build; build != nil {
			// From here on, both paths are relative to the checkout.
			if !filepath.IsAbs(build.Dockerfile) {
				build.Dockerfile = filepath.Join(build.Context, build.Dockerfile)
			}
			build.Dockerfile, build.Context = c.relative(build.Dockerfile), c.relative(build.Context)
			if build.Context == "" || !slices.Contains(c.files, build.Dockerfile) {
				service.Build = nil
			}
		}
		if _, err := reference.Parse(service.Image); err != nil {
			service.Image = ""
		}
		switch {
		case sidecarName.MatchString(name) || service.Build == nil && service.Image == "":
		case frontendName.MatchString(name) && file.frontend == nil:
			file.frontend = &service
		case backendName.MatchString(name) && (file.backend == nil || file.backend.Build == nil && service.Build != nil):
			file.backend = &service
		case service.Build != nil:
			built = append(built, &service)
		}
	}
	if file.backend == nil && len(built) == 1 {
		file.backend = built[0]
	} else if file.backend == nil && len(built) == 0 && file.frontend != nil && !matches(`front`, file.frontend.Name) {
		file.backend, file.frontend = file.frontend, nil // A lone service named web is the whole app.
	}
	for _, name := range slices.Sorted(maps.Keys(project.Services)) {
		if (file.backend == nil || name != file.backend.Name) && (file.frontend == nil || name != file.frontend.Name) {
			file.others = append(file.others, name)
		}
	}
	return file
}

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
	args, withheld := map[string]string{}, []string{}
	for name, value := range valuesOf(build.Args) {
		if isHarmless(name, value) {
			args[name] = quoted(value)
		} else {
			withheld = append(withheld, name)
		}
	}
	d.mapping(indent, "build_args", args)
	d.withheld(indent, "build arguments", withheld)
}

// valuesOf leaves out what is no variable's name, such as a value that has lost its name to a slip of the pen.
func valuesOf(variables types.MappingWithEquals) map[string]string {
	values := map[string]string{}
	for name, value := range variables {
		if matches(`^[a-z_][\w.]*$`, name) {
			values[name] = *cmp.Or(value, new(""))
		}
	}
	return values
}

func (d *draft) withheld(indent, what string, names []string) {
	if len(names) > 0 {
		d.line("%s# TODO the compose file sets these %s too. Their values may lead to real systems, so they were not copied:", indent, what)
		d.list(indent, slices.Sorted(slices.Values(names)))
	}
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

// frontend has the page served as the compose file serves it.
func (d *draft) frontend(file composeFile) {
	if len(file.others) > 0 {
		d.line("\n# These services of %s are left out. thothcheck brings its own Postgres and model.", remark(file.name))
		d.line("# Add any other that the backend needs under services.")
		d.list("", file.others)
	}
	if file.frontend == nil {
		return
	}
	d.found("the page's service in %s: %s", file.name, file.frontend.Name)
	d.line("\n# TODO if the backend serves the page too, remove this.")
	d.line("# If not, give it the backend's address, {{services.backend.url}}, under env.")
	d.line("services:\n  frontend:")
	d.serviceImage("    ", file.frontend)
	if len(file.frontend.Ports) > 0 {
		d.line("    port: %d", file.frontend.Ports[0].Target)
	}
}
