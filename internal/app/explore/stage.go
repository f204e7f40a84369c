package explore

import (
	"context"
	"sync"
	"time"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/pool"
	"github.com/thothcheck/thothcheck/internal/scenario"
)

// manner says how a scenario is played.
type manner struct {
	storage string
	// haste is the player's. With none the play takes a fresh stack, forks no tht, and waits as long as the gate does.
	haste time.Duration
	learn bool
}

// trial is one play of a scenario.
type trial struct {
	scenario.Outcome
	// compare is the step that was added to compare it with its twin.
	compare step
	// exercised names the rules that it put to the test.
	exercised []string
	evidence  evidence.Evidence
	seconds   float64
	// err says why nothing can be concluded from it.
	err error
}

// stage plays scenarios, one at a time.
type stage func(ctx context.Context, all steps, how manner) trial

type liveStage struct {
	stacks    *pool.Pool
	controls  *scenario.Controls
	piVersion *sync.Map
}

func (l *liveStage) play(ctx context.Context, all steps, how manner) (t trial) {
	if how.haste == 0 {
		if t.err = l.stacks.Close(); t.err != nil {
			return t
		}
	}
	l.stacks.Forks = how.haste != 0
	app, began := thoth.NewApp(l.stacks.Lease(how.storage), 0), time.Now()
	t.err = thoth.Catch(func() {
		app.Boot(ctx)
		if _, known := l.piVersion.Load("pi"); !known {
			l.piVersion.Store("pi", app.PiVersion(ctx))
		}
		narrate := func(text string, body func()) {
			app.Trail.Add(time.Now(), evidence.Step, text)
			body()
		}
		t.Outcome = scenario.Play(ctx, app, all, scenario.Options{Haste: how.haste, Learn: how.learn, Controls: l.controls, Step: narrate})
	})
	for _, rule := range history.Rules() {
		if t.History != nil && len(rule.Cases(t.History)) > 0 {
			t.exercised = append(t.exercised, rule.ID)
		}
	}
	t.History, t.seconds = nil, time.Since(began).Seconds()
	app.Close()
	if unsound := app.Conclude(ctx, t.err == nil && t.Broken == nil); unsound != nil && t.err == nil {
		t.err, t.Broken = thoth.Classify(unsound), nil
	}
	for i := range t.Broken {
		t.Broken[i].Observed = app.Trail.Stable(t.Broken[i].Observed)
	}
	t.evidence = app.Trail.Evidence()
	return t
}
