package thoth

import (
	"context"
	"errors"
	"time"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/internal/binding"
	"github.com/thothcheck/thothcheck/internal/pool"
)

// NewApp returns the target as one check sees it. Boot gives it a stack. No spec needs this.
func NewApp(lease *pool.Lease, seed int64) *App {
	return &App{Profile: lease.Profile, Storage: lease.Storage, Seed: seed, Trail: lease.Trail, lease: lease}
}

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
