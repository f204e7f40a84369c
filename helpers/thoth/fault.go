package thoth

import (
	"context"
	"fmt"
	"slices"
	"syscall"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/probe"
)

// Fault is something that disturbs the target until it is lifted. A check in which one never fired is not judged.
type Fault struct {
	// What describes it.
	What string

	since Mark
	id    int
	// rule is its id on the shims, if it is a rule.
	rule int
	// fired is nil for one that takes effect at once. stopped lists the processes that it has stopped, and end undoes it.
	fired                           func(context.Context) bool
	stopped                         func() []int
	disarm, end                     func(context.Context)
	lifted, withdrawn, stopsBackend bool
}

// Disturb records that something disturbs the target, such as a race, until it is lifted.
func (a *App) Disturb(ctx context.Context, what string) *Fault {
	return a.disturb(ctx, what, history.Disturbance{})
}

func (a *App) disturb(ctx context.Context, what string, fact history.Disturbance) *Fault {
	fault := &Fault{What: what, since: a.Mark(ctx), stopsBackend: fact.StopsBackend, stopped: func() []int { return nil }}
	a.mu.Lock()
	a.faults = append(a.faults, fault)
	fault.id, fact.ID = len(a.faults), len(a.faults)
	a.mu.Unlock()
	a.Record(fact)
	return fault
}

// announce is disturb for a fault that the probe does not put in the timeline by itself.
func (a *App) announce(ctx context.Context, what string, fact history.Disturbance) *Fault {
	a.log(evidence.Fault, what)
	return a.disturb(ctx, what, fact)
}

// Inject puts a rule in force on the shims, until it is lifted or the check ends.
func (a *App) Inject(ctx context.Context, rule probe.Rule) *Fault {
	id := must(a.probe().AddRule(ctx, rule))
	fault := &Fault{since: a.Mark(ctx), lifted: true}
	if !rule.Tap {
		fault = a.Disturb(ctx, describeRule(rule))
	}
	fault.rule = id
	fault.disarm = func(ctx context.Context) { raise(a.probe().RemoveRule(ctx, id)) }
	fault.fired = func(ctx context.Context) bool {
		log := fault.since.Log(ctx)
		noisy := history.Has[history.PiStart](log, nil) || history.Has(log, func(c history.ThtCall) bool { return c.Caller != probe.ByHarness })
		return len(fault.firings()) > 0 || rule.Noise > 0 && noisy
	}
	if rule.Hold {
		fault.stopped = fault.victims
	}
	return fault
}

func describeRule(rule probe.Rule) string {
	if rule.RPC != "" {
		return "the fault on Pi's " + rule.RPC
	}
	return fmt.Sprintf("the fault on `%s`", Call{Args: rule.Args})
}

// Disarm keeps the fault from catching anything more. What it has caught stays caught.
func (f *Fault) Disarm(ctx context.Context) {
	if f.disarm != nil {
		f.disarm(ctx)
		f.disarm = nil
	}
}

// Lift ends the fault, and lets the processes that it has stopped go on. A call that it has hung stays so.
func (f *Fault) Lift(ctx context.Context) {
	app := f.since.app
	f.Disarm(ctx)
	if f.lifted {
		return
	}
	f.lifted = true
	app.History(ctx)
	for _, pid := range f.stopped() {
		app.signal(ctx, pid, syscall.SIGCONT)
	}
	if f.end != nil {
		f.end(ctx)
	}
	app.Record(history.Lifted{ID: f.id})
}

// Withdraw lifts a fault that the target has shown that it cannot meet. The check is then judged without it.
func (f *Fault) Withdraw(ctx context.Context) {
	f.withdrawn = true
	f.Lift(ctx)
}

// Lifted reports whether the fault has ended.
func (f *Fault) Lifted() bool { return f.lifted }

// Fired reports whether the fault has met anything.
func (f *Fault) Fired(ctx context.Context) bool { return f.fired == nil || f.fired(ctx) }

// Holds reports whether the fault has a live process stopped.
func (f *Fault) Holds() bool {
	return !f.lifted && slices.ContainsFunc(f.stopped(), func(pid int) bool { return !f.since.arrived().Exited(pid) })
}

func (f *Fault) firings() []history.Fault {
	return history.Select(f.since.app.seen(), func(fired history.Fault) bool { return fired.Rule == f.rule })
}

func (f *Fault) victims() (pids []int) {
	for _, fired := range f.firings() {
		pids = append(pids, fired.PID)
	}
	return slices.Compact(pids)
}

// Victims lists every process that a rule has caught.
func (f *Fault) Victims(ctx context.Context) []int {
	f.since.Log(ctx)
	return f.victims()
}

// Victim is the first of them, or 0, and its call.
func (f *Fault) Victim(ctx context.Context) (int, Call) {
	f.since.Log(ctx)
	for _, fired := range f.firings() {
		return fired.PID, Call{Args: fired.Args}
	}
	return 0, Call{}
}

// Faults lists those of the check, oldest first, but for any that it has withdrawn.
func (a *App) Faults() []*Fault {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(a.faults), func(f *Fault) bool { return f.withdrawn })
}

// HeldUp reports whether a fault may keep a correct target from answering.
func (a *App) HeldUp() bool { return slices.ContainsFunc(a.Faults(), (*Fault).Holds) }

// Stall has the client stop reading.
func (s *Stream) Stall(ctx context.Context) *Fault {
	fault := s.session.app.announce(ctx, "client "+s.Name+" stops reading", history.Disturbance{})
	resumed, wasOpen := make(chan struct{}), s.Open()
	s.change(func() { s.resumed = resumed })
	fault.fired = func(context.Context) bool { return wasOpen || s.Open() }
	fault.end = func(context.Context) { close(resumed) }
	return fault
}
