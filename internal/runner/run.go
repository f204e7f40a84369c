package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/stack"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/helpers/verdict"
	_ "github.com/thothcheck/thothcheck/suites" // Registers the findings.
)

func (p Plan) cases() []spec.Case {
	return spec.Cases(p.Checks, p.Storages, p.Repeat)
}

// Count is how many results a whole run of the plan gives.
func Count(plan Plan) int {
	return len(plan.cases())
}

// run gathers what the workers send.
type run struct {
	plan  Plan
	cases []spec.Case
	tell  func(Event)

	mu      sync.Mutex
	outcome Outcome
	results map[int]verdict.Result
}

// Run runs the plan, and tells of each event as it happens, one at a time. When the context ends it
// clears up and returns what it has. A stack that does not come up is no error: its checks are inconclusive.
func Run(ctx context.Context, plan Plan, tell func(Event)) (Outcome, error) {
	r := &run{plan: plan, cases: plan.cases(), tell: tell, results: map[int]verdict.Result{}}
	if len(r.cases) == 0 {
		return Outcome{}, nil
	}
	site, err := stack.Open(ctx, plan.Profile, stack.Options{Driver: plan.Driver, Keep: plan.Keep, Note: func(note string) { tell(Event{Note: note}) }})
	if errors.Is(err, stack.ErrUnsuited) {
		return Outcome{}, err
	}
	if err == nil {
		r.outcome = Outcome{Driver: site.Driver(), Image: site.Image(), Secrets: site.Secrets()}
		tell(Event{Secrets: site.Secrets()})
		err = r.work(ctx, site)
		finish := site.Close
		if r.outcome.Kept != nil {
			finish = site.Keep
		}
		if err := finish(); err != nil {
			tell(Event{Note: fmt.Sprintf("could not clear up, so run `thothcheck clean`: %v", err)})
		}
	}
	for index, c := range r.cases {
		if _, done := r.results[index]; !done && ctx.Err() == nil && r.outcome.Kept == nil {
			result := spec.Unjudged(plan.Profile, thoth.Classify(cmp.Or(err, errors.New("no worker ran this check"))))
			result.Check, result.Storage, result.Repeat = c.Check.ID, c.Storage, c.Repeat
			r.hear(message{Index: index, Event: Event{Result: &result}})
		}
		if result, done := r.results[index]; done {
			r.outcome.Results = append(r.outcome.Results, result)
		}
	}
	return r.outcome, nil
}

// work starts the workers, the one for long waits first, and returns when they have all gone.
func (r *run) work(ctx context.Context, site *stack.Site) error {
	scratch, err := os.MkdirTemp("", "thothcheck-work-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	orders := r.crew(site)
	failures := make([]error, len(orders))
	var workers sync.WaitGroup
	for i, shift := range orders {
		assigned := assignment{
			Profile: r.plan.Profile.Path(), Site: site.Handle(), Cases: r.cases, Shift: shift,
			Scratch: scratch, Seed: r.plan.Seed, Keep: r.plan.Keep,
		}
		workers.Go(func() { failures[i] = supervise(ctx, assigned, r.hear) })
	}
	workers.Wait()
	return errors.Join(failures...)
}

// crew says which cases each worker may take.
func (r *run) crew(site *stack.Site) []shift {
	if r.plan.Keep || thoth.OneStackAtATime(site, r.plan.Profile) {
		return []shift{anyCase}
	}
	slow := len(slices.DeleteFunc(slices.Clone(r.cases), func(c spec.Case) bool { return !c.Check.Slow }))
	jobs := max(r.plan.Jobs, 1)
	if slow == 0 || slow == len(r.cases) {
		return slices.Repeat([]shift{anyCase}, min(jobs, len(r.cases)))
	}
	return append([]shift{slowCases}, slices.Repeat([]shift{quickCases}, min(jobs, len(r.cases)-slow))...)
}

func (r *run) hear(news message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if news.PiVersion != "" {
		r.outcome.PiVersion = news.PiVersion
	}
	if news.Kept != nil {
		r.outcome.Kept = news.Kept
	}
	if news.Result != nil {
		r.results[news.Index] = *news.Result
		news.Check = news.Result.Check
	}
	if news.Result != nil || news.Step != "" || news.Note != "" {
		r.tell(news.Event)
	}
}
