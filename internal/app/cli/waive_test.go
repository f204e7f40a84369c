package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/internal/app/runner"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

// waive saves what the command prints for the last report as w.yaml.
func (r *rig) waive(reason string, exit int) (file, said string) {
	r.Helper()
	var stdout, stderr strings.Builder
	app := r.app(&stdout)
	app.Stderr = &stderr
	if got := app.Main(r.ctx, []string{"waive", defaultOut, "--reason", reason, "--expires", "2999-1-2"}); got != exit {
		r.Fatalf("waive: exit %d, want %d:\n%s", got, exit, &stderr)
	}
	r.write("w.yaml", stdout.String())
	return stdout.String(), stderr.String()
}

func TestWaiveCoversTheSameFailureAndNoOther(t *testing.T) {
	for _, c := range []struct{ first, again, other string }{
		{"a: pid 71 lived 3.2s on 127.0.0.1:20417\nb: 2 lost", "b: 2 lost\na: pid 902 lived 140ms on 127.0.0.1:31000", "c: pid 71 lived 3.2s on 127.0.0.1:20417"},
		{"{a: [1]} # 'x' \"y\"\n  - \x1b[2J ##[error] é\t|", "", "{a: [2]}"},
		{"20417", "", "20418"},
		{"null", "", "true"},
	} {
		r := newRig(t)
		r.statuses["3.1/stale-cursor"], r.statuses["G1/guard"], r.said = verdict.Fail, verdict.Fail, c.first
		r.want("run", 1)
		if file, _ := r.waive("known: #1", 0); strings.Count(file, "- id:") != 2 {
			t.Errorf("want one waiver for each of two checks:\n%s", file)
		}
		r.want("report render "+defaultOut+" --waivers w.yaml", 0, "ACCEPT", "known: #1")
		r.want("report render "+defaultOut, 0, "REJECT")
		if c.again != "" {
			r.said = c.again
		}
		r.want("run --waivers w.yaml", 0)
		r.said += "\n" + c.other
		r.want("run --waivers w.yaml", 1)
	}
}

func TestWaiveCoversUnjudgedRowsAndOneStorage(t *testing.T) {
	r := newRig(t)
	r.statuses["G1/guard"] = verdict.Inconclusive
	r.during = func(o *runner.Outcome) error {
		at := slices.IndexFunc(o.Results, func(result verdict.Result) bool { return result.Storage == "postgres" })
		o.Results[at].Status, o.Results[at].Observed, o.Results[at].Rows = verdict.Fail, "a: lost", []verdict.Row{
			{Name: "a", Status: verdict.Fail, Observed: "lost"},
			{Name: "b", Status: verdict.Inconclusive, Reason: "unbound\nlast output", Obstacle: verdict.InBinding},
			{Name: "c", Status: verdict.NotRun, Obstacle: verdict.InBinding},
		}
		return nil
	}
	r.want("run", 1)
	file, _ := r.waive("later", 0)
	for _, want := range []string{"storage: postgres", "case: b", "case: c", "covers: [inconclusive]", "b: unbound"} {
		if !strings.Contains(file, want) {
			t.Errorf("no %q in:\n%s", want, file)
		}
	}
	r.want("run --waivers w.yaml", 0)
}

func TestWaiveKeepsLiveWaiversAndNamesWhatItCannotWaive(t *testing.T) {
	r := newRig(t)
	r.write("old.yaml", "waivers: [{id: G1, reason: live, expires: 2999-01-01}, {id: 3.10/replay, reason: stale, expires: 2999-01-01},\n"+
		"{id: 3.1/garbage, reason: expired, expires: 2001-01-01}]")
	r.statuses["G1/guard"], r.statuses["3.1/garbage"], r.statuses["3.1/stale-cursor"] = verdict.Fail, verdict.Fail, verdict.Inconclusive
	r.during = func(o *runner.Outcome) error {
		for i := range o.Results {
			o.Results[i].Obstacle = verdict.InStack
		}
		return nil
	}
	r.want("run --waivers old.yaml", 1)
	file, said := r.waive("new", 3)
	if strings.Count(file, "- id:") != 2 || !strings.Contains(file, "reason: live") || !strings.Contains(file, "id: 3.1/garbage\n    reason: new") {
		t.Errorf("want the live waiver and one new one:\n%s", file)
	}
	if !strings.Contains(said, "3.1/stale-cursor cannot be waived: no waiver covers a stack") {
		t.Errorf("it said:\n%s", said)
	}
	r.want("report render "+defaultOut+" --waivers old.yaml", 0, "is stale", "expired on 2001-01-01")
}

func TestWaiveRefusesBadInput(t *testing.T) {
	r := newRig(t)
	r.want("run", 0)
	r.waive("nothing failed", 0)
	r.want("run --waivers w.yaml", 0)
	r.want("waive "+defaultOut+" --reason x", 2, "needs both")
	r.want("waive "+defaultOut+" --reason x --expires soon", 2, "YYYY-MM-DD")
	r.want("waive "+defaultOut+" --reason x --expires 2001-01-01", 2, "has passed")
	r.want("waive absent --reason x --expires 2999-01-01", 2, "absent")
	r.write("w.yaml", "waivers: [{id: G1, reason: x, expires: 2999-01-01, observed: <*>}]")
	r.want("report render "+defaultOut+" --waivers w.yaml", 2, "w.yaml:1", "would match every failure")
}

