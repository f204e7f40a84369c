package thoth

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/binding"
	"github.com/thothcheck/thothcheck/internal/pool"
	"github.com/thothcheck/thothcheck/internal/stack"
)

// Pool gives checks their App. It is for the program that runs specs, and no spec needs it.
type Pool struct {
	stacks *pool.Pool
	traits traits
}

// traits are what the verbs have learnt about the target, each at the cost of a long wait.
type traits struct {
	// hidesText is set when what the agent says is in no event that has an id.
	hidesText atomic.Bool
	// answersLate holds the operations whose request is answered only when the agent's run ends.
	answersLate sync.Map
	// stillTime is set for a hasty site, where a wait for what a wrong line would never bring ends once the target has gone still.
	stillTime time.Duration
}

// NewPool returns a pool that starts nothing until a check needs it.
func NewPool(site *stack.Site, p *profile.Profile) *Pool {
	apps := &Pool{stacks: pool.New(site, p)}
	if site != nil && site.Hasty() {
		apps.traits.stillTime = stillTime
	}
	return apps
}

// App returns the target as one check sees it. Boot gives it a stack.
func (p *Pool) App(storage string, seed int64) *App {
	lease := p.stacks.Lease(storage)
	return &App{Profile: lease.Profile, Storage: storage, Seed: seed, Trail: lease.Trail, lease: lease, traits: &p.traits}
}

// Echo has each line that a service prints during a check passed to the function.
func (p *Pool) Echo(to func(service, line string)) { p.stacks.Echo = to }

// AllowForks says whether a fork server may make the tht calls of the next checks. What does not pass so must be confirmed cold.
func (p *Pool) AllowForks(allowed bool) { p.stacks.Forks = allowed }

// Broken returns why the pool can start no stack on the storage, or nil.
func (p *Pool) Broken(storage string) error { return p.stacks.Broken(storage) }

// Close removes the stacks and ends the browser.
func (p *Pool) Close() error { return p.stacks.Close() }

// Leave is Close for a run's last moments. The site then removes all the stacks at once.
func (p *Pool) Leave() { p.stacks.Leave() }

// Boot puts the stack in its seeded state, under a newly started backend.
func (a *App) Boot(ctx context.Context) {
	err := a.lease.Boot(ctx)
	if err == nil {
		return
	}
	classified := Classify(err)
	if failure, ok := errors.AsType[*BindingError](classified); ok {
		failure.stack = &StackError{Err: err}
	}
	panic(classified)
}

// Close ends the check's streams, pages and requests. The stack stays as it is until the next Boot.
func (a *App) Close() {
	if a.lease != nil {
		a.lease.Close()
	}
}

// Conclude follows Close, for a check that was booted. Its error says that nothing which the check saw can be
// trusted: the stack was not sound throughout, or something that ran beside the check broke unnoticed.
func (a *App) Conclude(ctx context.Context, passed bool) error {
	var unnoticed error
	for _, pending := range a.pending {
		if passed && pending.broke && !pending.collected.Load() {
			unnoticed, passed = pending.err, false
		}
	}
	if err := a.lease.Release(ctx, passed); err != nil {
		return err
	}
	return unnoticed
}

// Locate says where the backend runs, for someone who wants to attach a debugger.
func (a *App) Locate(ctx context.Context) []string { return a.lease.Locate(ctx) }

// Keep leaves the stack up after thothcheck has gone. It returns the backend's address, and shell
// commands that look at the check's last session.
func (a *App) Keep(ctx context.Context) (url string, commands []string, err error) {
	operations, with := []op.Name{op.ListSessions, op.PhaseMeta}, With(nil)
	if session := a.newest(); session != nil {
		operations, with = []op.Name{op.Resume, op.Events, op.LoadSession, op.CurrentPhase}, session.Values(nil)
	}
	var calls []binding.Call
	for _, name := range operations {
		calls = append(calls, binding.Call{Operation: string(name), With: with})
	}
	return a.lease.Keep(ctx, calls)
}

// Lease is the check's hold on its stack. No spec needs it.
func (a *App) Lease() *pool.Lease { return a.lease }

// Hurry shortens the time that the target has to settle, and ends every wait once nothing has happened for the given
// silence, until restore is called. What is found meanwhile is only a suspicion.
func (a *App) Hurry(settle, silence time.Duration) (restore func()) {
	patient, hurried := a.Profile, *a.Profile
	hurried.Timeouts.Settle.Duration = settle
	a.Profile, a.silence = &hurried, silence
	return func() { a.Profile, a.silence = patient, 0 }
}
