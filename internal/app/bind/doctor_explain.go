package bind

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/platform/yamlfile"
)

// advice is the likely correction for a key, or for any key under it.
var advice = map[string]string{
	"stack": "the backend must listen on {{port}} and answer stack.ready with 2xx; check stack.command and stack.env, " +
		"and name in stack.show any file of this machine that it misses",
	"stack.build": "give the command that builds the target in {{root}}; it has no network, so install its dependencies beforehand",
	"stack.port": "have it listen on {{port}}, by a variable under stack.env or an argument; " +
		"if it cannot, give its own port as stack.port",
	"stack.ready": "give a path, with any prefix, that answers 2xx without calling tht; " +
		"what it needs to be let in goes under headers",
	"stack.shims": "if the target calls it by an absolute path, set by: replace and path; " +
		"if by a variable, by: variable",
	"stack.state":   "list every folder where the target keeps sessions and settings, or point the target at {{data}}",
	"stack.storage": "write the file or set the variable that selects this repository, with {{db.url}} for Postgres",
	"calls":         "give the subcommand's words as the backend passes them to tht",
	"configure":     "name one of the commands that the backend does send",
	"events":        `paths and conditions see each event as {"event": NAME, "id": ID, "data": DATA}`,
	"page": "look at the page with `thothcheck repro FINDING --keep`; " +
		"if the bar shows only after some clicks, list their selectors under page.click",
	"page.wording":       "list, under the phase's name, each label that rightly stands for it",
	"protected":          "give the file's path in the stack, on file storage, for a session that has completed F6",
	"workspaces":         "create the named workspace under stack.files, and give that file's path with {{workspace}} in it",
	"workflow":           "paths are relative to the checkout's top, as it is in the stack",
	"workflow.allowlist": "give a JSON path into workflow.yaml that selects the ids of the phases that a tool closes",
	"workflow.skill_claim": "give a regular expression for the words by which SKILL.md says that a phase closes by itself; " +
		"only a hardening check needs it",
	"workflow.revoke": "give a regular expression and a replacement that take F4 off the allowlist in workflow.yaml; " +
		"only a hardening check needs them",
	"cli.config_flags": "give the flag as the backend spells it; if this route takes no workspace, take it off workspaces.routes",
	"cli":              "give the flag as the backend spells it",
	"batch":            "good must be an item that tht accepts, and bad one that it refuses",
	"docs":             "paths are relative to the checkout",
	"lint":             "dir is the Python project in the checkout, and tests its folder of tests",
	"replay":           "give the path as the page uses it, or list replay under lacks",
	"services":         "the service must listen on {{port}} and answer its ready path with 2xx",
	"services.replay":  "start it on {{port}} with services.replay.command, or list replay under lacks",
	"timeouts":         "raise this limit, if the target is only slow",
}

// explain prints a failed trial. A key is explained once, however many trials it fails.
func (e *examination) explain(trial string, err error) {
	binding, isBinding := errors.AsType[*thoth.BindingError](err)
	if !isBinding {
		e.problems++
		e.line("FAIL", trial, err.Error())
		return
	}
	if slices.Contains(e.told, binding.Key) {
		e.line("wait", trial, "needs "+binding.Key)
		return
	}
	e.problems++
	e.told = append(e.told, binding.Key)
	e.line("FAIL", trial, binding.Problem)
	place := e.profile.Where(binding.Key)
	if e.profile.Inherited(binding.Key) {
		place += "; override it in " + e.profile.Path()
	}
	e.detail("binding", binding.Key+" at "+place)
	if binding.Reply != nil {
		e.detail("sent", binding.Reply.Sent)
		e.detail("got", binding.Reply.Got)
	}
	blocked := e.blocked(binding.Key, trial)
	e.detail("try", strings.Replace(e.correction(binding), "FINDING", append(blocked, "FINDING")[0], 1))
	e.detail("blocks", cmp.Or(strings.Join(blocked, " "), "no finding that says it needs this"))
}

func (e *examination) detail(label, text string) {
	e.print(fmt.Sprintf("          %-8s %s", label, e.indented(text, 19)))
}

// blocked lists the findings that need the key, or the trial that it failed.
func (e *examination) blocked(key, trial string) (findings []string) {
	section, name, _ := strings.Cut(key, ".")
	if section == "operations" {
		name, _, _ = strings.Cut(name, ".")
		name, _, _ = strings.Cut(name, "@")
		key = section + "." + name
	}
	for _, finding := range e.suite.Findings() {
		if trial == "stack" || slices.ContainsFunc(finding.Checks[0].Needs, func(need string) bool {
			return need == "operations."+trial || strings.HasPrefix(key+".", need+".") || (strings.HasPrefix(need, key+".") && key != "stack")
		}) {
			findings = append(findings, finding.ID)
		}
	}
	return append(findings, e.scenariosUsing(op.Name(strings.TrimPrefix(key, "operations.")))...)
}

