package bind

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/platform/yamlfile"
)

//go:embed advice.yaml
var adviceTable []byte

// advice is an entry of that table, which says what its fields mean.
type advice struct {
	Key, Step, Got, Problem, Try string
	Also                         bool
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
	if name := operationAt(key); name != "" {
		key = "operations." + string(name)
	}
	for _, finding := range e.Suite.Findings() {
		if trial == "stack" || slices.ContainsFunc(finding.Checks[0].Needs, func(need string) bool {
			return need == "operations."+trial || strings.HasPrefix(key+".", need+".") || (strings.HasPrefix(need, key+".") && key != "stack")
		}) {
			findings = append(findings, finding.ID)
		}
	}
	return append(findings, e.scenariosUsing(operationAt(key))...)
}

// correction is the likeliest mend: a guess from the reply or the source if there is one, and else the table's.
func (e *examination) correction(binding *thoth.BindingError) string {
	step, field := e.stepAt(binding.Key)
	guess, got := "", "nothing"
	if reply := binding.Reply; reply != nil {
		got = fmt.Sprint("failed ", reply.Status)
		if reply.OK {
			got = "ok"
		}
		if name, isRead := strings.CutPrefix(field, "read."); isRead {
			guess = betterPath(reply.Body, step.Read[name], name)
		} else if binding.Key == "events.gate_id" {
			guess = betterPath(reply.Body, e.profile.Events.GateID, "id")
		} else if step.HTTP != "" && reply.Unrouted() {
			guess = e.nearestRoute(step.HTTP)
		}
	}
	var table []advice
	_ = yaml.Unmarshal(adviceTable, &table) // A test reads it.
	table = keep(table, func(a advice) bool {
		return matches(a.Key, binding.Key) && matches(a.Step, kindOf(nodeOf(step))) &&
			matches(a.Got, got) && matches(a.Problem, binding.Problem)
	})
	text := "compare this line with what the target does"
	if verb := verbOf(operationAt(binding.Key)); verb.Name != "" {
		text = "bind steps to it: it " + verb.Does
	}
	text = cmp.Or(guess, first(keep(table, func(a advice) bool { return !a.Also })).Try, text)
	for _, further := range keep(table, func(a advice) bool { return a.Also }) {
		text += "\n" + further.Try
	}
	return text
}

// operationAt is the operation that a key lies in, if it lies in one.
func operationAt(key string) op.Name {
	return op.Name(first(groups(operationKey, key)))
}

var operationKey = regexp.MustCompile(`^operations\.([^.@]+)`)

// nearestRoute guesses among the source's routes that end in the same word. Any other is likely to do something else.
func (e *examination) nearestRoute(tried string) string {
	source, _ := survey(e.profile.Checkout) // A folder that cannot be read has no routes.
	_, prefixes := source.mounts()
	routes := keep(source.routes(), func(r route) bool { return path.Base(r.Binding()) == path.Base(tried) })
	routes = append(routes, under(prefixes, routes)...)
	steps := mapped(routes, route.Binding)
	nearest := yamlfile.Nearest(tried, without("^"+regexp.QuoteMeta(tried)+"$", steps))
	if nearest == "" {
		return ""
	}
	return fmt.Sprintf("http: %s (a guess: the nearest route, from %s)", nearest, routes[slices.Index(steps, nearest)].Place)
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

// betterPath suggests the path in the answer that is most like the one that selected nothing.
func betterPath(body, tried, name string) string {
	found := keep(leavesOf(body, ""), func(f leaf) bool { return f.name != "" })
	if len(found) == 0 {
		return `the answer is not a JSON object; ask for JSON, or read it with "$ | /a (group)/"`
	}
	names := mapped(found, leafName)
	nearest := yamlfile.Nearest(cmp.Or(tried[strings.LastIndexAny(tried, ".$@")+1:], name), names)
	return fmt.Sprintf("%s: %q (a guess: the nearest field in the answer)", name, found[slices.Index(names, nearest)].everywhere())
}
