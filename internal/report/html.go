package report

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

var (
	//go:embed report.gohtml
	pageSource string
	//go:embed report.css
	pageStyle string
)

// lanes are the columns of a timeline. A step, or an entry of any other lane, spans them all.
var lanes = []evidence.Lane{evidence.Client, evidence.Backend, evidence.Pi, evidence.Tht, evidence.Fault}

type pageView struct {
	*Report
	Style                              template.CSS
	Headline, FindingTally, CheckTally string
	ChangesTitle                       string
	Facts                              []field
	Others                             []verdict.Cause
	NotJudged                          []Omission
	Shown                              []verdict.Finding
	Explored                           *explorationView
}

type runView struct {
	verdict.Result
	Open bool
	// Key repeats the entries that show the fault, above the whole timeline.
	Key, Entries []entryView
	// Table holds the rows that did not pass.
	Table []verdict.Row
}

type entryView struct {
	evidence.Entry
	Offset string
	// Column counts from 1, and is 0 for an entry that spans the lanes.
	Column int
}

// HTML writes report.html: one file with no script, which loads nothing.
func (r *Report) HTML(w io.Writer) error {
	page, err := template.New("page").Funcs(template.FuncMap{
		"text":    Defuse,
		"clip":    func(text string) string { return Defuse(clip(text, terminalRunes)) },
		"details": func(f verdict.Finding, c verdict.Check) []field { return r.details(item{f, c}) },
		"tally":   func(f verdict.Finding) string { return checkTally(f) },
		"runs":    runViews,
		"rejects": func(f verdict.Finding) bool {
			return slices.ContainsFunc(f.Checks, func(c verdict.Check) bool { return c.Rejects })
		},
		"rowText":    rowText,
		"rowName":    func(row verdict.Row) string { return cmp.Or(row.Name, restOfCheck) },
		"changeName": changeName,
		"picture":    picture,
		"anchor":     func(id string) string { return "id-" + strings.ReplaceAll(oneLine(id), "/", "-") },
		"ordinal":    func(i int) int { return i + 1 },
		"seconds":    func(s float64) string { return fmt.Sprintf("%.1f s", s) },
	}).Parse(pageSource + explorationSource)
	if err != nil {
		return err
	}
	view := pageView{
		Report: r, Style: template.CSS(pageStyle), Headline: r.headline(), FindingTally: r.findingTally(),
		CheckTally: checkTally(r.Findings...), Facts: r.facts(), Others: r.otherCauses(), NotJudged: r.notJudged(),
	}
	view.Explored = r.explorationView()
	view.Shown = slices.DeleteFunc(r.bySeverity(), func(f verdict.Finding) bool { return !ran(f) })
	if r.Against != nil {
		view.ChangesTitle = r.Against.title()
	}
	return page.Execute(w, view)
}

// runViews gives the run behind the check's status, and one of each other outcome on each storage.
// Further repeats are left to report.json, so that the page does not grow with --repeat.
func runViews(check verdict.Check) []runView {
	var views []runView
	seen := map[[2]string]bool{}
	for _, run := range append([]verdict.Result{check.Worst()}, check.Runs...) {
		key := [2]string{run.Storage, string(run.Status)}
		if seen[key] || run.Status == "" || run.Status == verdict.Skipped {
			continue
		}
		seen[key] = true
		view := runView{Result: run, Open: len(views) == 0}
		view.Table = rowsWith(run, verdict.Fail, verdict.Inconclusive, verdict.NotRun, verdict.Skipped)
		for _, entry := range run.Timeline {
			row := entryView{Entry: entry, Offset: offset(entry, run.Timeline), Column: slices.Index(lanes, entry.Lane) + 1}
			view.Entries = append(view.Entries, row)
			if entry.Key && run.Status != verdict.Pass {
				view.Key = append(view.Key, row)
			}
		}
		views = append(views, view)
	}
	return views
}

// picture returns a data URL, or nothing when the bytes are not a PNG.
func picture(png []byte) template.URL {
	if !bytes.HasPrefix(png, []byte("\x89PNG\r\n\x1a\n")) {
		return ""
	}
	return template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(png))
}
