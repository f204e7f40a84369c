package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/internal/verdict"
)

// summaryOmissions is how many omissions a summary lists.
const summaryOmissions = 20

// Omission is something that a run did not judge.
type Omission struct {
	Text string `json:"text"`
	// Checks are those that it concerns, where that is known.
	Checks []string `json:"checks,omitempty"`
}

// String is the omission on one line, with the first few of its checks.
func (o Omission) String() string {
	text := oneLine(clip(o.Text, lineRunes))
	if len(o.Checks) > 0 {
		text += " [" + oneLine(firstFew(o.Checks)) + "]"
	}
	return text
}

// notJudged is the "Not judged" section of every format. Each sentence comes once, with its checks.
func (r *Report) notJudged() []Omission {
	omissions := []Omission{}
	add := func(text string, checks ...string) {
		at := slices.IndexFunc(omissions, func(o Omission) bool { return o.Text == text })
		if at < 0 {
			at, omissions = len(omissions), append(omissions, Omission{Text: text})
		}
		for _, check := range checks {
			if !slices.Contains(omissions[at].Checks, check) {
				omissions[at].Checks = append(omissions[at].Checks, check)
			}
		}
	}
	for _, it := range r.items(statusOrder...) {
		for _, run := range it.Runs {
			for _, text := range r.omittedFrom(it.Check, run) {
				add(text, it.ID)
			}
		}
		if len(it.Runs) < it.Planned {
			add("The run ended before these were finished.", it.ID)
		}
	}
	if r.Exploration != nil {
		for _, text := range r.Exploration.LeftOut {
			add(text)
		}
	}
	for _, omission := range r.LeftOut {
		add(omission.Text, omission.Checks...)
	}
	return omissions
}

// omittedFrom lists what one run of a check did not judge.
func (r *Report) omittedFrom(check verdict.Check, run verdict.Result) []string {
	texts := slices.Clone(run.NotJudged)
	switch {
	case run.Status == verdict.Skipped:
		if !slices.ContainsFunc(r.LeftOut, func(o Omission) bool {
			return slices.Contains(o.Checks, check.ID) && strings.HasSuffix(o.Text, run.Reason)
		}) {
			texts = append(texts, "Skipped: "+run.Reason)
		}
	case run.Status == verdict.Inconclusive && len(rowsWith(run, verdict.Inconclusive)) > 0: // Its rows say more.
	case run.Status == verdict.Inconclusive && check.Status == verdict.Waived:
		texts = append(texts, "Inconclusive, and waived: "+firstLine(run.Reason))
	case run.Status == verdict.Inconclusive:
		texts = append(texts, "Inconclusive; the report gives each reason.")
	}
	texts = append(texts, byReason("No result for", rowsWith(run, verdict.Inconclusive, verdict.NotRun))...)
	if run.Status != verdict.Skipped {
		texts = append(texts, byReason("Not applicable:", rowsWith(run, verdict.Skipped))...)
	}
	return texts
}

// byReason gives a sentence to each reason, with the cases that have it.
func byReason(lead string, rows []verdict.Row) (texts []string) {
	reasons, names := groupRows(rows, func(row verdict.Row) string { return firstLine(rowText(row)) })
	for _, reason := range reasons {
		texts = append(texts, fmt.Sprintf("%s %s (%s)", lead, firstFew(names[reason]), reason))
	}
	return texts
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// notJudgedLines is as much of the section as a summary has room for.
func (r *Report) notJudgedLines() (lines []string) {
	for _, omission := range r.notJudged() {
		lines = append(lines, omission.String())
	}
	return firstLines(lines, summaryOmissions)
}
