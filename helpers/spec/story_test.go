package spec

import (
	"context"
	"testing"
	"time"

	"github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/helpers/vary"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

// The gate's cases for these are created, idle and beside; and pi-replaced and at-dialog.
var storyAxes = []vary.Axis{{vary.Stored, vary.Created, vary.PiReplaced}, {vary.Running, vary.Idle, vary.AtDialog}, vary.Company}

func told(plan vary.Plan, tell func(s *vary.Scene)) verdict.Result {
	app := &thoth.App{Profile: &profile.Profile{}, Trail: evidence.NewTrail(nil)}
	app.Profile.Timeouts.Step.Duration, app.Profile.Timeouts.Settle.Duration = time.Minute, time.Minute
	check := Required("name", "title", Story(func(_ context.Context, s *vary.Scene) { tell(s) })).Offline().Under(storyAxes...)
	return execute(context.Background(), check, &execution{app: app, narrate: func(string) {}, plan: plan}).result(app.Profile)
}

func failingIf(broken func(s *vary.Scene) bool) func(*vary.Scene) {
	return func(s *vary.Scene) {
		for _, value := range vary.Departures(storyAxes) {
			s.Has(value)
		}
		Then("x", func() { gomega.Expect(broken(s)).To(gomega.BeFalse(), Observed("broken")) })
	}
}

func scene(status verdict.Status, under ...string) verdict.Scene {
	return verdict.Scene{Under: under, Status: status}
}

func TestAFailureIsCutDownToTheFewestCircumstances(t *testing.T) {
	got := told(vary.Plan{}, failingIf(func(s *vary.Scene) bool { return s.Has(vary.Created) && s.Has(vary.Beside) }))

	g := gomega.NewWithT(t)
	g.Expect(got.Status).To(gomega.Equal(verdict.Fail))
	g.Expect(got.Observed).To(gomega.Equal("a session that the backend created, beside another live session: broken"))
	g.Expect(got.Scenes).To(gomega.HaveExactElements(
		scene(verdict.Fail, "created", "beside"), scene(verdict.Pass, "idle"), scene(verdict.Pass, "pi-replaced", "at-dialog")))
}

func TestAPlainFailureNeedsNoCircumstance(t *testing.T) {
	got := told(vary.Plan{}, failingIf(func(*vary.Scene) bool { return true }))

	gomega.NewWithT(t).Expect(got).To(gomega.And(gomega.HaveField("Observed", "broken"), gomega.HaveField("Scenes", gomega.BeEmpty())))
}

func TestOneThatDoesNotApplyHidesNoOther(t *testing.T) {
	got := told(vary.Plan{}, failingIf(func(s *vary.Scene) bool {
		if s.Has(vary.Created) {
			NotApplicable("never")
		}
		return s.Has(vary.Idle)
	}))

	gomega.NewWithT(t).Expect(got.Scenes).To(gomega.ContainElements(scene(verdict.Fail, "idle"), scene(verdict.Skipped, "created")))
}

func TestPairsFindWhatTheGateDoesNot(t *testing.T) {
	story := failingIf(func(s *vary.Scene) bool { return s.Has(vary.Created) && s.Has(vary.AtDialog) })

	g := gomega.NewWithT(t)
	g.Expect(told(vary.Plan{}, story).Status).To(gomega.Equal(verdict.Pass))
	g.Expect(told(vary.Plan{Pairs: true}, story).Scenes).To(gomega.ContainElement(scene(verdict.Fail, "created", "at-dialog")))
	g.Expect(told(vary.Plan{Only: []string{"created", "at-dialog"}}, story).Status).To(gomega.Equal(verdict.Fail))
}

func TestACircumstanceThatTheStoryIgnoresIsNotJudged(t *testing.T) {
	got := told(vary.Plan{}, func(*vary.Scene) { Then("x", holds) })

	gomega.NewWithT(t).Expect(got).To(gomega.And(gomega.HaveField("Status", verdict.Inconclusive), gomega.HaveField("Obstacle", verdict.InHarness)))
}