func (e *examination) correction(binding *thoth.BindingError) string {
	step, field := e.stepAt(binding.Key)
	reply := binding.Reply
	if name, isRead := strings.CutPrefix(field, "read."); isRead && reply != nil {
		return betterPath(reply.Body, step.Read[name], name)
	}
	switch {
	case strings.Contains(binding.Problem, "user cannot write"):
		return "a guard can be judged only on a file that Pi could change. " +
			"Give it to the image's user, as with COPY --chown in a stage that stack.build_stage names, or waive the finding"
	case binding.Key == "events.gate_id" && reply != nil:
		return betterPath(reply.Body, e.profile.Events.GateID, "id")
	case strings.HasPrefix(binding.Key, "operations.complete_phase@F") && field == "":
		return "a guess: the phase needs an artifact first. Give " + strings.TrimPrefix(binding.Key, "operations.") +
			" steps that store it, with the approval last"
	case reply == nil && strings.HasPrefix(binding.Key, "operations.artifacts"):
		return "have complete_phase@F5 or @F6 store an artifact through tht, which works on both storages; then compare this line"
	case reply == nil && strings.HasPrefix(binding.Key, "operations.current_phase"):
		return "read the phase from a field that is F1 or 1 for a new session, and goes past 8 when F8 is approved; " +
			"if none does, also read finished"
	case field == "tool":
		return "name one of the tools that Pi offers"
	case field == "answers":
		return "give the answer as the page sends it; it is {{answer}} in the answer operation"
	case step.HTTP != "" && reply != nil && !reply.OK:
		return e.betterRequest(step, *reply) + furtherAdvice(binding.Key)
	case len(step.Run)+len(step.Script) > 0 && reply != nil && !reply.OK:
		return "compare the words and flags with the command's --help; it runs in {{root}} unless dir says otherwise" +
			furtherAdvice(binding.Key)
	case step.Tool != "":
		return "compare args with the tool's parameters in the gate extension, and phase with where the tool works"
	case step.SQL != "":
		return "compare the table and its columns with the target's migrations, which the seed operation must run"
	case step.File != "":
		return "give the path that the target uses in the stack; `thothcheck repro FINDING --keep` leaves one to look around in"
	}
	switch binding.Key[strings.LastIndex(binding.Key, ".")+1:] {
	case "dockerfile", "build_stage":
		return "nothing was started, since the image was not built; see the cause above, and check build_args, build_stage and platform"
	case "image":
		return "nothing was started; check the image's name, and that `docker pull` can get it"
	}
	for key := binding.Key; key != ""; key = key[:max(0, strings.LastIndex(key, "."))] {
		if text, known := advice[key]; known {
			return text
		}
	}
	for _, verb := range profile.Verbs() {
		if strings.HasPrefix(strings.ReplaceAll(binding.Key, "@", ".")+".", "operations."+verb.Name+".") {
			return "bind steps to it: it " + verb.Does
		}
	}
	return "compare this line with what the target does"
}

func furtherAdvice(key string) string {
	if strings.HasPrefix(key, "operations.add_batch") {
		return "\nif the target has no such command, list batch_command under lacks; if it needs another phase, set phase"
	}
	name, text := strings.TrimPrefix(key, "operations."), ""
	if name == "finalize" || name == "preview" {
		text = "\nif it needs a session that has got further, give the operation a phase: F1 to F8, or end"
	}
	switch name {
	case "ping", "preview", "search":
		text += "\nif the target has no such route, set it to null, and take it off workspaces.routes"
	case profile.Unarchive, profile.Ollama, profile.WorkflowMeta:
		text += "\nif the target has no such route, list " + name + " under lacks"
	}
	return text
}

// stepAt finds the step that a key lies in, and the rest of the key.
func (e *examination) stepAt(key string) (step profile.Step, field string) {
	section, rest, _ := strings.Cut(key, ".")
	name, rest, _ := strings.Cut(rest, ".")
	operation := map[string]map[string]profile.Operation{"operations": e.profile.Operations, "recipes": e.profile.Recipes}[section][name]
	for i, step := range operation.Steps {
		if field, found := strings.CutPrefix(rest+".", fmt.Sprint("steps.", i, ".")); found {
			return step, strings.TrimSuffix(field, ".")
		}
	}
	return operation.Step, rest
}

func (e *examination) betterRequest(step profile.Step, reply thoth.Reply) string {
	switch {
	case reply.Unrouted():
		places := map[string]string{}
		source, _ := survey(e.profile.Checkout) // A folder that cannot be read has no routes.
		_, prefixes := source.mounts()
		routes := source.routes()
		// A route that ends in another word is more likely to do something else than to be the one.
		for _, r := range keep(append(routes, under(prefixes, routes)...), func(r route) bool { return path.Base(r.Binding()) == path.Base(step.HTTP) }) {
			places[r.Binding()] = cmp.Or(places[r.Binding()], r.Place)
		}
		if nearest := yamlfile.Nearest(step.HTTP, slices.Sorted(maps.Keys(places))); nearest != "" && nearest != step.HTTP {
			return fmt.Sprintf("http: %s (a guess: the nearest route, from %s)", nearest, places[nearest])
		}
		return "compare the method and the path, with any prefix, with the backend's routes"
	case reply.Status == http.StatusUnauthorized || reply.Status == http.StatusForbidden:
		return `a guess: add what the backend wants under headers, such as Authorization: "Bearer ${TOKEN}"`
	case reply.Status/100 == 4:
		return "compare the fields under json and query with those that the route reads"
	case reply.Status/100 == 2:
		return "compare ok with the answer; or, as a guess, the request reached another route, such as the page's"
	}
	return "a guess, since the route failed: a tht call behind it may need an entry under replies, or the stack a seed"
}

// betterPath suggests the path in the answer that is most like the one that selected nothing.
func betterPath(body, tried, name string) string {
	paths := map[string]string{}
	for _, f := range leavesOf(body, "") {
		if f.name != "" {
			paths[f.name] = cmp.Or(paths[f.name], f.everywhere())
		}
	}
	if len(paths) == 0 {
		return "the answer is not a JSON object; ask for JSON, or read it with \"$ | /a (group)/\""
	}
	wanted := tried[strings.LastIndexAny(tried, ".$@")+1:]
	if wanted == "" {
		wanted = name
	}
	return fmt.Sprintf("%s: %q (a guess: the nearest field in the answer)",
		name, paths[yamlfile.Nearest(wanted, slices.Sorted(maps.Keys(paths)))])
}
