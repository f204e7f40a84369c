package cli

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/spf13/cobra"

	"github.com/thothcheck/thothcheck/internal/app/runner"
	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/platform/rundir"
	"github.com/thothcheck/thothcheck/internal/report"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

const (
	defaultOut = rundir.DefaultOut
	maxRepeat  = 10000
	maxJobs    = 256
)

type runFlags struct {
	target                  targetFlags
	storage, tier, failOn   string
	isolate, out            string
	waivers, against, shard string
	jobs, repeat            int
	seed                    int64
	strict, bisect, hold    bool
	failFast, pairs         bool
	// night is set by nightly.
	night *night
	// trees are those on which to prove the findings.
	trees []otherTree
}

func (a *App) runCommand() *cobra.Command {
	f := runFlags{out: defaultOut, repeat: 1}
	var failed bool
	cmd := &cobra.Command{
		Use:   "run [FINDING|CHECK|SCENARIO.yaml...]",
		Short: "Judge a target, and write the reports",
		Long: "Run every check, or those named, and write report.json, junit.xml, summary.md and report.html.\n\n" +
			"Exit codes: 0 accept, 1 reject, 2 bad input or nothing to decide, 3 inconclusive, 130 or 143 interrupted.",
		Example:           "  thothcheck run --target reference:audited 3.1 4.4\n  thothcheck run --fail-on medium --waivers waivers.yaml",
		ValidArgsFunction: a.completeIDs,
		RunE: func(cmd *cobra.Command, ids []string) error {
			if failed {
				return a.rerun(cmd, f, ids)
			}
			_, err := a.run(cmd.Context(), f, ids)
			return err
		},
	}
	f.register(cmd)
	cmd.Flags().BoolVar(&failed, "failed", false, "run only what did not pass in the report in --out; its target and seed are the defaults")
	cmd.Flags().BoolVar(&f.failFast, "fail-fast", false, "stop at the first failure that rejects the target")
	cmd.Flags().BoolVar(&f.bisect, "bisect", false, "exit as git bisect run expects: 0 good, 1 bad, 125 cannot tell")
	return cmd
}

// register adds the flags that run, nightly and prove share. Their defaults are the values in f.
func (f *runFlags) register(cmd *cobra.Command) {
	f.target.register(cmd)
	choiceFlag(cmd, &f.storage, "storage", "the session repositories to check", "both", "files", "postgres")
	if f.tier == "" {
		choiceFlag(cmd, &f.tier, "tier", "run only the checks of this tier", "all", "required", "hardening")
		cmd.Flags().BoolVar(&f.strict, "strict", false, "let hardening checks decide the verdict too")
	}
	choiceFlag(cmd, &f.failOn, "fail-on", "the lowest severity that decides the verdict", "low", "medium", "high")
	choiceFlag(cmd, &f.isolate, "isolate", "what gets a stack of its own; spec runs one at a time, and is far slower", "worker", "spec")
	flags := cmd.Flags()
	flags.StringVar(&f.out, "out", f.out, "the `folder` for the reports")
	flags.IntVar(&f.jobs, "jobs", min(runtime.GOMAXPROCS(0), 4), "how many workers run checks, besides those for long waits")
	flags.StringVar(&f.waivers, "waivers", "", "a YAML `file` of failures accepted for now")
	seedFlag(cmd, &f.seed, "fixes the order of the checks and their random choices")
	flags.IntVar(&f.repeat, "repeat", f.repeat, "run each check this many times; one that both passes and fails rejects")
	flags.BoolVar(&f.pairs, "pairs", f.pairs, "have every two circumstances of a check meet, and not only each of them occur")
	flags.StringVar(&f.shard, "shard", "", "run only part `I/N` of the checks")
	flags.StringVar(&f.against, "against", "", "an earlier `report`; a check that passed there and fails now rejects")
	flags.BoolVar(&f.hold, "hold-regressions", f.hold, "when this report is the next --against, what is newly broken now rejects again")
	_ = cmd.MarkFlagDirname("out")
}

// chosenTier is empty for all of them.
func (f *runFlags) chosenTier() catalog.Tier {
	if f.tier == "all" {
		return ""
	}
	return catalog.Tier(f.tier)
}

// against is what the run is compared with, or nil.
func (a *App) against(f runFlags) (*report.Baseline, error) {
	if f.against == "" && f.night != nil {
		return f.night.baseline.earlier, nil
	} else if f.against == "" {
		return nil, nil
	}
	earlier, err := a.earlierReport(f.against)
	if err != nil {
		return nil, fmt.Errorf("--against: %w", err)
	} else if earlier.Exploration != nil {
		return nil, fmt.Errorf("--against: %s %w", f.against, errSearchReport)
	}
	return earlier.Baseline(), nil
}

