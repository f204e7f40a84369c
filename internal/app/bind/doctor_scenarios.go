package bind

import (
	"slices"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/scenario"
)

func (e *examination) scenariosUsing(name op.Name) (ids []string) {
	for _, s := range e.Scenarios {
		if slices.Contains(scenario.Operations(s.Steps), name) {
			ids = append(ids, s.ID)
		}
	}
	return ids
}

// examineScenarios explains each operation that a scenario under checks calls, and the profile does not bind.
func (e *examination) examineScenarios() {
	if len(e.Scenarios) > 0 {
		e.print("\nScenarios")
	}
	for _, s := range e.Scenarios {
		unbound := keep(scenario.Operations(s.Steps), func(name op.Name) bool { return !e.profile.Binds(string(name)) })
		for _, name := range unbound {
			problem := "it would go unjudged, since the profile does not bind " + string(name)
			e.explain(s.ID, &thoth.BindingError{Key: "operations." + string(name), Problem: problem})
		}
		if len(unbound) == 0 {
			e.line("ok", s.ID, "the profile binds each operation that it calls")
		}
	}
}
