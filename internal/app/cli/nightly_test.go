package cli

import (
	"context"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/thothcheck/thothcheck/internal/app/runner"
	"github.com/thothcheck/thothcheck/internal/catalog"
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
		{"3.1/garbage=inconclusive", "--waivers w.yaml", 0, "waived    3.1/garbage"},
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

func TestEverySpellingOfAProfileHasOneBaseline(t *testing.T) {
	r := newRig(t)
	here, _ := os.Getwd()
	t.Setenv("HOME", here)
	r.link(defaultProfile, "link.yaml")
	r.link(".", "loop")
	r.write("other.yaml", plainProfile)
	r.want("nightly", 0, "There was no baseline")
	r.statuses["3.1/garbage"] = verdict.Fail
	for _, target := range []string{"./" + defaultProfile, here + "/" + defaultProfile, "~/link.yaml", "loop/loop/" + defaultProfile} {
		if said := r.want("nightly --target "+target, 1, "newly broken"); strings.Contains(said, "no baseline") {
			t.Errorf("%s:\n%s", target, said)
		}
	}
	r.want("nightly --target other.yaml", 0, "There was no baseline")
	if files, _ := os.ReadDir(baselinesDir); len(files) != 2 {
		t.Errorf("two profiles have the baselines %v", files)
	}
}

func TestABaselineNamedByAChecksumIsFoundByItsTarget(t *testing.T) {
	r := newRig(t)
	r.want("run --target ./"+defaultProfile, 0)
	r.write(baselinesDir+"/4038471504.json", r.files(defaultOut+"/report.json"))
	r.write(baselinesDir+"/1.json", "{")
	r.statuses["3.1/garbage"] = verdict.Fail
	r.want("nightly", 1, "newly broken", "1.json: the report is cut off", "the baseline, out/baselines/4038471504.json")
	r.want("nightly --target reference", 0)
}

func TestShardsInOneFolderKeepEachOthersResults(t *testing.T) {
	for _, flag := range []string{"", " --baseline out/baselines/shared.json"} {
		r := newRig(t)
		night := func(exit int, texts ...string) {
			r.Helper()
			r.app(io.Discard).Main(r.ctx, strings.Fields("nightly --shard 1/2 --out one"+flag))
			r.app(io.Discard).Main(r.ctx, strings.Fields("nightly --shard 2/2 --out two"+flag))
			r.want("report merge one two", exit, texts...)
		}
		night(0, "There was no baseline")
		night(0, "  none")
		if files, _ := os.ReadDir(baselinesDir); flag == "" && len(files) != 2 {
			t.Errorf("two shards have the baselines %v", files)
		}
		// A new check moves every other one to the other shard.
		r.findings = []catalog.Finding{{ID: "1", Severity: catalog.Low, Checks: []catalog.Check{{ID: "1/new", Tier: catalog.Required}}}}
		r.statuses["3.1/garbage"] = verdict.Fail
		night(1, "newly broken         3.1/garbage")
		night(1, "newly broken         3.1/garbage")
		r.want("nightly"+flag, 1, "newly broken")
	}
}

func TestShardsThatRunAtOnceLoseNoResult(t *testing.T) {
	r := newRig(t)
	r.during = func(*runner.Outcome) error {
		r.during = nil
		r.want("nightly --shard 2/2 --out two --baseline b.json", 0)
		return nil
	}
	r.want("nightly --shard 1/2 --out one --baseline b.json", 0)
	r.statuses["3.1/garbage"] = verdict.Fail
	r.want("nightly --baseline b.json", 1, "newly broken")
}

func TestABaselineReplacesOnlyAReport(t *testing.T) {
	r := newRig(t)
	r.want("run", 0)
	r.want("explore --out search", 0)
	r.write("notes.json", `{"mine": true}`)
	r.want("nightly --baseline notes.json --against "+defaultOut, 2, "not a thothcheck report")
	r.want("nightly --baseline search/report.json", 2, "report of a search")
	if r.files("notes.json") != `{"mine": true}` {
		t.Error("the user's file was overwritten")
	}
	r.link("kept/b.json", "link.json")
	r.want("nightly --baseline link.json", 0, "There was no baseline")
	if err := os.Chmod("kept/b.json", 0o600); err != nil {
		t.Fatal(err)
	}
	r.statuses["3.1/garbage"] = verdict.Fail
	r.want("nightly --baseline link.json", 1, "newly broken")
	info, err := os.Stat("link.json")
	if to, _ := os.Readlink("link.json"); to != "kept/b.json" || err != nil || info.Mode() != 0o600 {
		t.Errorf("the link leads to %q, which is %v: %v", to, info, err)
	}
}

func TestAMergeOfNightsJudgesTheirSearches(t *testing.T) {
	r := newRig(t)
	r.want("nightly --explore 1m --shard 1/2 --out one", 0)
	r.statuses["progress/death-seen"] = verdict.Fail
	r.want("nightly --explore 1m --shard 2/2 --out two", 1)
	r.want("report merge one two/report.json --out whole", 1, "progress/death-seen", "whole/exploration/report.html")
	if r.files("whole/exploration/scenarios/*") == "" {
		t.Error("the scenario was not gathered")
	}
	if err := os.RemoveAll("two/exploration"); err != nil {
		t.Fatal(err)
	}
	if r.want("report merge one two --out whole", 3, "searches were not merged"); r.files("whole/exploration/report.json") != "" {
		t.Error("the earlier search could be taken for this one")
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
