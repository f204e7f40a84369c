package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Waiver accepts, for a while, that a check or a whole finding does not pass.
type Waiver struct {
	// ID is a check's or a finding's.
	ID string `json:"id" yaml:"id"`
	// Case, when set, narrows the waiver to the row with that name.
	Case   string `json:"case,omitempty" yaml:"case,omitempty"`
	Reason string `json:"reason" yaml:"reason"`
	// Expires is the last day on which the waiver holds, in UTC, as 2006-01-02.
	Expires string `json:"expires" yaml:"expires"`
	// Covers holds Fail, Inconclusive or both. Empty means Fail. Inconclusive covers only the obstacles
	// InBinding and InTarget.
	Covers []Status `json:"covers,omitempty" yaml:"covers,omitempty,flow"`
	// Storage, when set, narrows the waiver to runs on that storage.
	Storage string `json:"storage,omitempty" yaml:"storage,omitempty"`
	// Exact makes each text of Observed cover one whole line, and no more.
	Exact bool `json:"exact,omitempty" yaml:"exact,omitempty"`
	// Observed pins the failure: each line that was observed must contain one of these texts, so a
	// table with one more failing row is not covered. So must the reason of each inconclusive row.
	// In a text, <*> stands for anything.
	Observed []string `json:"observed,omitempty" yaml:"observed,omitempty"`
	// Source is the waiver's file and line.
	Source string `json:"source,omitempty" yaml:"-"`
}

func (w Waiver) concerns(run Result) bool {
	return names(w.ID, run.Check) && (w.Storage == "" || w.Storage == run.Storage)
}

func (w Waiver) name() string {
	if w.Source == "" {
		return "the waiver for " + w.ID
	}
	return "the waiver for " + w.ID + " (" + w.Source + ")"
}

// outcome is one thing that a waiver must cover: a line of a failure, or a case that was not judged.
type outcome struct {
	Row
	text string
}

// line is what an exact pin is held to. The later lines of a reason are the target's last output.
func (o outcome) line() string {
	line, _, _ := strings.Cut(strings.TrimSpace(o.text), "\n")
	return line
}

// outcomes lists all that keeps a run from passing, its failure first.
func outcomes(run Result) (all []outcome) {
	if run.Status != Fail && run.Status != Inconclusive {
		return nil
	}
	for line := range strings.SplitSeq(strings.TrimSpace(run.Observed), "\n") {
		if run.Status == Fail && (len(all) == 0 || strings.TrimSpace(line) != "") {
			all = append(all, outcome{Row{Name: failedRow(run, line), Status: Fail}, line})
		}
	}
	for _, row := range run.Rows {
		if row.Status != Pass && row.Status != Fail && row.Status != Skipped {
			all = append(all, outcome{row, row.reason()})
		}
	}
	// A run's own reason only repeats that of its rows, unless something worse befell it.
	own := outcome{Row{Status: Inconclusive, Obstacle: run.Obstacle}, run.Reason}
	if run.Status == Inconclusive && (len(all) == 0 || own.unwaivable() != "") {
		all = append(all, own)
	}
	return all
}

// failedRow names the row that a line of a run's failure tells of.
func failedRow(run Result, line string) (name string) {
	for _, row := range run.Rows {
		if row.Status == Fail && len(row.Name) > len(name) && strings.HasPrefix(line, row.Name+": ") {
			name = row.Name
		}
	}
	return name
}

// unwaivable says why no waiver could cover the outcome, and is empty when one could.
func (o outcome) unwaivable() string {
	switch {
	case o.Status == Fail || o.Obstacle == InBinding || o.Obstacle == InTarget:
		return ""
	case o.Obstacle == InStack:
		return "no waiver covers a stack that did not start or did not last"
	case o.Obstacle == InHarness:
		return "no waiver covers a fault of thothcheck's own"
	}
	return "the result does not say what kept it from being judged"
}

// objection says why the waiver is not for such an outcome, whatever its pins.
func (w Waiver) objection(o outcome) string {
	switch {
	case o.Status == Fail && len(w.Covers) > 0 && !slices.Contains(w.Covers, Fail):
		return "it does not cover a failure"
	case o.Status != Fail && !slices.Contains(w.Covers, Inconclusive):
		return "it covers a failure, and not what could not be judged"
	case o.unwaivable() != "":
		return o.unwaivable()
	case w.Case != "" && w.Case != o.Name:
		return fmt.Sprintf("it covers the case %q, and not: %s", w.Case, o.line())
	}
	return ""
}

