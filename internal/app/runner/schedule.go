package runner

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/thothcheck/thothcheck/helpers/spec"
)

// The slow cases get a worker for each waitPerWorker of the target's longest limit, so that their waits overlap.
const (
	waitPerWorker = 10 * time.Second
	mostWaiters   = 3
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

// order starts the longest cases first, so that none is left to run alone at the end. The slow ones stay in the order of
// their declaration, which has the longest waits early. The others go by their circumstances, and then by the seed.
func (p Plan) order(cases []spec.Case) []spec.Case {
	if p.Keep {
		return cases
	}
	slow := slices.DeleteFunc(slices.Clone(cases), func(c spec.Case) bool { return !c.Check.Slow })
	quick := slices.DeleteFunc(p.shuffled(cases), func(c spec.Case) bool { return c.Check.Slow })
	slices.SortStableFunc(quick, func(a, b spec.Case) int {
		return cmp.Or(a.Repeat-b.Repeat, len(b.Check.Circumstances)-len(a.Check.Circumstances))
	})
	return append(quick, slow...)
}

// role says which cases a worker takes first. Chromium and a second stack are costly to start, so one worker takes the
// cases that need each, and the others take them last. The zero role keeps to the order.
type role struct {
	// mainStorage is that of most cases.
	mainStorage          string
	browser, secondStack bool
	slow, onlySlow       bool
}

func (r role) rank(c spec.Case) int {
	onSecond := c.Storage != r.mainStorage
	switch {
	case r == role{} || c.Check.Slow && r.slow:
		return 0
	case c.Check.Slow:
		return 4
	case c.Browser && r.browser || onSecond && r.secondStack:
		return 1
	case c.Browser || onSecond:
		return 3
	}
	return 2
}

// roles has one for each worker.
func (p Plan) roles(cases []spec.Case, oneStack bool) (roles []role) {
	if p.Keep {
		return []role{{}}
	}
	if oneStack || p.Isolate || p.Alone {
		return []role{{mainStorage: p.Storages[0], browser: true, secondStack: true}}
	}
	slow := len(slices.DeleteFunc(slices.Clone(cases), func(c spec.Case) bool { return !c.Check.Slow }))
	workers := min(max(p.Jobs, 1), len(cases)-slow)
	for i := range workers {
		roles = append(roles, role{mainStorage: p.Storages[0], browser: i == 0, secondStack: i == workers-1})
	}
	waiters := min(int(p.longestLimit()/waitPerWorker), mostWaiters)
	for i := range min(max(waiters, 1, p.Jobs-workers), slow) {
		// One of them then helps with the rest, which keeps the cores busy while others sit out a quiet window.
		roles = append(roles, role{mainStorage: p.Storages[0], slow: true, onlySlow: i > 0 || p.Jobs <= 1})
	}
	return roles
}
