package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/internal/verdict"
)

// summaryOmissions is how many omissions a summary lists.
const summaryOmissions = 20

// These start the omissions that leave nothing to do, and so are only in the formats that programs read.
const (
	toldElsewhere = "Inconclusive; the report gives each reason."
	notApplicable = "Not applicable:"
)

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

// WithOmission adds the checks to the omission that has the text, which is new if none has.
func WithOmission(omissions []Omission, text string, checks ...string) []Omission {
	at := slices.IndexFunc(omissions, func(o Omission) bool { return o.Text == text })
	if at < 0 {
		at, omissions = len(omissions), append(omissions, Omission{Text: text})
	}
	for _, check := range checks {
		if !slices.Contains(omissions[at].Checks, check) {
			omissions[at].Checks = append(omissions[at].Checks, check)
		}
	}
	return omissions
}

// Omissions lists all that the run did not judge. Each sentence comes once, with its checks.
func (r *Report) Omissions() []Omission {
	all := []Omission{}
	for _, it := range r.items() {
		for _, run := range it.Runs {
			for _, text := range r.omittedFrom(it.Check, run) {
				all = WithOmission(all, text, it.ID)
			}
		}
		if len(it.Runs) < it.Planned {
			all = WithOmission(all, "The run ended before these were finished.", it.ID)
		}
	}
	if r.Exploration != nil {
		for _, text := range r.Exploration.LeftOut {
			all = WithOmission(all, text)
		}
	}
	for _, omission := range r.LeftOut {
		all = WithOmission(all, omission.Text, omission.Checks...)
	}
	return all
}

// omittedFrom lists what one run of a check did not judge.
func (r *Report) omittedFrom(check verdict.Check, run verdict.Result) []string {
	texts := slices.Clone(run.NotJudged)
	explains := func(o Omission) bool {
		return slices.Contains(o.Checks, check.ID) && strings.HasSuffix(o.Text, run.Reason)
	}
	switch {
	case run.Status == verdict.Skipped && slices.ContainsFunc(r.LeftOut, explains):
		return texts
	case run.Status == verdict.Skipped:
		return append(texts, "Skipped: "+run.Reason)
	case run.Status != verdict.Inconclusive || len(rowsWith(run, verdict.Inconclusive)) > 0: // Its rows say more.
	case check.Status == verdict.Waived:
		texts = append(texts, "Inconclusive, and waived: "+firstLine(run.Reason))
	default:
		texts = append(texts, toldElsewhere)
	}
	return slices.Concat(texts, byReason("No result for", rowsWith(run, verdict.Inconclusive, verdict.NotRun)),
		byReason(notApplicable, rowsWith(run, verdict.Skipped)))
}

// byReason gives a sentence to each reason, with the cases that have it.
func byReason(lead string, rows []verdict.Row) (texts []string) {
	reasons, names := groupRows(rows)
	for _, reason := range reasons {
		texts = append(texts, fmt.Sprintf("%s %s (%s)", lead, firstFew(names[reason]), reason))
	}
	return texts
}

// notJudged is the section of that name that people are shown.
func (r *Report) notJudged() []Omission {
	return slices.DeleteFunc(r.Omissions(), func(o Omission) bool {
		return o.Text == toldElsewhere || strings.HasPrefix(o.Text, notApplicable)
	})
}

// notJudgedLines is as much of the section as a summary has room for.
func (r *Report) notJudgedLines() (lines []string) {
	for _, omission := range r.notJudged() {
		lines = append(lines, omission.String())
	}
	return firstLines(lines, summaryOmissions)
}
