package bind

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/thothcheck/thothcheck/internal/platform/rundir"
	"github.com/thothcheck/thothcheck/internal/pool"
	"github.com/thothcheck/thothcheck/internal/stack"
)

// Trials wait much of their time, so there are more workers than cores.
const (
	spareWorkers = 2
	maxWorkers   = 6
)

// entry is a trial on one storage. Its finding is set once done is closed.
type entry struct {
	trial
	storage string
	done    chan struct{}
	finding finding
}

func entriesOf(storage string, trials []trial) (entries []*entry) {
	for _, next := range trials {
		entries = append(entries, &entry{trial: next, storage: storage, done: make(chan struct{})})
	}
	return entries
}

// lanes groups the entries that one worker tries in turn. A lane needs only those before it, so workers that take
// them in order never wait for each other in a ring. An entry that needs a later lane than its own gets a new one.
func lanes(entries []*entry) (grouped [][]*entry) {
	for _, next := range entries {
		at := slices.IndexFunc(grouped, func(lane []*entry) bool {
			return lane[0].storage == next.storage && cmp.Or(lane[0].lane, lane[0].name) == cmp.Or(next.lane, next.name)
		})
		needsLater := func(lane []*entry) bool {
			return slices.ContainsFunc(lane, func(e *entry) bool { return e.storage == next.storage && slices.Contains(next.after, e.name) })
		}
		if at < 0 || next.run == nil && slices.ContainsFunc(grouped[at+1:], needsLater) {
			at, grouped = len(grouped), append(grouped, nil)
		}
		grouped[at] = append(grouped[at], next)
	}
	return grouped
}

// round makes the trials side by side, and prints them in their order.
func (e *examination) round(ctx context.Context, site *stack.Site, entries []*entry) error {
	scratch, remove, err := rundir.Scratch()
	if err != nil {
		return err
	}
	defer remove()
	all := lanes(entries)
	queue := make(chan []*entry, len(all))
	// The lane on Postgres needs no other, and is too long to be left for last.
	slices.SortStableFunc(all, func(a, b []*entry) int { return strings.Compare(b[0].storage, a[0].storage) })
	for _, lane := range all {
		queue <- lane
	}
	close(queue)
	count := min(runtime.GOMAXPROCS(0)+spareWorkers, maxWorkers, len(all))
	if pool.OneStackAtATime(site, e.profile) {
		count = 1
	}
	failures := make([]error, count)
	var running sync.WaitGroup
	for i := range count {
		w, err := startWorker(ctx, settings{e.profile.Path(), site.Handle(), scratch})
		if err != nil && i == 0 {
			return err
		} else if err != nil {
			break // Those that did start take its lanes.
		}
		running.Go(func() {
			for lane := range queue {
				e.tryLane(w, lane, entries)
			}
			failures[i] = w.end()
		})
	}
	e.report(ctx, entries)
	running.Wait()
	return cmp.Or(ctx.Err(), errors.Join(failures...))
}

func (e *examination) tryLane(w *worker, lane, entries []*entry) {
	fresh := true
	for _, next := range lane {
		blocker := slices.IndexFunc(entries[:slices.Index(entries, next)], func(other *entry) bool {
			if other.storage != next.storage || other.name != "stack" && !slices.Contains(next.after, other.name) {
				return false
			}
			<-other.done
			return other.finding.Blocks
		})
		switch reason, lacks := e.profile.Lacks[next.part]; {
		case lacks:
			next.finding = finding{Status: "skip", Said: "the target lacks it: " + reason}
		case blocker >= 0:
			next.finding = finding{Status: "wait", Said: "needs " + entries[blocker].name, Blocks: true}
		default:
			next.finding, fresh = w.try(order{next.storage, next.name, fresh || next.run == nil}), false
		}
		close(next.done)
	}
}

func (e *examination) report(ctx context.Context, entries []*entry) {
	noStack := false
	for _, next := range entries {
		if <-next.done; ctx.Err() != nil {
			return
		}
		if next.name == "stack" {
			e.heading("Bindings on " + map[string]string{"files": "file", "postgres": "Postgres"}[next.storage] + " storage")
			noStack = next.finding.Blocks
		} else if noStack {
			continue
		}
		switch result := next.finding; {
		case result.Binding != nil:
			e.explain(next.name, result.Binding)
		case result.Status == "":
			e.explain(next.name, errors.New(result.Said))
		default:
			e.line(result.Status, next.name, result.Said)
		}
	}
}
