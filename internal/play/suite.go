package play

import (
	"context"
	"slices"
	"strings"

	"github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/promise"
	"github.com/thothcheck/thothcheck/internal/scenario"
)

// Suite makes a required check of each scenario. Those of one group are a finding, as severe as the worst of them.
func Suite(scenarios []scenario.Scenario) spec.Suite {
	var groups []string
	about, checks := map[string]spec.About{}, map[string][]spec.Check{}
	severities := []catalog.Severity{"", spec.Low, spec.Medium, spec.High}
	for _, s := range scenarios {
		group, name, _ := strings.Cut(s.ID, "/")
		finding, known := about[group]
		if finding.Title = "The scenarios of " + group; !known {
			groups, finding.Title = append(groups, group), s.Title
		}
		finding.ID, finding.Harm = group, strings.TrimSpace(finding.Harm+"\n\n"+s.About)
		finding.Method = "Each scenario is played on a live stack, and judged by its own expectations and by the six promises."
		finding.Severity = severities[max(slices.Index(severities, finding.Severity), slices.Index(severities, catalog.Severity(s.Severity)))]
		about[group], checks[group] = finding, append(checks[group], spec.Required(name, s.Title, check(s)).OnEachStorage())
	}
	var definitions []spec.Definition
	for _, group := range groups {
		definitions = append(definitions, spec.Define(about[group], nil, checks[group]...))
	}
	return spec.NewSuite("", definitions...)
}

func check(s scenario.Scenario) func(context.Context, *thoth.App) {
	return func(ctx context.Context, app *thoth.App) {
		outcome := Play(ctx, app, s.Steps, Options{Controls: new(Controls), Step: spec.When})
		violations := append(outcome.Unmet, promise.Judge(outcome.History)...)
		for _, v := range violations {
			spec.Row(v.Check, func() {
				spec.Then(v.Expected, func() { gomega.Expect(v.Observed).To(gomega.BeEmpty(), spec.Observed("%s", v.Observed)) })
			})
		}
		if violations == nil {
			thoth.ProveOfTarget(!outcome.GaveUp, "step %d did not end, and no promise tells why", len(outcome.Steps))
			spec.Then("every expectation and every promise holds", func() { gomega.Expect(violations).To(gomega.BeEmpty()) })
		}
	}
}
