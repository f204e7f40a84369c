package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/thothcheck/thothcheck/internal/app/runner"
	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/report"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

// judge runs plan's checks with the options in r, showing progress, and completes r. selected holds
// the checks of every shard.
func (a *App) judge(ctx context.Context, r *report.Report, t *target, selected []catalog.Check, plan runner.Plan) (runner.Outcome, error) {
	plan.Profile, plan.Driver, plan.Storages, plan.Seed, plan.Repeat = t.profile, t.driver, r.Storages, r.Seed, r.Repeat
	plan.Unisolated = t.mayRunUnisolated()
	plan.Suite = a.Suite
	plan.Scenarios, r.ScenarioFiles = a.scenarios, map[string]string{}
	for _, s := range a.scenarios {
		r.ScenarioFiles[s.ID] = s.File
	}
	planned, total := a.plannedRuns(plan, selected)
	began := time.Now()
	r.Schema, r.Version, r.Started, r.Target = report.Schema, a.Version, began.UTC().Truncate(time.Second), a.describe(ctx, t)
	a.say("%s: %s, seed %d", r.Target.Name, plural(len(plan.Checks), "check"), r.Seed)

	var outcome runner.Outcome
	if len(plan.Checks) > 0 {
		live := &progress{app: a, total: total, narrate: plan.Alone, width: terminalWidth(a.Stderr)}
		live.decides = func(check string) bool { return a.decides(r.Policy, check) }
		var err error
		outcome, err = a.Run(ctx, plan, live.show)
		live.erase()
		a.cleaner.Hide(outcome.Secrets...)
		if err != nil && ctx.Err() == nil {
			return outcome, failure{err, verdict.ExitBadInput}
		}
		for _, note := range live.notes {
			r.Notes = append(r.Notes, a.cleaner.Text(note))
		}
	}

	r.Seconds, r.Interrupted = time.Since(began).Round(time.Millisecond).Seconds(), ctx.Err() != nil
	r.Target.Driver, r.Target.Image, r.Target.PiVersion = outcome.Driver, outcome.Image, a.cleaner.Text(outcome.PiVersion)
	r.Cost, r.LeftOut = outcome.Cost, a.leftOut(t.profile, r.Storages, selected)
	if outcome.OpenNetwork {
		r.Target.Network = "open"
	} else if outcome.Driver != "" {
		r.Target.Network = "closed"
	}
	if name := program(); name != "thothcheck" {
		r.Program = name
	}
	if r.Shard.Count > 0 {
		// An interrupted shard can be merged too, so it must say what it ran.
		var err error
		if r.Target.Identity, err = t.identify(context.WithoutCancel(ctx), outcome); err != nil {
			return outcome, failure{fmt.Errorf("reading the checkout: %w", err), verdict.ExitInconclusive}
		}
	}
	a.settle(r, planned, outcome.Results)
	return outcome, nil
}

// settle puts the results in r, and judges it. Cleaning comes first, so that a waiver pins the text that people are shown.
func (a *App) settle(r *report.Report, planned map[string]int, results []verdict.Result) {
	for i, result := range results {
		results[i] = a.cleaner.Result(result)
	}
	r.Policy.Waivers = slices.Clone(r.Policy.Waivers)
	for i, waiver := range r.Policy.Waivers {
		r.Policy.Waivers[i] = a.cleaner.Waiver(waiver)
	}
	r.SetResults(a.Findings, planned, results)
	r.Judge()
}

// rejects says whether a failure among the results so far would reject the run that r is to report.
func (a *App) rejects(r report.Report, selected []catalog.Check, results []verdict.Result) bool {
	planned := map[string]int{}
	for _, check := range selected {
		planned[check.ID] = 1
	}
	a.settle(&r, planned, results)
	return r.BisectCode() == verdict.ExitReject
}

// plannedRuns says how many results each selected check is to give in this shard, and their sum.
func (a *App) plannedRuns(plan runner.Plan, selected []catalog.Check) (planned map[string]int, total int) {
	planned = map[string]int{}
	for _, check := range selected {
		planned[check.ID] = 0
	}
	for _, check := range plan.Checks {
		alone := plan
		alone.Checks = []catalog.Check{check}
		planned[check.ID] = max(a.Count(alone), 1)
		total += planned[check.ID]
	}
	return planned, total
}