func TestAWrittenPinCoversNoLargerFailure(t *testing.T) {
	cut, long := evidence.NewTrail(nil).Stable, strings.Repeat("a long claim, ", 40)
	for _, c := range [][2]string{
		{"4 errors", "14 errors"},
		{"1000 errors", "9000 errors"},
		{"a.md says x", "a.md says x and y"},
		{"it lived for 3s", "it lived for 3s, and so did another, for 4s"},
		{"pids 41, 42 live", "pids 41, 42, 43 live"},
		{"pid 41 lives", "pid 41 lives\npid 42 lives"},
		{"it printed <*>", "it printed a password"},
		{history.Few([]int{1, 2, 3, 4, 5}), history.Few([]int{1, 2, 3, 4, 6})},
		{cut(long), cut(long + "and another")},
	} {
		r := newRig(t)
		r.statuses["G1/guard"], r.said = verdict.Fail, c[0]
		r.want("run", 1)
		r.waive("known", 0)
		r.want("run --waivers w.yaml", 0)
		r.said = c[1]
		r.want("run --waivers w.yaml", 1, "it does not list the line")
	}
}

func TestAPinThatIsNotExactCoversNoPlainlyLargerFailure(t *testing.T) {
	for _, c := range []struct {
		pin, observed string
		exit          int
	}{
		{"4 errors", "4 errors: a, b, c, d", 0},
		{"4 errors: a, b", "14 errors: a, b, c", 1},
		{"status 4", "status 404", 1},
		{"row: a says x", "row: a says x, b says y", 1},
		{"a says x", "b says y, a says x", 1},
		{"at F7, but lost: a", "at F7, but lost: a, b", 1},
		{"still at F7", "still at F7, but its artifacts are gone", 0},
		{"says x", "row: a says x", 0},
		{"pid <*> lives", "pid 7 lives on", 0},
		{"a, and 30 more", "a, and 30 more (#ghjklmnp)", 0},
		{"a long claim…", "a long claim… (#ghjklmnp)", 1},
	} {
		r := newRig(t)
		r.statuses["G1/guard"], r.said = verdict.Fail, c.observed
		r.write("w.yaml", "waivers: [{id: G1, reason: known, expires: 2999-01-01, observed: '"+c.pin+"'}]")
		r.want("run --waivers w.yaml", c.exit)
	}
}

func TestAFailureSeenOnOneStorageIsWaivedThereAlone(t *testing.T) {
	r := newRig(t)
	r.statuses["3.1/stale-cursor"] = verdict.Fail
	r.want("run --storage files", 1)
	r.waive("known", 0)
	r.want("run --waivers w.yaml --storage files", 0)
	r.want("run --waivers w.yaml", 1)
}

func TestAWaiverOfACaseCoversNoOther(t *testing.T) {
	r := newRig(t)
	cases := func(statuses ...verdict.Status) {
		r.during = func(o *runner.Outcome) error {
			run := &o.Results[len(o.Results)-1]
			for i, name := range []string{"wide", "wide review", "delete"} {
				row := verdict.Row{Name: name, Status: statuses[i], Reason: "it is " + string(statuses[i]), Obstacle: verdict.InBinding}
				if run.Rows = append(run.Rows, row); row.Status == verdict.Inconclusive {
					run.Status, run.Reason, run.Obstacle = row.Status, "a case was not judged", row.Obstacle
				}
			}
			return nil
		}
	}
	cases(verdict.Inconclusive, verdict.Pass, verdict.Skipped)
	r.want("run", 3, "No result for wide (it is inconclusive)")
	for _, file := range []string{"report.html", "report.json", "junit.xml"} {
		if text := r.files(defaultOut + "/" + file); !strings.Contains(text, "it is skipped") || !strings.Contains(text, "it is inconclusive") {
			t.Errorf("%s lacks a case:\n%s", file, text)
		}
	}
	r.waive("unbound", 0)
	r.write("typed.yaml", "waivers: [{id: G1/guard, case: wide, covers: inconclusive, reason: unbound, expires: 2999-01-01}]")
	for _, file := range []string{"w.yaml", "typed.yaml"} {
		cases(verdict.Inconclusive, verdict.Pass, verdict.Skipped)
		r.want("run --waivers "+file, 0, "No result for wide")
		cases(verdict.Inconclusive, verdict.Inconclusive, verdict.Skipped)
		r.want("run --waivers "+file, 3, `it covers the case "wide", and not: wide review`)
		cases(verdict.Pass, verdict.Inconclusive, verdict.Skipped)
		r.want("run --waivers "+file, 1, "is stale")
	}
}

func TestAnExpiredWaiverRejectsASearchThatDidNotMeetIt(t *testing.T) {
	r := newRig(t)
	r.write("live.yaml", "waivers: [{id: progress/death-seen, reason: known, expires: 2999-01-01}]")
	r.write("expired.yaml", "waivers: [{id: progress/death-seen, reason: known, expires: 2001-01-01}]")
	r.want("explore --waivers live.yaml", 0)
	r.want("report render "+defaultOut+" --waivers expired.yaml", 0, "REJECT", "expired on 2001-01-01")
	r.want("explore --waivers expired.yaml", 1)
}
