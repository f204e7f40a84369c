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
	queues  [][]string
	// waiting holds the cases of each job that no worker has, and order lists every job.
	waiting map[string][]spec.Case
	order   []string
	// busy counts the jobs that are under way. broken holds, for each worker, the storages on which it can start no stack.
	busy    int
	broken  []map[string]bool
	gone    []bool
	stopped bool
}

func newDispatcher(queues [][]spec.Case) *dispatcher {
	d := &dispatcher{waiting: map[string][]spec.Case{}, gone: make([]bool, len(queues))}
	d.changed = sync.NewCond(&d.mu)
	for _, queue := range queues {
		var jobs []string
		for _, c := range queue {
			job := jobOf(c)
			if !slices.ContainsFunc(d.waiting[job], func(other spec.Case) bool { return other.Index == c.Index }) {
				d.waiting[job] = append(d.waiting[job], c)
			}
			jobs = append(jobs, job)
		}
		d.queues, d.order, d.broken = append(d.queues, jobs), append(d.order, jobs...), append(d.broken, map[string]bool{})
	}
	return d
}

// fit lists the workers that could run the job.
func (d *dispatcher) fit(cases []spec.Case) (workers []int) {
	for worker := range d.queues {
		if !d.gone[worker] && (cases[0].Offline || !d.broken[worker][cases[0].Storage]) {
			workers = append(workers, worker)
		}
	}
	return workers
}

// mayTake keeps a job from a worker that cannot run it while another can, and otherwise for the workers that it suits.
func (d *dispatcher) mayTake(worker int, job string) bool {
	fit := d.fit(d.waiting[job])
	suits := func(worker int) bool { return slices.Contains(d.queues[worker], job) }
	return len(fit) == 0 || slices.Contains(fit, worker) && (suits(worker) || !slices.ContainsFunc(fit, suits))
}

// next waits for the worker's next job, and returns none once the run has no more. last is set on the run's last job.
func (d *dispatcher) next(worker int) (cases []spec.Case, last bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for ; !d.stopped && (len(d.waiting) > 0 || d.busy > 0); d.changed.Wait() {
		for _, job := range slices.Concat(d.queues[worker], d.order) {
			if cases = d.waiting[job]; cases != nil && d.mayTake(worker, job) {
				delete(d.waiting, job)
				d.busy++
				return cases, len(d.waiting) == 0
			}
		}
	}
	return nil, false
}

// noStack records that the worker can start no stack for the case, and reports whether another worker could.
func (d *dispatcher) noStack(worker int, c spec.Case) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.broken[worker][c.Storage] = true
	return len(d.fit([]spec.Case{c})) > 0
}

// finish ends a job, and takes back the cases that are still to run.
func (d *dispatcher) finish(left []spec.Case) {
	d.change(func() {
		if d.busy--; len(left) > 0 {
			d.waiting[jobOf(left[0])] = left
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
