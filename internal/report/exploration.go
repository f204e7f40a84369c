package report

import (
	"cmp"
	_ "embed"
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

func (v Violation) script() string {
	_, steps, _ := strings.Cut(v.Scenario, "\nsteps:\n")
	return strings.TrimRight(steps, "\n")
}

func (v Violation) standing() string {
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

// tally sums a search up in a line.
func (e *Exploration) tally() string {
	pairs := 0
	for _, row := range e.Coverage.Counts {
		pairs += len(row)
	}
	return fmt.Sprintf("%d scenarios, %d steps, and %d of %d pairs of an action and a fault",
		e.Scenarios, e.Steps, pairs, len(e.Coverage.Actions)*len(e.Coverage.Faults))
}

// gridText is the grid in plain text, with numbered columns.
func (e *Exploration) gridText() string {
	var text, legend strings.Builder
	text.WriteString(strings.Repeat(" ", 24))
	for i, fault := range e.Coverage.Faults {
		fmt.Fprintf(&text, "%4d", i+1)
		fmt.Fprintf(&legend, "%d %s%s", i+1, oneLine(fault), map[bool]string{true: "\n", false: "   "}[i%6 == 5])
	}
	for _, action := range e.Coverage.Actions {
		fmt.Fprintf(&text, "\n%-24.24s", oneLine(action))
		for _, fault := range e.Coverage.Faults {
			if count := e.Coverage.Counts[action][fault]; count > 0 {
				fmt.Fprintf(&text, "%4d", min(count, 999))
			} else {
				text.WriteString("   .")
			}
		}
	}
	return text.String() + "\n\n" + strings.TrimSpace(legend.String())
}

func (v Violation) fields() []field {
	saved := v.File + ", on " + v.Storage + ", " + v.standing()
	return []field{{"broken", v.Check}, {"observed", v.Observed}, {"steps", v.script()}, {"saved", saved}}
}

func (t Terminal) exploration(e *Exploration) {
	if e == nil {
		return
	}
	for _, v := range e.Violations {
		t.line("\n%s", t.Paint("bold", "SCENARIO"))
		t.fields(v.fields()...)
	}
	t.line("\nExplored %s.", e.tally())
}

func (e *Exploration) markdown() (blocks []string) {
	if e == nil {
		return nil
	}
	blocks = []string{"### Exploration", "Explored " + e.tally() + "."}
	for _, v := range e.Violations {
		blocks = append(blocks, fence(plainFields(v.fields())))
	}
	return append(blocks, fence(e.gridText()))
}

// junit holds the steps and the grid. The promises' own suites hold the failures.
func (e *Exploration) junit() (suite junitSuite) {
	if e == nil {
		return suite
	}
	suite.Name, suite.Out = "exploration", e.gridText()
	for _, v := range e.Violations {
		suite.Out += "\n\n" + plainFields(v.fields())
	}
	suite.add(junitCase{Name: e.tally(), Class: "thothcheck.exploration"})
	return suite
}

//go:embed exploration.gohtml
var explorationSource string

type explorationView struct {
	Coverage
	Tally      string
	Violations []violationView
}

type violationView struct {
	Violation
	Script, Standing, Replay string
	Entries                  []entryView
}

func (r *Report) explorationView() *explorationView {
	if r.Exploration == nil {
		return nil
	}
	view := &explorationView{Coverage: r.Exploration.Coverage, Tally: r.Exploration.tally()}
	for _, v := range r.Exploration.Violations {
		shown := violationView{Violation: v, Script: v.script(), Standing: v.standing()}
		for _, it := range r.items(statusOrder...) {
			if at := slices.IndexFunc(it.Runs, v.isOf); at >= 0 {
				alone := verdict.Check{ID: v.Check, Runs: it.Runs[at : at+1]}
				run := runViews(alone)[0]
				if shown.Entries, shown.Replay = run.Key, r.reproCommand(alone); run.Key == nil {
					shown.Entries = run.Entries
				}
			}
		}
		view.Violations = append(view.Violations, shown)
	}
	return view
}