// pinUse is one text of one waiver.
type pinUse struct{ waiver, pin int }

// coverage applies waivers to the outcomes of one run. An exact pin with no wildcard is used up by its line.
type coverage struct {
	waivers []Waiver
	used    map[pinUse]bool
}

// cover finds a waiver for an outcome. Failing that, it says why the nearest one does not apply.
func (c coverage) cover(o outcome) (found *Waiver, objection string) {
	for i, w := range c.waivers {
		switch why := w.objection(o); {
		case why == "" && c.pins(i, o):
			return &w, ""
		case why == "" && w.Exact:
			objection = "it does not list the line: " + o.line()
		case why == "":
			objection = "none of its observed texts covers the line: " + o.line()
		case objection == "" || why == o.unwaivable():
			objection = why
		}
	}
	return nil, objection
}

func (c coverage) pins(waiver int, o outcome) bool {
	w := c.waivers[waiver]
	if !w.Exact {
		// An abandoned row has no reason of its own. The rows that ended its table are each held to the pins.
		return len(w.Observed) == 0 || o.Status == NotRun ||
			slices.ContainsFunc(w.Observed, func(pin string) bool { return isInLine(pin, o.text) })
	}
	for i, pin := range w.Observed {
		if use := (pinUse{waiver, i}); !c.used[use] && isLine(pin, o.line()) {
			c.used[use] = !strings.Contains(pin, wildcard)
			return true
		}
	}
	return len(w.Observed) == 0 && o.line() == ""
}

// afterWaivers gives a run's status and message once the waivers are applied. A run is waived only when each of its
// outcomes is covered. Otherwise objection says why a waiver of its check was not enough.
func afterWaivers(run Result, waivers []Waiver) (status Status, message, objection string) {
	waivers = slices.DeleteFunc(slices.Clone(waivers), func(w Waiver) bool { return !w.concerns(run) })
	applied := coverage{waivers, map[pinUse]bool{}}
	var first *Waiver
	for _, o := range outcomes(run) {
		found, objection := applied.cover(o)
		switch {
		case found != nil:
			first = cmp.Or(first, found)
		case run.Status == Fail && o.Status != Fail:
			return Inconclusive, "its failure is waived, but not every case was judged: " + o.text, objection
		case first != nil && run.Status == Inconclusive:
			return Inconclusive, o.text, objection
		default:
			return run.Status, run.message(), objection
		}
	}
	if first == nil {
		return run.Status, run.message(), ""
	}
	return Waived, "waived until " + first.Expires + ": " + first.Reason + "\n" + run.message(), ""
}

func (r Row) reason() string {
	if r.Name == "" || strings.HasPrefix(r.Reason, r.Name+": ") {
		return r.Reason
	}
	return r.Name + ": " + r.Reason
}

// passed says whether all that the waiver names in a run has passed.
func (w Waiver) passed(run Result) bool {
	rows := slices.DeleteFunc(slices.Clone(run.Rows), func(row Row) bool { return w.Case == "" || row.Name != w.Case })
	return run.Status == Pass || len(rows) > 0 && !slices.ContainsFunc(rows, func(row Row) bool { return row.Status != Pass })
}

// runs lists those that the waiver concerns among the checks, or none unless every check that it names ran to its end.
func (w Waiver) runs(checks []Check) (runs []Result) {
	for _, check := range checks {
		if !names(w.ID, check.ID) {
			continue
		}
		if len(check.Runs) < max(check.Planned, 1) {
			return nil
		}
		runs = append(runs, check.Runs...)
	}
	return slices.DeleteFunc(runs, func(run Result) bool { return !w.concerns(run) })
}

// stale says whether all that the waiver covers has passed.
func (w Waiver) stale(checks []Check) bool {
	runs := w.runs(checks)
	return len(runs) > 0 && !slices.ContainsFunc(runs, func(run Result) bool { return !w.passed(run) })
}

// tooWide says whether the waiver names that whole finding, and its required checks pass, leaving aside skipped ones.
func (w Waiver) tooWide(finding Finding) bool {
	runs := slices.DeleteFunc(w.runs(finding.Required()), func(run Result) bool { return run.Status == Skipped })
	return w.ID == finding.ID && len(runs) > 0 && !slices.ContainsFunc(runs, func(run Result) bool { return run.Status != Pass })
}
