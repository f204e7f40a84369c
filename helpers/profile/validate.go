package profile

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/internal/platform/home"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
	"github.com/thothcheck/thothcheck/internal/platform/yamlfile"
)

var (
	storages = []string{"files", "postgres"}
	phases   = []string{"F1", "F2", "F3", "F4", "F5", "F6", "F7", "F8"}
)

func (p *Profile) invalid(key, format string, args ...any) error {
	return fmt.Errorf("%s: %s: %s", p.Where(key), key, fmt.Sprintf(format, args...))
}

// validator collects every fault of a profile, so that one reading reports them all.
type validator struct {
	*Profile
	faults []error
}

func (v *validator) require(ok bool, key, format string, args ...any) {
	if !ok {
		v.faults = append(v.faults, v.invalid(key, format, args...))
	}
}

func (v *validator) oneOf(key, word string, valid []string) {
	v.require(slices.Contains(valid, word), key, "%q is not valid here; the nearest valid one is %q", word, yamlfile.Nearest(word, valid))
}

func (v *validator) pattern(key, text string) {
	_, err := regexp.Compile(text)
	v.require(err == nil, key, "%v", err)
}

func (v *validator) expression(key, text string, condition bool) {
	if text == "" {
		return
	}
	expression, err := jsonread.Compile(text)
	v.require(err == nil, key, "%v", err)
	v.require(err != nil || !condition || expression.IsCondition(), key, `must be a condition, such as "@.ok == true"`)
}

func sorted[V any](entries map[string]V) []string {
	return slices.Sorted(maps.Keys(entries))
}

func (p *Profile) validate() error {
	v := &validator{Profile: p}
	v.stack()
	v.bindings()
	v.sections()
	return errors.Join(v.faults...)
}

func (v *validator) stack() {
	s := v.Stack
	v.origin("stack", s.Origin, s.Command)
	v.require(!home.Starts(s.Root), "stack.root", "this is a folder in the image, so write it out in full, without ~")
	v.require(s.Port >= 0 && s.Port <= 65535, "stack.port", "%d is not a port", s.Port)
	for _, name := range sorted(s.Storage) {
		v.oneOf("stack.storage."+name, name, storages)
	}
	for _, name := range sorted(s.Shims) {
		key, shim := "stack.shims."+name, s.Shims[name]
		v.oneOf(key, name, []string{"tht", "pi"})
		v.optional(key+".by", shim.By, "path", "variable", "replace")
		v.require(shim.By != "variable" || shim.Variable != "", key, "by: variable needs the variable's name")
		v.require(shim.Interpreter != "" || shim.Module == "", key, "module needs the interpreter that runs it, such as python")
		v.require(shim.Interpreter == "" || shim.Module+shim.Path != "", key, "interpreter needs the path or the module that it runs")
		v.require(shim.Interpreter == "" || shim.By == "", key+".by", "give by or interpreter, not both")
	}
	for _, name := range sorted(v.Services) {
		v.require(name != "backend", "services."+name, "the backend is described under stack")
		v.origin("services."+name, v.Services[name].Origin, v.Services[name].Command)
	}
	for _, name := range sorted(v.Replies) {
		v.require(len(v.Replies[name].Call) > 0, "replies."+name, "needs call, the words of the tht call that it answers")
	}
}

func (v *validator) origin(key string, o Origin, command []string) {
	v.require(o.HasImage() || len(command) > 0, key, "say how to start the target, with image, dockerfile or command")
	v.require(o.Image == "" || o.Dockerfile == "", key+".image", "give image or dockerfile, not both")
	v.require(slices.Contains([]string{"", "linux/amd64", "linux/arm64", "linux/arm64/v8"}, o.Platform),
		key+".platform", "the probe runs on linux/amd64 and linux/arm64, not on %q", o.Platform)
}

func (v *validator) sections() {
	for _, name := range sorted(v.Lacks) {
		v.oneOf("lacks."+name, name, parts)
		reason := strings.ToLower(strings.TrimSpace(v.Lacks[name]))
		v.require(!slices.Contains([]string{"", "true", "false", "yes", "no"}, reason), "lacks."+name,
			"needs a reason; to say that the target has this part, write null")
	}
	for _, name := range sorted(v.Calls) {
		v.oneOf("calls."+name, name, slices.Concat(verbNames(), sorted(v.Recipes), []string{"fail_session"}))
		v.require(len(v.Calls[name]) > 0, "calls."+name, "needs at least one word")
	}
	v.expression("events.gate", v.Events.Gate, true)
	v.expression("events.gate_id", v.Events.GateID, false)
	v.expression("events.run_end", v.Events.RunEnd, true)
	for i, path := range v.Events.MayCross {
		v.expression(fmt.Sprint("events.may_cross.", i), path, false)
	}
	v.oneOf("configure.fault", v.Configure.Fault, []string{"refuse", "silence"})
	v.expression("workflow.allowlist", v.Workflow.Allowlist, false)
	v.pattern("workflow.revoke.find", v.Workflow.Revoke.Find)
	v.pattern("workflow.skill_claim", v.Workflow.SkillClaim)
	v.pattern("logs.fail_session", v.Logs.FailSession)
	for i, name := range v.Workspaces.Routes {
		v.oneOf(fmt.Sprint("workspaces.routes.", i), name, v.workspaceRoutes())
	}
	v.oneOf("reopen.from", v.Reopen.From, phases)
	v.oneOf("reopen.to", v.Reopen.To, phases)
	v.require(slices.Index(phases, v.Reopen.From) > slices.Index(phases, v.Reopen.To)+1, "reopen",
		"at least one phase must lie between to and from")
	v.claims("docs.obsolete.", v.Docs.Obsolete)
	v.claims("docs.describes.", v.Docs.Describes)
}

// optional is oneOf for a word that may be left out.
func (v *validator) optional(key, word string, valid ...string) {
	if word != "" {
		v.oneOf(key, word, valid)
	}
}

// workspaceRoutes are the operations that workspaces.routes may list.
func (v *validator) workspaceRoutes() []string {
	names := sorted(v.Recipes)
	for _, verb := range Verbs() {
		if slices.Contains(verb.Takes, "workspace") {
			names = append(names, verb.Name)
		}
	}
	return names
}

func (v *validator) claims(prefix string, claims map[string]Claim) {
	for _, name := range sorted(claims) {
		v.require(claims[name].Pattern != "", prefix+name, "needs a pattern")
		v.pattern(prefix+name+".pattern", claims[name].Pattern)
		v.pattern(prefix+name+".unless", claims[name].Unless)
	}
}
