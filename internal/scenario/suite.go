package scenario

import (
	"context"
	"slices"
	"strings"

	"github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/catalog"
)

// Suite makes a required check of each scenario. Those of one group are a finding, as severe as the worst of them.
func Suite(scenarios []Scenario) spec.Suite {
	var groups []string
	about, checks := map[string]spec.About{}, map[string][]spec.Check{}
	severities := []catalog.Severity{"", spec.Low, spec.Medium, spec.High}
	for _, s := range scenarios {
		group, name, _ := strings.Cut(s.ID, "/")
		finding, known := about[group]
		finding.Title = "The scenarios of " + group
		if !known {
			groups, finding.Title = append(groups, group), s.Title
		}
		finding.ID, finding.Harm = group, strings.TrimSpace(finding.Harm+"\n\n"+s.About)
		finding.Fixed = finding.Title
		finding.Method = "Each scenario is played on a live stack, and judged by its own expectations and by the promises."
		finding.Severity = severities[max(slices.Index(severities, finding.Severity), slices.Index(severities, catalog.Severity(s.Severity)))]
		required := spec.Required(name, s.Title, check(s)).OnEachStorage()
		if slices.ContainsFunc(s.Steps, Step.onPage) {
			required = required.InBrowser()
		}
		about[group], checks[group] = finding, append(checks[group], required)
	}
	var definitions []spec.Definition
	for _, group := range groups {
		definitions = append(definitions, spec.Define(about[group], nil, checks[group]...))
	}
	return spec.NewSuite("", definitions...)
}

// check has a row for each gap, each expectation that did not hold, and each promise's rule that the play exercised.
func check(s Scenario) func(context.Context, *thoth.App) {
	return func(ctx context.Context, app *thoth.App) {
		outcome := Play(ctx, app, s.Steps, Options{Controls: new(Controls), Step: spec.When})
		for _, v := range outcome.Unmet {
			spec.Row(v.Check, func() { spec.Then(v.Expected, func() { gomega.Expect(v).To(history.Uphold(met)) }) })
		}
		for _, promise := range history.Promises {
			for _, rule := range promise.Rules {
				inDoubt := slices.ContainsFunc(outcome.Gaps, func(g Gap) bool { return g.Case == rule.ID })
				if !inDoubt && len(rule.Cases(outcome.History)) > 0 {
					spec.Row(rule.ID, func() {
						spec.Then("the promise is kept", func() { gomega.Expect(outcome.History).To(history.Uphold(rule)) })
					})
				}
			}
		}
		for _, g := range outcome.Gaps {
			spec.Row(g.Case, func() {
				if g.NotApplicable {
					spec.NotApplicable("%v", g.Err)
				}
				panic(g.Err)
			})
		}
		explained := len(outcome.Broken)+len(outcome.Unmet) > 0
		thoth.ProveOfTarget(!outcome.GaveUp || explained, "step %d did not end, and no promise tells why", len(outcome.Steps))
	}
}

var met = history.Invariant[history.Violation]{Violation: func(v history.Violation) string { return v.Observed }}
