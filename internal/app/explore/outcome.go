package explore

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/report"
	"github.com/thothcheck/thothcheck/internal/scenario"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

const (
	// enough is the check that refuses a search that did too little.
	enough = "search/enough"
	// fewestScenarios is how many must have been judged for a search to say anything.
	fewestScenarios = 10
)

// Findings is the catalog of a search: a finding for each promise, with a check for each of its rules.
func Findings() (findings []catalog.Finding) {
	for _, p := range history.Promises {
		finding := catalog.Finding{ID: p.Name, Severity: catalog.High, Title: p.Title, Fixed: p.Title}
		for _, rule := range p.Rules {
			finding.Checks = append(finding.Checks, catalog.Check{ID: rule.ID, Tier: catalog.Required, Title: rule.Promise})
		}
		findings = append(findings, finding)
	}
	const title = "The search did enough to say anything"
	return append(findings, catalog.Finding{ID: "search", Severity: catalog.High, Title: title, Fixed: title,
		Checks: []catalog.Check{{ID: enough, Tier: catalog.Required,
			Title: fmt.Sprintf("at least %d scenarios were judged, most could be played, and each binding worked", fewestScenarios)}}})
}

func (s *search) outcome() (o Outcome) {
	o.Exploration = report.Exploration{Scenarios: s.played, Steps: s.steps, Unplayed: s.unplayed,
		Coverage: s.grid(), Violations: []report.Violation{}}
	for _, line := range s.leftOut {
		o.Exploration.LeftOut = append(o.Exploration.LeftOut, s.Clean(line))
	}
	if unmet := slices.DeleteFunc(slices.Clone(o.Exploration.Coverage.Faults), func(fault string) bool {
		return slices.ContainsFunc(o.Exploration.Coverage.Actions, func(action string) bool { return s.covered[[2]string{action, fault}] > 0 })
	}); len(unmet) > 0 && s.Shard.Count == 0 {
		o.Exploration.LeftOut = append(o.Exploration.LeftOut,
			"No scenario had "+strings.Join(unmet, ", ")+". The report's grid shows what was explored.")
	}
	if s.unplayed > 0 {
		o.Exploration.LeftOut = append(o.Exploration.LeftOut,
			s.Clean(fmt.Sprintf("Of the scenarios, %d could not be played; the last, because: %v", s.unplayed, s.obstacle)))
	}
	for _, f := range s.found {
		result := verdict.Result{Check: f.Check, Storage: f.storage, Repeat: 1, Status: verdict.Fail, Expected: f.Expected,
			Observed: f.Observed, Evidence: f.trial.evidence, Seconds: f.trial.seconds}
		if f.question {
			result.Status, result.Obstacle, result.Expected, result.Observed = verdict.Inconclusive, verdict.InBinding, "", ""
			result.Reason = fmt.Sprintf("a question about the profile: does each of %v do what its name says? With no fault, %s",
				f.steps, f.Observed)
			o.Results = append(o.Results, result)
			continue
		}
		if names := families(f.steps); names != nil {
			result.Observed += " (with " + strings.Join(names, ", ") + ")"
		}
		violation := report.Violation{Check: f.Check, Observed: s.Clean(result.Observed), File: f.file, Steps: len(f.steps), Storage: f.storage,
			Reproduced: f.reproduced, Tries: f.tries, Scenario: string(s.text(f))}
		violation.Promise, _, _ = strings.Cut(f.Check, "/")
		if f.reproduced == 0 {
			result.Status, result.Obstacle, result.Reason = verdict.Inconclusive, verdict.InTarget, "unconfirmed: "+result.Observed
			result.Expected, result.Observed, result.LookAt = "", "", f.file
		}
		o.Results, o.Exploration.Violations = append(o.Results, result), append(o.Exploration.Violations, violation)
	}
	why := s.tooLittle()
	for _, id := range catalog.IDs(Findings()) {
		if strings.Contains(id, "/") && !slices.ContainsFunc(o.Results, func(r verdict.Result) bool { return r.Check == id }) {
			result := cmp.Or(why, &verdict.Result{Status: verdict.Pass})
			switch {
			case id == enough:
			case why != nil:
				result = &verdict.Result{Status: verdict.Skipped, Reason: "the search did too little"}
			case s.exercised[id] == 0:
				result = &verdict.Result{Status: verdict.Skipped, Reason: "no scenario of this search put it to the test"}
			default:
				result.Notes = []string{fmt.Sprintf("%d scenarios put it to the test", s.exercised[id])}
			}
			result.Check, result.Storage, result.Repeat = id, s.Storages[0], 1
			o.Results = append(o.Results, *result)
		}
	}
	return o
}

// tooLittle returns the result of a search that cannot say that it found nothing, and otherwise nil.
func (s *search) tooLittle() *verdict.Result {
	reason := fmt.Sprintf("only %d scenarios were judged; give it more time with --for", s.played)
	switch {
	case s.obstacle != nil && s.unplayed >= s.played:
		return new(spec.Unjudged(s.Profile, s.obstacle))
	case len(s.misbound) > 0:
		return new(spec.Unjudged(s.Profile, s.misbound[slices.Min(slices.Collect(maps.Keys(s.misbound)))]))
	case s.played >= fewestScenarios && s.agents > 0:
		return nil
	case s.played >= fewestScenarios:
		reason = "no scenario got an agent running; see `thothcheck doctor`"
	}
	return &verdict.Result{Status: verdict.Inconclusive, Obstacle: verdict.InStack, Reason: reason}
}

// grid has a row for every action that the profile could bind, and a column for every fault.
func (s *search) grid() report.Coverage {
	grid := report.Coverage{Faults: slices.Concat([]string{noFault, together}, scenario.AwkwardKinds, faultVerbs),
		Counts: map[string]map[string]int{}}
	bound, unbound := boundActions(s.Profile, s.Storages[0])
	for _, a := range bound {
		grid.Actions = append(grid.Actions, a.name)
	}
	for _, line := range unbound {
		grid.Actions = append(grid.Actions, strings.Fields(line)[0])
	}
	grid.Actions = append(grid.Actions, theClose)
	for pair, count := range s.covered {
		if grid.Counts[pair[0]] == nil {
			grid.Counts[pair[0]] = map[string]int{}
		}
		grid.Counts[pair[0]][pair[1]] = count
	}
	return grid
}
