package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

const (
	// screenLines is how long a summary may be before its verdict scrolls out of sight, and so is said again.
	screenLines = 20
	// fallbackEntries is how much of a timeline's end stands in when no entry is marked as key.
	fallbackEntries = 8
)

// Terminal renders reports as text.
type Terminal struct {
	Out    io.Writer
	Colour bool
}

var colours = map[string]string{
	"fail": "1;31", "reject": "1;31", "pass": "32", "accept": "1;32",
	"inconclusive": "1;33", "open": "33", "waived": "36", "skipped": "2", "not-run": "2", "dim": "2", "bold": "1",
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

func (t Terminal) fields(indent string, fields ...field) {
	for _, f := range fields {
		if f.Value != "" {
			value := Defuse(clip(strings.TrimRight(f.Value, "\n"), fieldRunes))
			value = strings.ReplaceAll(value, "\n", "\n          "+indent)
			t.line("%s%s  %s", indent, t.Paint("dim", fmt.Sprintf("%-8s", f.Name)), value)
		}
	}
}

// Summary writes the verdict and what decides it, then each finding, the changes since the earlier report, and what was not judged.
func (t Terminal) Summary(r *Report) {
	var text strings.Builder
	out, label := t.Out, t.Paint(string(r.Verdict), strings.ToUpper(string(r.Verdict)))
	t.Out = io.MultiWriter(out, &text)
	t.line("\n%s %s: %s", label, oneLine(r.Target.Name), r.headline())
	t.fields("  ", r.tallies()...)
	for _, remark := range r.remarks() {
		t.line("%s %s", t.Paint("inconclusive", "!"), oneLine(remark))
	}
	r.showBlocks(t)
	r.showExploration(t)
	t.line("")
	for _, s := range r.standings() {
		t.line("%s %s", t.Paint(string(s.Tone), strings.ToUpper(s.Label)), oneLine(s.ID+" "+s.Says))
		t.fields("  ", append(s.SignOff(), s.undeciding()...)...)
	}
	if r.Repeat > 1 {
		t.rates(r)
	}
	if r.Against != nil {
		t.line("")
		t.Changes(r.Against, r.Changes)
	}
	if lines := r.notJudgedLines(); lines != nil {
		t.line("\n%s\n  - %s", t.Paint("bold", "Not judged"), strings.Join(lines, "\n  - "))
	}
	if strings.Count(text.String(), "\n") > screenLines {
		t.line("\n%s %s: %s", label, oneLine(r.Target.Name), r.headline())
	}
}

func (r *Report) showBlocks(t Terminal) {
	for _, b := range r.blocks() {
		label := t.Paint(string(b.status), strings.ToUpper(string(b.status)))
		t.line("\n%s", strings.TrimSpace(label+" "+t.Paint("bold", strings.ReplaceAll(b.title, "\n", " "))))
		for _, f := range b.fields {
			if f.Name == "observed" {
				f.Value = shorten(f.Value)
			}
			t.fields("  ", f)
		}
	}
}

func (r *Report) showExploration(t Terminal) {
	if r.Exploration != nil {
		t.exploration(r.Exploration)
	}
}

func (t Terminal) rates(r *Report) {
	t.line("\n%s", t.Paint("bold", "Runs passed"))
	for _, it := range r.items(verdict.Fail, verdict.Inconclusive, verdict.Waived, verdict.Pass) {
		t.line("  %s  %s", t.Paint(string(shownStatus(it.Check)), fmt.Sprintf("%3d/%-3d", it.Passed, len(it.Runs))), oneLine(it.ID))
	}
}

// Changes writes how a run differs from the earlier one.
func (t Terminal) Changes(earlier *Baseline, changes []verdict.Change) {
	t.line("%s", t.Paint("bold", oneLine(earlier.Title())))
	if len(changes) == 0 {
		t.line("  none")
	}
	for _, change := range changes {
		name := t.Paint(string(change.After), fmt.Sprintf("%-19s", oneLine(changeName(change))))
		t.line("  %s  %s", name, oneLine(fmt.Sprintf("%s (%s, now %s)", change.Check, change.Before, change.After)))
		if change.Kind == verdict.FailingDifferently {
			t.fields("    ", field{"was", shorten(change.Was)}, field{"now", shorten(change.Now)})
		}
	}
}

func changeName(change verdict.Change) string {
	if change.Kind == verdict.OtherChange {
		return "changed"
	}
	return strings.ReplaceAll(string(change.Kind), "-", " ")
}

// Evidence writes, for each check that did not pass, the timeline's entries that show why, or else its last few.
func (t Terminal) Evidence(r *Report) {
	for _, it := range r.items(verdict.Inconclusive, verdict.Waived, verdict.Fail) {
		timeline := it.Worst().Timeline
		if len(timeline) == 0 {
			continue
		}
		shown := slices.DeleteFunc(slices.Clone(timeline), func(e evidence.Entry) bool { return !e.Key })
		if len(shown) == 0 {
			shown = timeline[max(0, len(timeline)-fallbackEntries):]
		}
		t.line("\n%s", t.Paint("bold", "Timeline of "+oneLine(it.ID)))
		for _, entry := range shown {
			margin := fmt.Sprintf("%8s  %-7s", offset(entry, timeline), oneLine(string(entry.Lane)))
			t.line("  %s  %s", t.Paint("dim", margin), oneLine(clip(entry.Text, 300)))
		}
	}
}

func offset(entry evidence.Entry, timeline []evidence.Entry) string {
	return fmt.Sprintf("%.3fs", entry.At.Sub(timeline[0].At).Seconds())
}

// shorten keeps the first lines of a text that has many.
func shorten(text string) string {
	return strings.Join(firstLines(strings.Split(text, "\n"), 2*shownLines), "\n")
}
