package verdict

import (
	"strings"
	"testing"
)

func TestAWaiverJudgesEveryRow(t *testing.T) {
	failed := Row{Name: "row one", Status: Fail, Observed: "200"}
	unbound := Row{Name: "search", Status: Inconclusive, Reason: "no such route", Obstacle: InBinding}
	died := Row{Name: "ping", Status: Inconclusive, Reason: "Postgres died", Obstacle: InStack}
	abandoned := Row{Name: "last", Status: NotRun, Obstacle: InBinding}
	both := func(w *Waiver) { w.Covers = []Status{Fail, Inconclusive} }
	unjudged := func(w *Waiver) { w.Covers = []Status{Inconclusive} }
	type waivers = []func(*Run)

	for _, c := range []struct {
		name      string
		rows      []Row
		waivers   waivers
		want      Status
		objection string
	}{
		{"the other rows pass", []Row{failed, {Name: "two", Status: Pass}}, waivers{waive("1/a", pin("row one"))}, Waived, ""},
		{"an unjudged row", []Row{failed, unbound}, waivers{waive("1/a", pin("row one"))}, Inconclusive, "it covers a failure, and not"},
		{"an abandoned row", []Row{failed, abandoned}, waivers{waive("1")}, Inconclusive, "it covers a failure, and not"},
		{"a row outside the pins", []Row{failed, unbound}, waivers{waive("1/a", both, pin("row one"))}, Inconclusive, "search: no such route"},
		{"each row pinned", []Row{failed, unbound, abandoned}, waivers{waive("1/a", both, pin("row one", "search"))}, Waived, ""},
		{"two waivers", []Row{failed, unbound}, waivers{waive("1/a"), waive("1", unjudged)}, Waived, ""},
		{"the stack died in a row", []Row{failed, died}, waivers{waive("1/a"), waive("1", unjudged)}, Inconclusive, "a stack that did not"},
		{"a later row of an inconclusive table", []Row{unbound, died}, waivers{waive("1/a", unjudged)}, Inconclusive, "a stack that did not"},
		{"another failure", []Row{failed}, waivers{waive("1/a", pin("404"))}, Fail, "row one: 200"},
	} {
		run := scene(given{"1/a": string(c.rows[0].Status)})
		result := &run.Findings[0].Checks[0].Runs[0]
		result.Rows, result.Observed = c.rows, "row one: 200"
		for _, add := range c.waivers {
			add(&run)
		}
		j := Judge(run)
		check := j.Findings[0].Checks[0]
		if check.Status != c.want || (j.Verdict == Accept) != (c.want == Waived) || !strings.Contains(check.NotWaived, c.objection) {
			t.Errorf("%s: %s, %s, %q", c.name, j.Verdict, check.Status, check.NotWaived)
		}
	}
}

func TestOnlyABindingOrTheTargetCanBeWaivedAsInconclusive(t *testing.T) {
	for obstacle, objection := range map[Obstacle]string{
		InBinding: "", InTarget: "", InStack: "a stack that did not start", InHarness: "thothcheck's own", "": "does not say", "new": "does not say",
	} {
		run := scene(given{"1/a": "inconclusive"})
		run.Findings[0].Checks[0].Runs[0].Obstacle = obstacle
		waive("1", func(w *Waiver) { w.Covers = []Status{Inconclusive} })(&run)
		j := Judge(run)
		if got := j.Findings[0].Checks[0].NotWaived; (j.Verdict == Accept) != (objection == "") || !strings.Contains(got, objection) {
			t.Errorf("%q: %s, %q", obstacle, j.Verdict, got)
		}
	}
}

func TestAFindingsWaiverIsFlaggedOnceItsRequiredChecksPass(t *testing.T) {
	for _, c := range []struct {
		id     string
		runs   given
		warned bool
	}{
		{"1", given{"1/a": "pass", "1/b": "pass", "1/h": "fail"}, true},
		{"1", given{"1/a": "pass", "1/b": "pass"}, true},
		{"1", given{"1/a": "pass", "1/b": "skipped", "1/h": "pass"}, true},
		{"1", given{"1/a": "pass", "1/b": "fail"}, false},
		{"1", given{"1/a": "pass"}, false},
		{"1/h", given{"1/a": "pass", "1/b": "pass", "1/h": "fail"}, false},
	} {
		run := scene(c.runs)
		waive(c.id)(&run)
		if j := Judge(run); (len(j.Warnings) == 1) != c.warned || j.Verdict != Accept {
			t.Errorf("%s on %v: %s, %q", c.id, c.runs, j.Verdict, j.Warnings)
		}
	}
}
