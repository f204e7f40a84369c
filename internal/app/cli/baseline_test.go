package cli

import (
	"context"
	"slices"
	"syscall"
	"testing"

	"github.com/thothcheck/thothcheck/internal/app/runner"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

// interrupted runs a command line that gets a signal once it has that many results.
func (r *rig) interrupted(line string, results int) {
	r.Helper()
	ctx, cancel := context.WithCancelCause(r.Context())
	r.ctx, r.during = ctx, func(o *runner.Outcome) error {
		cancel(Interrupt{syscall.SIGINT})
		o.Results = o.Results[:results]
		return nil
	}
	r.want(line, 130)
	r.ctx, r.during = r.Context(), nil
}

func TestABaselineKeepsEachChecksLastJudgedResult(t *testing.T) {
	const against = "run --against o --out o"
	judgingNothing := func(r *rig, line string, exit int) {
		for _, check := range []string{"3.1/stale-cursor", "3.1/garbage", "3.10/replay", "G1/guard"} {
			r.statuses[check] = verdict.Inconclusive
		}
		r.want(line, exit)
		clear(r.statuses)
	}
	between := map[string]func(*rig){
		"interrupted":                   func(r *rig) { r.interrupted(against, 1) },
		"interrupted without --against": func(r *rig) { r.interrupted("run --out o", 0) },
		"interrupted after the failure": func(r *rig) {
			r.statuses["3.1/garbage"] = verdict.Fail
			r.interrupted(against, 4)
		},
		"nothing judged": func(r *rig) { judgingNothing(r, against, 3) },
		"waived as inconclusive": func(r *rig) {
			r.write("w.yaml", "waivers: [{id: 3.1, reason: unbound, expires: 2999-01-01, covers: inconclusive}]")
			judgingNothing(r, against+" 3.1 --waivers w.yaml", 0)
		},
		"partial":      func(r *rig) { r.want(against+" G1", 0) },
		"a shard":      func(r *rig) { r.want(against+" --shard 1/2", 0) },
		"bad input":    func(r *rig) { r.want(against+" --bogus", 2) },
		"failed merge": func(r *rig) { r.want("report merge gone --out o", 2) },
	}
	for first := range between {
		for second := range between {
			t.Run(first+", "+second, func(t *testing.T) {
				r := newRig(t)
				r.want("run --out o", 0)
				between[first](r)
				clear(r.statuses)
				between[second](r)
				r.statuses["3.1/garbage"] = verdict.Fail
				r.want("run --out later", 0)
				r.want("report diff o later", 1, "newly broken         3.1/garbage")
				r.want(against, 1, "1 check is newly broken")
			})
		}
	}
}

func TestAPassOnFilesDoesNotHideAnOldFailureOnPostgres(t *testing.T) {
	r := newRig(t)
	r.during = func(o *runner.Outcome) error {
		if at := slices.IndexFunc(o.Results, func(run verdict.Result) bool { return run.Storage == "postgres" }); at >= 0 {
			o.Results[at].Status, o.Results[at].Observed = verdict.Fail, "lost"
		}
		return nil
	}
	r.want("run --out o", 1)
	r.want("run --against o --out o --storage files", 0, "Storage on postgres was not selected. [3.1/stale-cursor]")
	r.want("run --against o --out o", 1, "  none", "1 deciding check failed")
}

func TestAnotherTargetsReportIsNotInherited(t *testing.T) {
	r := newRig(t)
	r.want("run --target reference --out o", 0)
	r.want("run G1 --out o", 0)
	r.statuses["3.1/garbage"] = verdict.Fail
	r.want("run --against o", 0)
}

func TestADiffWithAnInterruptedRunCannotTell(t *testing.T) {
	r := newRig(t)
	r.want("run --out o", 0)
	r.interrupted("run --out later", 1)
	r.want("report diff o later", 3)
}

func TestASearchLeavesTheGatesReportAlone(t *testing.T) {
	r := newRig(t)
	r.want("explore", 0, defaultOut+"/report.html")
	r.want("run --against "+defaultOut, 2, "report of a search")
	r.want("run", 0)
	gate := r.files(defaultOut + "/*.*")
	r.want("explore", 0, defaultOut+"/exploration/report.html")
	r.want("explore --bogus", 2)
	r.want("explore --shard 1/1 --out part", 0)
	r.want("report merge part", 0)
	r.want("report merge part gone", 2)
	r.want("report render part --out "+defaultOut, 0)
	r.want("report diff part "+defaultOut, 2, "report of a search")
	if r.files(defaultOut+"/*.*") != gate {
		t.Error("the gate's report has changed")
	}
	r.statuses["3.1/garbage"] = verdict.Fail
	r.want("run --against "+defaultOut, 1, "newly broken")
}

func TestAFailureThatSpreadsIsNewlyBroken(t *testing.T) {
	r := newRig(t)
	r.statuses["3.1/garbage"] = verdict.Fail
	table := func(observed string, second verdict.Status) {
		r.during = func(o *runner.Outcome) error {
			for i := range o.Results {
				if run := &o.Results[i]; run.Status == verdict.Fail {
					run.Observed, run.Rows = observed, []verdict.Row{{Name: "a", Status: verdict.Fail}, {Name: "b", Status: second}}
				}
			}
			return nil
		}
	}
	table("a: 1000 lost", verdict.Pass)
	r.want("nightly", 0)
	table("a: 9000 lost", verdict.Pass)
	r.want("nightly", 0, "failing differently")
	table("a: 9000 lost\nb: 1 lost", verdict.Fail)
	r.want("nightly", 1, "newly broken")
	r.want("nightly", 1, "newly broken")
}
