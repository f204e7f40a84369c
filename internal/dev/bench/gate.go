package main

import (
	"context"
	"errors"
	"runtime"
)

// auditedWait is the longest that 4.2 must wait under the audit's limits, in seconds.
const auditedWait = 120

func (b *bench) wholeGate(ctx context.Context) (shared *run, err error) {
	if b.shared == nil {
		b.shared, err = b.run(ctx, built, nil, "--target", "reference")
	}
	return b.shared, err
}

// gate runs every check on the plain reference, with its shortened limits.
func (b *bench) gate(ctx context.Context) error {
	before, err := b.run(ctx, b.plain.before, nil, "--target", "reference")
	if err != nil {
		return err
	}
	now, err := b.wholeGate(ctx)
	if err == nil {
		compare("wall time, s", before.Wall, now.Wall, 1)
		describe(now)
	}
	return err
}

// likeThothII runs every check on a reference with a costly tht, and the audit's limits.
func (b *bench) likeThothII(ctx context.Context) error {
	env := []string{"REFERENCE_REAL_TIMEOUTS=1"}
	before, err := b.run(ctx, b.slow.before, env, "--target", "reference")
	if err != nil {
		return err
	}
	now, err := b.run(ctx, b.slow.now, env, "--target", "reference")
	if err != nil {
		return err
	}
	compare("wall time, s", before.Wall, now.Wall, 1.7)
	show("over the forced wait", "%.2f× of %d s %s", now.Wall/auditedWait, auditedWait, against("1.25×", now.Wall <= 1.25*auditedWait))
	compare("the harness's tht calls", float64(before.Cost.ThtCalls), float64(now.Cost.ThtCallsBy.Harness), 3)
	compare("the harness's CPU, s", before.Cost.HarnessCPU, now.Cost.HarnessCPU, 2)
	show("Pi starts", "%d, then %d %s", before.Cost.PiStarts, now.Cost.PiStarts, against("35", now.Cost.PiStarts <= 35))
	show("the target's CPU, s", "%.0f, then %.0f", before.Cost.TargetCPU, now.Cost.TargetCPU)
	describe(now)
	return nil
}

func describe(r *run) {
	spent, by := r.Cost, r.Cost.ThtCallsBy
	show("cores busy", "%.0f%%", 100*r.Busy/r.Wall/float64(runtime.NumCPU()))
	show("CPU", "%.0f s: target %.0f, harness %.0f, Postgres %.0f, the rest (Chromium, Docker) %.0f",
		r.Busy, spent.TargetCPU, spent.HarnessCPU, spent.PostgresCPU, r.Busy-spent.TargetCPU-spent.HarnessCPU-spent.PostgresCPU)
	show("the harness's peak memory", "%.0f MB %s", r.PeakMB, against("under 250 MB", r.PeakMB < 250))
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
