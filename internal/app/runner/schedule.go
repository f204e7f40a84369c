package runner

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/thothcheck/thothcheck/helpers/spec"
)

// Where one of the target's limits is longWait or more, longWaiters workers take the slow cases, so that
// the longest wait overlaps all the others. Otherwise one is enough.
const (
	longWait    = 30 * time.Second
	longWaiters = 3
)

// longestLimit is the longest that a slow case may have to wait for the target.
func (p Plan) longestLimit() time.Duration {
	limits := p.Profile.Timeouts
	return max(limits.Default.Duration, limits.Preview.Duration, limits.Search.Duration, limits.Configure.Duration)
}

// batches splits the cases by the site that they run on.
func (p Plan) batches(cases []spec.Case) (batches [][]spec.Case) {
	if !p.Isolate {
		return [][]spec.Case{cases}
	}
	for _, c := range p.shuffled(cases) {
		// A case that starts no stack needs no site of its own.
		if last := len(batches) - 1; c.Offline && last >= 0 {
			batches[last] = append(batches[last], c)
		} else {
			batches = append(batches, []spec.Case{c})
		}
	}
	return batches
}

// shuffled puts the cases in the seed's order.
func (p Plan) shuffled(cases []spec.Case) []spec.Case {
	cases = slices.Clone(cases)
	rand.New(rand.NewPCG(uint64(p.Seed), 0)).Shuffle(len(cases), func(i, j int) { cases[i], cases[j] = cases[j], cases[i] })
	return cases
}

// queues gives each worker the cases that suit it, in the order in which it is offered them.
func (p Plan) queues(cases []spec.Case, oneStack bool) (queues [][]spec.Case) {
	if p.Keep {
		return [][]spec.Case{cases}
	}
	// The slow cases stay in the order of their declaration, which has the longest waits early.
	slow := slices.DeleteFunc(slices.Clone(cases), func(c spec.Case) bool { return !c.Check.Slow })
	quick := slices.DeleteFunc(p.shuffled(cases), func(c spec.Case) bool { return c.Check.Slow })
	if oneStack || p.Isolate || p.Alone {
		return [][]spec.Case{append(p.preferring(quick, true, true), slow...)}
	}
	workers := min(max(p.Jobs, 1), len(quick))
	for i := range workers {
		queues = append(queues, p.preferring(quick, i == 0, i == workers-1))
	}
	waiters := 1
	if p.longestLimit() >= longWait {
		waiters = longWaiters
	}
	for range min(max(waiters, p.Jobs-workers), len(slow)) {
		queues = append(queues, slow)
	}
	// One of them then helps with the rest, which keeps the cores busy while others sit out a quiet window.
	if last := len(queues) - 1; len(slow) > 0 && p.Jobs > 1 {
		queues[last] = slices.Concat(slow, p.preferring(quick, false, false))
	}
	return queues
}

// preferring orders cases for one worker. Chromium and a second stack are costly to start, so the cases
// that need one come first for the worker that has it, and last for the others.
func (p Plan) preferring(cases []spec.Case, browser, secondStack bool) []spec.Case {
	rank := func(c spec.Case) int {
		onSecond := c.Storage != p.Storages[0]
		switch {
		case c.Browser && browser || onSecond && secondStack:
			return 0
		case c.Browser || onSecond:
			return 2
		}
		return 1
	}
	return slices.SortedStableFunc(slices.Values(cases), func(a, b spec.Case) int { return rank(a) - rank(b) })
}
