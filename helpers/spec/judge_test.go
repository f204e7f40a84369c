package spec

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/catalog"
	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/helpers/verdict"
)

func holds()  { gomega.Expect(1).To(gomega.Equal(1)) }
func breaks() { gomega.Expect(1).To(gomega.Equal(2), Observed("one,\nwith hunter2hunter2")) }

func judged(body func()) verdict.Result {
	app := &thoth.App{Profile: &profile.Profile{}, Trail: evidence.NewTrail([]string{"hunter2hunter2"})}
	app.Profile.Timeouts.Step.Duration = time.Minute
	check := Required("name", "title", func(context.Context, *thoth.App) { body() }).Offline()
	return execute(context.Background(), check, app, func(string) {}).result(app.Profile)
}

func TestACheckThatNeverEndsIsInconclusive(t *testing.T) {
	app := &thoth.App{Profile: &profile.Profile{}, Trail: evidence.NewTrail(nil)}
	app.Profile.Timeouts.Step.Duration = time.Microsecond
	check := Required("name", "title", func(ctx context.Context, _ *thoth.App) {
		<-ctx.Done()
		Then("x", breaks)
	}).Offline()
	if got := execute(t.Context(), check, app, func(string) {}).result(app.Profile); got.Status != verdict.Inconclusive {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyAnExpectationInsideThenFails(t *testing.T) {
	unbound := func() { Prove(false, "operations.resume", "no such route") }
	for name, c := range map[string]struct {
		body func()
		want verdict.Status
	}{
		"a Then that holds":            {func() { Then("x", holds) }, verdict.Pass},
		"a Then that breaks":           {func() { Given("x", holds); Then("x", breaks) }, verdict.Fail},
		"no Then":                      {func() { Given("x", holds) }, verdict.Inconclusive},
		"a broken Given":               {func() { Given("x", breaks); Then("x", holds) }, verdict.Inconclusive},
		"a broken When":                {func() { When("x", breaks) }, verdict.Inconclusive},
		"a bare expectation":           {func() { Then("x", holds); breaks() }, verdict.Inconclusive},
		"a Given inside a Then":        {func() { Then("x", func() { Given("y", breaks) }) }, verdict.Inconclusive},
		"a binding error in a Then":    {func() { Then("x", unbound) }, verdict.Inconclusive},
		"a binding error after a Then": {func() { Then("x", holds); unbound() }, verdict.Inconclusive},
		"a stack error in a Then":      {func() { Then("x", func() { panic(&thoth.StackError{Err: errors.New("gone")}) }) }, verdict.Inconclusive},
		"a bug in the check":           {func() { Then("x", func() { panic("slip") }) }, verdict.Inconclusive},
		"a doubtful row, a good row":   {func() { Row("a", unbound); Row("b", func() { Then("x", holds) }) }, verdict.Inconclusive},
		"a doubtful row, a failed row": {func() { Row("a", unbound); Row("b", func() { Then("x", breaks) }) }, verdict.Fail},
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
	for _, c := range Cases(checks, []string{"postgres"}, 1) {
		got = append(got, c.Check.ID+"@"+c.Storage)
	}
	g := gomega.NewWithT(t)
	g.Expect(got).To(gomega.Equal([]string{"stored@postgres", "files@files", "any@postgres"}))
	g.Expect(Cases(checks, []string{"files", "postgres"}, 2)).To(gomega.HaveLen(8))
}
