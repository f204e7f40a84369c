package report

import (
	"bytes"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

var (
	//go:embed *.gohtml
	pageSource embed.FS
	//go:embed report.css
	pageStyle string
)

// lanes are the columns of a timeline. A step, or an entry of any other lane, spans them all.
var lanes = []evidence.Lane{evidence.Client, evidence.Backend, evidence.Pi, evidence.Tht, evidence.Fault}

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
	page, err := template.New("report.gohtml").Funcs(template.FuncMap{
		"style":      func() template.CSS { return template.CSS(pageStyle) },
		"headline":   r.headline,
		"remarks":    r.remarks,
		"facts":      r.facts,
		"tallies":    r.tallies,
		"standings":  r.standings,
		"proofs":     r.proofs,
		"notJudged":  r.notJudged,
		"checkOf":    r.checkOf,
		"repro":      r.reproCommand,
		"details":    func(f verdict.Finding, c verdict.Check) []field { return r.details(item{f, c}) },
		"status":     shownStatus,
		"gist":       gist,
		"runs":       runViews,
		"grid":       gridOf,
		"rowText":    rowText,
		"rowName":    rowName,
		"changeName": changeName,
		"picture":    picture,
		"text":       Defuse,
		"clip":       func(text string) string { return Defuse(clip(text, fieldRunes)) },
		"anchor":     func(id string) string { return "id-" + strings.ReplaceAll(oneLine(id), "/", "-") },
		"ordinal":    func(i int) int { return i + 1 },
	}).ParseFS(pageSource, "*.gohtml")
	if err != nil {
		return err
	}
	return page.Execute(w, r)
}

// runViews gives the run behind the check's status, and one of each other outcome on each storage.
// Further repeats are left to report.json, so that the page does not grow with --repeat.
func runViews(check verdict.Check) (views []runView) {
	for _, run := range append([]verdict.Result{check.Worst()}, check.Runs...) {
		alike := func(view runView) bool { return view.Storage == run.Storage && view.Status == run.Status }
		if run.Status == "" || run.Status == verdict.Skipped || slices.ContainsFunc(views, alike) {
			continue
		}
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

// grid holds the worst status of each of a finding's checks under each of its circumstances.
type grid struct {
	Circumstances []string
	Statuses      map[string]map[string]verdict.Status
}

// gridOf is nil if no check that ran has any circumstance.
func gridOf(checks []verdict.Check) *grid {
	order := []verdict.Status{verdict.NotRun, verdict.Skipped, verdict.Pass, verdict.Inconclusive, verdict.Fail}
	g := &grid{Statuses: map[string]map[string]verdict.Status{}}
	for _, check := range checks {
		if len(check.Circumstances) == 0 || len(check.Runs) == 0 {
			continue
		}
		row := map[string]verdict.Status{}
		for _, name := range check.Circumstances {
			row[name] = verdict.NotRun
			if !slices.Contains(g.Circumstances, name) {
				g.Circumstances = append(g.Circumstances, name)
			}
		}
		for _, run := range check.Runs {
			for _, scene := range run.Scenes {
				for _, name := range scene.Under {
					row[name] = order[max(slices.Index(order, row[name]), slices.Index(order, scene.Status), 0)]
				}
			}
		}
		g.Statuses[check.ID[strings.Index(check.ID, "/")+1:]] = row
	}
	if len(g.Statuses) == 0 {
		return nil
	}
	return g
}

// picture returns a data URL, or nothing when the bytes are not a PNG.
func picture(png []byte) template.URL {
	if !bytes.HasPrefix(png, []byte("\x89PNG\r\n\x1a\n")) {
		return ""
	}
	return template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(png))
}
