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
	"github.com/compose-spec/compose-go/v2/types"
	"github.com/distribution/reference"
	"github.com/sirupsen/logrus"
	"go.yaml.in/yaml/v3"
)

const (
	frontendName = `front|(^|[-_])(web|ui|client|nginx)$`
	backendName  = `backend|(^|[-_])(api|app|server|core)$`
	// serverName matches what thothcheck brings itself or stands in for, and jobName what serves no requests.
	serverName = `postgres|pgvector|mysql|maria|mongo|redis|valkey|qdrant|chroma|elastic|rabbit|ollama|traefik|caddy`
	jobName    = `worker|celery|queue|cron|schedul|consumer|migrat`
	otherName  = `(^|[-_])(db|database|warehouse|dwh|cache|vectors?|proxy|seed|init|tests?|jobs?)([-_]|$)`
)

var (
	// noDefault matches $NAME, ${NAME} and ${NAME:?message}. A doubled $ is no variable, and gives no name.
	noDefault    = regexp.MustCompile(`\$\$|\$(\w+)|\$\{(\w+)(?::?\?[^}]*)?\}`)
	composePlace = regexp.MustCompile(`line \d+|\b(services|volumes|secrets|configs|networks)(\.[\w-]+){1,2}`)
)

// composeFile is what a compose file says of the target. Either service may be nil.
type composeFile struct {
	Name              string
	Backend, frontend *types.ServiceConfig
	// Rivals lists the services that may be the backend, if that is in doubt. Others are those that are left out.
	Rivals, Others []string
	// Unset lists the variables whose lines were passed over.
	Unset []string
}

// withoutUnset takes each setting that needs a variable with no default out of a compose file, and notes the variables.
// In a service's own variables and commands, such a variable becomes a text that is never copied.
func withoutUnset(value any, at string, unset *[]string) (rest any, stays bool) {
	switch value := value.(type) {
	case string:
		if matches(`^\.x-|^\.services\.[^.]+\.(environment|build\.args|command|entrypoint|healthcheck\.test)`, at) {
			return noDefault.ReplaceAllLiteralString(value, "<unset>"), true
		}
		names := without(`^$`, groups(noDefault, value))
		*unset = append(*unset, names...)
		return value, len(names) == 0
	case []any:
		items := []any{}
		for _, item := range value {
			before := len(*unset)
			item, _ = withoutUnset(item, at, unset)
			if len(*unset) == before {
				items = append(items, item)
			}
		}
		return items, true
	case map[string]any:
		object := map[string]any{}
		for name, inner := range value {
			if inner, stays := withoutUnset(inner, at+"."+name, unset); stays {
				object[name] = inner
			}
		}
		return object, true
	}
	return value, true
}

// loadCompose reads a compose file. Its variables take their defaults: neither this machine's environment nor
// any .env file is read, since those name real databases.
func (c checkout) loadCompose(name string) (project *types.Project, unset []string, err error) {
	logrus.SetOutput(io.Discard) // The library's warnings are for those who maintain the file.
	var document map[string]any
	if err = yaml.Unmarshal([]byte(c.read(name)), &document); err == nil {
		rest, _ := withoutUnset(document, "", &unset)
		file := types.ConfigFile{Filename: filepath.Join(c.dir, name), Config: rest.(map[string]any)}
		details := types.ConfigDetails{WorkingDir: filepath.Dir(file.Filename), ConfigFiles: []types.ConfigFile{file}}
		project, err = loader.LoadWithContext(context.Background(), details, func(o *loader.Options) {
			o.SetProjectName("target", true)
			o.SkipInclude, o.SkipResolveEnvironment, o.SkipResolveLabels, o.SkipConsistencyCheck = true, true, true, true
			o.SkipValidation = len(unset) > 0 // What is left of a setting may be incomplete.
			o.Profiles = []string{"*"}
		})
	}
	if err != nil {
		// The library's message may quote a value, so only the place is passed on.
		place := cmp.Or(composePlace.FindString(err.Error()), "its top level")
		return nil, nil, fmt.Errorf("there is a mistake at %s, which `docker compose config` explains", place)
	}
	return project, distinct(slices.Sorted(slices.Values(unset))), nil
}

