package spec

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/stack"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

func holds()  { gomega.Expect(1).To(gomega.Equal(1)) }
func breaks() { gomega.Expect(1).To(gomega.Equal(2), Observed("one,\nwith hunter2hunter2")) }

func unbound() { Prove(false, "operations.resume", "no such route") }
func lost()    { panic(&thoth.StackError{Err: errors.New("gone")}) }

func judged(body func()) verdict.Result {
	app := &thoth.App{Profile: &profile.Profile{}, Trail: evidence.NewTrail([]string{"hunter2hunter2"})}
	app.Profile.Timeouts.Step.Duration = time.Minute
	check := Required("name", "title", func(context.Context, *thoth.App) { body() }).Offline()
	return execute(context.Background(), check, &execution{app: app, narrate: func(string) {}}).result(app.Profile)
}

func TestACheckThatNeverEndsIsInconclusive(t *testing.T) {
	app := &thoth.App{Profile: &profile.Profile{}, Trail: evidence.NewTrail(nil)}
	app.Profile.Timeouts.Step.Duration = time.Microsecond
	check := Required("name", "title", func(ctx context.Context, _ *thoth.App) {
		<-ctx.Done()
		Then("x", breaks)
	}).Offline()
	if got := execute(t.Context(), check, &execution{app: app, narrate: func(string) {}}).result(app.Profile); got.Status != verdict.Inconclusive {
		t.Errorf("got %+v", got)
	}
}

func TestARehearsalOfRowsOnlySetsTheirScenes(t *testing.T) {
	app := &thoth.App{Profile: &profile.Profile{}, Trail: evidence.NewTrail(nil)}
	app.Profile.Timeouts.Step.Duration = time.Minute
	check := Required("name", "title", func(context.Context, *thoth.App) {
		Then("x", breaks)
		Row("not named", unbound)
		Row("set", func() { Given("x", holds); When("y", unbound) })
		Row("not set", func() { Given("x", unbound) })
	}).Offline().TriedByDoctor(Trial{Name: "line", Rows: []string{"set", "not set"}})

	result, err := NewSuite("", Define(About{ID: "1"}, nil, check)).Rehearse(t.Context(), "1/name", app)

	g := gomega.NewWithT(t)
	g.Expect(err).To(gomega.MatchError(gomega.ContainSubstring("no such route")))
	g.Expect(result.Rows).To(gomega.HaveExactElements(
		gomega.Equal(verdict.Row{Name: "set", Status: verdict.Pass}),
		gomega.And(gomega.HaveField("Name", "not set"), gomega.HaveField("Status", verdict.Inconclusive))))
}

func TestOnlyAnExpectationInsideThenFails(t *testing.T) {
	for name, c := range map[string]struct {
		body func()
		want verdict.Status
	}{
		"a Then that holds":              {func() { Then("x", holds) }, verdict.Pass},
		"a Then that breaks":             {func() { Given("x", holds); Then("x", breaks) }, verdict.Fail},
		"no Then":                        {func() { Given("x", holds) }, verdict.Inconclusive},
		"a broken Given":                 {func() { Given("x", breaks); Then("x", holds) }, verdict.Inconclusive},
		"a broken When":                  {func() { When("x", breaks) }, verdict.Inconclusive},
		"a bare expectation":             {func() { Then("x", holds); breaks() }, verdict.Inconclusive},
		"a Given inside a Then":          {func() { Then("x", func() { Given("y", breaks) }) }, verdict.Inconclusive},
		"a binding error in a Then":      {func() { Then("x", unbound) }, verdict.Inconclusive},
		"a binding error after a Then":   {func() { Then("x", holds); unbound() }, verdict.Inconclusive},
		"a stack error in a Then":        {func() { Then("x", func() { panic(&thoth.StackError{Err: errors.New("gone")}) }) }, verdict.Inconclusive},
		"a bug in the check":             {func() { Then("x", func() { panic("slip") }) }, verdict.Inconclusive},
		"a doubtful row, a good row":     {func() { Row("a", unbound); Row("b", func() { Then("x", holds) }) }, verdict.Inconclusive},
		"a doubtful row, a failed row":   {func() { Row("a", unbound); Row("b", func() { Then("x", breaks) }) }, verdict.Fail},
		"an empty Then":                  {func() { Then("x", func() {}) }, verdict.Inconclusive},
		"an empty Then beside another":   {func() { Then("x", holds); Then("y", func() {}) }, verdict.Inconclusive},
		"an expectation with no matcher": {func() { Then("x", func() { gomega.Expect(1) }) }, verdict.Inconclusive}, //nolint:staticcheck // That is the slip.
		"a row that does not apply":      {func() { Row("a", func() { NotApplicable("no") }); Then("x", holds) }, verdict.Pass},
		"only such a row":                {func() { Row("a", func() { NotApplicable("no") }) }, verdict.Skipped},
		"such a row, and a doubtful one": {func() { Row("a", func() { NotApplicable("no") }); Row("b", lost) }, verdict.Inconclusive},
		"a part that the target lacks":   {func() { NotApplicable("no such thing") }, verdict.Skipped},
		"a failure, then a lack":         {func() { Row("a", func() { Then("x", breaks) }); NotApplicable("no") }, verdict.Fail},
		"a bare one after a row's Then": {func() {
			Row("a", func() { Then("x", unbound) })
			breaks()
		}, verdict.Inconclusive},
	} {
		if got := judged(c.body); got.Status != c.want {
			t.Errorf("%s: got %+v, want %s", name, got, c.want)
		}
	}
}

