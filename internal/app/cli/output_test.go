package cli

import (
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/thothcheck/thothcheck/internal/app/runner"
	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

func TestAPrintedCommandRepeatsItsRun(t *testing.T) {
	r := newRig(t)
	r.during = func(o *runner.Outcome) error {
		for i, run := range o.Results {
			if run.Storage == "postgres" && r.plans[len(r.plans)-1].Seed+int64(run.Repeat-1) == 42 {
				o.Results[i].Status = verdict.Fail
			}
		}
		return nil
	}
	command := regexp.MustCompile(`thothcheck (repro .*)`).FindStringSubmatch(r.want("run --seed 40 --repeat 4", 1))
	if r.want(command[1], 1, "seed 42\n"); r.plans[1].Driver != "local" {
		t.Errorf("%s ran on the driver %s", command[0], r.plans[1].Driver)
	}
}

func TestRedactionLeavesPathsAndCommandsUsable(t *testing.T) {
	r := newRig(t)
	here, _ := os.Getwd()
	for name, value := range map[string]string{"DIR": here, "DEBUG": "true", "P": "8080", "DB_PASSWORD": "thoth"} {
		t.Setenv(name, value)
	}
	r.write(defaultProfile, "checkout: ${DIR}\nstack: {command: [x], port: '${P}', env: {A: '${DEBUG}', B: '${DB_PASSWORD}'}}")
	r.statuses["G1/guard"], r.said = verdict.Fail, here+`/a.py on :8080 gave {"ok":true} to thoth`
	r.want("run --target "+here+"/thothcheck.yaml --out "+here+"/thoth", 1, here+`/a.py on :8080 gave {"ok":true} to [redacted]`,
		"report    "+here+"/thoth/report.html", "thothcheck repro G1/guard --target "+here+"/thothcheck.yaml ")
	t.Setenv("DIR", here+"/gone")
	r.want("run", 2, here+"/gone is not a folder")
}

func TestATildeIsTheHomeFolder(t *testing.T) {
	r := newRig(t)
	here, _ := os.Getwd()
	t.Setenv("HOME", here+"/home")
	r.write("home/p.yaml", plainProfile)
	r.write("home/w.yaml", "waivers: []")
	r.want("run --target=~/p.yaml --waivers ~/w.yaml --out=~/o --shard 1/1", 0, here+"/home/o/report.html")
	r.want("report merge ~/o --out ~/m", 0)
	r.want("report diff ~/o ~/m/report.json", 0)
	r.want("run --against=~/o --out ~/o --bogus", 2)
	if _, err := os.Stat("~"); err == nil || r.files("home/o/report.json.previous") == "" {
		t.Error("a folder named ~ was made, or the earlier report was not set aside")
	}
	t.Setenv("HOME", "")
	r.want("run --out ~/o", 2, "~/o: $HOME is not defined")
}

func TestTheProfilesGapsAreNamedBesideTheVerdict(t *testing.T) {
	r := newRig(t)
	r.write(defaultProfile, "extends: thothii\nstack: {command: [x]}\noperations: {search: null}\nlacks: {postgres: files only, replay: none yet}")
	r.statuses["3.10/replay"], r.said = verdict.Skipped, "none yet"
	r.during = func(o *runner.Outcome) error { o.OpenNetwork = true; return nil }
	says := []string{"lacks postgres: files only [3.1/stale-cursor]", "lacks replay: none yet [3.10/replay]", "does not bind these operations: search", "an open network"}
	if output := r.want("run --shard 1/1", 0, says...); strings.Contains(output, "Skipped") {
		t.Errorf("the skipped check is listed twice:\n%s", output)
	}
	r.want("report merge "+defaultOut+" --out m", 0, says...)
	r.want("report render m --format markdown", 0, says...)
	r.want("repro 3.1", 0, says[0], says[3])
	r.during = nil
	if output := r.want("run G1", 0); strings.Contains(output, "Not judged") || strings.Contains(output, "network") {
		t.Errorf("a run that left nothing out says:\n%s", output)
	}
}

func TestATeamsOwnFindings(t *testing.T) {
	r := newRig(t)
	for _, id := range []string{"acme.1", "acme.10", "team"} {
		r.findings = append(r.findings, catalog.Finding{ID: id, Severity: catalog.High, Checks: []catalog.Check{{ID: id + "/some-name", Tier: catalog.Required}}})
		r.statuses[id+"/some-name"] = verdict.Fail
	}
	r.write("w.yaml", "waivers: [{id: acme.1, reason: soon, expires: 2999-01-01}, {id: team/some-name, reason: soon, expires: 2999-01-01}]")
	r.want("run --waivers w.yaml --shard 1/2 --out 1", 0, "WAIVED acme.1\n", "WAIVED team\n")
	r.want("run --waivers w.yaml --shard 2/2 --out 2 --seed 9", 1)
	r.want("report merge 1 2 --out all", 1, "1 deciding check failed", "repro acme.10/some-name --target thothcheck.yaml --driver local --seed 9\n")
	for _, format := range []string{"markdown", "junit", "html", "github"} {
		r.want("report render all --format "+format, 0, "acme.10/some-name")
	}
	r.want("explain team", 0, "team/some-name")
	r.want("repro acme.1", 1, "acme.1/some-name")
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestNoCommandExitsZeroWhenItsOutputIsLost(t *testing.T) {
	r := newRig(t)
	for _, line := range []string{
		"run", "nightly", "explore", "list", "list --json", "explain G1", "version", "--help", "completion bash", "init --base",
		"report render " + defaultOut, "report render --format html " + defaultOut, "report diff " + defaultOut + " " + defaultOut,
		"waive --reason x --expires 2999-01-01 " + defaultOut,
	} {
		var said strings.Builder
		app := r.app(&said)
		app.Stdout = fullDisk{}
		if exit := app.Main(r.ctx, strings.Fields(line)); exit != 2 || !strings.Contains(said.String(), "no space left") {
			t.Errorf("%s: exit %d:\n%s", line, exit, &said)
		}
	}
}

func TestATitlesEscapesAreSpelledOut(t *testing.T) {
	r := newRig(t)
	r.write(defaultProfile, plainProfile+"checks: [checks/**/*.yaml]\n")
	r.write("checks/s.yaml", "version: 1\nid: team/x\nsteps: [list]\n"+`title: &t "a\e[2J\x9b1m\u202e ##[error]b"`+"\nabout: *t\n")
	for _, line := range []string{"list", "list --json", "explain team"} {
		if said := r.want(line, 0, "team/x"); strings.ContainsAny(said, "\x1b\u009b\u202e") || strings.Contains(said, "##[") {
			t.Errorf("%s: %q", line, said)
		}
	}
}

func TestReportsTakeThePlaceOfNoOtherFile(t *testing.T) {
	for _, name := range []string{"summary.md", "report.json", "report.html", "junit.xml"} {
		r := newRig(t)
		r.write(name, "my notes on thothcheck")
		if r.want("run --out .", 2, name+" is no report"); r.files(name) != "my notes on thothcheck" {
			t.Errorf("%s is lost", name)
		}
	}
}
