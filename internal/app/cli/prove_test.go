package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/thothcheck/thothcheck/internal/app/runner"
	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

// fixedApp is a repository in app, with a commit that fixes each of the findings 7.1 and 7.2. Each finding's check
// takes its status from the first word of a file, in whichever tree it is run on.
func fixedApp(t *testing.T) *rig {
	r := newRig(t)
	r.write("app/.gitignore", "deps\n")
	r.write("app/deps/library", "installed")
	for _, id := range []string{"7.1", "7.2"} {
		r.findings = append(r.findings, catalog.Finding{ID: id, Severity: catalog.Low, Title: "It is broken", Fixed: "It works",
			Checks: []catalog.Check{{ID: id + "/works", Tier: catalog.Required}, {ID: id + "/control", Tier: catalog.Required}}})
		r.write("app/"+id, "fail\none\ntwo\nthree\n")
	}
	r.git("-C", "app", "init", "-q")
	r.commit("audited")
	for _, id := range []string{"7.1", "7.2"} {
		r.write("app/"+id, "pass\none\ntwo\nthree\n")
		r.commit("fix-" + id)
	}
	r.fixes("7.1: {commits: [fix-7.1]}, 7.2: {commits: [fix-7.1..fix-7.2]}")
	r.during = func(o *runner.Outcome) error {
		tree := r.plans[len(r.plans)-1].Profile.Checkout
		if r.files(tree+"/deps/library") != "installed" {
			t.Errorf("%s lacks the untracked files", tree)
		}
		for i, run := range o.Results {
			if id, ok := strings.CutSuffix(run.Check, "/works"); ok {
				status := strings.Fields(r.files(filepath.Join(tree, "*"+id)))[0]
				o.Results[i].Status, o.Results[i].Observed, o.Results[i].Reason = verdict.Status(status), "it broke", "no build"
			}
		}
		return nil
	}
	return r
}

func (r *rig) commit(tag string) {
	r.git("-C", "app", "add", ".")
	r.git("-C", "app", "commit", "-qm", tag)
	r.git("-C", "app", "tag", tag)
}

func (r *rig) fixes(entries string) {
	r.write(defaultProfile, plainProfile+"checkout: app\nfixes: {"+entries+"}\n")
}

func TestProveJudgesBothTreesAndChangesNeither(t *testing.T) {
	r := fixedApp(t)
	r.write("app/.gitignore", "deps\n# not committed\n")
	state := func() (all string) {
		_ = filepath.Walk("app", func(path string, info os.FileInfo, _ error) error {
			all += path + info.ModTime().String()
			return nil
		})
		return all
	}
	before := state()
	here, _ := os.Getwd()
	t.Setenv("GIT_DIR", here+"/app/.git") // As in a hook.
	r.want("prove", 0, "2 of 2 fixed and proved", "FIXED AND PROVED 7.1 It works", "7.1/works passes", ", it fails: it broke")
	r.want("prove --before audited", 0, "2 of 2 fixed and proved")
	for _, file := range []string{"report.html", "summary.md", "junit.xml"} {
		if text := r.files(defaultOut + "/" + file); !strings.Contains(text, "7.2/works passes") || !strings.Contains(text, "it fails: it broke") {
			t.Errorf("%s lacks the evidence:\n%s", file, text)
		}
	}
	r.want("prove --before fix-7.1", 3, "NOT PROVED 7.1", "it passed without its fix", "FIXED AND PROVED 7.2")
	r.want("nightly --prove", 0, "2 of 2 fixed and proved")
	r.want("prove --before fix-7.1 --shard 1/2 --out 1", 0)
	r.want("prove --before fix-7.1 --shard 2/2 --out 2", 0)
	r.want("report merge 1 2", 3, "1 of 2 fixed and proved")
	if state() != before {
		t.Error("the checkout or its git state has changed")
	}
}

func TestAFindingThatIsNotProvedSaysWhy(t *testing.T) {
	r := fixedApp(t)
	r.write("app/7.1", "inconclusive\none\ntwo\nthree\n")
	r.commit("unbuilt")
	r.want("prove 7.1", 3, "the present tree could not be judged: no build")
	r.write("app/7.1", "fail\n")
	r.want("prove", 1, "STILL FAILING 7.1 It is broken", "FIXED AND PROVED 7.2")
	r.write("app/7.1", "pass now\n")
	r.want("prove 7.1 --before unbuilt", 3, "could not be built or bound: no build")
	r.want("prove 7.1", 3, "does not come out of the present tree")
}

func TestAFixComesOutOfATreeThatHasMovedOn(t *testing.T) {
	r := fixedApp(t)
	r.write("fix.patch", strings.ReplaceAll(r.git("-C", "app", "show", "fix-7.2")+"\n", "\n", "\r\n"))
	r.fixes("7.1: {commits: [fix-7.1]}, 7.2: {patch: fix.patch}")
	r.git("-C", "app", "mv", "7.1", "moved-7.1")
	r.write("app/7.2", "pass\none\ntwo\nthree and more\n")
	r.commit("later")
	r.want("prove", 0, "2 of 2 fixed and proved", "without fix.patch")
	if err := os.RemoveAll("app/.git"); err != nil {
		t.Fatal(err)
	}
	r.want("prove 7.2", 0, "1 of 1 fixed and proved", "not tried without their fixes. [7.1]")
}

func TestProveRefusesBadInputBeforeAnythingRuns(t *testing.T) {
	r := fixedApp(t)
	for line, cause := range map[string]string{"--before gone": `no commit "gone"`, "--before=": "is empty", "--before audited..HEAD": "not a range",
		"7.1/works": "whole findings", "G1": "give the commits or the patch", "--target reference": "a checkout of your own"} {
		r.want("prove "+line, 2, cause)
	}
	for entries, cause := range map[string]string{"": "lists no fixes", "7.3: {commits: [HEAD]}": "the nearest is",
		"7.1: {commits: [1234567]}": `no commit "1234567"`, "7.1: {patch: gone.patch}": "gone.patch"} {
		r.fixes(entries)
		r.want("prove", 2, cause)
	}
	if len(r.plans) > 0 {
		t.Errorf("%d runs were started", len(r.plans))
	}
}
