// Package cli is thothcheck's command line.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/internal/app/explore"
	"github.com/thothcheck/thothcheck/internal/app/runner"
	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/report"
	"github.com/thothcheck/thothcheck/internal/scenario"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

// exitBisectAbort stops `git bisect run`, where exit code 2 would mark the commit bad.
const exitBisectAbort = 128

// App is the command line, and the parts of thothcheck that it drives.
type App struct {
	Version string
	// Findings is the catalog of Suite.
	Suite    spec.Suite
	Findings []catalog.Finding
	Stdout   io.Writer
	Stderr   io.Writer

	// These start stacks, and tests put stand-ins here.
	Count   func(runner.Plan) int
	Run     func(context.Context, runner.Plan, func(runner.Event)) (runner.Outcome, error)
	Explore func(context.Context, explore.Plan) (explore.Outcome, error)

	IsReference func(target string) bool
	Stage       func(ctx context.Context, target, driver string) (profilePath string, cleanup func(), err error)
	// ErrUnknownDefect is what Stage wraps when the target names a defect that does not exist.
	ErrUnknownDefect error

	cleaner report.Cleaner
	// scenarios are the files that have been added to the built-in suite and findings.
	builtInSuite    spec.Suite
	builtInFindings []catalog.Finding
	scenarios       []scenario.Scenario
	// exit is the code of a command that ran to its end.
	exit int
}

// failure is an error that is not the user's typing: the machine's, or the target's.
type failure struct {
	error
	exit int
}

func (f failure) Unwrap() error { return f.error }

// Main runs one command and returns its exit code. Cancelling ctx with an Interrupt interrupts it.
func (a *App) Main(ctx context.Context, args []string) (exit int) {
	_, bisecting := peek(args, "bisect")
	defer func() {
		if cause := recover(); cause != nil { // Go's own exit code for a panic is 2, which means bad input here.
			exit = a.fail(failure{fmt.Errorf("internal error: %v\n%s", cause, debug.Stack()), verdict.ExitInconclusive}, bisecting)
		}
	}()

	args, err := expandHome(args)
	if err != nil {
		return a.fail(err, bisecting)
	}
	output := &watchedOutput{Writer: a.Stdout}
	a.Stdout, a.builtInSuite, a.builtInFindings = output, a.Suite, a.Findings
	root := a.root()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	switch exit = a.exit; {
	case err != nil:
		if asideErr := setAsideAfterError(cmd, args); asideErr != nil && !strings.Contains(err.Error(), asideErr.Error()) {
			err = errors.Join(err, asideErr)
		}
		exit = a.fail(err, bisecting)
	case output.err != nil:
		exit = cmp.Or(exit, a.fail(fmt.Errorf("the output was not written: %w", output.err), bisecting))
	}
	if interrupt, ok := errors.AsType[Interrupt](context.Cause(ctx)); ok {
		return interrupt.exitCode()
	}
	return exit
}

func (a *App) fail(err error, bisecting bool) int {
	a.say("thothcheck: %v", err)
	failed, isFailure := errors.AsType[failure](err)
	switch {
	case bisecting && isFailure:
		return verdict.ExitBisectSkip
	case bisecting:
		return exitBisectAbort
	case isFailure:
		return failed.exit
	}
	return verdict.ExitBadInput
}

func (a *App) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "thothcheck",
		Short: "Check a build of ThothII against the findings of its audit",
		Long: "thothcheck starts a build of ThothII in a closed test stack, provokes each defect that its audit\n" +
			"found, and says whether the defect is still there.",
		Example: "  thothcheck repro 3.1           watch one finding happen, on the built-in reference\n" +
			"  thothcheck init ../ThothII     write a profile for your checkout\n" +
			"  thothcheck doctor              try the profile's bindings\n" +
			"  thothcheck run                 judge the build",
		Version:       a.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
		Args:          cobra.ArbitraryArgs,
		RunE:          needsSubcommand,
	}
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(a.runCommand(), a.reproCommand(), a.exploreCommand(), a.listCommand(), a.explainCommand(), a.initCommand(),
		a.doctorCommand(), a.reportCommand(), a.depsCommand(), a.cleanCommand(), a.versionCommand())
	root.AddCommand(a.nightlyCommand(), a.proveCommand(), a.waiveCommand())
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.Args, completion.RunE = cobra.ArbitraryArgs, needsSubcommand
	}
	return root
}

// needsSubcommand keeps a group of commands from printing help and exiting 0, which a CI job would take for a pass.
func needsSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.Join(cmd.Help(), fmt.Errorf("`%s` needs a command", cmd.CommandPath()))
	}
	cmd.SuggestionsMinimumDistance = 2
	if similar := cmd.SuggestionsFor(args[0]); len(similar) > 0 {
		return fmt.Errorf("unknown command %q; the nearest is %q", args[0], similar[0])
	}
	return fmt.Errorf("unknown command %q; see `%s --help`", args[0], cmd.CommandPath())
}

// takes accepts exactly the named arguments.
func takes(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return fmt.Errorf("`%s` needs %s", cmd.CommandPath(), strings.Join(names[len(args):], " and "))
		case len(args) > len(names):
			return fmt.Errorf("unexpected argument %q; see `%s --help`", args[len(names)], cmd.CommandPath())
		}
		return nil
	}
}
