// Package explore searches a live target for scenarios that break a promise. It knows the format's actions and
// faults, and the calls that it sees them make, and nothing of any one fault.
package explore

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/app/runner"
	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/cost"
	"github.com/thothcheck/thothcheck/internal/pool"
	"github.com/thothcheck/thothcheck/internal/report"
	"github.com/thothcheck/thothcheck/internal/scenario"
	"github.com/thothcheck/thothcheck/internal/stack"
)

// Plan is what to search.
type Plan struct {
	// Of a run's plan it takes the profile, the driver, the storages, the seed and the jobs.
	runner.Plan
	// For is how long new scenarios are begun. A suspicion that is then being confirmed takes longer.
	For   time.Duration
	Shard catalog.Shard
	// Dir is where scenarios are saved. Those that it holds already are played first.
	Dir string
	// Most, unless zero, ends the search after that many scenarios.
	Most int
	// Hide hears the run's secrets before anything could show them, and Clean takes them out of a text.
	Hide  func(secrets ...string)
	Clean func(string) string
	// Tell hears news, and Progress a line that replaces the one before. They are called one at a time.
	Tell, Progress func(line string)
}

// Outcome is what a search found.
type Outcome struct {
	// Its Results are for the checks of Findings.
	runner.Outcome
	Exploration report.Exploration
}

// Run searches until the time is up or the context ends. A stack that does not come up is no error: the search is
// then inconclusive.
func Run(ctx context.Context, plan Plan) (Outcome, error) {
	s, spent := newSearch(plan), cost.OwnCPU()
	site, err := stack.Open(ctx, plan.Profile, stack.Options{Driver: plan.Driver, Unisolated: plan.Unisolated, Note: plan.Tell})
	if errors.Is(err, stack.ErrUnsuited) {
		return Outcome{}, err
	} else if err != nil {
		s.obstacle = thoth.Classify(err)
		return s.outcome(), nil
	}
	plan.Hide(site.Secrets()...)
	spares := 4 * plan.Jobs
	if pool.OneStackAtATime(site, plan.Profile) {
		plan.Jobs, spares = 1, 0
	}
	var controls scenario.Controls
	var piVersion sync.Map
	var stages []*liveStage
	newStage := func() stage {
		stages = append(stages, &liveStage{stacks: pool.New(site, plan.Profile), controls: &controls, piVersion: &piVersion})
		return stages[len(stages)-1].play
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
	for _, stage := range stages {
		stage.stacks.Leave()
	}
	outcome := s.outcome()
	outcome.Describe(site)
	outcome.Cost = site.Cost()
	outcome.Cost.Add(cost.Cost{HarnessCPU: cost.OwnCPU() - spent})
	if version, known := piVersion.Load("pi"); known {
		outcome.PiVersion = version.(string)
	}
	if err := site.Close(); err != nil {
		plan.Tell(fmt.Sprintf("could not clear up, so run `thothcheck clean`: %v", err))
	}
	return outcome, nil
}
