package verdict

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/internal/platform/steady"
)

// Earlier is what an earlier run made of a check.
type Earlier struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	// Observed is set when the check failed, waived or not.
	Observed string `json:"observed,omitempty"`
	// Passed lists the storages and cases on which a check passed that did not pass as a whole.
	Passed []string `json:"passed,omitempty"`
	// At is when that run started.
	At time.Time `json:"at,omitzero"`
}

// Remember keeps what a later run is compared with.
func Remember(check Check, at time.Time) Earlier {
	earlier := Earlier{Check: check.ID, Status: check.Status, Observed: check.observed(), At: at}
	if check.Status != Pass {
		failed := check.places(Fail)
		earlier.Passed = slices.DeleteFunc(check.places(Pass), func(place string) bool { return slices.Contains(failed, place) })
	}
	return earlier
}

// Judged says whether the result is a pass or a failure, waived or not.
func (e Earlier) Judged() bool {
	return e.Status == Pass || e.Status == Fail || e.Status == Waived && e.Observed != ""
}

// BrokenIn says whether the check now fails where it passed: as a whole, on a storage or in a case.
func (e Earlier) BrokenIn(check Check) bool {
	passed := func(place string) bool { return slices.Contains(e.Passed, place) }
	return check.Status == Fail && (e.Status == Pass || slices.ContainsFunc(check.places(Fail), passed))
}

// places names each storage, and each case on a storage, that had the status in some run.
func (c Check) places(status Status) (places []string) {
	for _, run := range c.Runs {
		if run.Status == status {
			places = append(places, run.Storage)
		}
		for _, row := range run.Rows {
			if row.Status == status && row.Name != "" {
				places = append(places, run.Storage+": "+row.Name)
			}
		}
	}
	slices.Sort(places)
	return slices.Compact(places)
}

// observed joins the different failures of the check's runs, the one behind its status first.
func (c Check) observed() string {
	var lines []string
	for _, run := range append([]Result{c.Worst()}, c.Runs...) {
		earlier := slices.Clone(lines)
		for line := range strings.Lines(run.Observed) {
			line = strings.TrimSuffix(line, "\n")
			known := slices.ContainsFunc(earlier, func(other string) bool { return steady.Key(other) == steady.Key(line) })
			if run.Status == Fail && !known {
				lines = append(lines, line)
			}
		}
	}
	return strings.Join(lines, "\n")
}

// ChangeKind is a way in which a check differs from the earlier run.
type ChangeKind string

// The kinds of change. Only NewlyBroken, a pass that became a fail, rejects a run.
const (
	NewlyBroken        ChangeKind = "newly-broken"
	NewlyFixed         ChangeKind = "newly-fixed"
	FailingDifferently ChangeKind = "failing-differently"
	NoLongerRun        ChangeKind = "no-longer-run"
	OtherChange        ChangeKind = "other"
)

var changeOrder = []ChangeKind{NewlyBroken, FailingDifferently, NoLongerRun, NewlyFixed, OtherChange}

// Change is one check's difference from the earlier run.
type Change struct {
	Kind   ChangeKind `json:"kind"`
	Check  string     `json:"check"`
	Before Status     `json:"before"`
	After  Status     `json:"after"`
	// Was and Now are what each run observed, where it failed.
	Was string `json:"was,omitempty"`
	Now string `json:"now,omitempty"`
}

// Compare lists how judged findings differ from an earlier run, worst first. It leaves out checks
// that belong to another shard.
func Compare(earlier []Earlier, findings []Finding) []Change {
	checks, before := Judgement{Findings: findings}.Checks(), map[string]Earlier{}
	for _, old := range earlier {
		before[old.Check] = old
		if !slices.ContainsFunc(checks, func(c Check) bool { return c.ID == old.Check }) {
			checks = append(checks, Check{ID: old.Check, Status: NotRun})
		}
	}
	var changes []Change
	for _, check := range checks {
		old := before[check.ID]
		change := Change{Check: check.ID, Before: cmp.Or(old.Status, NotRun), After: check.Status, Was: old.Observed, Now: check.observed()}
		change.Kind = change.kind()
		if old.BrokenIn(check) {
			change.Kind = NewlyBroken
		}
		if change.Kind != "" && (check.inShard() || !check.Selected) {
			changes = append(changes, change)
		}
	}
	slices.SortStableFunc(changes, func(a, b Change) int {
		return slices.Index(changeOrder, a.Kind) - slices.Index(changeOrder, b.Kind)
	})
	return changes
}

func (c Change) kind() ChangeKind {
	absent := func(s Status) bool { return s == NotRun || s == Skipped }
	switch {
	case absent(c.Before) && (absent(c.After) || c.After == Pass):
		return ""
	case absent(c.After):
		return NoLongerRun
	case c.After == Pass && (c.Before == Fail || c.Before == Waived && c.Was != ""):
		return NewlyFixed
	case c.Was != "" && c.Now != "" && !sameLines(strings.Split(c.Was, "\n"), strings.Split(c.Now, "\n")):
		return FailingDifferently
	case c.Before != c.After:
		return OtherChange
	}
	return ""
}
