package runner

import (
	"slices"
	"sync"

	"github.com/thothcheck/thothcheck/helpers/spec"
)

// dispatcher hands jobs to workers. Each worker has a queue of the jobs that suit it, and a job goes to the
// first worker that asks for it.
type dispatcher struct {
	mu      sync.Mutex
	changed *sync.Cond
	// queues hold the cases' numbers, order lists them all, and waiting has the cases that no worker has.
	queues  [][]int
	order   []int
	waiting map[int]spec.Case
	// busy counts the jobs that are under way. broken holds, for each worker, the storages on which it can start no stack.
	busy    int
	broken  []map[string]bool
	gone    []bool
	stopped bool
}

func newDispatcher(queues [][]spec.Case) *dispatcher {
	d := &dispatcher{waiting: map[int]spec.Case{}, gone: make([]bool, len(queues))}
	d.changed = sync.NewCond(&d.mu)
	for _, queue := range queues {
		var numbers []int
		for _, c := range queue {
			d.waiting[c.Index] = c
			numbers = append(numbers, c.Index)
		}
		d.queues, d.order, d.broken = append(d.queues, numbers), append(d.order, numbers...), append(d.broken, map[string]bool{})
	}
	return d
}

// fit lists the workers that could run the case.
func (d *dispatcher) fit(c spec.Case) (workers []int) {
	for worker := range d.queues {
		if !d.gone[worker] && (c.Offline || !d.broken[worker][c.Storage]) {
			workers = append(workers, worker)
		}
	}
	return workers
}

// mayTake keeps a case from a worker that cannot run it while another can, and otherwise for the workers that it suits.
func (d *dispatcher) mayTake(worker int, c spec.Case) bool {
	fit := d.fit(c)
	suits := func(worker int) bool { return slices.Contains(d.queues[worker], c.Index) }
	return len(fit) == 0 || slices.Contains(fit, worker) && (suits(worker) || !slices.ContainsFunc(fit, suits))
}

// next waits for the worker's next job, which is empty once the run has no more.
func (d *dispatcher) next(worker int) job {
	d.mu.Lock()
	defer d.mu.Unlock()
	for ; !d.stopped && (len(d.waiting) > 0 || d.busy > 0); d.changed.Wait() {
		for _, index := range slices.Concat(d.queues[worker], d.order) {
			if c, waits := d.waiting[index]; waits && d.mayTake(worker, c) {
				delete(d.waiting, index)
				d.busy++
				return job{Case: &c, Last: len(d.waiting) == 0}
			}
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
			d.waiting[handedBack.Index] = *handedBack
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
