package runner

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/internal/verdict"
	"github.com/thothcheck/thothcheck/suites"
)

func wholePlan(jobs int, seed int64) Plan {
	plan := Plan{Suite: suites.Audit(), Profile: &profile.Profile{}, Storages: []string{"files", "postgres"}, Jobs: jobs, Seed: seed, Repeat: 2}
	for _, finding := range plan.Suite.Findings() {
		plan.Checks = append(plan.Checks, finding.Checks...)
	}
	return plan
}

func TestQueuesLeaveNoCaseOut(t *testing.T) {
	for seed := range int64(20) {
		plan := wholePlan(int(seed%5)+1, seed)
		cases, offered := plan.cases(), map[int]bool{}
		for _, c := range slices.Concat(plan.queues(cases, seed%7 == 0)...) {
			offered[c.Index] = true
		}
		if len(offered) != len(cases) {
			t.Errorf("seed %d: %d of %d cases are on a queue", seed, len(offered), len(cases))
		}
	}
}

func TestTheSeedFixesTheOrder(t *testing.T) {
	queues := func(seed int64) [][]spec.Case {
		plan := wholePlan(2, seed)
		return plan.queues(plan.cases(), false)
	}
	if first := queues(1); !reflect.DeepEqual(first, queues(1)) || reflect.DeepEqual(first, queues(2)) {
		t.Error("the order does not follow the seed")
	}
}

func TestLongLimitsGetMoreWaitingWorkers(t *testing.T) {
	for limit, want := range map[time.Duration]int{8 * time.Second: 1, 2 * time.Minute: longWaiters} {
		plan := wholePlan(2, 1)
		plan.Profile.Timeouts.Preview.Duration = limit
		waiting := slices.DeleteFunc(plan.queues(plan.cases(), false), func(queue []spec.Case) bool { return !queue[0].Check.Slow })
		if len(waiting) != want {
			t.Errorf("with a limit of %s, %d workers start on slow cases, want %d", limit, len(waiting), want)
		}
	}
}

func TestOnlyTheFirstRepeatOfAnOutcomeKeepsItsEvidence(t *testing.T) {
	r := &run{results: map[int]verdict.Result{}, evidenced: map[outcome]int{}}
	statuses := []verdict.Status{verdict.Pass, verdict.Pass, verdict.Fail, verdict.Pass, verdict.Fail}
	for _, index := range []int{3, 0, 4, 1, 2} {
		result := verdict.Result{Check: "1.1/a", Status: statuses[index]}
		result.Timeline = []evidence.Entry{{Text: "seen"}}
		r.keep(index, result)
	}
	for index, status := range statuses {
		if got := r.results[index]; got.Status != status || (got.Timeline != nil) != (index == 0 || index == 2) {
			t.Errorf("repeat %d is %+v", index, got)
		}
	}
}