func TestFailureSaysExpectedAndObservedOnALineEach(t *testing.T) {
	got := judged(func() {
		for _, name := range []string{"first", "second"} {
			Row(name, func() { Then("it is two", breaks) })
		}
	})
	want := "first: one, with [redacted]\nsecond: one, with [redacted]"
	if got.Expected != "it is two" || got.Observed != want {
		t.Errorf("got expected %q and observed %q", got.Expected, got.Observed)
	}
}

func TestCasesFollowEachChecksStorage(t *testing.T) {
	checks := []catalog.Check{{ID: "stored", Stored: true}, {ID: "files", FilesOnly: true}, {ID: "any"}}
	var got []string
	for _, c := range (Suite{}).Cases(checks, []string{"postgres"}, 1) {
		got = append(got, c.Check.ID+"@"+c.Storage)
	}
	g := gomega.NewWithT(t)
	g.Expect(got).To(gomega.Equal([]string{"stored@postgres", "files@files", "any@postgres"}))
	g.Expect(Suite{}.Cases(checks, []string{"files", "postgres"}, 2)).To(gomega.HaveLen(8))
}

func TestEveryRowKeepsItsOutcome(t *testing.T) {
	got := judged(func() {
		Row("good", func() { Then("x", holds) })
		Row("bad", func() { Then("x", breaks) })
		for _, name := range []string{"a", "b", "c"} {
			Row(name, unbound)
		}
		Row("never reached", func() { Then("x", breaks) })
	})
	var rows []string
	for _, row := range got.Rows {
		rows = append(rows, row.Name+" "+string(row.Status)+" "+string(row.Obstacle))
	}
	g := gomega.NewWithT(t)
	g.Expect(got.Status).To(gomega.Equal(verdict.Fail))
	g.Expect(rows).To(gomega.Equal([]string{"good pass ", "bad fail ", "a inconclusive binding", "b inconclusive binding",
		"c inconclusive binding", "never reached not-run binding"}))
}

func TestTheObstacleSaysWhoseFaultItIs(t *testing.T) {
	neverStarted := func() { panic(thoth.Classify(&stack.Error{Key: "stack.command", Err: errors.New("exited")})) }
	for name, c := range map[string]struct {
		body func()
		want verdict.Obstacle
	}{
		"a missing binding":                {unbound, verdict.InBinding},
		"a stack that did not start":       {neverStarted, verdict.InStack},
		"something that the target did":    {func() { thoth.ProveOfTarget(false, "it sent nothing") }, verdict.InTarget},
		"a bug in the check":               {func() { panic("slip") }, verdict.InHarness},
		"no Then":                          {func() {}, verdict.InHarness},
		"a binding, and then a lost stack": {func() { Row("a", unbound); Row("b", lost) }, verdict.InStack},
	} {
		if got := judged(c.body); got.Obstacle != c.want {
			t.Errorf("%s: got %+v, want %s", name, got, c.want)
		}
	}
}

func TestAnInvariantWritesExpectedAndObserved(t *testing.T) {
	got := judged(func() {
		Then("it is whole", func() {
			gomega.Expect(history.Log{history.Review{Size: 3, Recorded: 1, Fault: "the kill"}}).To(history.Uphold(history.AllOrNothing))
		})
	})
	if got.Expected != "it is whole: "+history.AllOrNothing.Promise || got.Observed != "it holds 1 after the kill, and the review has 3 decisions" {
		t.Errorf("got expected %q and observed %q", got.Expected, got.Observed)
	}
}

func TestSuitesKeepTheirIDsApart(t *testing.T) {
	g := gomega.NewWithT(t)
	finding := func(id, check string) Definition {
		return Define(About{ID: id, Severity: Low}, nil, Required(check, "title", nil))
	}
	whole, err := Join(NewSuite("", finding("1.1", "a")), NewSuite("acme", finding("1.1", "a")))
	g.Expect(err).NotTo(gomega.HaveOccurred())
	g.Expect(catalog.IDs(whole.Findings())).To(gomega.Equal([]string{"1.1", "1.1/a", "acme.1.1", "acme.1.1/a"}))
	_, err = Join(NewSuite("", finding("1.1", "a")), NewSuite("", finding("1.1", "b")))
	g.Expect(err).To(gomega.MatchError(gomega.ContainSubstring("two findings or checks have the id 1.1")))
	_, err = Join(NewSuite("acme", finding("1", "a, b")))
	g.Expect(err).To(gomega.MatchError(gomega.ContainSubstring(`"acme.1/a, b" cannot be an id`)))
}
