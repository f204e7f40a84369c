package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/report"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

// Released versions wrote the files in testdata/released and testdata/stored. Only paths, timelines and findings that
// did not run have been trimmed. Never regenerate them: users hold files like these.
func releasedFiles(t *testing.T) *rig {
	dir, _ := filepath.Abs("testdata")
	r := newRig(t)
	if err := os.CopyFS(".", os.DirFS(dir)); err != nil {
		t.Fatal(err)
	}
	return r
}

// holds says whether now has every value that stored has.
func holds(now, stored any) bool {
	switch stored := stored.(type) {
	case map[string]any:
		object, _ := now.(map[string]any)
		for key, value := range stored {
			if !holds(object[key], value) {
				return false
			}
		}
		return true
	case []any:
		list, _ := now.([]any)
		for i, value := range stored {
			if len(list) != len(stored) || !holds(list[i], value) {
				return false
			}
		}
		return true
	}
	return now == stored
}

func TestTheFirstReleasesReportsOpenWhole(t *testing.T) {
	r := releasedFiles(t)
	for _, name := range []string{"shard-1", "shard-2", "dead"} {
		path := "released/" + name + ".json"
		r.want("report render "+path, 0, "ACCEPT lint-only", "an open network")
		r.want("report render "+path+" --out "+name, 0)
		var stored, again any
		_ = json.Unmarshal([]byte(r.files(path)), &stored)
		_ = json.Unmarshal([]byte(r.files(name+"/report.json")), &again)
		if stored == nil || !holds(again, stored) {
			t.Errorf("%s lost something when it was written again", path)
		}
	}
	r.want("report diff released/shard-1.json shard-1", 0, "  none")
	r.want("report merge released/shard-1.json released/shard-2.json", 0, "WAIVED 6.2", "Inconclusive, and waived: the profile binds no pre-commit")
	r.want("report render "+defaultOut+" --format html", 0, "--seed 10<")
	// A merge judges afresh, and that release had waived a stack that never started.
	r.want("report merge released/dead.json", 3, "no waiver covers a stack that did not start")
}

func TestTheFirstReleasesProfileAndWaiversOpenWhole(t *testing.T) {
	r := releasedFiles(t)
	p, err := profile.Load("released/thothcheck.yaml")
	if err != nil || p.Stack.Dockerfile != "Dockerfile" || len(p.Stack.Hide) != 4 || !strings.HasSuffix(p.Checkout, "released/app") {
		t.Errorf("%+v, %v", p, err)
	}
	r.want("run --target released/thothcheck.yaml", 0)

	stored, err := report.Read("released/shard-1.json")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir("released")
	lint := []catalog.Finding{{ID: "6.2", Checks: []catalog.Check{{ID: "6.2/tests-are-clean"}, {ID: "6.2/pre-commit-refuses"}}}}
	if waivers, err := readWaivers("waivers.yaml", lint); err != nil || !reflect.DeepEqual(waivers, stored.Policy.Waivers) {
		t.Errorf("read %+v, %v; the first release read %+v", waivers, err, stored.Policy.Waivers)
	}
}

func TestStoredReportsOfAGateANightAndASearchOpenWhole(t *testing.T) {
	r := releasedFiles(t)
	for path, texts := range map[string][]string{
		"stored/gate.json":                 {"4 errors: tests/test_skill.py:14", "saved settings: the profile does not bind save_setting"},
		"stored/baselines/2234755475.json": {"6.2/tests-are-clean", "no longer run"},
		"stored/search.json":               {"acknowledgement/setting-serial", "fail_tht"},
	} {
		for _, format := range []string{"text", "markdown", "html"} {
			r.want("report render --format "+format+" "+path, 0, texts...)
		}
		out := t.TempDir()
		r.want("report render "+path+" --out "+out, 0)
		var stored, again any
		_ = json.Unmarshal([]byte(r.files(path)), &stored)
		_ = json.Unmarshal([]byte(r.files(out+"/report.json")), &again)
		if stored == nil || !holds(again, stored) {
			t.Errorf("%s lost something when it was written again", path)
		}
	}
}

func TestStoredWaiversCoverWhatTheyDid(t *testing.T) {
	r := releasedFiles(t)
	r.want("report render stored/gate.json --waivers stored/waivers.yaml", 0, "ACCEPT")
	r.write("worse.json", strings.ReplaceAll(r.files("stored/gate.json"), "4 errors", "14 errors"))
	r.want("report render worse.json --waivers stored/waivers.yaml", 0, "REJECT")
}

func TestAStoredBaselineIsFoundAndRemembersAnEarlierNight(t *testing.T) {
	r := releasedFiles(t)
	r.write("shop.yaml", plainProfile)
	r.write(baselinesDir+"/2234755475.json", r.files("stored/baselines/*"))
	r.findings = []catalog.Finding{{ID: "4.5", Checks: []catalog.Check{{ID: "4.5/valid-json-is-ok", Tier: catalog.Hardening}}}}
	r.statuses["4.5/valid-json-is-ok"] = verdict.Fail
	r.want("nightly --target shop.yaml", 1, "newly broken         4.5/valid-json-is-ok")
}

func TestAStoredDraftAndScenarioOpenWhole(t *testing.T) {
	r := releasedFiles(t)
	r.write("stored/ThothII/README.md", "")
	p, err := profile.Load("stored/thothcheck.yaml")
	if err != nil || len(p.Stack.Command) != 4 || len(p.Stack.Hide) != 6 || p.Operations["reopen"].Dir != "app/harness" {
		t.Errorf("%+v, %v", p, err)
	}
	r.want("run --target stored/thothcheck.yaml stored/scenario.yaml", 0, "acknowledgement/setting-serial-fail_tht")
	if saved := r.plans[0].Scenarios[0]; string(saved.Marshal()) != r.files("stored/scenario.yaml") {
		t.Errorf("the scenario reads as:\n%s", saved.Marshal())
	}
}
