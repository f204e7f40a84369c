package cli

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/thothcheck/thothcheck/internal/app/runner"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

func TestNightlyKeepsARegressionRed(t *testing.T) {
	r := newRig(t)
	r.write("w.yaml", "waivers: [{id: 3.1/garbage, reason: unbound, expires: 2999-01-01, covers: inconclusive}]")
	home, _ := os.Getwd()
	t.Setenv("HOME", home)
	for _, night := range []struct {
		statuses, args string
		exit           int
		says           string
	}{
		{"3.1/garbage=fail", "", 0, "now the baseline"},
		{"3.1/garbage=fail", "", 0, "  none"},
		{"G1/guard=fail", "", 1, "newly fixed          3.1/garbage"},
		{"G1/guard=fail 3.1/garbage=fail", "", 1, "newly broken         3.1/garbage"}, // Fixed while another was red.
		{"3.1/garbage=fail", "", 1, "newly broken"},
		{"", "G1", 0, "no longer run"},
		{"", "--bogus", 2, "unknown flag"},
		{"3.1/stale-cursor=inconclusive 3.1/garbage=inconclusive 3.10/replay=inconclusive G1/guard=inconclusive", "", 3, "INCONCLUSIVE"},
		{"3.1/garbage=inconclusive", "--waivers w.yaml", 0, "WAIVED"},
		{"3.1/garbage=fail", "", 1, "newly broken"},
		{"3.1/garbage=fail", "", 1, "newly broken"},
		{"", "", 0, "6/6    3.1/stale-cursor"},
	} {
		clear(r.statuses)
		for pair := range strings.FieldsSeq(night.statuses) {
			check, status, _ := strings.Cut(pair, "=")
			r.statuses[check] = verdict.Status(status)
		}
		r.want("nightly --out ~/night --baseline=~/kept/baseline.json "+night.args, night.exit, night.says)
	}
	if r.files("kept/baseline.json") == "" {
		t.Error("the baseline is not under the home folder")
	}
}

func TestNightlyFindsAStoredBaselineByTheChecksumOfItsTarget(t *testing.T) {
	for _, target := range []string{defaultProfile, "~/" + defaultProfile, strings.Repeat("./", 200) + defaultProfile} {
		r := newRig(t)
		home, _ := os.Getwd()
		t.Setenv("HOME", home)
		cksum := exec.CommandContext(t.Context(), "cksum")
		cksum.Stdin = strings.NewReader(target)
		sum, err := cksum.Output()
		if err != nil {
			t.Fatal(err)
		}
		r.want("run", 0)
		r.write("out/baselines/"+strings.Fields(string(sum))[0]+".json", r.files(defaultOut+"/report.json"))
		r.statuses["3.1/garbage"] = verdict.Fail
		r.want("nightly --target "+target, 1, "newly broken", "out/nightly/report.html")
	}
}

func TestNightlyKeepsItsBaselineWhenItDoesNotFinish(t *testing.T) {
	r := newRig(t)
	r.write("file", "")
	r.want("nightly --baseline file/b.json", 2, "--baseline: ")
	r.want("nightly --baseline .", 2, "is a folder")
	r.want("nightly --baseline b.json", 0)
	before := r.files("b.json")
	r.want("nightly --baseline b.json --bogus", 2)
	if r.files("out/nightly/report.json") != "" {
		t.Error("last night's report could be taken for tonight's")
	}
	var cancel func()
	r.ctx, cancel = context.WithCancel(r.ctx)
	r.during = func(*runner.Outcome) error { cancel(); return nil }
	r.want("nightly --baseline b.json", 3)
	if len(r.plans) != 2 || r.files("b.json") != before {
		t.Errorf("after %d runs, the baseline is:\n%s", len(r.plans), r.files("b.json"))
	}
}

func TestNightlyExploresAfterItsChecks(t *testing.T) {
	r := newRig(t)
	r.want("nightly --explore -1s", 2, "--explore must be above zero")
	r.write("w.yaml", "waivers: [{id: G1/guard, reason: known, expires: 2999-01-01}]")
	if r.want("nightly --explore 1m --explore-waivers w.yaml", 2, "G1/guard"); len(r.plans) > 0 {
		t.Error("the checks ran before the search's waivers were read")
	}
	r.write("w.yaml", "waivers: [{id: progress/death-seen, reason: known, expires: 2999-01-01}]")
	for _, night := range []struct {
		statuses, args string
		exit           int
	}{
		{"", "", 0},
		{"progress/death-seen=fail", "", 1},
		{"progress/death-seen=fail", "--explore-waivers w.yaml", 0},
		{"progress/death-seen=fail ledger/only-grows=fail", "--explore-waivers w.yaml", 1},
		{"G1/guard=inconclusive", "", 3},
		{"search/enough=inconclusive", "", 3},
		{"G1/guard=inconclusive progress/death-seen=fail", "", 1},
		{"G1/guard=fail search/enough=inconclusive", "", 1},
	} {
		clear(r.statuses)
		for pair := range strings.FieldsSeq(night.statuses) {
			check, status, _ := strings.Cut(pair, "=")
			r.statuses[check] = verdict.Status(status)
		}
		r.want("nightly --explore 90s --seed 7 --storage files "+night.args, night.exit, "now the baseline", "out/nightly/exploration/report.html")
	}
	if plan := r.searches[0]; plan.For.Seconds() != 90 || plan.Seed != 7 || len(plan.Storages) != 1 || plan.Dir != "out/nightly/exploration/scenarios" {
		t.Errorf("the search was of %+v", plan)
	}
	if r.want("nightly", 1); r.files("out/nightly/exploration/report.json") != "" {
		t.Error("last night's search could be taken for tonight's")
	}
}
