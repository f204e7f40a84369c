package cli

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/thothcheck/thothcheck/helpers/report"
	"github.com/thothcheck/thothcheck/helpers/verdict"
)

func (a *App) reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Merge, compare and render stored reports",
		Long:  "Merge, compare and render stored reports. A REPORT is a report.json, or the folder that holds one.",
		Args:  subcommandOnly,
		RunE:  needsSubcommand,
	}
	cmd.AddCommand(a.mergeCommand(), a.diffCommand(), a.renderCommand())
	return cmd
}

func readAll(paths []string) ([]*report.Report, error) {
	reports, faults := make([]*report.Report, len(paths)), make([]error, len(paths))
	for i, path := range paths {
		reports[i], faults[i] = report.Read(path)
	}
	return reports, errors.Join(faults...)
}

func (a *App) mergeCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:     "merge REPORT...",
		Short:   "Join the shards of a run, and judge the whole",
		Long:    "Join the reports of every shard of one run, and judge the whole. The exit codes are those of run.",
		PreRunE: noEmptyFlags,
		RunE: func(_ *cobra.Command, paths []string) error {
			shards, err := readAll(paths)
			if err != nil {
				return err
			}
			whole, err := report.Merge(shards)
			if err != nil {
				return err
			}
			if err := report.SetAside(out); err != nil {
				return err
			}
			return a.publish(whole, out, paths...)
		},
	}
	cmd.Flags().StringVar(&out, "out", defaultOut, "the `folder` for the merged reports")
	return cmd
}

func (a *App) diffCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "diff EARLIER LATER",
		Short: "Show what changed between two reports",
		Long: "Show the checks that are newly broken, newly fixed, failing differently or no longer run.\n\n" +
			"Exit codes: 1 when a check that passed now fails, else 3 when one is now inconclusive, else 0.",
		Args: takes("an earlier report", "a later report"),
		RunE: func(_ *cobra.Command, paths []string) error {
			reports, err := readAll(paths)
			if err != nil {
				return err
			}
			earlier := reports[0].Baseline()
			changes := verdict.Compare(earlier.Checks, reports[1].Findings)
			terminal(a.Stdout).Changes(earlier, changes)
			for _, change := range changes {
				if change.Kind == verdict.NewlyBroken {
					a.exit = verdict.ExitReject
					break
				}
				if change.Before == verdict.Pass && change.After == verdict.Inconclusive {
					a.exit = verdict.ExitInconclusive
				}
			}
			return nil
		},
	}
}

func (a *App) renderCommand() *cobra.Command {
	var format, out string
	cmd := &cobra.Command{
		Use:     "render REPORT",
		Short:   "Print a stored report in another format",
		Long:    "Print a stored report in one format, or write every format to a folder. It exits 0 whatever the verdict.",
		Args:    takes("a report"),
		PreRunE: noEmptyFlags,
		RunE: func(_ *cobra.Command, paths []string) error {
			r, err := report.Read(paths[0])
			if err != nil {
				return err
			}
			if out != "" {
				return rewrite(r, paths[0], out)
			}
			if format == "text" {
				terminal(a.Stdout).Summary(r)
				return nil
			}
			formats := map[string]func(io.Writer) error{"markdown": r.Markdown, "junit": r.JUnit, "html": r.HTML, "github": r.Annotations}
			return formats[format](a.Stdout)
		},
	}
	choiceFlag(cmd, &format, "format", "what to print", "text", "markdown", "junit", "html", "github")
	cmd.Flags().StringVar(&out, "out", "", "write every format to this `folder` instead")
	cmd.MarkFlagsMutuallyExclusive("format", "out")
	return cmd
}

// rewrite writes every format of r, which was read from source. Another run's reports in out are set
// aside rather than lost.
func rewrite(r *report.Report, source, out string) error {
	same := func(a, b string) bool {
		infoA, errA := os.Stat(a)
		infoB, errB := os.Stat(b)
		return errA == nil && errB == nil && os.SameFile(infoA, infoB)
	}
	if !same(source, out) && !same(source, filepath.Join(out, report.JSONFile)) {
		if err := report.SetAside(out); err != nil {
			return err
		}
	}
	return r.Write(out)
}
