package cli

import (
	"errors"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/app/bind"
	"github.com/thothcheck/thothcheck/internal/platform/deps"
	"github.com/thothcheck/thothcheck/internal/report"
	"github.com/thothcheck/thothcheck/internal/stack"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

func (a *App) initCommand() *cobra.Command {
	var base, schema bool
	cmd := &cobra.Command{
		Use:   "init CHECKOUT",
		Short: "Write " + defaultProfile + " from what a checkout of ThothII holds",
		Long: "Write a commented ./" + defaultProfile + " from the checkout's compose file, Dockerfile, routes,\n" +
			"gate extension and workflow. The checkout is only read, and no file is ever overwritten.",
		Args: func(cmd *cobra.Command, args []string) error {
			if base || schema {
				return takes()(cmd, args)
			}
			return takes("the folder of a ThothII checkout")(cmd, args)
		},
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return nil, cobra.ShellCompDirectiveFilterDirs
		},
		RunE: func(_ *cobra.Command, args []string) error {
			if base || schema {
				text := profile.Base()
				if schema {
					text = profile.Schema()
				}
				_, err := a.Stdout.Write(text)
				return err
			}
			summary, err := bind.Init(defaultProfile, args[0])
			if err != nil {
				return err
			}
			for _, found := range summary.Found {
				a.print("found      %s", found)
			}
			for _, missing := range summary.Missing {
				a.print("NOT FOUND  %s", missing)
			}
			a.print("\nWrote %s, which adds the scenario %s to the gate.", defaultProfile, bind.JourneyFile)
			a.print("Settle the lines marked TODO in the profile, then run `thothcheck doctor --fix`.")
			return nil
		},
	}
	cmd.Flags().BoolVar(&base, "base", false, "print the built-in thothii base instead")
	cmd.Flags().BoolVar(&schema, "schema", false, "print the JSON Schema of a profile instead")
	cmd.MarkFlagsMutuallyExclusive("base", "schema")
	return cmd
}

func (a *App) doctorCommand() *cobra.Command {
	var flags targetFlags
	var fix bool
	cmd := &cobra.Command{
		Use:   "doctor [NAME...]",
		Short: "Check this machine, and try each of a profile's bindings",
		Long: "Check this machine, start the target and try each binding, showing a likely correction for any\n" +
			"that fails. A defect in the target is not a binding error. With names from its output, such as\n" +
			"resume, it tries only those and what they need.\n\n" +
			"With --fix it first learns bindings by experiment in the closed stack, and inserts those that it has\n" +
			"proved into the profile. It changes no line that is already there.\n\n" +
			"Exit codes: 0 all is ready, 2 bad input, 3 something needs attention.",
		ValidArgs: bind.Names(a.Suite),
		RunE: func(cmd *cobra.Command, only []string) error {
			if fix && a.IsReference(flags.name) {
				return errors.New("--fix adds lines to a profile of your own, and the reference's is built in")
			}
			t, err := a.open(cmd.Context(), flags)
			if err != nil {
				return err
			}
			defer t.release()
			options := bind.Options{Suite: a.Suite, Driver: t.driver, Unisolated: t.mayRunUnisolated(),
				Only: only, Fix: fix, Out: a.Stdout}
			if _, err := a.addScenarios(flags.name, nil); err != nil {
				return err
			}
			options.Scenarios = a.scenarios
			ok, err := bind.Doctor(cmd.Context(), t.profile, options)
			if !ok {
				a.exit = verdict.ExitInconclusive
			}
			return err
		},
	}
	flags.register(cmd)
	cmd.Flags().BoolVar(&fix, "fix", false, "first learn bindings from the live target, and add those that are proved to the profile")
	return cmd
}

func (a *App) depsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "deps",
		Short: "Install the tools that the checks and the reference need",
		Args:  takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := deps.Install(cmd.Context(), a.Stdout); err != nil {
				return failure{err, verdict.ExitInconclusive}
			}
			return nil
		},
	}
}

func (a *App) cleanCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "clean [RUN...]",
		Short: "Remove the stacks that --keep or a killed run left behind",
		Long: "Remove every stack that --keep or a killed run left behind, or only those of the named runs.\n" +
			"`repro --keep` prints its run's id.",
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, runs []string) (err error) {
			notes := 0
			note := func(note string) {
				notes++
				a.print("%s", note)
			}
			if len(runs) == 0 {
				err = stack.Clean(cmd.Context(), note)
			}
			for _, id := range runs {
				err = errors.Join(err, stack.CleanRun(cmd.Context(), id, note))
			}
			switch {
			case errors.Is(err, stack.ErrNoRun):
				return err
			case err != nil:
				return failure{err, verdict.ExitInconclusive}
			case notes == 0:
				a.print("Nothing to remove.")
			}
			return nil
		},
	}
}

func (a *App) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print thothcheck's version",
		Args:  takes(),
		Run: func(*cobra.Command, []string) {
			a.print("thothcheck %s (%s/%s, report schema %d)", a.Version, runtime.GOOS, runtime.GOARCH, report.Schema)
		},
	}
}
