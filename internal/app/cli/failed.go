package cli

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/report"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

// rerun runs those of the selected checks that did not pass in the report in --out, as if each had been named.
func (a *App) rerun(cmd *cobra.Command, f runFlags, ids []string) error {
	if f.shard != "" || f.bisect {
		return errors.New("--failed cannot go with --shard or --bisect, which need the same checks in every run")
	}
	last, _, err := readLatest(filepath.Join(f.out, report.JSONFile))
	if err != nil {
		return fmt.Errorf("--failed needs the last run's report in %s: %w", f.out, err)
	}
	if !cmd.Flags().Changed("target") {
		f.target.name, _ = peek(last.Target.Flags, "target")
		if driver, given := peek(last.Target.Flags, "driver"); given && !cmd.Flags().Changed("driver") {
			f.target.driver = driver
		}
	}
	if !cmd.Flags().Changed("seed") {
		f.seed = last.Seed
	}
	if ids, err = a.addScenarios(f.target.name, ids); err == nil && len(ids) == 0 {
		_, err = a.addScenarios(f.target.name, slices.Sorted(maps.Values(last.ScenarioFiles)))
	}
	if err != nil {
		return err
	}
	selected, err := catalog.Select(a.Findings, ids, f.chosenTier())
	if err != nil {
		return err
	}
	again := slices.DeleteFunc(notPassed(last), func(id string) bool {
		return !slices.ContainsFunc(selected, func(check catalog.Check) bool { return check.ID == id })
	})
	if len(again) == 0 {
		if last.Verdict != verdict.Accept && len(ids) == 0 && f.chosenTier() == "" {
			return fmt.Errorf("--failed: no check is left to rerun, though the last verdict was %s; run without --failed", last.Verdict)
		}
		a.print("Nothing to rerun: no selected check failed, was inconclusive or was left unfinished in %s.", f.out)
		return nil
	}

	_, err = a.run(cmd.Context(), f, again)
	return err
}

// notPassed lists the checks that r failed, could not judge or did not finish, and those that it left out
// and that had failed before it.
func notPassed(r *report.Report) (ids []string) {
	earlier := r.Baseline().Checks
	for _, check := range r.Checks() {
		status := check.Status
		if at := slices.IndexFunc(earlier, func(e verdict.Earlier) bool { return e.Check == check.ID }); at >= 0 && !check.Selected {
			status = earlier[at].Status
		}
		if status == verdict.Fail || status == verdict.Inconclusive || status == verdict.NotRun && check.Planned > 0 {
			ids = append(ids, check.ID)
		}
	}
	return ids
}
