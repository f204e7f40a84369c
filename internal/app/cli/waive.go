package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/report"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

func (a *App) waiveCommand() *cobra.Command {
	var reason, expires string
	cmd := &cobra.Command{
		Use:   "waive REPORT --reason TEXT --expires DATE",
		Short: "Print a waiver file for what did not pass",
		Long: "Print a waiver for each check that failed or was inconclusive, pinned to what was observed. The waivers\n" +
			"that the run already had are printed too, unless they are stale, expired or replaced.\n\n" +
			"Exit codes: 0 the file covers everything, 2 bad input, 3 something cannot be waived.",
		Example: "  thothcheck waive thothcheck-out --reason 'Known at adoption' --expires 2030-06-30 > waivers.yaml",
		Args:    takes("a report"),
		RunE: func(_ *cobra.Command, paths []string) error {
			return a.waive(paths[0], strings.Join(strings.Fields(reason), " "), expires)
		},
	}
	cmd.Flags().StringVar(&reason, "reason", "", "the `text` that says why these failures are accepted")
	cmd.Flags().StringVar(&expires, "expires", "", "the last `day` on which the waivers hold, as YYYY-MM-DD")
	return cmd
}

func (a *App) waive(path, reason, expires string) error {
	day, err := time.Parse(dayLayout, strings.TrimSpace(expires))
	switch {
	case reason == "" || expires == "":
		return errors.New("a waiver needs both --reason and --expires")
	case err != nil:
		return fmt.Errorf("--expires must be a date written as YYYY-MM-DD, not %q", expires)
	case day.Format(time.DateOnly) < time.Now().UTC().Format(time.DateOnly):
		return fmt.Errorf("--expires %s has passed, and an expired waiver rejects every run", expires)
	}
	r, err := report.Read(path)
	if err != nil {
		return err
	}
	judgeToday(r)
	waivers := slices.DeleteFunc(slices.Clone(r.Policy.Waivers), func(w verdict.Waiver) bool { return isSpent(*r, w) })
	r.Policy.Waivers = slices.Clone(waivers)
	judgeToday(r)

	added := 0
	for _, check := range r.Checks() {
		if check.Status == verdict.NotRun && check.Planned > 0 {
			a.say("%s was not finished, so there is nothing to pin.", check.ID)
			a.exit = verdict.ExitInconclusive
		}
		if check.Status != verdict.Fail && check.Status != verdict.Inconclusive {
			continue
		}
		pinned, objection := verdict.Pin(check)
		if objection != "" {
			a.say("%s cannot be waived: %s.", check.ID, objection)
			a.exit = verdict.ExitInconclusive
		}
		if len(pinned) > 0 {
			waivers = slices.DeleteFunc(waivers, func(old verdict.Waiver) bool { return old.ID == check.ID })
		}
		for _, waiver := range pinned {
			waiver.Reason, waiver.Expires = reason, day.Format(time.DateOnly)
			waivers = append(waivers, waiver)
			added++
		}
	}
	a.say("%s, and %d kept from the run's own.", plural(added, "new waiver"), len(waivers)-added)
	return a.printWaivers(waivers)
}

// isSpent says whether a waiver would by itself reject r.
func isSpent(r report.Report, w verdict.Waiver) bool {
	r.Policy.Waivers = []verdict.Waiver{w}
	judgeToday(&r)
	return slices.ContainsFunc(r.Causes, func(c verdict.Cause) bool {
		return c.Kind == verdict.StaleWaiver || c.Kind == verdict.ExpiredWaiver
	})
}

func (a *App) printWaivers(waivers []verdict.Waiver) error {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(map[string][]verdict.Waiver{"waivers": waivers}), encoder.Close()); err != nil {
		return err
	}
	_, err := fmt.Fprint(a.Stdout, report.Defuse(text.String()))
	return err
}

// judgeToday judges a stored report again, with waivers expiring as they would for a run that started now.
func judgeToday(r *report.Report) {
	started := r.Started
	r.Started = time.Now()
	r.Judge()
	r.Started = started
}

// tryWaivers judges r with the waivers of a file in place of its own.
func (a *App) tryWaivers(r *report.Report, path string) (err error) {
	// The report may come from a build with other checks than this one.
	known := slices.Clone(a.Findings)
	for _, finding := range r.Findings {
		known = append(known, catalog.Finding{ID: finding.ID})
	}
	for _, check := range r.Checks() {
		known = append(known, catalog.Finding{ID: check.ID})
	}
	if r.Policy.Waivers, err = readWaivers(path, known); err != nil {
		return err
	}
	judgeToday(r)
	r.Notes = append(r.Notes, report.Defuse("Judged again after the run, with the waivers of "+path+"."))
	return nil
}
