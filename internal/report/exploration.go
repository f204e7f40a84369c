package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/internal/verdict"
)

// Exploration is what a search covered and found. Its findings are the promises.
type Exploration struct {
	// Scenarios and Steps count what was judged, without the plays that shrank or confirmed a violation.
	Scenarios int `json:"scenarios"`
	Steps     int `json:"steps"`
	// Unplayed counts the scenarios from which nothing could be concluded.
	Unplayed   int         `json:"unplayed"`
	Coverage   Coverage    `json:"coverage"`
	Violations []Violation `json:"violations"`
	// LeftOut says, a sentence each, what could not be explored.
	LeftOut []string `json:"left_out,omitempty"`
}

// Coverage is a grid of actions against faults.
type Coverage struct {
	Actions []string `json:"actions"`
	Faults  []string `json:"faults"`
	// Counts says how often each action met each fault. A pair that never met is not there.
	Counts map[string]map[string]int `json:"counts"`
}

// Violation is a broken promise, and the scenario that shows it.
type Violation struct {
	Promise string `json:"promise"`
	// Check names the rule. Its run that has the same Observed holds the timeline.
	Check    string `json:"check"`
	Observed string `json:"observed"`
	Storage  string `json:"storage"`
	// File is where the scenario was saved, Scenario is its text, and Steps is how many it has.
	File     string `json:"file"`
	Scenario string `json:"scenario"`
	Steps    int    `json:"steps"`
	// Reproduced says on how many of the Tries, each on a fresh stack, it happened again. With none it is unconfirmed.
	Reproduced int `json:"reproduced"`
	Tries      int `json:"tries"`
}

func (v Violation) isOf(run verdict.Result) bool {
	return v.Check == run.Check && v.Storage == run.Storage && (run.Observed == v.Observed || strings.HasSuffix(run.Reason, v.Observed))
}

// Script is the steps of its scenario.
func (v Violation) Script() string {
	_, steps, _ := strings.Cut(v.Scenario, "\nsteps:\n")
	return strings.TrimRight(steps, "\n")
}

// Standing says whether it happened again.
func (v Violation) Standing() string {
	switch {
	case v.Tries == 0:
		return "unconfirmed, since the search was interrupted"
	case v.Reproduced == 0:
		return fmt.Sprintf("unconfirmed after %d fresh stacks", v.Tries)
	case v.Tries == 1:
		return "reproduced on a fresh stack"
	}
	return fmt.Sprintf("reproduced on %d of %d fresh stacks", v.Reproduced, v.Tries)
}

// reproTarget is what `repro` takes to repeat a check: a scenario's file, or else its id.
func (r *Report) reproTarget(check verdict.Check) string {
	if r.Exploration != nil {
		if at := slices.IndexFunc(r.Exploration.Violations, func(v Violation) bool { return v.isOf(check.Worst()) }); at >= 0 {
			return r.Exploration.Violations[at].File
		}
	}
	return cmp.Or(r.ScenarioFiles[check.ID], check.ID)
}

// joinExplorations makes one search of those of the shards. A violation that several have found is kept once.
func (r *Report) joinExplorations(shards []*Report) {
	whole := &Exploration{Violations: []Violation{}, Coverage: shards[0].Exploration.Coverage}
	whole.Coverage.Counts = map[string]map[string]int{}
	var found []Violation
	for _, shard := range shards {
		part := shard.Exploration
		whole.Scenarios, whole.Steps, whole.Unplayed = whole.Scenarios+part.Scenarios, whole.Steps+part.Steps, whole.Unplayed+part.Unplayed
		whole.LeftOut, found = append(whole.LeftOut, part.LeftOut...), append(found, part.Violations...)
		for action, row := range part.Coverage.Counts {
			sums := maps.Clone(row)
			for fault, count := range whole.Coverage.Counts[action] {
				sums[fault] += count
			}
			whole.Coverage.Counts[action] = sums
		}
	}
	whole.LeftOut = slices.Compact(slices.Sorted(slices.Values(whole.LeftOut)))
	slices.SortStableFunc(found, func(a, b Violation) int { return cmp.Or(min(b.Reproduced, 1)-min(a.Reproduced, 1), a.Steps-b.Steps) })
	for _, v := range found {
		same := func(kept Violation) bool { return kept.Check == v.Check && kept.Observed == v.Observed }
		if !slices.ContainsFunc(whole.Violations, same) {
			whole.Violations = append(whole.Violations, v)
		}
	}
	r.Exploration = whole
	for i := range r.Findings {
		for k := range r.Findings[i].Checks {
			var runs []verdict.Result
			for _, shard := range shards {
				runs = append(runs, shard.Findings[i].Checks[k].Runs...)
			}
			r.Findings[i].Checks[k].Runs = whole.telling(runs)
		}
	}
}

// telling keeps, of one check's runs in all shards, that of each violation, or else the worst.
func (e *Exploration) telling(runs []verdict.Result) (kept []verdict.Result) {
	for _, v := range e.Violations {
		if at := slices.IndexFunc(runs, func(run verdict.Result) bool {
			return v.isOf(run) && (run.Status == verdict.Fail) == (v.Reproduced > 0)
		}); at >= 0 {
			kept = append(kept, runs[at])
		}
	}
	for _, status := range []verdict.Status{verdict.Fail, verdict.Inconclusive, verdict.Pass, verdict.Skipped} {
		if at := slices.IndexFunc(runs, func(run verdict.Result) bool { return run.Status == status }); kept == nil && at >= 0 {
			kept = runs[at : at+1]
		}
	}
	return kept
}

// Tally sums a search up in a line.
func (e *Exploration) Tally() string {
	pairs := 0
	for _, row := range e.Coverage.Counts {
		pairs += len(row)
	}
	return fmt.Sprintf("%d scenarios, %d steps, and %d of %d pairs of an action and a fault",
		e.Scenarios, e.Steps, pairs, len(e.Coverage.Actions)*len(e.Coverage.Faults))
}

func (t Terminal) exploration(e *Exploration) {
	for _, v := range e.Violations {
		saved := v.File + ", on " + v.Storage + ", " + v.Standing()
		t.line("\n%s", t.Paint("bold", "SCENARIO"))
		t.fields("  ", field{"broken", v.Check}, field{"observed", v.Observed}, field{"steps", v.Script()}, field{"saved", saved})
	}
	t.line("\nExplored %s.", e.Tally())
}

// checkOf is a violation's check, with only the run that shows it.
func (r *Report) checkOf(v Violation) verdict.Check {
	for _, it := range r.items() {
		if at := slices.IndexFunc(it.Runs, v.isOf); at >= 0 {
			return verdict.Check{ID: v.Check, Runs: it.Runs[at : at+1]}
		}
	}
	return verdict.Check{ID: v.Check}
}
