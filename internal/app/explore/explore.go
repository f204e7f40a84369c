// Package explore searches a live target for scenarios that break a promise. It knows the format's actions and
// faults, and the calls that it sees them make, and nothing of any one fault.
package explore

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/thothcheck/thothcheck/helpers/catalog"
	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/report"
	"github.com/thothcheck/thothcheck/helpers/stack"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/helpers/verdict"
	"github.com/thothcheck/thothcheck/internal/play"
	"github.com/thothcheck/thothcheck/internal/pool"
	"github.com/thothcheck/thothcheck/internal/promise"
	"github.com/thothcheck/thothcheck/internal/scenario"
)

// Plan is what to search.
type Plan struct {
	Profile  *profile.Profile
	Driver   string
	Storages []string
	// For is how long new scenarios are begun. A suspicion that is then being confirmed takes longer.
	For   time.Duration
	Seed  int64
	Jobs  int
	Shard catalog.Shard
	// Dir is where scenarios are saved. Those that it holds already are played first.
	Dir string
	// Scenarios, unless zero, ends the search after that many.
	Scenarios int
	// Walk draws every step at random, with no plan and no memory of what was covered. The benchmark compares with it.
	Walk bool
	// Hide hears the run's secrets before anything could show them, and Clean takes them out of a text.
	Hide  func(secrets ...string)
	Clean func(string) string
	// Tell hears news, and Progress a line that replaces the one before. They are called one at a time.
	Tell, Progress func(line string)
}

// Outcome is what a search found.
type Outcome struct {
	Exploration report.Exploration
	// Results are for the checks of Findings.
	Results                  []verdict.Result
	Driver, Image, PiVersion string
	NamedImages              map[string]string
	OpenNetwork              bool
}

// trial is one play of a scenario.
type trial struct {
	play.Outcome
	broken   []promise.Violation
	evidence evidence.Evidence
	// err says why nothing can be concluded from it.
	err error
}

// stage plays scenarios, one at a time. With no patience it takes a fresh stack, and waits as long as the gate does.
type stage func(ctx context.Context, storage string, steps []scenario.Step, patience time.Duration) trial

// Run searches until the time is up or the context ends. A stack that does not come up is no error: the search is
// then inconclusive.
func Run(ctx context.Context, plan Plan) (Outcome, error) {
	s := newSearch(plan)
	site, err := stack.Open(ctx, plan.Profile, stack.Options{Driver: plan.Driver, Note: plan.Tell})
	if errors.Is(err, stack.ErrUnsuited) {
		return Outcome{}, err
	} else if err != nil {
		s.obstacle = thoth.Classify(err)
		return s.outcome(), nil
	}
	plan.Hide(site.Secrets()...)
	spares := plan.Jobs
	if pool.OneStackAtATime(site, plan.Profile) {
		plan.Jobs, spares = 1, 0
	}
	var controls play.Controls
	var piVersion sync.Map
	var pools []*thoth.Pool
	newStage := func() stage {
		pools = append(pools, thoth.NewPool(site, plan.Profile))
		return liveStage(pools[len(pools)-1], &controls, &piVersion)
	}
	s.deadline, s.spares = time.Now().Add(plan.For), make(chan stage, spares)
	for range spares {
		s.spares <- newStage()
	}
	for range plan.Jobs {
		play := newStage()
		s.workers.Go(func() { s.work(ctx, play) })
	}
	s.workers.Wait()
	for _, stacks := range pools {
		stacks.Leave()
	}
	outcome := s.outcome()
	outcome.Driver, outcome.Image, outcome.NamedImages, outcome.OpenNetwork = site.Driver(), site.Image(), site.NamedImages(), site.OpenNetwork()
	if version, known := piVersion.Load("pi"); known {
		outcome.PiVersion = version.(string)
	}
	if err := site.Close(); err != nil {
		plan.Tell(fmt.Sprintf("could not clear up, so run `thothcheck clean`: %v", err))
	}
	return outcome, nil
}

func liveStage(stacks *thoth.Pool, controls *play.Controls, piVersion *sync.Map) stage {
	return func(ctx context.Context, storage string, steps []scenario.Step, patience time.Duration) (t trial) {
		if patience == 0 {
			if t.err = stacks.Close(); t.err != nil {
				return t
			}
		}
		app := stacks.App(storage, 0)
		t.err = thoth.Catch(func() {
			app.Boot(ctx)
			if _, known := piVersion.Load("pi"); !known {
				piVersion.Store("pi", app.PiVersion(ctx))
			}
			t.Outcome = play.Play(ctx, app, steps, play.Options{Patience: patience, Controls: controls, Step: func(text string, body func()) {
				app.Trail.Add(time.Now(), evidence.Step, text)
				body()
			}})
			t.broken = promise.Judge(t.History)
		})
		app.Close()
		if unsound := app.Conclude(ctx, t.err == nil && t.broken == nil); unsound != nil && t.err == nil {
			t.err = thoth.Classify(unsound)
		}
		if t.err != nil {
			t.broken = nil
		}
		for i := range t.broken {
			t.broken[i].Observed = app.Trail.Stable(t.broken[i].Observed)
		}
		t.History, t.evidence = promise.History{}, app.Trail.Evidence()
		return t
	}
}
