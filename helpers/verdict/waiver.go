package verdict

import (
	"slices"
	"strings"
)

// Waiver accepts, for a while, that a check or a whole finding does not pass.
type Waiver struct {
	// ID is a check's or a finding's.
	ID     string `json:"id"`
	Reason string `json:"reason"`
	// Expires is the last day on which the waiver holds, in UTC, as 2006-01-02.
	Expires string `json:"expires"`
	// Covers holds Fail, Inconclusive or both. Empty means Fail.
	Covers []Status `json:"covers,omitempty"`
	// Observed pins the failure: each line that was observed must contain one of these texts, so a
	// table with one more failing row is not covered. An inconclusive reason must contain any one.
	Observed []string `json:"observed,omitempty"`
	// Storage, when set, narrows the waiver to runs on that storage.
	Storage string `json:"storage,omitempty"`
	// Source is the waiver's file and line.
	Source string `json:"source,omitempty"`
}

func (w Waiver) concerns(run Result) bool {
	return names(w.ID, run.Check) && (w.Storage == "" || w.Storage == run.Storage)
}

func (w Waiver) covers(run Result) bool {
	if !w.concerns(run) {
		return false
	}
	switch run.Status {
	case Fail:
		if len(w.Covers) > 0 && !slices.Contains(w.Covers, Fail) {
			return false
		}
		rows := strings.Split(strings.TrimSpace(run.Observed), "\n")
		return !slices.ContainsFunc(rows, func(row string) bool {
			return (len(rows) == 1 || strings.TrimSpace(row) != "") && !w.pins(row)
		})
	case Inconclusive:
		return slices.Contains(w.Covers, Inconclusive) && w.pins(run.Reason)
	}
	return false
}

func (w Waiver) pins(text string) bool {
	return len(w.Observed) == 0 || slices.ContainsFunc(w.Observed, func(pin string) bool { return strings.Contains(text, pin) })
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
