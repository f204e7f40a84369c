package explore

import (
	"context"
	"sync"
	"time"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/play"
	"github.com/thothcheck/thothcheck/internal/promise"
)

// manner says how a scenario is played.
type manner struct {
	storage string
	// haste is the player's. With none the play takes a fresh stack, and waits as long as the gate does.
	haste time.Duration
	// reuse lets it take over the session that the last play left, and leave its own.
	reuse bool
}

// trial is one play of a scenario.
type trial struct {
	play.Outcome
	broken   []promise.Violation
	evidence evidence.Evidence
	seconds  float64
	// reused is set if it took over a session.
	reused bool
	// err says why nothing can be concluded from it.
	err error
}

// stage plays scenarios, one at a time.
type stage func(ctx context.Context, all steps, how manner) trial

type liveStage struct {
	stacks    *thoth.Pool
	controls  *play.Controls
	piVersion *sync.Map
	// app stays open for as long as it has a live session.
	app  *thoth.App
	live *play.Live
}

func (l *liveStage) play(ctx context.Context, all steps, how manner) (t trial) {
	if t.reused = how.reuse && l.live != nil && l.app.Storage == how.storage && play.Suits(all); !t.reused {
		_ = l.conclude(ctx, true) // A stack that was not sound is replaced.
		if how.haste == 0 {
			if t.err = l.stacks.Close(); t.err != nil {
				return t
			}
		}
		l.app = l.stacks.App(how.storage, 0)
	}
	app, began := l.app, time.Now()
	t.err = thoth.Catch(func() {
		if !t.reused {
			app.Boot(ctx)
		}
		if _, known := l.piVersion.Load("pi"); !known {
			l.piVersion.Store("pi", app.PiVersion(ctx))
		}
		t.Outcome = play.Play(ctx, app, all, play.Options{Haste: how.haste, Reuse: how.reuse, From: l.live, Controls: l.controls,
			Step: func(text string, body func()) {
				app.Trail.Add(time.Now(), evidence.Step, text)
				body()
			}})
		t.broken = promise.Judge(t.History)
	})
	t.History, t.seconds = promise.History{}, time.Since(began).Seconds()
	if t.err != nil || t.broken != nil {
		t.Left = nil
	}
	if l.live = t.Left; l.live != nil {
		return t
	}
	if unsound := l.conclude(ctx, t.err == nil && t.broken == nil); unsound != nil && t.err == nil {
		t.err, t.broken = thoth.Classify(unsound), nil
	}
	for i := range t.broken {
		t.broken[i].Observed = app.Trail.Stable(t.broken[i].Observed)
	}
	t.evidence = app.Trail.Evidence()
	return t
}

// conclude gives the stack back, if the stage holds one. Its error says that the stack was not sound.
func (l *liveStage) conclude(ctx context.Context, passed bool) error {
	app := l.app
	if l.app, l.live = nil, nil; app == nil {
		return nil
	}
	app.Close()
	return app.Conclude(ctx, passed)
}
