package verdict

import (
	"slices"
	"strings"
	"testing"

	"github.com/thothcheck/thothcheck/internal/catalog"
)

const today = "2030-06-15"

// scene builds a run of two findings: 1, high, with checks a and b and the hardening check h, and
// 2, low, with check a. runs gives each selected check's results, as "status" or "status@storage".
// "?" stands for a result that never came, and no result at all puts the check in another shard.
func scene(runs map[string]string) Run {
	run := Run{Today: today, Findings: []Finding{
		{ID: "1", Severity: catalog.High, Checks: []Check{{ID: "1/a", Tier: catalog.Required}, {ID: "1/b", Tier: catalog.Required}, {ID: "1/h", Tier: catalog.Hardening}}},
		{ID: "2", Severity: catalog.Low, Checks: []Check{{ID: "2/a", Tier: catalog.Required}}},
	}}
	for _, finding := range run.Findings {
		for i := range finding.Checks {
			check := &finding.Checks[i]
			_, check.Selected = runs[check.ID]
			for word := range strings.FieldsSeq(runs[check.ID]) {
				if check.Planned++; word == "?" {
					continue
				}
				status, storage, _ := strings.Cut(word, "@")
				result := Result{Check: check.ID, Status: Status(status), Storage: storage}
				if result.Status == Fail {
					result.Expected, result.Observed = "a 409", "row one: 200\nrow two: 500"
				} else if result.Status != Pass {
					result.Reason, result.Obstacle = "no such route\nits last output", InBinding
				}
				check.Runs = append(check.Runs, result)
			}
		}
	}
	return run
}

func statusOf(j Judgement, id string) Status {
	for _, finding := range j.Findings {
		if finding.ID == id {
			return finding.Status
		}
		for _, check := range finding.Checks {
			if check.ID == id {
				return check.Status
			}
		}
	}
	return ""
}

type given = map[string]string

func waive(id string, edits ...func(*Waiver)) func(*Run) {
	waiver := Waiver{ID: id, Reason: "later", Expires: today}
	for _, edit := range edits {
		edit(&waiver)
	}
	return func(r *Run) { r.Policy.Waivers = append(r.Policy.Waivers, waiver) }
}

func pin(texts ...string) func(*Waiver) { return func(w *Waiver) { w.Observed = texts } }

func earlier(check string, status Status) func(*Run) {
	return func(r *Run) { r.Compared, r.Earlier = true, []Earlier{{Check: check, Status: status}} }
}

