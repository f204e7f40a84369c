package main

import (
	"context"
	"errors"
	"runtime"
)

// The longest that 4.2 must wait, in seconds: the reference's shortened limit, and the audit's.
const (
	shortenedWait = 8
	auditedWait   = 120
)

func (b *bench) wholeGate(ctx context.Context) (shared *run, err error) {
	if b.shared == nil {
		b.shared, err = b.run(ctx, nil, "--target", "reference")
	}
	return b.shared, err
}

func (b *bench) gate(ctx context.Context) error {
	gate, err := b.wholeGate(ctx)
	if err == nil {
		describe(gate, shortenedWait)
	}
	return err
}

func (b *bench) realTimeouts(ctx context.Context) error {
	gate, err := b.run(ctx, []string{"REFERENCE_REAL_TIMEOUTS=1"}, "--target", "reference")
	if err == nil {
		describe(gate, auditedWait)
	}
	return err
}

func describe(r *run, longestWait float64) {
	spent := r.Cost
	floor := max(longestWait, spent.TargetCPU/float64(runtime.NumCPU()))
	share := 100 * spent.HarnessCPU / r.Busy
	show("wall time", "%.1f s %s", r.Wall, against("under 150 s on 2 cores", r.Wall < 150))
	show("over the floor", "%.2f× of %.1f s %s", r.Wall/floor, floor, against("1.3×", r.Wall/floor <= 1.3))
	show("cores busy", "%.0f%%", 100*r.Busy/r.Wall/float64(runtime.NumCPU()))
	show("CPU", "%.0f s: target %.0f, harness %.0f, Postgres %.0f, the rest (Chromium, Docker) %.0f",
		r.Busy, spent.TargetCPU, spent.HarnessCPU, spent.PostgresCPU, r.Busy-spent.TargetCPU-spent.HarnessCPU-spent.PostgresCPU)
	show("the harness's share of it", "%.1f%% %s", share, against("under 15%", share < 15))
	show("the harness's peak memory", "%.0f MB %s", r.PeakMB, against("under 250 MB", r.PeakMB < 250))
	show("started", "%d Pis, %d stacks, %d tht calls", spent.PiStarts, spent.Stacks, spent.ThtCalls)
}

func (b *bench) isolate(ctx context.Context) error {
	shared, err := b.wholeGate(ctx)
	if err != nil {
		return err
	}
	alone, err := b.run(ctx, nil, "--target", "reference", "--isolate", "spec")
	if err != nil {
		return err
	}
	show("wall time", "%.1f s", alone.Wall)
	show("started", "%d Pis, %d stacks", alone.Cost.PiStarts, alone.Cost.Stacks)
	show("the shared gate is faster by", "%.1f× %s", alone.Wall/shared.Wall, against("3×", alone.Wall/shared.Wall >= 3))
	if !alone.agreesWith(shared) {
		return errors.New("sharing changed a check's status")
	}
	show("statuses", "the same")
	return nil
}
