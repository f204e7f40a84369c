package cli

import (
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/thothcheck/thothcheck/internal/app/runner"
	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

func TestSmallCommands(t *testing.T) {
	r := newRig(t)
	r.want("version", 0, "thothcheck v1.2.3")
	r.want("list", 0, "3.1 high  Stale cursors", "3.1/stale-cursor  required   replays")
	r.want("explain 3.1/garbage", 0, "Harm\n  Events are lost.", "falls short\n  The fix has a hole.")
	r.want("explain 3.2", 2, "the nearest is 3.1")
	r.want("init .", 2, "never overwrites")
	r.want("init --base", 0, "name: thothii")
	r.want("completion bash", 0, "bash completion")
	r.want("__complete repro G", 0, "G1")
	r.want("__complete run 3.1/", 0, "3.1/stale-cursor\treplays")
	r.want("__complete run --driver d", 0, "docker")
	for _, line := range []string{"", "rn", "report", "report mrege", "report merge", "report diff a", "completion csh", "list x", "repro", "init"} {
		r.want(line, 2, "thothcheck: ")
	}
	var listed []catalog.Finding
	if err := json.Unmarshal([]byte(r.want("list --json", 0)), &listed); err != nil || !reflect.DeepEqual(listed, testFindings) {
		t.Errorf("listed %+v, %v", listed, err)
	}
}

func TestRepro(t *testing.T) {
	r := newRig(t)
	r.statuses["3.1/stale-cursor"] = verdict.Fail
	r.want("repro 3.1 --storage postgres", 1, "  - step: it went wrong", "backend  it went wrong", "REJECT mine")
	if plan := r.plans[0]; len(plan.Checks) != 1 || !slices.Equal(plan.Storages, []string{"postgres"}) || r.files(defaultOut+"/*") != "" {
		t.Errorf("ran %+v, or wrote a report", plan)
	}
	_ = os.Remove(defaultProfile)
	r.want("repro 3.1/garbage", 0, "No --target", "reference:3.1")
	r.during = func(o *runner.Outcome) error {
		if r.files("staged.yaml") == "" {
			t.Error("the staged reference went before the run ended")
		}
		o.Kept = &runner.Kept{URL: "http://127.0.0.1:1", Commands: []string{"curl it"}, Remove: "thothcheck clean"}
		return nil
	}
	r.want("repro G1 --keep", 0, "no such defect to turn on", "http://127.0.0.1:1", "  curl it\n", "  thothcheck clean\n")
	if !slices.Equal(r.staged, []string{"reference:3.1", "reference"}) || !r.plans[2].Keep {
		t.Errorf("staged %q", r.staged)
	}
}

func TestReportCommands(t *testing.T) {
	r := newRig(t)
	r.want("run --out good", 0)
	r.statuses["G1/guard"] = verdict.Inconclusive
	r.want("run --out unsure", 3)
	r.statuses["3.1/garbage"] = verdict.Fail
	r.want("run --strict --shard 1/2 --out 1", 0)
	r.want("run --strict --shard 2/2 --out 2", 1)
	r.want("report merge 2 1/report.json --out all", 1, "REJECT")
	r.want("report diff good all", 1, "newly broken")
	r.want("report diff good unsure", 3, "pass, now inconclusive")
	r.want("report diff all good", 0, "newly fixed")

	for format, file := range map[string]string{"markdown": "summary.md", "junit": "junit.xml", "html": "report.html"} {
		if r.want("report render all --format "+format, 0) != r.files("all/"+file) {
			t.Errorf("%s differs when rendered from the stored report", file)
		}
	}
	if r.want("report render all --out again", 0); r.files("again/*") != r.files("all/*") {
		t.Error("render --out differs from the original")
	}
	if r.want("report merge 1 --out good", 2, "shard 2/2 is missing"); r.files("good/report.json") != "" {
		t.Error("a refused merge left an earlier accept")
	}
	r.write("cut.json", r.files("all/report.json")[:500])
	r.want("report render cut.json", 2, "cut off")
	r.want("report diff all cut.json", 2, "cut off")
}

func TestAVersion1WaiverFileStillOpens(t *testing.T) {
	const path = "testdata/waivers-v1.yaml"
	got, err := readWaivers(path, testFindings)
	want := []verdict.Waiver{
		{ID: "3.10", Reason: "The fix is planned for the next release — après l'été.", Expires: "2999-01-31", Source: path + ":4"},
		{
			ID: "3.1/stale-cursor", Reason: "Only Postgres is affected, and it is not deployed yet.", Expires: "2999-02-01", Source: path + ":7",
			Storage: "postgres", Covers: []verdict.Status{verdict.Fail, verdict.Inconclusive}, Observed: []string{"4 events were withheld", "404"},
		},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestWaiverFiles(t *testing.T) {
	r := newRig(t)
	r.statuses["3.1/stale-cursor"] = verdict.Fail
	const good = "waivers:\n  - id: 3.1\n    reason: soon\n    expires: 2999-01-01\n"
	r.write("w.yaml", "\uFEFF"+strings.ReplaceAll(good, "\n", "\r\n"))
	r.want("run --waivers w.yaml", 0, "WAIVED")
	for _, none := range []string{"", "# none\n", "waivers:\n", "waivers: []\n"} {
		r.write("w.yaml", none)
		r.want("run --waivers w.yaml", 1)
	}
	for text, cause := range map[string]string{
		strings.Replace(good, "3.1", "3.100", 1):             `w.yaml:2: no finding or check has the id "3.100"`,
		strings.Replace(good, "soon", `" "`, 1):              "w.yaml:3: the waiver has no reason",
		strings.Replace(good, "expires", "expiry", 1):        `the nearest valid key is "expires"`,
		strings.Replace(good, "2999-01-01", "01/02/2999", 1): "w.yaml:4: expires must be a date",
		strings.Replace(good, "01-01", "02-30", 1):           "w.yaml:4: expires must be a date",
		strings.TrimPrefix(good, "waivers:\n"):               `under the key "waivers"`,
		good + "    observed: ''\n":                          "w.yaml:5: observed is empty",
		good + "    observed:\n":                             "w.yaml:5: observed is empty",
		good + "    observed: {ok: true}\n":                  "put it in quotes",
		good + "    covers: pass\n":                          "w.yaml:5: covers takes",
		good + "    storage: both\n":                         "w.yaml:5: storage must be",
		good + "version: 2\nlater: true\n":                   "version 1",
	} {
		r.write("w.yaml", text)
		r.want("run --waivers w.yaml", 2, cause)
	}
}
