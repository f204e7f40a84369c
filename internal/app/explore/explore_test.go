package explore

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/app/runner"
	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/report"
	"github.com/thothcheck/thothcheck/internal/scenario"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

func newPlan(t *testing.T, scenarios int, overrides string) Plan {
	t.Helper()
	path := filepath.Join(t.TempDir(), "p.yaml")
	if err := os.WriteFile(path, []byte("extends: thothii\nstack: {command: [x]}\n"+overrides), 0o644); err != nil {
		t.Fatal(err)
	}
	p, err := profile.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return Plan{Plan: runner.Plan{Profile: p, Storages: []string{"files"}, Seed: 1}, For: time.Hour, Most: scenarios,
		Dir:   filepath.Join(t.TempDir(), "saved"),
		Clean: func(text string) string { return text }, Tell: func(string) {}, Progress: func(string) {}}
}

// model stands in for a stack. It breaks each rule on the scenarios that have all of that rule's words.
type model struct {
	t      *testing.T
	faults map[string][]string
	// change may alter a trial.
	change func(t *trial, fresh bool)
	// varied leaves out the plain twins.
	played, varied []string
}

func (m *model) play(_ context.Context, all steps, how manner) (t trial) {
	if err := scenario.Validate(all); err != nil {
		m.t.Errorf("%v is not valid: %v", all, err)
	}
	text := fmt.Sprint(all)
	m.played = append(m.played, text)
	if !how.learn {
		m.varied = append(m.varied, text)
	}
	for range all {
		t.Steps = append(t.Steps, scenario.Played{Calls: [][]string{{"session", "write", "s-123"}}})
	}
	for check, words := range m.faults {
		if !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) }) {
			t.Broken = append(t.Broken, history.Violation{Check: check, Expected: "it holds", Observed: "it <b>broke</b>"})
		}
	}
	if m.change != nil {
		m.change(&t, how.haste == 0)
	}
	return t
}

func (m *model) search(ctx context.Context, plan Plan) *report.Report {
	s := newSearch(plan)
	s.deadline = time.Now().Add(plan.For)
	s.work(ctx, m.play)
	outcome, planned := s.outcome(), map[string]int{}
	for _, result := range outcome.Results {
		planned[result.Check] = 1
	}
	r := &report.Report{Schema: report.Schema, Exploration: &outcome.Exploration, Shard: plan.Shard, Started: time.Now()}
	r.SetResults(Findings(), planned, outcome.Results)
	r.Judge()
	return r
}

var twoFaults = map[string][]string{"progress/death-seen": {"subscribe", "kill_pi"}, "ownership/no-orphan": {"hold_tht: {words: [session, write]}", "delete", "resume"}}

func TestEachFaultIsShrunkSavedAndReportedOnce(t *testing.T) {
	// The race needs a held call, and must not wait for the whole sweep.
	plan := newPlan(t, 300, "")
	r := (&model{t: t, faults: twoFaults}).search(t.Context(), plan)
	if r.ExitCode() != verdict.ExitReject || len(r.Exploration.Violations) != 2 || r.Exploration.Scenarios != 300 {
		t.Fatalf("exit %d, with %+v", r.ExitCode(), r.Exploration.Violations)
	}
	for _, v := range r.Exploration.Violations {
		saved, err := scenario.Read(v.File)
		if err != nil || len(saved.Steps) != len(twoFaults[v.Check])+1 || v.Reproduced != 1 || !strings.HasPrefix(saved.ID, v.Check) {
			t.Errorf("%+v (%v)", v, err)
		}
	}

	out := t.TempDir()
	if err := r.Write(out); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"report.json", "report.html", "summary.md", "junit.xml"} {
		text, _ := os.ReadFile(filepath.Join(out, name))
		lacksGrid := strings.HasPrefix(name, "report.") && !strings.Contains(string(text), "drop_connections")
		if !strings.Contains(string(text), "kill_pi: {session: a}") || lacksGrid ||
			name == "report.html" && strings.Contains(string(text), "<b>broke") {
			t.Errorf("%s lacks the steps or the grid, or has the target's text as markup", name)
		}
	}

	plan.Most = 2
	first := r.Exploration.Violations[0]
	edited := "# my note\n" + first.Scenario
	if err := os.WriteFile(first.File, []byte(edited), 0o644); err != nil {
		t.Fatal(err)
	}
	if again := (&model{t: t, faults: twoFaults}).search(t.Context(), plan); len(again.Exploration.Violations) != 2 {
		t.Errorf("the next search does not begin with what was saved: %+v", again.Exploration.Violations)
	}
	if text, _ := os.ReadFile(first.File); string(text) != edited {
		t.Errorf("an edited scenario was overwritten with:\n%s", text)
	}
	if files, _ := os.ReadDir(plan.Dir); len(files) != 2 {
		t.Errorf("the same faults were saved again: %v", files)
	}

	// The third covers nothing tonight, and is not stale for that.
	for _, id := range []string{"progress/death-seen", "ownership", "ledger/only-grows"} {
		if r.ExitCode() == verdict.ExitAccept != (id == "ledger/only-grows") {
			t.Errorf("exit %d with the waivers %v", r.ExitCode(), r.Policy.Waivers)
		}
		r.Policy.Waivers = append(r.Policy.Waivers, verdict.Waiver{ID: id, Expires: "2999-01-01"})
		r.Judge()
	}
	if r.ExitCode() != verdict.ExitAccept {
		t.Errorf("with every violation waived: %v", r.Causes)
	}
}

