package verdict

import (
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/internal/catalog"
)

// Waiver accepts, for a while, that a check or a whole finding does not pass.
type Waiver struct {
	// ID is a check's or a finding's.
	ID     string `json:"id"`
	Reason string `json:"reason"`
	// Expires is the last day on which the waiver holds, in UTC, as 2006-01-02.
	Expires string `json:"expires"`
	// Covers holds Fail, Inconclusive or both. Empty means Fail. Inconclusive covers only the obstacles
	// InBinding and InTarget.
	Covers []Status `json:"covers,omitempty"`
	// Observed pins the failure: each line that was observed must contain one of these texts, so a
	// table with one more failing row is not covered. So must the reason of each inconclusive row.
	// In a text, <*> stands for anything.
	Observed []string `json:"observed,omitempty"`
	// Storage, when set, narrows the waiver to runs on that storage.
	Storage string `json:"storage,omitempty"`
	// Source is the waiver's file and line.
	Source string `json:"source,omitempty"`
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

// objection says why the waiver does not cover an outcome, and is empty when it does.
func (w Waiver) objection(outcome Row) string {
	switch {
	case outcome.Status == Fail && len(w.Covers) > 0 && !slices.Contains(w.Covers, Fail):
		return "it does not cover a failure"
	case outcome.Status == Fail:
		for line := range strings.SplitSeq(strings.TrimSpace(outcome.Observed), "\n") {
			if (strings.TrimSpace(line) != "" || strings.TrimSpace(outcome.Observed) == "") && !w.pins(line) {
				return "none of its observed texts is in the line: " + line
			}
		}
	case !slices.Contains(w.Covers, Inconclusive):
		return "it covers a failure, and not what could not be judged"
	case outcome.Obstacle == InStack:
		return "no waiver covers a stack that did not start or did not last"
	case outcome.Obstacle == InHarness:
		return "no waiver covers a fault of thothcheck's own"
	case outcome.Obstacle != InBinding && outcome.Obstacle != InTarget:
		return "the result does not say what kept it from being judged"
	// An abandoned row has no reason of its own. The rows that ended its table are each held to the pins.
	case outcome.Status != NotRun && !w.pins(outcome.reason()):
		return "none of its observed texts is in the reason: " + outcome.reason()
	}
	return ""
}

// cover finds a waiver for one outcome of a run. Failing that, it says why those that name the check do not apply.
func cover(waivers []Waiver, run Result, outcome Row) (found *Waiver, objection string) {
	for _, waiver := range waivers {
		if !waiver.concerns(run) {
			continue
		}
		why := waiver.objection(outcome)
		if why == "" {
			return &waiver, ""
		}
		if objection == "" || outcome.Status != Fail && slices.Contains(waiver.Covers, Inconclusive) {
			objection = why
		}
	}
	return nil, objection
}

// afterWaivers gives a run's status and message once the waivers are applied. A run is waived only when its failure
// and each row that it left unjudged are covered. Otherwise objection says why a waiver of its check was not enough.
func afterWaivers(run Result, waivers []Waiver) (status Status, message, objection string) {
	if run.Status != Fail && run.Status != Inconclusive {
		return run.Status, run.message(), ""
	}
	waiver, objection := cover(waivers, run, Row{Status: run.Status, Observed: run.Observed, Reason: run.Reason, Obstacle: run.Obstacle})
	if waiver == nil {
		return run.Status, run.message(), objection
	}
	for _, row := range run.Rows {
		if row.Status == Pass || row.Status == Fail {
			continue
		}
		found, objection := cover(waivers, run, row)
		switch {
		case found == nil && run.Status == Fail:
			return Inconclusive, "its failure is waived, but not every row was judged: " + row.reason(), objection
		case found == nil:
			return Inconclusive, run.message(), objection
		}
	}
	return Waived, "waived until " + waiver.Expires + ": " + waiver.Reason + "\n" + run.message(), ""
}

func (r Row) reason() string {
	if r.Name == "" || strings.HasPrefix(r.Reason, r.Name+": ") {
		return r.Reason
	}
	return r.Name + ": " + r.Reason
}

func (w Waiver) pins(text string) bool {
	return len(w.Observed) == 0 || slices.ContainsFunc(w.Observed, func(pin string) bool { return matches(text, pin) })
}

// stale says whether every check that the waiver names ran to its end and passed.
func (w Waiver) stale(findings []Finding) bool {
	passes := 0
	for _, finding := range findings {
		for _, check := range finding.Checks {
			if !names(w.ID, check.ID) {
				continue
			}
			if len(check.Runs) == 0 || len(check.Runs) < check.Planned {
				return false
			}
			for _, run := range check.Runs {
				if !w.concerns(run) {
					continue
				}
				if run.Status != Pass {
					return false
				}
				passes++
			}
		}
	}
	return passes > 0
}

// tooWide says whether the waiver names a whole finding whose required checks pass, leaving aside skipped ones.
func (w Waiver) tooWide(findings []Finding) bool {
	at := slices.IndexFunc(findings, func(f Finding) bool { return f.ID == w.ID })
	if at < 0 {
		return false
	}
	passed := false
	for _, check := range findings[at].Checks {
		if check.Tier != catalog.Required {
			continue
		}
		if len(check.Runs) == 0 || len(check.Runs) < check.Planned {
			return false
		}
		for _, run := range check.Runs {
			if w.concerns(run) && run.Status != Pass && run.Status != Skipped {
				return false
			}
			passed = passed || w.concerns(run) && run.Status == Pass
		}
	}
	return passed
}