func (a *App) run(ctx context.Context, f runFlags, ids []string) (*report.Report, error) {
	// The earlier reports are read first, because they may be the one that is about to be set aside.
	against, err := a.against(f)
	replaced := baselineIn(f.out)
	if err := errors.Join(report.SetAside(f.out), err); err != nil {
		return nil, err
	}
	r := &report.Report{Seed: f.seed, Repeat: f.repeat, Against: against, HoldRegressions: f.hold}
	if ids, err = a.addScenarios(f.target.name, ids); err != nil {
		return nil, err
	}
	selected, err := a.configure(r, f, ids)
	if err != nil {
		return nil, err
	}
	t, err := a.open(ctx, f.target)
	if err != nil {
		return nil, err
	}
	defer t.release()
	if err := a.fit(r, t, f.storage, selected); err != nil {
		return nil, err
	}
	if err := writable(f.out); err != nil {
		return nil, err
	}

	plan := runner.Plan{Checks: r.Shard.Of(selected), Jobs: f.jobs, Isolate: f.isolate == "spec", Pairs: f.pairs}
	if f.failFast {
		plan.Enough = func(results []verdict.Result) bool { return a.rejects(*r, selected, results) }
	}
	if _, err := a.judge(ctx, r, t, selected, plan); err != nil {
		return nil, err
	}
	if f.failFast && !r.Interrupted && r.BisectCode() == verdict.ExitReject && !r.Complete {
		r.Notes = append(r.Notes, "With --fail-fast, the run ends at the first failure that rejects. "+
			"Checks that had not finished by then were not judged.")
	}
	if f.trees != nil {
		a.prove(ctx, r, t, f.trees, plan)
	}
	if f.night != nil {
		f.night.annotate(r)
	}
	inherit(r, replaced)
	if err := a.publish(r, f.out, f.against); err != nil {
		return nil, err
	}
	if f.bisect {
		a.exit = r.BisectCode()
	}
	return r, nil
}

// configure checks the options that need no target, puts them in r, and returns the selected checks.
func (a *App) configure(r *report.Report, f runFlags, ids []string) (selected []catalog.Check, err error) {
	switch {
	case f.jobs < 1 || f.jobs > maxJobs:
		return nil, fmt.Errorf("--jobs must be from 1 to %d", maxJobs)
	case f.repeat < 1 || f.repeat > maxRepeat:
		return nil, fmt.Errorf("--repeat must be from 1 to %d", maxRepeat)
	case f.bisect && f.shard != "":
		return nil, errors.New("--bisect cannot go with --shard: a part of a run cannot call a commit good")
	}
	if f.shard != "" {
		if r.Shard, err = catalog.ParseShard(f.shard); err != nil {
			return nil, fmt.Errorf("--shard: %w", err)
		}
	}
	if selected, err = catalog.Select(a.Findings, ids, f.chosenTier()); err != nil {
		return nil, err
	}
	r.Policy = verdict.Policy{Strict: f.strict, FailOn: catalog.Severity(f.failOn)}
	for _, check := range selected {
		if slices.Contains(ids, check.ID) {
			r.Policy.Named = append(r.Policy.Named, check.ID)
		}
	}
	if f.waivers != "" {
		r.Policy.Waivers, err = readWaivers(f.waivers, a.Findings)
	}
	return selected, err
}

func (a *App) decides(policy verdict.Policy, id string) bool {
	finding, _ := catalog.Lookup(a.Findings, id)
	return slices.ContainsFunc(finding.Checks, func(c catalog.Check) bool {
		return c.ID == id && policy.Decides(finding.Severity, id, c.Tier)
	})
}

// fit puts in r the storages that the target is to run on, and refuses a run in which no check would decide.
func (a *App) fit(r *report.Report, t *target, storage string, selected []catalog.Check) (err error) {
	if r.Storages, err = t.storages(storage); err != nil {
		return err
	}
	why := "no selected check decides the verdict; add --strict, lower --fail-on, or name a check by its id"
	if len(selected) == 0 {
		why = "no check is selected"
	}
	for _, check := range selected {
		if !a.decides(r.Policy, check.ID) {
			continue
		}
		if _, lacks := t.profile.Lacks[check.Part]; !lacks {
			return nil
		}
		why = fmt.Sprintf("every deciding check would be skipped, since %s says that the target lacks %s",
			t.profile.Where("lacks."+check.Part), check.Part)
	}
	return errors.New("nothing to decide: " + why)
}