func TestWhatDoesNotReproduceNeverRejects(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*trial, bool)
		exit   int
	}{
		"a violation that a fresh stack does not show": {func(t *trial, fresh bool) {
			if fresh {
				t.Broken = nil
			}
		}, verdict.ExitInconclusive},
		"a target that is only slow": {func(t *trial, fresh bool) {
			if t.GaveUp = !fresh && t.Broken != nil; fresh {
				t.Broken = nil
			}
		}, verdict.ExitAccept},
		"a stack that does not start": {func(t *trial, _ bool) { *t = trial{err: errors.New("no stack")} }, verdict.ExitInconclusive},
	} {
		if r := (&model{t: t, faults: twoFaults, change: c.change}).search(t.Context(), newPlan(t, 150, "")); r.ExitCode() != c.exit {
			t.Errorf("%s: exit %d, with %v", name, r.ExitCode(), r.Causes)
		}
	}
	if r := (&model{t: t}).search(t.Context(), newPlan(t, fewestScenarios-1, "")); r.ExitCode() != verdict.ExitInconclusive {
		t.Errorf("a search that did too little exits %d", r.ExitCode())
	}
}

func TestAnInterruptKeepsTheSuspicion(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	r := (&model{t: t, faults: twoFaults, change: func(t *trial, fresh bool) {
		if fresh {
			*t = trial{err: context.Canceled}
			interrupt()
		}
	}}).search(ctx, newPlan(t, 500, ""))
	if found := r.Exploration.Violations; len(found) != 1 || found[0].Reproduced != 0 {
		t.Fatalf("%+v", found)
	} else if _, err := scenario.Read(found[0].File); err != nil {
		t.Error(err)
	}
}

func TestShardsSearchApartAndMerge(t *testing.T) {
	var reports []*report.Report
	var played [][]string
	for i := range 2 {
		plan, m := newPlan(t, 300, ""), &model{t: t}
		plan.Shard = catalog.Shard{Index: i + 1, Count: 2}
		m.search(t.Context(), plan)
		played = append(played, m.varied[:30])
		reports = append(reports, (&model{t: t, faults: twoFaults}).search(t.Context(), plan))
	}
	if slices.ContainsFunc(played[0], func(text string) bool { return slices.Contains(played[1], text) }) {
		t.Error("both shards begin with one scenario")
	}
	whole, err := report.Merge(reports)
	if err != nil {
		t.Fatal(err)
	}
	starts := func(r *report.Report) int { return r.Exploration.Coverage.Counts["start"][noFault] }
	if e := whole.Exploration; whole.ExitCode() != verdict.ExitReject || e.Scenarios != 600 || len(e.Violations) != 2 || len(whole.Causes) != 2 ||
		starts(whole) != starts(reports[0])+starts(reports[1]) {
		t.Errorf("%v, %+v", whole.Causes, e.Violations)
	}
}

