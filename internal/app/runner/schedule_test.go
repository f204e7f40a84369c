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

func TestNoCaseIsLeftOut(t *testing.T) {
	for seed := range int64(20) {
		plan := wholePlan(int(seed%5)+1, seed)
		cases := plan.cases()
		ran := drain(newDispatcher(plan.order(cases), plan.roles(cases, seed%7 == 0)), 0)
		if slices.Sort(ran); len(ran) != len(cases) || len(slices.Compact(ran)) != len(cases) {
			t.Errorf("seed %d: %d jobs for %d cases", seed, len(ran), len(cases))
		}
	}
}

func TestTheSeedFixesTheOrderAfterTheLongestCases(t *testing.T) {
	order := func(seed int64) []spec.Case {
		plan := wholePlan(2, seed)
		return plan.order(plan.cases())
	}
	first := order(1)
	if !reflect.DeepEqual(first, order(1)) || reflect.DeepEqual(first, order(2)) {
		t.Error("the order does not follow the seed")
	}
	isLonger := func(c spec.Case) bool {
		return !c.Check.Slow && len(c.Check.Circumstances) > len(first[0].Check.Circumstances)
	}
	if slices.ContainsFunc(first, isLonger) {
		t.Errorf("%s comes first, and is not the longest", first[0].Check.ID)
	}
}

func TestLongLimitsGetMoreWaitingWorkers(t *testing.T) {
	for limit, want := range map[time.Duration]int{8 * time.Second: 1, 20 * time.Second: 2, 2 * time.Minute: mostWaiters} {
		plan := wholePlan(2, 1)
		plan.Profile.Timeouts.Preview.Duration = limit
		roles, waiting := plan.roles(plan.cases(), false), 0
		jobs := newDispatcher(plan.order(plan.cases()), roles)
		for worker := range roles {
			if jobs.next(worker).Case.Check.Slow {
				waiting++
			}
		}
		if waiting != want {
			t.Errorf("with a limit of %s, %d workers start on slow cases, want %d", limit, waiting, want)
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
