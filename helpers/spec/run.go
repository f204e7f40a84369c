package spec

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

// Rehearse runs a check outside Ginkgo. The error is what kept an inconclusive one from being judged.
func (s Suite) Rehearse(ctx context.Context, id string, app *thoth.App) (verdict.Result, error) {
	found := execute(ctx, s.check(id), &execution{app: app, narrate: func(string) {}, rehearsed: s.Trial(id).Rows})
	result := found.result(app.Profile)
	if result.Status != verdict.Inconclusive {
		return result, nil
	}
	return result, found.obstacle()
}

func run(ctx context.Context, check Check, c Case, app *thoth.App, narrate func(string)) (result verdict.Result, found *outcomes) {
	began := time.Now()
	if reason, lacks := app.Profile.Lacks[c.Check.Part]; lacks {
		found = &outcomes{skipped: reason}
	} else if reason, lacks := app.Profile.Lacks[c.Storage]; lacks {
		found = &outcomes{skipped: reason}
	} else {
		found = execute(ctx, check, &execution{app: app, narrate: narrate, plan: c.Scenes})
	}
	result = found.result(app.Profile)
	result.Check, result.Storage, result.Repeat = c.Check.ID, c.Storage, c.Repeat
	result.Seconds = time.Since(began).Round(time.Millisecond).Seconds()
	result.Evidence = app.Trail.Evidence()
	return result, found
}

func execute(ctx context.Context, check Check, e *execution) *outcomes {
	current, e.Check, e.vouched = e, check, map[*thoth.Fault]bool{}
	app, found := e.app, &e.outcomes
	gomega.RegisterTestingT(assertions{current})
	defer gomega.RegisterFailHandler(ginkgo.Fail)
	limit := longestCheck(app.Profile.Timeouts) * time.Duration(1+len(e.plan.Sets(check.axes)))
	limited, pause, cancel := withLimit(ctx, limit)
	defer cancel()
	current.ctx, current.pause = limited, pause
	booted := false
	current.attempt(func() {
		if !check.offline {
			app.Boot(limited)
			booted = true
		}
		check.body(limited, app)
	})
	if booted && found.unjudged() > 0 {
		// Whichever step met a dead backend has blamed its own line of the profile.
		_ = thoth.Catch(func() { found.backendExited = !app.BackendRuns(limited) })
	}
	_ = thoth.Catch(func() { current.noteOtherRules(app.History(limited)) }) // Conclude tells of a stack that has gone.
	app.Close()
	if limited.Err() != nil && ctx.Err() == nil {
		return voided(&thoth.BindingError{Key: "timeouts.step", Problem: fmt.Sprintf("the check had not ended after %s", limit)})
	}
	if check.offline {
		return found
	}
	err := app.Conclude(ctx, found.unjudged() == 0 && found.failedAt.FileName == "")
	if _, isExpectation := errors.AsType[*unmet](err); isExpectation {
		current.record(err)
	} else if err != nil {
		return voided(thoth.Classify(err))
	}
	return found
}

// longestCheck is the last resort against a wait that has no limit of its own. No healthy check comes near it.
func longestCheck(t profile.Timeouts) time.Duration {
	longest := max(t.Longest(), t.Ping.Duration, t.Ollama.Duration, t.Configure.Duration)
	return 20*t.Step.Duration + t.Start.Duration + 4*(longest+t.Grace.Duration+t.Settle.Duration)
}
