package verdict

import (
	"slices"
	"strings"
)

// wildcard, in a waiver's observed text, stands for any text.
const wildcard = "<*>"

// matches says whether text contains the parts of pin, in their order.
func matches(text, pin string) bool {
	for part := range strings.SplitSeq(pin, wildcard) {
		var found bool
		if _, text, found = strings.Cut(text, part); !found {
			return false
		}
	}
	return true
}

// Pin returns the narrowest waiver for the runs of a check that did not pass. It has no reason or date yet.
// What differs between two runs of one failure, such as a port, is left open. It returns false when no waiver
// would cover anything, and objection says why some part of the check cannot be waived.
func Pin(check Check) (w Waiver, objection string, ok bool) {
	w.ID = check.ID
	var storages, others []string
	pinnable := true
	add := func(status Status, text string) {
		if !slices.Contains(w.Covers, status) {
			w.Covers = append(w.Covers, status)
		}
		pinnable = pinnable && strings.TrimSpace(text) != ""
		for line := range strings.Lines(text) {
			line = strings.TrimSpace(line)
			// A line that is all numbers stays as it is, since a wildcard alone would match every failure.
			if open := incidental.ReplaceAllString(line, wildcard); strings.TrimSpace(strings.ReplaceAll(open, wildcard, "")) != "" {
				line = open
			}
			if line != "" && !slices.Contains(w.Observed, line) {
				w.Observed = append(w.Observed, line)
			}
			if status == Inconclusive {
				break // A reason is matched as a whole, and its later lines are the target's last output.
			}
		}
	}
	for _, run := range check.Runs {
		if run.Status != Fail && run.Status != Inconclusive {
			others = append(others, run.Storage)
			continue
		}
		storages = append(storages, run.Storage)
		for _, row := range append([]Row{{Status: run.Status, Observed: run.Observed, Reason: run.Reason, Obstacle: run.Obstacle}}, run.Rows...) {
			switch why := (Waiver{Covers: []Status{Fail, Inconclusive}}).objection(row); {
			case row.Status == Pass || row.Status == Fail && row.Observed != run.Observed:
				// The run's own observation has the lines of its failed rows.
			case why != "":
				objection = why
			case row.Status == Fail:
				add(Fail, row.Observed)
			case row.Status == Inconclusive:
				add(Inconclusive, strings.TrimSpace(row.reason()))
			case !slices.Contains(w.Covers, Inconclusive):
				w.Covers = append(w.Covers, Inconclusive)
			}
		}
	}
	if slices.Sort(storages); len(slices.Compact(storages)) == 1 && slices.ContainsFunc(others, func(s string) bool { return s != storages[0] }) {
		w.Storage = storages[0]
	}
	if !pinnable {
		w.Observed = nil
	}
	slices.Sort(w.Covers)
	return w, objection, len(w.Covers) > 0
}
