package runner

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

// forking decides which cases may have their tht calls forked. Only a pass is taken from forked calls, so a case that is
// unlikely to pass runs cold at once.
type forking struct {
	// failing holds the checks that have not passed, and the findings of those that are required.
	failing sync.Map
	// differed is set once forked and cold calls have given different results.
	differed atomic.Bool
}

func findingOf(check catalog.Check) string {
	finding, _, _ := strings.Cut(check.ID, "/")
	return finding
}

func (f *forking) allows(plan Plan, c spec.Case) bool {
	_, checkFails := f.failing.Load(c.Check.ID)
	_, findingFails := f.failing.Load(findingOf(c.Check))
	// A slow case waits out the target's limits, and a watched one would be told twice.
	isCold := plan.Isolate || plan.Alone || plan.Keep || c.Check.Slow
	return !isCold && !checkFails && !findingFails && !f.differed.Load()
}

func (f *forking) hear(c spec.Case, said message) {
	if said.Differed {
		f.differed.Store(true)
	}
	if said.Result.Status == verdict.Fail || said.Result.Status == verdict.Inconclusive {
		f.failing.Store(c.Check.ID, true)
		if c.Check.Tier == catalog.Required {
			f.failing.Store(findingOf(c.Check), true)
		}
	}
}

// judge runs a job's case, and runs it again cold unless forked calls gave a pass. The cold result stands.
func (w *worker) judge(suite spec.Suite, next job) (result verdict.Result, differed bool) {
	w.pool.Forks = next.Fork
	forked := w.run(suite, *next.Case)
	if forked.Status == verdict.Pass || !w.app.Lease().Forked() {
		return forked, false
	}
	w.pool.Forks = false
	result = w.run(suite, *next.Case)
	result.Seconds += forked.Seconds
	if result.Status != forked.Status {
		result.Notes = append(result.Notes, fmt.Sprintf("with forked tht calls the result was %s, so it may depend on timing: %s%s",
			forked.Status, forked.Observed, forked.Reason))
	}
	return result, result.Status != forked.Status
}
