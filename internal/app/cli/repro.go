package cli

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/thothcheck/thothcheck/internal/app/runner"
	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/report"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

type reproFlags struct {
	runFlags
	under []string

	keep, logs, pause, watch bool
	// standing holds the site under --watch.
	standing *runner.Standing
}

func (a *App) reproCommand() *cobra.Command {
	f := reproFlags{runFlags: runFlags{jobs: 1, repeat: 1, tier: string(catalog.Required)}}
	cmd := &cobra.Command{
		Use:   "repro FINDING|CHECK|SCENARIO.yaml",
		Short: "Watch one finding happen, step by step",
		Long: "Run a finding's required checks, or one check, on one storage, and narrate each step. With no\n" +
			"target and no " + defaultProfile + ", the target is the reference with that defect on.\n" +
			"No report is written. The exit codes are those of run.",
		Example:           "  thothcheck repro 3.1\n  thothcheck repro 4.4/finalized-with-runtime --keep",
		Args:              takes("a finding or a check"),
		ValidArgsFunction: a.completeIDs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.watch {
				return a.watch(cmd.Context(), f, args[0])
			}
			return a.repro(cmd.Context(), f, args[0])
		},
	}
	f.target.register(cmd)
	choiceFlag(cmd, &f.storage, "storage", "the session repository to check", "files", "postgres")
	seedFlag(cmd, &f.seed, "fixes the checks' random choices, as in the command that a report prints")
	cmd.Flags().StringSliceVar(&f.under, "under", nil, "judge only the case with these circumstances, as in --under idle,beside")
	cmd.Flags().BoolVar(&f.keep, "keep", false, "stop at the first check that does not pass, and leave its stack up")
	cmd.Flags().BoolVar(&f.logs, "logs", false, "show what the backend prints, as it does")
	cmd.Flags().BoolVar(&f.pause, "pause", false,
		"wait for Enter before each step that disturbs or judges the target, so that a debugger can attach")
	cmd.Flags().BoolVar(&f.watch, "watch", false, "judge again after each saved edit to the checkout, until Ctrl-C")
	cmd.MarkFlagsMutuallyExclusive("watch", "keep")
	cmd.MarkFlagsMutuallyExclusive("watch", "pause")
	return cmd
}

func (a *App) repro(ctx context.Context, f reproFlags, arg string) error {
	ids, err := a.addScenarios(f.target.name, []string{arg})
	if err != nil {
		return err
	}
	r := &report.Report{Seed: f.seed, Repeat: 1}
	selected, err := a.configure(r, f.runFlags, ids)
	if err != nil {
		return err
	}
	finding, _ := catalog.Lookup(a.Findings, ids[0]) // The selection has found it.
	if selected, err = catalog.Under(selected, f.under); err != nil {
		return err
	}
	t, err := a.openForRepro(ctx, f.target, finding.ID)
	if err != nil {
		return err
	}
	defer t.release()
	if err := a.fit(r, t, f.storage, selected); err != nil {
		return err
	}

	plan := runner.Plan{Checks: selected, Alone: true, Under: f.under, Keep: f.keep, Logs: f.logs}
	if f.watch {
		plan.Standing, plan.Alone, plan.Jobs = f.standing, f.logs, runtime.NumCPU()
	}
	if f.pause {
		plan.Pause = awaitEnter(os.Stdin)
	}
	outcome, err := a.judge(ctx, r, t, selected, plan)
	if err != nil {
		return err
	}
	kept := outcome.Kept
	a.exit = r.ExitCode()
	// The other findings would only fill the counts with "not-run".
	r.Findings = slices.DeleteFunc(r.Findings, func(other verdict.Finding) bool { return other.ID != finding.ID })
	if kept != nil && r.Verdict == verdict.Reject {
		// The checks after the failure were left out on purpose.
		r.Causes = slices.DeleteFunc(r.Causes, func(cause verdict.Cause) bool { return cause.Kind == verdict.Unjudged })
	}
	terminal(a.Stdout).Summary(r)
	terminal(a.Stdout).Evidence(r)
	if kept != nil {
		a.print("\nThe stack is still up at %s. To look around:\n", kept.URL)
		for _, command := range kept.Commands {
			a.print("  %s", command)
		}
		a.printVerbatim("\nTo remove it:\n\n  " + strings.Replace(kept.Remove, "thothcheck", program(), 1))
	} else if f.keep {
		a.say("\nNo stack was left up.")
	}
	return nil
}

// awaitEnter returns a runner.Plan's Pause. With no input left, as in CI, it holds nothing.
func awaitEnter(input io.Reader) func(context.Context) bool {
	lines := bufio.NewScanner(input)
	return func(ctx context.Context) bool {
		again := make(chan bool, 1)
		go func() { again <- lines.Scan() && !strings.EqualFold(strings.TrimSpace(lines.Text()), "c") }()
		select {
		case answer := <-again:
			return answer
		case <-ctx.Done():
			return false
		}
	}
}

func (a *App) openForRepro(ctx context.Context, flags targetFlags, finding string) (*target, error) {
	if flags.name != "" || hasDefaultProfile() {
		return a.open(ctx, flags)
	}
	flags.name = referenceName + ":" + finding
	how := "with that defect on"
	t, err := a.open(ctx, flags)
	if errors.Is(err, a.ErrUnknownDefect) {
		flags.name, how = referenceName, "which has no such defect to turn on"
		t, err = a.open(ctx, flags)
	}
	a.say("No --target and no %s here, so the target is %s: the built-in stand-in for ThothII, %s.", defaultProfile, flags.name, how)
	return t, err
}
