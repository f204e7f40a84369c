package thoth_test

import (
	"context"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

func holds()  { Then("it holds", func() { Expect(1).To(Equal(1)) }) }
func breaks() { Expect(1).To(Equal(2), Observed("it is one")) }

func save(app *thoth.App) thoth.Operation { return app.Op(op.SaveSetting).With("text", "x") }

func TestABackendThatExitsIsTheStacksFault(t *testing.T) {
	result := judge(t, newPool(t, "/bin/false"), nil)
	NewWithT(t).Expect(result).To(And(HaveField("Status", verdict.Inconclusive), HaveField("Obstacle", verdict.InStack)))
}

func TestVerbs(t *testing.T) {
	apps := newPool(t, self(t))
	for name, body := range map[string]func(context.Context, *thoth.App){
		"a request is in the history before its answer": func(ctx context.Context, app *thoth.App) {
			hold := app.Inject(ctx, probe.Rule{Hold: true})
			request := save(app).Begin(ctx)
			app.Await(ctx, "", "the hold", app.HeldUp)
			Expect(app.History(ctx).Unanswered()).To(ConsistOf(HaveField("Text", "x")))
			Expect(app.History(ctx).Calm()).To(BeFalse())
			hold.Lift(ctx)
			Expect(request.Reply(ctx)).To(thoth.BeServed())
			Expect(app.History(ctx).Exchanges()).To(ConsistOf(HaveField("Status", 200)))
			Expect(app.History(ctx).Calm()).To(BeTrue())
		},
		"a call is held at its write, and goes on": func(ctx context.Context, app *thoth.App) {
			hold := app.Inject(ctx, probe.Rule{Hold: true, AtWrite: 1})
			request := save(app).Begin(ctx)
			app.Await(ctx, "", "the hold", hold.Holds)
			Expect(app.StateFiles(ctx)).To(BeEmpty())
			hold.Lift(ctx)
			Expect(request.Reply(ctx)).To(thoth.BeServed())
		},
		"files of one name in two state folders are both read": func(ctx context.Context, app *thoth.App) {
			state := &app.Profile.Stack.State
			defer func(usual []string) { *state = usual }(*state)
			*state = []string{"{{data}}/a", "{{data}}/b"}
			app.Scratch(ctx, "a/index", "first")
			app.Scratch(ctx, "b/index", "second")
			Expect(app.StateFiles(ctx)).To(ConsistOf("first", "second"))
		},
		"a call is killed at its write": func(ctx context.Context, app *thoth.App) {
			app.Inject(ctx, probe.Rule{AtWrite: 1})
			Expect(save(app).Try(ctx)).To(thoth.BeRefused())
		},
		"writes are refused until the fault is lifted, also as root": func(ctx context.Context, app *thoth.App) {
			fault := app.RefuseWrites(ctx)
			Expect(save(app).Try(ctx)).To(thoth.BeRefused())
			fault.Lift(ctx)
			Expect(save(app).Try(ctx)).To(thoth.BeServed())
		},
		"a client that follows comes back with its cursor until it is refused": func(ctx context.Context, app *thoth.App) {
			client := app.Session("a", history.Text{}).Follow(ctx, "tab")
			app.Await(ctx, "", "the refusal", client.Ended)
			Expect(client.All()).To(HaveExactElements(HaveField("ID", "1"), HaveField("ID", "2")))
			Expect(client.Refusal().Status).To(Equal(204))
			Expect(history.Select[history.Disconnected](app.History(ctx), nil)).To(HaveLen(2))
		},
		"one that subscribes does not": func(ctx context.Context, app *thoth.App) {
			client := app.Session("a", history.Text{}).Subscribe(ctx, "1")
			app.Await(ctx, "", "the end", client.Ended)
			Expect(client.All()).To(HaveExactElements(HaveField("ID", "2")))
			Expect(client.Refusal()).To(BeNil())
		},
		"a turn needs an agent": func(ctx context.Context, app *thoth.App) {
			Expect(app.Session("a", history.Text{}).BeginFailing(ctx, "it fails")).To(BeNil())
		},
		"a restart and SIGTERM are no crash": func(ctx context.Context, app *thoth.App) {
			app.RestartBackend(ctx)
			app.Terminate(ctx).Lift(ctx)
			Expect(app.History(ctx)).To(And(history.Uphold(history.StaysUp), history.Uphold(history.ExitsWhenTold)))
		},
	} {
		got := judge(t, apps, func(ctx context.Context, app *thoth.App) { Then(name, func() { body(ctx, app) }) })
		if got.Status != verdict.Pass {
			t.Errorf("%s: got %s: %s%s", name, got.Status, got.Reason, got.Observed)
		}
	}
}

func TestNothingPassesOnWhatWasNotSeen(t *testing.T) {
	apps := newPool(t, self(t))
	beside := func(ctx context.Context, app *thoth.App, verbs func()) *thoth.Pending {
		return app.Meanwhile(ctx, func(context.Context) thoth.Reply { verbs(); return thoth.Reply{} })
	}
	for name, c := range map[string]struct {
		body   func(context.Context, *thoth.App)
		status verdict.Status
		says   string
	}{
		"a quiet window on a live backend": {func(ctx context.Context, app *thoth.App) { app.Quiet(ctx, time.Millisecond); holds() }, verdict.Pass, ""},
		"a quiet window on a frozen backend": {func(ctx context.Context, app *thoth.App) {
			app.Get(ctx, "backend", "/freeze")
			app.Quiet(ctx, time.Second)
			holds()
		}, verdict.Inconclusive, "the backend answered nothing"},
		"a fault that never fired": {func(ctx context.Context, app *thoth.App) {
			app.Inject(ctx, probe.Rule{Args: []string{"typo"}, Hang: true})
			save(app).Do(ctx)
			holds()
		}, verdict.Inconclusive, "`tht typo` never fired"},
		"a failure under such a fault": {func(ctx context.Context, app *thoth.App) {
			app.Inject(ctx, probe.Rule{Hang: true})
			Then("it is two", breaks)
		}, verdict.Inconclusive, "never fired"},
		"a kill at a write that never came": {func(ctx context.Context, app *thoth.App) {
			app.Inject(ctx, probe.Rule{AtWrite: 99})
			save(app).Do(ctx)
			holds()
		}, verdict.Inconclusive, "never fired"},
		"a rule that was not exercised": {func(ctx context.Context, app *thoth.App) {
			save(app).Do(ctx)
			Then("the setting is kept", func() { Expect(app.History(ctx)).To(history.Uphold(history.SettingSerial)) })
		}, verdict.Inconclusive, "nothing put this rule to the test"},
		"a promise that the check does not own": {func(ctx context.Context, app *thoth.App) {
			app.Get(ctx, "backend", "/exit")
			app.Await(ctx, "", "the exit", func() bool { return history.Has[history.BackendStop](app.History(ctx), nil) })
			holds()
		}, verdict.Pass, "ownership/stays-up was broken too"},
		"an expectation that fails beside the check": {func(ctx context.Context, app *thoth.App) {
			beside(ctx, app, breaks).Reply(ctx)
			holds()
		}, verdict.Inconclusive, "it is one"},
		"one whose reply nobody asks for": {func(ctx context.Context, app *thoth.App) {
			beside(ctx, app, breaks)
			holds()
		}, verdict.Inconclusive, "it is one"},
		"a Then that fails beside the check": {func(ctx context.Context, app *thoth.App) {
			beside(ctx, app, func() { Then("it is two", breaks) }).Reply(ctx)
		}, verdict.Fail, "it is one"},
	} {
		got := judge(t, apps, c.body)
		if text := got.Reason + got.Observed + strings.Join(got.Notes, " "); got.Status != c.status || !strings.Contains(text, c.says) {
			t.Errorf("%s: got %s: %s", name, got.Status, text)
		}
	}
}