// composeFile reads the likeliest compose file that has a backend. One that cannot be read is named with the files to hide.
func (c checkout) composeFile() composeFile {
	const usual = `(^|/)(docker-)?compose`
	var files []composeFile
	for _, name := range append(c.find(usual+`\.ya?ml$`), c.find(usual+`[.-](dev|prod|local)\w*\.ya?ml$`)...) {
		if project, unset, err := c.loadCompose(name); err == nil {
			file := composeFile{Name: name, Unset: unset}
			service := func(name string) *types.ServiceConfig { return c.local(project.Services[name]) }
			file.cast(mapped(sortedKeys(project.Services), service))
			files = append(files, file)
		}
	}
	return first(append(keep(files, func(file composeFile) bool { return file.Backend != nil }), files...))
}

// local gives a service the paths of its build as the checkout has them, and drops a build or an image that cannot be used.
func (c checkout) local(service types.ServiceConfig) *types.ServiceConfig {
	if build := service.Build; build != nil {
		if !filepath.IsAbs(build.Dockerfile) {
			build.Dockerfile = filepath.Join(build.Context, build.Dockerfile)
		}
		build.Dockerfile, build.Context = c.relative(build.Dockerfile), c.relative(build.Context)
		if build.Context == "" || build.Dockerfile == "" || !c.has(build.Dockerfile) {
			service.Build = nil
		}
	}
	if _, err := reference.Parse(service.Image); err != nil {
		service.Image = ""
	}
	return &service
}

// cast tells the backend and the page from the other services.
func (f *composeFile) cast(services []*types.ServiceConfig) {
	name := func(s *types.ServiceConfig) string { return s.Name }
	own := keep(services, func(s *types.ServiceConfig) bool {
		isJob := matches(jobName, strings.Join(slices.Concat([]string{s.Name}, s.Entrypoint, s.Command), " ")) && len(s.Ports) == 0
		return !isJob && !matches(otherName, s.Name) && !matches(serverName, s.Name+" "+s.Image) && (s.Build != nil || s.Image != "")
	})
	pages := keep(own, func(s *types.ServiceConfig) bool { return matches(frontendName, s.Name) })
	backends := keep(own, func(s *types.ServiceConfig) bool {
		return !slices.Contains(pages, s) && (s.Build != nil || matches(backendName+`|thoth`, s.Name))
	})
	if len(backends) == 0 && len(pages) == 1 && matches(`web$`, pages[0].Name) {
		backends, pages = pages, nil // A lone service named web is the whole app.
	}
	if built := keep(backends, func(s *types.ServiceConfig) bool { return s.Build != nil }); len(built) > 0 {
		backends = built
	}
	backends = ranked(backends, name, `^backend$`, backendName)
	f.Backend, f.frontend = first(backends), first(pages)
	names := mapped(backends, name)
	isPlain := len(matching(backendName, names)) == 1 || slices.Contains(names, "backend") || len(names) == 1 && f.Backend.Build != nil
	if !isPlain {
		f.Rivals = names
	}
	f.Others = mapped(keep(services, func(s *types.ServiceConfig) bool { return s != f.Backend && s != f.frontend }), name)
}

// service is a compose service, as the template writes its image.
type service struct {
	*types.ServiceConfig
	Indent string
}

// Frontend is the service that serves the page, if there is one.
func (d draft) Frontend() *service {
	if d.Compose.frontend == nil {
		return nil
	}
	return &service{d.Compose.frontend, "    "}
}

// Args are the arguments of the service's build.
func (s service) Args() (args variables) {
	all := valuesOf(cmp.Or(s.Build, &types.BuildConfig{}).Args)
	args.Kept = maps.Clone(all)
	maps.DeleteFunc(args.Kept, func(name, value string) bool { return !isHarmless(name, value) })
	args.Withheld = keep(sortedKeys(all), func(name string) bool { return args.Kept[name] == "" })
	return args
}
