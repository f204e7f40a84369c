package report

import (
	"fmt"
	"html"
	"strings"
	"testing"

	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

// withTable gives 5.1/fails a table of that many passing and failing rows, one inconclusive and two abandoned.
func withTable(text string, rows int) *Report {
	r := sample("text", catalog.Shard{})
	run := &r.Findings[1].Checks[0].Runs[0]
	run.Observed, run.NotJudged = "", []string{"The parameter joins is never sent. " + text}
	for i := range rows {
		run.Rows = append(run.Rows, verdict.Row{Name: fmt.Sprint("good ", i), Status: verdict.Pass},
			verdict.Row{Name: fmt.Sprint("bad ", i), Status: verdict.Fail, Observed: fmt.Sprint("it threw ", i%2, text)})
		run.Observed += fmt.Sprint("bad ", i, ": it threw ", i%2, text, "\n")
	}
	run.Rows = append(run.Rows, verdict.Row{Name: "stuck" + text, Status: verdict.Inconclusive, Reason: "no answer" + text, LookAt: text},
		verdict.Row{Name: "late", Status: verdict.NotRun}, verdict.Row{Name: "later", Status: verdict.NotRun})
	r.Findings[0].Checks[2].Runs[0].NotJudged = run.NotJudged
	r.Judge()
	return r
}

func TestEveryFormatSaysWhatWasNotJudged(t *testing.T) {
	r := withTable("", 300)
	r.Target.Network, r.LeftOut = "open", []Omission{{Text: "The profile binds no search."}}
	r.Findings[1].Checks[2].Runs[0].Obstacle = verdict.InBinding
	r.Policy.Waivers = append(r.Policy.Waivers, verdict.Waiver{ID: "5.1/blocked", Expires: "2999-01-01", Covers: []verdict.Status{verdict.Inconclusive}})
	r.Judge()
	omissions := []string{"joins is never sent", "binds no search", "Skipped: text", "Inconclusive, and waived: text", "No result for stuck (", "No result for late, later ("}
	contains(t, render(t, r.JSON), append(omissions, `"network": "open"`, `"name": "good 299"`)...)
	for name, format := range formats(r) {
		text := render(t, format)
		contains(t, text, omissions...)
		contains(t, text, "Not judged", "an open network", "300 fail, 1 inconclusive, 300 pass, 2 not-run", "stuck: no answer",
			"in 150 rows: bad 0, bad 2, bad 4, bad 6 and 146 more")
		if strings.Contains(text, "good 1") || strings.Contains(text, "bad 200") != (name == "html") {
			t.Errorf("%s lists passing rows, or only the page does not list every failing row", name)
		}
	}
	text := render(t, r.text)
	contains(t, text, "never sent. [5.1/fails, 4.5/passes]\n")
	if lines := strings.Count(text, "\n"); lines > 80 {
		t.Errorf("the terminal gets %d lines:\n%s", lines, text)
	}
}

func TestRowsAndOmissionsAreCleanedAndStayText(t *testing.T) {
	var cleaner Cleaner
	cleaner.Hide("hunter2")
	if cleaned := fmt.Sprint(cleaner.Result(withTable(" hunter2", 2).Findings[1].Checks[0].Runs[0])); strings.Contains(cleaned, "hunter2") {
		t.Errorf("a secret is left in %s", cleaned)
	}
	r := withTable(hostile, 9)
	for name, format := range formats(r) {
		if text := render(t, format); strings.ContainsAny(text, "\x1b\x00\u202e") || strings.Contains(text, "\n::error::") {
			t.Errorf("%s has a control character or a command", name)
		}
	}
	if strings.Contains(render(t, r.HTML), "<script") || strings.Contains(outsideCode(render(t, r.Markdown)), "<script") {
		t.Error("a row's text became markup")
	}
}

func TestTheReproCommandHasTheSeedOfItsShardAndRepeat(t *testing.T) {
	shards := shardsOf(3)
	for i, shard := range shards {
		shard.Seed = int64(100 * (i + 1))
	}
	shards[1].Findings[1].Checks[1].Runs[0].Repeat = 3
	merged, err := Merge(shards)
	if err != nil {
		t.Fatal(err)
	}
	const flags = ` --target 'it'\''s here.yaml' --driver docker --storage postgres --seed `
	contains(t, html.UnescapeString(render(t, merged.HTML)), "5.1/fails"+flags+"100<", "5.1/hardening"+flags+"202<")
}
