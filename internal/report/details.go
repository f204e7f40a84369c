package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/internal/verdict"
)

// item is a check with its finding.
type item struct {
	finding verdict.Finding
	verdict.Check
}

// items lists the checks that have one of the statuses, or with none every check. The gravest findings' come first.
func (r *Report) items(statuses ...verdict.Status) (items []item) {
	for _, finding := range r.bySeverity() {
		for _, check := range finding.Checks {
			if statuses == nil || slices.Contains(statuses, check.Status) {
				items = append(items, item{finding, check})
			}
		}
	}
	return items
}

func (r *Report) bySeverity() []verdict.Finding {
	return slices.SortedStableFunc(slices.Values(r.Findings), func(a, b verdict.Finding) int { return b.Severity.Rank() - a.Severity.Rank() })
}

// block is something that decides the verdict, told in full.
type block struct {
	status verdict.Status
	title  string
	// checks are those that it is about, and place is the file to look at.
	checks []string
	place  string
	fields []field
}

// blocks lists the failures that reject the run, and each reason that kept deciding checks from being judged.
func (r *Report) blocks() (blocks []block) {
	for _, it := range r.items(verdict.Fail) {
		if it.Rejects {
			title := fmt.Sprintf("%s %s  %s", it.finding.ID, it.finding.Severity, it.finding.Title)
			check := field{"check", fmt.Sprintf("%s (%s): %s", it.ID, it.Tier, it.Title)}
			blocks = append(blocks, block{verdict.Fail, title, []string{it.ID}, it.finding.Where, append([]field{check}, r.details(it)...)})
		}
	}
	var unjudged []block
	for _, it := range r.items(verdict.Inconclusive) {
		if !it.Deciding {
			continue
		}
		place := lookAt(it.Worst())
		fields := []field{{"reason", it.Message}, {"look at", place}, {"waiver", notWaived(it.Check)}}
		at := slices.IndexFunc(unjudged, func(b block) bool { return slices.Equal(b.fields, fields) })
		if at < 0 {
			at, unjudged = len(unjudged), append(unjudged, block{status: verdict.Inconclusive, place: place, fields: fields})
		}
		unjudged[at].checks = append(unjudged[at].checks, it.ID)
	}
	for _, b := range unjudged {
		b.fields = append(b.fields, field{"blocks", Wrap(strings.Join(b.checks, " "), 88)})
		blocks = append(blocks, b)
	}
	return blocks
}

// lookAt is the place behind whatever a run could not judge.
func lookAt(run verdict.Result) string {
	place := run.LookAt
	for _, row := range run.Rows {
		place = cmp.Or(place, row.LookAt)
	}
	return place
}

func notWaived(check verdict.Check) string {
	if check.NotWaived == "" {
		return ""
	}
	return "does not apply: " + clip(check.NotWaived, lineRunes)
}

// details explains a check that did not pass to someone who has not read its spec.
func (r *Report) details(it item) []field {
	run := it.Worst()
	var fields []field
	add := func(name, value string) {
		if value != "" {
			fields = append(fields, field{name, value})
		}
	}
	if it.Status == verdict.Waived {
		add("waived", waivedUntil(it.Check))
	}
	switch {
	case it.Status == verdict.Pass:
	case it.Status == verdict.Skipped || it.Status == verdict.NotRun:
		return []field{{"reason", it.Message}}
	case run.Status == verdict.Fail:
		add("expected", run.Expected)
		add("observed", observed(run))
		add("look at", it.finding.Where)
	default:
		add("reason", cmp.Or(run.Reason, it.Message))
		add("look at", run.LookAt)
	}
	add("unjudged", rowSummary(rowsWith(run, verdict.Inconclusive, verdict.NotRun)))
	add("rows", rowTally(run))
	add("waiver", notWaived(it.Check))
	if len(it.Runs) > 1 {
		add("runs", rate(it.Check))
	}
	if it.Status != verdict.Pass {
		add("repeat", r.reproCommand(it.Check))
	}
	return fields
}

// rate says how many runs passed on each storage.
func rate(check verdict.Check) string {
	var parts []string
	for _, storage := range check.Storages() {
		ran := where(check.Runs, func(run verdict.Result) bool { return run.Storage == storage })
		passed := where(ran, func(run verdict.Result) bool { return run.Status == verdict.Pass })
		parts = append(parts, fmt.Sprintf("%d of %d on %s", len(passed), len(ran), storage))
	}
	return "passed " + strings.Join(parts, ", ")
}

func rowsWith(run verdict.Result, statuses ...verdict.Status) []verdict.Row {
	return where(run.Rows, func(row verdict.Row) bool { return slices.Contains(statuses, row.Status) })
}

func rowTally(run verdict.Result) string {
	var statuses []string
	for _, row := range run.Rows {
		if row.Name != "" {
			statuses = append(statuses, string(row.Status))
		}
	}
	return tally(statuses)
}

func rowName(row verdict.Row) string { return cmp.Or(oneLine(row.Name), "the rest of the check") }

// rowText is what a row that did not pass has to say.
func rowText(row verdict.Row) string {
	if row.Status == verdict.Fail {
		return row.Observed
	}
	return cmp.Or(strings.TrimPrefix(row.Reason, row.Name+": "), "the table was abandoned before it")
}

// groupRows lists the different texts of the rows, and the names of the rows that have each.
func groupRows(rows []verdict.Row) (texts []string, names map[string][]string) {
	names = map[string][]string{}
	for _, row := range rows {
		text := oneLine(clip(firstLine(rowText(row)), lineRunes))
		if names[text] == nil {
			texts = append(texts, text)
		}
		names[text] = append(names[text], rowName(row))
	}
	return texts, names
}

// rowSummary gives a line to each different text, with the names of the rows that have it.
func rowSummary(rows []verdict.Row) string {
	lines, names := groupRows(rows)
	for i, text := range lines {
		lines[i] = names[text][0] + ": " + text
		if len(names[text]) > 1 {
			lines[i] = fmt.Sprintf("%s\n  in %d rows: %s", text, len(names[text]), firstFew(names[text]))
		}
	}
	return strings.Join(firstLines(lines, shownLines), "\n")
}

// observed is what a failed run saw. A few rows are given as they are, and many are summarised.
func observed(run verdict.Result) string {
	if failed := rowsWith(run, verdict.Fail); len(failed) > shownNames {
		return rowSummary(failed)
	}
	return run.Observed
}
