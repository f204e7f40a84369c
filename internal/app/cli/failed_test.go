package cli

import (
	"slices"
	"testing"

	"github.com/thothcheck/thothcheck/internal/app/runner"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

func TestFailedRerunsWhatDidNotPass(t *testing.T) {
	r := newRig(t)
	ran := func(want ...string) {
		t.Helper()
		plan, got := r.plans[len(r.plans)-1], []string(nil)
		for _, check := range plan.Checks {
			got = append(got, check.ID)
		}
		if !slices.Equal(got, want) || plan.Seed != 7 || plan.Profile.Name != "reference:3.1" || plan.Driver != "local" {
			t.Errorf("ran %q on %s (%s) with seed %d, want %q", got, plan.Profile.Name, plan.Driver, plan.Seed, want)
		}
	}
	r.want("run --failed", 2, "needs the last run's report")
	r.statuses["3.1/garbage"], r.statuses["3.10/replay"] = verdict.Fail, verdict.Inconclusive
	r.during = func(o *runner.Outcome) error { o.Results = o.Results[:len(o.Results)-1]; return nil } // G1 is left unfinished.
	r.want("run --target reference:3.1 --driver local --seed 7", 3)
	r.during = nil
	r.want("run --failed --shard 1/2", 2, "cannot go with")
	r.want("run --failed", 1)
	ran("3.1/garbage", "3.10/replay", "G1/guard")

	clear(r.statuses)
	r.want("run --failed 3.10", 0)
	ran("3.10/replay")
	r.want("run --failed", 0)
	ran("3.1/garbage")
	before := r.files(defaultOut + "/report.json")
	r.want("run --failed", 0, "Nothing to rerun")
	if r.files(defaultOut+"/report.json") != before {
		t.Error("the report changed, though nothing ran")
	}
}

func TestFailedDoesNotAcceptWhatAWaiverRejected(t *testing.T) {
	r := newRig(t)
	r.write("w.yaml", "waivers: [{id: G1, reason: stale, expires: 2999-01-01}]")
	r.want("run --waivers w.yaml", 1)
	r.want("run --failed", 2, "the last verdict was reject")
}