func TestASeedFixesTheSearchAndUnboundActionsAreLeftOut(t *testing.T) {
	const unbound = "operations: {delete: null}\n"
	first, second := &model{t: t}, &model{t: t}
	r := first.search(t.Context(), newPlan(t, 200, unbound))
	if second.search(t.Context(), newPlan(t, 200, unbound)); !slices.Equal(first.played, second.played) {
		t.Error("one seed gave two searches")
	}
	if strings.Contains(strings.Join(first.played, ""), "delete") || !strings.Contains(fmt.Sprint(r.Exploration.LeftOut), "does not bind delete") ||
		r.ExitCode() != verdict.ExitAccept {
		t.Errorf("exit %d, leaving out %v", r.ExitCode(), r.Exploration.LeftOut)
	}
}

func TestFaultsOfOneRuleAreToldApartByTheirSpot(t *testing.T) {
	m := &model{t: t}
	m.change = func(t *trial, _ bool) {
		for _, verb := range []string{"delete", "kill_pi"} {
			if strings.Contains(m.played[len(m.played)-1], verb) && t.Broken == nil {
				t.Broken = []history.Violation{{Check: "ownership/stays-up", Expected: "it holds", Observed: "it crashed", Spot: verb}}
			}
		}
	}
	if found := m.search(t.Context(), newPlan(t, 200, "")).Exploration.Violations; len(found) != 2 {
		t.Errorf("%+v", found)
	}
}

func TestAViolationWithNoFaultDoesNotHideOneByOtherActions(t *testing.T) {
	m := &model{t: t}
	m.change = func(t *trial, _ bool) {
		if text := m.played[len(m.played)-1]; strings.Contains(text, "unarchive") || strings.Contains(text, "model_error") {
			t.Broken = []history.Violation{{Check: history.EndSeen.ID, Expected: "it holds", Observed: "it broke"}}
		}
	}
	if found := m.search(t.Context(), newPlan(t, 100, "")).Exploration.Violations; len(found) != 2 {
		t.Errorf("%+v", found)
	}
}

func TestAnActionIsLeftOutOnlyWhenRefusedTwice(t *testing.T) {
	for refusals, want := range map[int]bool{1: false, 2: true} {
		m := &model{t: t}
		m.change = func(t *trial, _ bool) {
			if m.played[len(m.played)-1] == "[list: {named: true}]" && refusals > 0 {
				refusals, t.Steps[0].Refusal = refusals-1, "503"
			}
		}
		if left := m.search(t.Context(), newPlan(t, 40, "")).Exploration.LeftOut; strings.Contains(fmt.Sprint(left), "list was left out") != want {
			t.Errorf("left out: %v, where list should be: %t", left, want)
		}
	}
}

func TestWhatIsOddWithNoFaultIsAQuestionAndNoViolation(t *testing.T) {
	r := (&model{t: t, faults: map[string][]string{history.RunAdvances.ID: {"resume"}}}).search(t.Context(), newPlan(t, 100, ""))
	if r.ExitCode() != verdict.ExitInconclusive || len(r.Exploration.Violations) > 0 || !strings.Contains(fmt.Sprint(r.Findings), "a question about the profile") {
		t.Errorf("exit %d, with %+v", r.ExitCode(), r.Exploration.Violations)
	}
}

func TestASavedTwinHoldsWhatThePlainPlayDid(t *testing.T) {
	m := &model{t: t, faults: map[string][]string{history.SameOutcome.ID: {"restart_backend", "compare"}}}
	m.change = func(t *trial, _ bool) { t.Account = history.Account{"session a resumes": "yes"} }
	found := m.search(t.Context(), newPlan(t, 150, "")).Exploration.Violations
	if len(found) != 1 || !strings.HasSuffix(found[0].Script(), "- restart_backend\n  - compare: {with: {session a resumes: \"yes\"}}") {
		t.Errorf("%+v", found)
	}
}

func TestAnActionThatIsBoundForOneStorageIsLeftOutOnTheOther(t *testing.T) {
	plan := newPlan(t, 1, `operations: {delete: null, delete@postgres: {http: "DELETE /sessions/{{session}}"}}`)
	for storage, want := range map[string]bool{"files": true, "postgres": false} {
		if _, left := boundActions(plan.Profile, storage); strings.Contains(fmt.Sprint(left), "delete was left out") != want {
			t.Errorf("left out on %s: %v, where delete should be: %t", storage, left, want)
		}
	}
}
