package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/cost"
	"github.com/thothcheck/thothcheck/internal/platform/rundir"
	"github.com/thothcheck/thothcheck/internal/pool"
	"github.com/thothcheck/thothcheck/internal/stack"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

func (p Plan) cases() []spec.Case {
	cases := p.Suite.Cases(p.Checks, p.Storages, p.Repeat)
	for i := range cases {
		cases[i].Scenes.Pairs, cases[i].Scenes.Only = p.Pairs, p.Under
	}
	return cases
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
	noted sync.Map
	stop  func()
	began time.Time
	forks forking

	mu      sync.Mutex
	outcome Outcome
	results map[int]verdict.Result
	// noStack is why a worker first handed a case back.
	noStack string
	// evidenced maps each outcome to the case whose evidence is kept for it.
	evidenced map[outcome]int
}

// outcome is what repeats of a check may have in common.
type outcome struct {
	check, storage string
	status         verdict.Status
}

// Run runs the plan, and tells of each event as it happens, one at a time. When the context ends it
// clears up and returns what it has. A stack that does not come up is no error: its checks are inconclusive.
func Run(ctx context.Context, plan Plan, tell func(Event)) (Outcome, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	r := &run{plan: plan, cases: plan.cases(), tell: tell, stop: stop, results: map[int]verdict.Result{}, evidenced: map[outcome]int{}}
	if len(r.cases) == 0 {
		return Outcome{}, nil
	}
	for _, cases := range plan.batches(r.cases) {
		err := r.onSite(ctx, cases)
		if errors.Is(err, stack.ErrUnsuited) {
			return Outcome{}, err
		}
		if ctx.Err() != nil || r.outcome.Kept != nil {
			break
		}
		for _, c := range cases {
			if _, done := r.results[c.Index]; !done {
				result := spec.Unjudged(plan.Profile, thoth.Classify(cmp.Or(err, errors.New("no worker ran this check"))))
				result.Check, result.Storage, result.Repeat = c.Check.ID, c.Storage, c.Repeat
				r.hear(message{Index: c.Index, Event: Event{Result: &result}})
			}
		}
	}
	r.outcome.Results = r.soFar()
	blamesStack := func(result verdict.Result) bool { return result.Obstacle == verdict.InStack }
	if r.noStack != "" && !slices.ContainsFunc(r.outcome.Results, blamesStack) {
		r.note("One worker could not start its stack, so the others ran its checks: " + r.noStack)
	}
	r.outcome.Cost.Add(cost.Cost{HarnessCPU: cost.OwnCPU()})
	return r.outcome, nil
}

// soFar lists the results in the order of their cases.
func (r *run) soFar() (results []verdict.Result) {
	for _, c := range r.cases {
		if result, done := r.results[c.Index]; done {
			results = append(results, result)
		}
	}
	return results
}

// onSite opens a site, runs the cases on it, and removes it unless it is to stand.
func (r *run) onSite(ctx context.Context, cases []spec.Case) error {
	options := stack.Options{Driver: r.plan.Driver, Unisolated: r.plan.Unisolated, Keep: r.plan.Keep, Note: r.note}
	standing := cmp.Or(r.plan.Standing, &Standing{})
	site, err := standing.open(ctx, r.plan.Profile, options)
	if err != nil {
		return err
	}
	r.outcome.Describe(site)
	r.tell(Event{Secrets: site.Secrets()})
	r.began = cmp.Or(r.began, time.Now()) // The time of a build says nothing of the checks' pace.
	err = r.work(ctx, site, cases)
	r.outcome.Cost.Add(site.Cost())
	if r.plan.Standing != nil {
		return err
	}
	finish := site.Close
	if r.outcome.Kept != nil {
		finish = site.Keep
	}
	if err := finish(); err != nil {
		r.note(fmt.Sprintf("could not clear up, so run `thothcheck clean`: %v", err))
	}
	return err
}

// note tells each thing once, however many sites the run opens.
func (r *run) note(text string) {
	if _, told := r.noted.LoadOrStore(text, true); !told {
		r.hear(message{Event: Event{Note: text}})
	}
}

// work starts the workers, and returns when they have all gone.
func (r *run) work(ctx context.Context, site *stack.Site, cases []spec.Case) error {
	scratch, remove, err := rundir.Scratch()
	if err != nil {
		return err
	}
	defer remove()
	roles := r.plan.roles(cases, pool.OneStackAtATime(site, r.plan.Profile))
	jobs := newDispatcher(r.plan.order(cases), roles)
	defer context.AfterFunc(ctx, jobs.stop)()
	settings := settings{Profile: r.plan.Profile.Path(), Copy: r.plan.Profile.Copy(), Site: site.Handle(), Scratch: scratch,
		Seed: r.plan.Seed, Keep: r.plan.Keep, Logs: r.plan.Logs, Pause: r.plan.Pause != nil, Scenarios: r.plan.Scenarios,
		Standing: r.plan.Standing != nil}
	failures := make([]error, len(roles))
	var workers sync.WaitGroup
	for i := range roles {
		workers.Go(func() { failures[i] = r.supervise(ctx, settings, jobs, i) })
	}
	workers.Wait()
	return errors.Join(failures...)
}

func (r *run) hearOfNoStack(reason string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.noStack = cmp.Or(r.noStack, reason)
}

func (r *run) hear(said message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if said.PiVersion != "" {
		r.outcome.PiVersion = said.PiVersion
	}
	r.outcome.Cost.Add(said.Cost)
	if said.Kept != nil {
		r.outcome.Kept = said.Kept
	}
	if said.Result != nil {
		r.keep(said.Index, *said.Result)
		said.Check, said.Left = said.Result.Check, r.timeLeft(time.Since(r.began))
	}
	if said.Result != nil || said.Step != "" || said.Note != "" || said.Output != "" || said.Paused != nil {
		r.tell(said.Event)
	}
	if said.Result != nil && said.Result.Status == verdict.Fail && r.plan.Enough != nil && r.plan.Enough(r.soFar()) {
		r.stop()
	}
}

// keep stores a result. Only the first repeat of each outcome keeps its evidence, so that neither memory
// nor the report grows with --repeat.
func (r *run) keep(index int, result verdict.Result) {
	r.results[index] = result
	key := outcome{result.Check, result.Storage, result.Status}
	other, repeated := r.evidenced[key]
	if !repeated {
		r.evidenced[key] = index
		return
	}
	r.evidenced[key] = min(index, other)
	later := r.results[max(index, other)]
	later.Timeline, later.Sweep, later.Screenshots = nil, nil, nil
	r.results[max(index, other)] = later
}
