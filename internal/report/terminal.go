package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/thothcheck/thothcheck/internal/verdict"
)

// terminalRunes bounds one field on a terminal. The files have the rest.
const terminalRunes = 4000

// Terminal renders reports as text.
type Terminal struct {
	Out    io.Writer
	Colour bool
}

var colours = map[string]string{
	"fail": "1;31", "reject": "1;31", "pass": "32", "accept": "1;32",
	"inconclusive": "1;33", "waived": "36", "skipped": "2", "not-run": "2", "dim": "2", "bold": "1",
}

// Paint defuses text and gives it the colour of a status or verdict, or "dim" or "bold".
func (t Terminal) Paint(style, text string) string {
	if code := colours[style]; t.Colour && code != "" {
		return "\x1b[" + code + "m" + Defuse(text) + "\x1b[0m"
	}
	return Defuse(text)
}

func (t Terminal) line(format string, args ...any) {
	_, _ = fmt.Fprintf(t.Out, format+"\n", args...)
}

func (t Terminal) fields(fields ...field) {
	for _, f := range fields {
		if f.Value != "" {
			value := Defuse(clip(strings.TrimRight(f.Value, "\n"), terminalRunes))
			t.line("  %s  %s", t.Paint("dim", fmt.Sprintf("%-8s", f.Name)), strings.ReplaceAll(value, "\n", "\n            "))
		}
	}
}

// Summary writes what did not pass, the changes since the earlier report, what was not judged, and last, the verdict.
func (t Terminal) Summary(r *Report) {
	rejecting, reported := r.failures()
	for _, it := range r.items(verdict.Waived) {
		t.block(r, it, "waived", "WAIVED")
	}
	for _, it := range reported {
		t.block(r, it, "inconclusive", "FAIL (does not decide)")
	}
	for _, b := range r.blockers() {
		t.line("\n%s", t.Paint("inconclusive", "INCONCLUSIVE"))
		t.fields(b.fields()...)
	}
	for _, it := range rejecting {
		t.block(r, it, "fail", "FAIL")
	}
	t.exploration(r.Exploration)
	if r.Repeat > 1 {
		t.rates(r)
	}
	if r.Against != nil {
		t.line("")
		t.Changes(r.Against, r.Changes)
	}
	for i, line := range r.notJudgedLines() {
		if i == 0 {
			t.line("\n%s", t.Paint("bold", "Not judged"))
		}
		t.line("  - %s", line)
	}
	t.line("")
	for _, warning := range r.Warnings {
		t.line("%s %s", t.Paint("inconclusive", "!"), oneLine(warning))
	}
	for _, cause := range r.otherCauses() {
		t.line("%s %s", t.Paint(string(r.Verdict), "!"), oneLine(cause.Text))
	}
	t.line("%s %s: %s", t.Paint(string(r.Verdict), strings.ToUpper(string(r.Verdict))), oneLine(r.Target.Name), r.headline())
	t.fields(field{"findings", r.findingTally()}, field{"checks", checkTally(r.Findings...)})
}

func (t Terminal) block(r *Report, it item, style, label string) {
	finding := oneLine(it.finding.ID + " " + string(it.finding.Severity))
	t.line("\n%s %s  %s", t.Paint(style, label), finding, t.Paint("bold", oneLine(it.finding.Title)))
	t.fields(field{"check", fmt.Sprintf("%s (%s): %s", it.ID, it.Tier, it.Title)})
	for _, detail := range r.details(it) {
		if detail.Name == "observed" && len(rowsWith(it.Worst(), verdict.Fail)) <= shownNames {
			detail.Value = shorten(detail.Value)
		}
		t.fields(detail)
	}
}

func (t Terminal) rates(r *Report) {
	t.line("\n%s", t.Paint("bold", "Runs passed"))
	for _, it := range r.items(verdict.Fail, verdict.Inconclusive, verdict.Waived, verdict.Pass) {
		flaky := ""
		if it.Flaky {
			flaky = "  flaky"
		}
		t.line("  %s  %s%s", t.Paint(string(it.Status), fmt.Sprintf("%3d/%-3d", it.Passed, len(it.Runs))), oneLine(it.ID), flaky)
	}
}

// Changes writes how a run differs from the earlier one.
func (t Terminal) Changes(earlier *Baseline, changes []verdict.Change) {
	t.line("%s", t.Paint("bold", oneLine(earlier.title())))
	if len(changes) == 0 {
		t.line("  none")
	}
	for _, change := range changes {
		name := t.Paint(string(change.After), fmt.Sprintf("%-19s", oneLine(changeName(change))))
		t.line("  %s  %s", name, oneLine(fmt.Sprintf("%s (%s, now %s)", change.Check, change.Before, change.After)))
		if change.Kind == verdict.FailingDifferently {
			t.fields(field{"     was", shorten(change.Was)})
		}
		if change.Kind == verdict.FailingDifferently || change.Kind == verdict.NewlyBroken {
			t.fields(field{"     now", shorten(change.Now)})
		}
	}
}

// Evidence writes, for each check that did not pass, the few timeline entries that show why.
func (t Terminal) Evidence(r *Report) {
	for _, it := range r.items(verdict.Inconclusive, verdict.Waived, verdict.Fail) {
		timeline := it.Worst().Timeline
		if len(timeline) == 0 {
			continue
		}
		t.line("\n%s", t.Paint("bold", "Timeline of "+oneLine(it.ID)))
		for _, entry := range keyEntries(timeline) {
			margin := fmt.Sprintf("%8s  %-7s", offset(entry, timeline), oneLine(string(entry.Lane)))
			t.line("  %s  %s", t.Paint("dim", margin), oneLine(clip(entry.Text, 300)))
		}
	}
}

// shorten keeps the first lines of a text that has many.
func shorten(text string) string {
	return strings.Join(firstLines(strings.Split(text, "\n"), shownLines), "\n")
}

func wrap(words []string, width int) string {
	var lines []string
	for _, word := range words {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+1+len(word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return strings.Join(lines, "\n")
}
