package thoth

import (
	"context"
	"errors"
	"slices"

	"github.com/thothcheck/thothcheck/helpers/stack"
)

// maxMishaps is how many checks in a row may lose their stack before a worker starts no more.
const maxMishaps = 3

// seeded is a stack, and what it takes to hand it to the next check.
type seeded struct {
	*stack.Stack
	baseline int
	// undo holds a snapshot from before each change to the target's own files.
	undo []int
	// suspect keeps the stack from being used again. A check that may have harmed it sets this, and its pass clears it.
	suspect bool
	shared  *sharedAgent
}

// Boot puts the stack in its seeded state, under a newly started backend.
func (a *App) Boot(ctx context.Context) {
	pool := a.pool
	a.health = must(pool.health(ctx))
	if err := pool.broken[a.Storage]; err != nil {
		panic(err)
	}
	if held := pool.stacks[a.Storage]; held != nil {
		if a.rejoin(ctx, held) {
			return
		}
		if !held.suspect && held.rewind(ctx) == nil {
			a.attach(ctx, held, nil)
			raise(a.stack.Start(ctx, backend))
			return
		}
		delete(pool.stacks, a.Storage)
		raise(held.Close())
	}
	if err := Catch(func() { a.bootNew(ctx) }); err != nil {
		pool.broken[a.Storage] = err
		panic(err)
	}
}

// health stops asking a site that has failed several times in a row, since each answer may take its whole limit.
func (p *Pool) health(ctx context.Context) (int, error) {
	if len(p.ailments) >= maxMishaps {
		return 0, p.ailments[0]
	}
	mark, err := p.site.Health(ctx)
	if p.ailments = append(p.ailments, err); err == nil {
		p.ailments = nil
	}
	return mark, err
}

func (s *seeded) rewind(ctx context.Context) error {
	s.shared = nil
	if err := s.Probe.Reset(ctx); err != nil {
		return err
	}
	for _, snapshot := range slices.Backward(append([]int{s.baseline}, s.undo...)) {
		if err := s.Probe.Restore(ctx, snapshot); err != nil {
			return err
		}
	}
	s.undo = nil
	return s.Probe.Forget(ctx, s.baseline)
}

func (a *App) bootNew(ctx context.Context) {
	if OneStackAtATime(a.pool.site, a.Profile) {
		raise(a.pool.Close())
	}
	held := &seeded{Stack: must(a.pool.site.NewStack(ctx, a.Storage))}
	a.pool.stacks[a.Storage] = held
	a.attach(ctx, held, nil)
	if a.Binds("seed") {
		a.Do(ctx, "seed", nil)
	}
	raise(a.stack.Start(ctx, backend))
	// Taken after the first start, since a backend may create its own tables and folders.
	held.baseline = must(held.Probe.Snapshot(ctx))
}

// Conclude follows Close, for a check that was booted. Its error says that the stack was not sound throughout, so that
// nothing which the check saw can be trusted. Only a check that passed hands on its agent, or a stack
// whose files it changed.
func (a *App) Conclude(ctx context.Context, passed bool) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), concludeTime)
	defer cancel()
	health, err := a.pool.health(ctx)
	if err == nil && a.health != 0 && health != a.health {
		err = errors.New("the run's Postgres dropped its clients during this check, as it does after a crash")
	}
	if a.stack == nil {
		return err
	}
	if err == nil {
		err = a.journal.fetch(ctx, 0)
	}
	if passed = passed && err == nil; !passed {
		a.stack.shared = nil
	}
	a.stack.suspect = err != nil || a.stack.suspect && !passed
	if err == nil {
		a.pool.mishaps = 0
	} else if a.pool.mishaps++; a.pool.mishaps >= maxMishaps {
		a.pool.broken[a.Storage] = Classify(err)
	}
	if err == nil && !passed {
		return a.stalled()
	}
	return err
}