func TestJudge(t *testing.T) {
	strict := func(r *Run) { r.Policy.Strict = true }
	failOnHigh := func(r *Run) { r.Policy.FailOn = catalog.High }
	sharded := func(r *Run) { r.Sharded = true }
	expired := func(w *Waiver) { w.Expires = "2030-06-14" }
	unjudged := func(w *Waiver) { w.Covers = []Status{Inconclusive} }
	onPostgres := func(w *Waiver) { w.Storage = "postgres" }

	for _, c := range []struct {
		name     string
		runs     given
		option   func(*Run)
		exit     int
		causes   string
		statuses string
	}{
		{"all pass", given{"1/a": "pass", "2/a": "pass"}, nil, 0, "", "1=pass 1/b=not-run"},
		{"a fail", given{"1/a": "fail", "1/b": "inconclusive"}, nil, 1, "failed unjudged", "1=fail 2=not-run"},
		{"inconclusive", given{"1/a": "pass", "1/b": "pass inconclusive"}, nil, 3, "unjudged", "1=inconclusive"},
		{"a fail on one storage", given{"1/a": "pass@files fail@postgres"}, nil, 1, "failed", "1/a=fail"},
		{"hardening is only reported", given{"1/a": "pass", "1/h": "fail"}, nil, 0, "", "1=pass 1/h=fail"},
		{"strict", given{"1/a": "pass", "1/h": "fail"}, strict, 1, "failed", "1=fail"},
		{"named", given{"1/h": "fail"}, func(r *Run) { r.Policy.Named = []string{"1/h"} }, 1, "failed", "1=fail"},
		{"below --fail-on", given{"1/a": "pass", "2/a": "fail"}, failOnHigh, 0, "", "2=fail"},
		{"only hardening of a finding", given{"1/h": "fail", "2/a": "pass"}, nil, 0, "", "1=fail"},
		{"skipped", given{"1/a": "pass", "1/b": "skipped", "2/a": "skipped"}, nil, 0, "", "1=pass 2=skipped"},
		{"all skipped", given{"1/a": "skipped", "1/h": "pass"}, nil, 2, "nothing-to-decide", "1=skipped"},
		{"nothing decides", given{"2/a": "pass"}, failOnHigh, 2, "nothing-to-decide", "2=pass"},
		{"an empty shard", given{"1/a": ""}, sharded, 0, "", "1=not-run"},
		{"a shard without the deciding checks", given{"1/a": "", "1/h": "fail"}, sharded, 0, "", "1=not-run"},
		{"a lost result", given{"1/a": "pass ?", "1/b": "pass"}, nil, 3, "unjudged", "1=not-run"},
		{"an unknown status", given{"1/a": "ok"}, nil, 3, "unjudged", "1=inconclusive"},
		{"a run cannot waive itself", given{"1/a": "waived"}, nil, 3, "unjudged", "1=inconclusive"},
		{"interrupted", given{"1/a": "pass"}, func(r *Run) { r.Interrupted = true }, 3, "interrupted", "1=pass"},

		{"flaky", given{"1/a": "pass", "1/h": "pass fail"}, nil, 1, "flaky", "1/h=fail"},
		{"storages that differ are not flaky", given{"1/a": "pass", "1/h": "pass@files fail@postgres"}, nil, 0, "", "1/h=fail"},
		{"regressed", given{"1/a": "pass", "1/h": "fail"}, earlier("1/h", Pass), 1, "regressed", ""},
		{"always failed", given{"1/a": "pass", "1/h": "fail"}, earlier("1/h", Fail), 0, "", ""},

		{"waived on its last day", given{"1/a": "fail", "1/b": "pass"}, waive("1/a"), 0, "", "1=waived 1/a=waived"},
		{"waived and flaky", given{"1/a": "fail pass"}, waive("1/a"), 0, "", "1/a=waived"},
		{"a waiver covers no other check", given{"1/a": "fail", "1/b": "fail"}, waive("1/a"), 1, "failed", "1/b=fail"},
		{"a finding's waiver", given{"1/a": "fail", "1/b": "pass", "2/a": "pass"}, waive("1"), 0, "", "1=waived"},
		{"expired", given{"1/a": "fail"}, waive("1/a", expired), 1, "failed expired-waiver", "1/a=fail"},
		{"expired and not run", given{"2/a": "pass"}, waive("1/a", expired), 1, "expired-waiver", ""},
		{"stale", given{"1/a": "pass pass"}, waive("1/a"), 1, "stale-waiver", "1/a=pass"},
		{"not run is not stale", given{"2/a": "pass"}, waive("1/a"), 0, "", ""},
		{"skipped is not stale", given{"1/a": "skipped", "2/a": "pass"}, waive("1/a"), 0, "", "1/a=skipped"},
		{"half run is not stale", given{"1/a": "pass ?"}, waive("1/a"), 3, "unjudged", ""},
		{"a finding with a check left out", given{"1/a": "pass", "1/b": "pass"}, waive("1"), 0, "", ""},
		{"a finding that all passes", given{"1/a": "pass", "1/b": "pass", "1/h": "pass"}, waive("1"), 1, "stale-waiver", ""},
		{"inconclusive is not covered", given{"1/a": "inconclusive"}, waive("1/a"), 3, "unjudged", "1/a=inconclusive"},
		{"unless it says so", given{"1/a": "inconclusive"}, waive("1/a", unjudged, pin("no such route")), 0, "", "1/a=waived"},
		{"which then covers no fail", given{"1/a": "fail"}, waive("1/a", unjudged), 1, "failed", ""},
		{"pinned", given{"1/a": "fail"}, waive("1/a", pin("one: 200", "two: 500")), 0, "", "1/a=waived"},
		{"another failure", given{"1/a": "fail"}, waive("1/a", pin("404")), 1, "failed", ""},
		{"one more failing row", given{"1/a": "fail"}, waive("1/a", pin("one: 200")), 1, "failed", ""},
		{"one storage", given{"1/a": "pass@files fail@postgres"}, waive("1/a", onPostgres), 0, "", "1/a=waived"},
		{"the other storage", given{"1/a": "fail@files fail@postgres"}, waive("1/a", onPostgres), 1, "failed", ""},
		{"its storage did not run", given{"1/a": "pass@files"}, waive("1/a", onPostgres), 0, "", "1/a=pass"},
	} {
		t.Run(c.name, func(t *testing.T) {
			run := scene(c.runs)
			if c.option != nil {
				c.option(&run)
			}
			j := Judge(run)
			var causes []string
			for _, cause := range j.Causes {
				causes = append(causes, string(cause.Kind))
			}
			if j.ExitCode() != c.exit || !slices.Equal(causes, strings.Fields(c.causes)) {
				t.Errorf("exit %d for %q, want %d for %q", j.ExitCode(), causes, c.exit, c.causes)
			}
			for pair := range strings.FieldsSeq(c.statuses) {
				if id, want, _ := strings.Cut(pair, "="); statusOf(j, id) != Status(want) {
					t.Errorf("%s is %s, want %s", id, statusOf(j, id), want)
				}
			}
		})
	}
}

func TestComplete(t *testing.T) {
	for last, want := range map[string]bool{"fail": true, "skipped": true, "": false, "fail ?": false} {
		if got := Judge(scene(given{"1/a": "pass", "1/b": "pass", "1/h": "pass", "2/a": last})).Complete; got != want {
			t.Errorf("with %q, complete is %v", last, got)
		}
	}
}

func TestOnlyAFailingCheckMarksACommitBad(t *testing.T) {
	for status, want := range map[string]int{"pass": 0, "fail": 1, "inconclusive": 125, "skipped": 125, "?": 125} {
		run := scene(given{"1/a": status, "1/h": "pass"})
		waive("1/h")(&run) // It is stale.
		if got := Judge(run).BisectCode(); got != want {
			t.Errorf("%s gives %d, want %d", status, got, want)
		}
	}
}

func TestAWaiverForOneFindingSparesALongerID(t *testing.T) {
	if (Waiver{ID: "3.1"}).concerns(Result{Check: "3.10/a", Status: Fail}) {
		t.Error("3.1 covers 3.10/a")
	}
}
