package verdict

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// Earlier is what an earlier run made of a check.
type Earlier struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	// Observed is set when the check failed, waived or not.
	Observed string `json:"observed,omitempty"`
}

// Remember keeps what Compare needs of the checks that ran.
func Remember(findings []Finding) []Earlier {
	var earlier []Earlier
	for _, finding := range findings {
		for _, check := range finding.Checks {
			if check.Status != NotRun {
				earlier = append(earlier, Earlier{Check: check.ID, Status: check.Status, Observed: check.Worst().Observed})
			}
		}
	}
	return earlier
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
	before := map[string]Earlier{}
	for _, check := range earlier {
		before[check.Check] = check
	}
	var changes []Change
	add := func(change Change) {
		if change.Kind = change.kind(); change.Kind != "" {
			changes = append(changes, change)
		}
	}
	for _, finding := range findings {
		for _, check := range finding.Checks {
			old := before[check.ID]
			delete(before, check.ID)
			if check.inShard() || !check.Selected {
				add(Change{Check: check.ID, Before: cmp.Or(old.Status, NotRun), After: check.Status, Was: old.Observed, Now: check.Worst().Observed})
			}
		}
	}
	for _, old := range earlier {
		if _, gone := before[old.Check]; gone {
			add(Change{Check: old.Check, Before: old.Status, After: NotRun, Was: old.Observed})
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
	case c.Before == Pass && c.After == Fail:
		return NewlyBroken
	case c.After == Pass && (c.Before == Fail || c.Before == Waived && c.Was != ""):
		return NewlyFixed
	case c.Was != "" && c.Now != "" && normalized(c.Was) != normalized(c.Now):
		return FailingDifferently
	case c.Before != c.After:
		return OtherChange
	}
	return ""
}

// incidental matches what differs between two runs of one failure: times, durations, process ids,
// ports, generated ids and the stack's folder. Short numbers, such as counts and HTTP statuses, stay.
var incidental = regexp.MustCompile(`(?i)\d{4}-\d\d-\d\d[T ][\d:.]+Z?|\b(\d[\d.]* ?(ns|µs|ms|s|m))+\b|\b(pids?|process(es)?) \[?\d[\d, ]*|` +
	`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{8,}|\d{4,}|thothcheck-run-\w+/\w+`)

func normalized(observed string) string {
	rows := strings.Split(incidental.ReplaceAllString(observed, "#"), "\n")
	slices.Sort(rows)
	return strings.Join(rows, "\n")
}
