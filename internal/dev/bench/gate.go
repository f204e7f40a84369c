package main

import (
	"context"
	"errors"
	"runtime"
)

func (b *bench) wholeGate(ctx context.Context) (shared *run, err error) {
	if b.shared == nil {
		b.shared, err = b.run(ctx, built, nil, "--target", "reference")
	}
	return b.shared, err
}

// gate runs every check on the plain reference, with its shortened limits.
func (b *bench) gate(ctx context.Context) error {
	whole, err := b.wholeGate(ctx)
	if err == nil {
		describe(whole)
	}
	return err
}

// likeThothII runs every check on a reference with a costly tht, and the audit's limits.
func (b *bench) likeThothII(ctx context.Context) error {
	whole, err := b.run(ctx, b.slow, []string{"REFERENCE_REAL_TIMEOUTS=1"}, "--target", "reference")
	if err == nil {
		describe(whole)
	}
	return err
}

func describe(r *run) {
	show("wall time", "%.1f s", r.Wall)
	spent, by := r.Cost, r.Cost.ThtCallsBy
	show("cores busy", "%.0f%%", 100*r.Busy/r.Wall/float64(runtime.NumCPU()))
	show("CPU", "%.0f s: target %.0f, harness %.0f, Postgres %.0f, the rest (Chromium, Docker) %.0f",
		r.Busy, spent.TargetCPU, spent.HarnessCPU, spent.PostgresCPU, r.Busy-spent.TargetCPU-spent.HarnessCPU-spent.PostgresCPU)
	show("the harness's peak memory", "%.0f MB", r.PeakMB)
	show("started", "%d Pis, %d stacks", spent.PiStarts, spent.Stacks)
	show("tht calls", "%d: harness %d, backend %d, Pi %d, tht %d", spent.ThtCalls, by.Harness, by.Backend, by.Pi, by.Tht)
}

func (b *bench) isolate(ctx context.Context) error {
	shared, err := b.wholeGate(ctx)
	if err != nil {
		return err
	}
	alone, err := b.run(ctx, built, nil, "--target", "reference", "--isolate", "spec")
	if err != nil {
		return err
	}
	show("wall time", "%.1f s, %.1f× that of the shared gate", alone.Wall, alone.Wall/shared.Wall)
	show("started", "%d Pis, %d stacks", alone.Cost.PiStarts, alone.Cost.Stacks)
	if !alone.agreesWith(shared) {
		return errors.New("sharing changed a check's status")
	}
	show("statuses", "the same")
	return nil
}
