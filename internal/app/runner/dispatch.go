package runner

import (
	"slices"
	"sync"

	"github.com/thothcheck/thothcheck/helpers/spec"
)

// dispatcher hands each worker that asks the waiting case that suits its role best.
type dispatcher struct {
	mu      sync.Mutex
	changed *sync.Cond
	roles   []role
	waiting []spec.Case
	// busy counts the jobs that are under way. broken holds, for each worker, the storages on which it can start no stack.
	busy    int
	broken  []map[string]bool
	gone    []bool
	stopped bool
}

func newDispatcher(cases []spec.Case, roles []role) *dispatcher {
	d := &dispatcher{roles: roles, waiting: slices.Clone(cases), gone: make([]bool, len(roles))}
	d.changed = sync.NewCond(&d.mu)
	for range roles {
		d.broken = append(d.broken, map[string]bool{})
	}
	return d
}

// fit lists the workers that could run the case.
func (d *dispatcher) fit(c spec.Case) (workers []int) {
	for worker := range d.roles {
		if !d.gone[worker] && (c.Offline || !d.broken[worker][c.Storage]) {
			workers = append(workers, worker)
		}
	}
	return workers
}

// mayTake keeps a case from a worker that cannot run it while another can, and a quick one from a worker that is for
// slow ones while any other can.
func (d *dispatcher) mayTake(worker int, c spec.Case) bool {
	fit := d.fit(c)
	suits := func(worker int) bool { return c.Check.Slow || !d.roles[worker].onlySlow }
	return len(fit) == 0 || slices.Contains(fit, worker) && (suits(worker) || !slices.ContainsFunc(fit, suits))
}

// next waits for the worker's next job, which is empty once the run has no more.
func (d *dispatcher) next(worker int) job {
	d.mu.Lock()
	defer d.mu.Unlock()
	for ; !d.stopped && (len(d.waiting) > 0 || d.busy > 0); d.changed.Wait() {
		offered := slices.DeleteFunc(slices.Clone(d.waiting), func(c spec.Case) bool { return !d.mayTake(worker, c) })
		if len(offered) > 0 {
			c := slices.MinFunc(offered, func(a, b spec.Case) int { return d.roles[worker].rank(a) - d.roles[worker].rank(b) })
			d.waiting = slices.DeleteFunc(d.waiting, func(other spec.Case) bool { return other.Index == c.Index })
			d.busy++
			return job{Case: &c, Last: len(d.waiting) == 0}
		}
	}
	return job{}
}

// noStack records that the worker can start no stack for the case, and reports whether another worker could.
func (d *dispatcher) noStack(worker int, c spec.Case) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.broken[worker][c.Storage] = true
	return len(d.fit(c)) > 0
}

// finish ends a job, and takes its case back if that is still to run.
func (d *dispatcher) finish(handedBack *spec.Case) {
	d.change(func() {
		d.busy--
		if handedBack != nil {
			d.waiting = slices.Insert(d.waiting, 0, *handedBack)
		}
	})
}

func (d *dispatcher) leave(worker int) { d.change(func() { d.gone[worker] = true }) }

func (d *dispatcher) stop() { d.change(func() { d.stopped = true }) }

func (d *dispatcher) change(edit func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	edit()
	d.changed.Broadcast()
}
