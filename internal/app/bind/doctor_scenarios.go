package bind

import (
	"maps"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/scenario"
)

// verbOperations holds the operations behind each verb of a scenario that is not itself the name of one.
var verbOperations = map[string][]op.Name{
	"create": {op.CreateSession}, "list": {op.ListSessions}, "read": {op.LoadSession}, "reach": {op.CurrentPhase, op.CompletePhase},
	"subscribe": {op.Events}, "reconnect": {op.Events}, "restart_pi": {op.StartRuntime},
	"approve": {op.CurrentPhase, op.ReviewerConfirm, op.Answer},
}

// operationsOf lists the operations and recipes that a scenario calls.
func operationsOf(s scenario.Scenario) (names []op.Name) {
	var sessions []string
	for _, whole := range s.Steps {
		for _, step := range whole.Parts() {
			names = append(names, verbOperations[step.Verb]...)
			switch {
			case step.Verb == "start" && slices.Contains(sessions, step.Session):
				names = append(names, op.StartRuntime)
			case step.Verb == "start":
				names = append(names, op.StartSession)
			case step.Answer:
				names = append(names, op.Answer)
			case slices.ContainsFunc(profile.Verbs(), func(v profile.Verb) bool { return v.Name == step.Verb }):
				names = append(names, op.Name(step.Verb))
			}
			for _, name := range without(`^$`, append([]string{step.Operation}, step.Called()...)) {
				names = append(names, op.Name(name))
			}
			sessions = append(sessions, step.Session)
		}
	}
	return names
}

func (e *examination) scenariosUsing(name op.Name) (ids []string) {
	for _, s := range e.Scenarios {
		if slices.Contains(operationsOf(s), name) {
			ids = append(ids, s.ID)
		}
	}
	return ids
}

// isBound reports whether the profile has the operation or recipe, if only for one storage or phase.
func (e *examination) isBound(name op.Name) bool {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(e.profile.Operations)), maps.Keys(e.profile.Recipes))
	return slices.ContainsFunc(keys, func(key string) bool { return strings.HasPrefix(key+"@", string(name)+"@") })
}

// examineScenarios explains each operation that a scenario under checks calls, and the profile does not bind.
func (e *examination) examineScenarios() {
	if len(e.Scenarios) > 0 {
		e.print("\nScenarios")
	}
	for _, s := range e.Scenarios {
		unbound := keep(distinct(operationsOf(s)), func(name op.Name) bool { return !e.isBound(name) })
		for _, name := range unbound {
			problem := "it would go unjudged, since the profile does not bind " + string(name)
			e.explain(s.ID, &thoth.BindingError{Key: "operations." + string(name), Problem: problem})
		}
		if len(unbound) == 0 {
			e.line("ok", s.ID, "the profile binds each operation that it calls")
		}
	}
}
