package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/thothcheck/thothcheck/internal/report"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

func (a *App) reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Merge, compare and render stored reports",
		Long:  "Merge, compare and render stored reports. A REPORT is a report.json, or the folder that holds one.",
		RunE:  needsSubcommand,
	}
	cmd.AddCommand(a.mergeCommand(), a.diffCommand(), a.renderCommand())
	return cmd
}

func (a *App) mergeCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:     "merge REPORT...",
		Short:   "Join the shards of a run, and judge the whole",
		Long:    "Join the reports of every shard of one run, and judge the whole. The exit codes are those of run.",
		PreRunE: noEmptyFlags,
		RunE:    func(_ *cobra.Command, paths []string) error { return a.merge(paths, out) },
	}
	cmd.Flags().StringVar(&out, "out", defaultOut, "the `folder` for the merged reports")
	return cmd
}

// merge joins shards, and then the searches that followed them if they are those of a night.
func (a *App) merge(paths []string, out string) error {
	shards, faults := make([]*report.Report, len(paths)), make([]error, len(paths))
	for i, path := range paths {
		shards[i], faults[i] = report.Read(path)
	}
	if err := errors.Join(faults...); err != nil {
		return err
	}
	whole, err := report.Merge(shards)
	if err != nil {
		return err
	}
	if whole.Exploration != nil {
		out = searchOut(out)
	}
	var searches []string
	for i, shard := range shards {
		if search := searchAfter(shard, paths[i]); search != "" {
			searches, whole.Searched = append(searches, search), true
		}
	}
	if err := a.publishMerged(whole, out, paths); err != nil || searches == nil {
		return err
	}
	a.endNight(func() error {
		out := filepath.Join(out, explorationDir)
		if err := a.merge(searches, out); err != nil {
			err = errors.Join(fmt.Errorf("the night's searches were not merged: %w", err), setAsideSparing(out, searches))
			return failure{err, verdict.ExitInconclusive}
		}
		return nil
	})
	return nil
}

// searchAfter is the report of the search that followed a shard's checks, or empty if none did.
func searchAfter(shard *report.Report, path string) string {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		path = filepath.Dir(path)
	}
	path = filepath.Join(path, explorationDir, report.JSONFile)
	if search, err := report.Read(path); shard.Searched || err == nil && search.Shard == shard.Shard && search.Seed == shard.Seed {
		return path
	}
	return ""
}

// publishMerged writes a merged report. When out is the folder of one of the shards, that shard's record stays
// beside it, since the merge may have to be done again with another shard rerun.
func (a *App) publishMerged(whole *report.Report, out string, inputs []string) error {
	inherit(whole, baselineIn(out))
	if err := errors.Join(writable(out), setAsideSparing(out, inputs), gatherScenarios(whole, out)); err != nil {
		return err
	}
	if record := filepath.Join(out, report.JSONFile); isInput(record, inputs) {
		aside := record + report.AsideSuffix
		if isInput(aside, inputs) {
			return fmt.Errorf("--out: %s holds two of the shards; choose another folder", out)
		}
		content, err := os.ReadFile(record)
		if err == nil {
			err = os.WriteFile(aside, content, 0o644)
		}
		if err != nil {
			return err
		}
		a.say("%s is one of the shards, so a copy of it is kept as %s", record, aside)
		inputs = append(inputs, aside)
	}
	return a.publish(whole, out, inputs...)
}

func (a *App) diffCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "diff EARLIER LATER",
		Short: "Show what changed between two reports",
		Long: "Show the checks that are newly broken, newly fixed, failing differently or no longer run.\n\n" +
			"Exit codes: 1 when a check that passed now fails, else 3 when one is now inconclusive or was interrupted, else 0.",
		Args: takes("an earlier report", "a later report"),
		RunE: func(_ *cobra.Command, paths []string) error {
			earlier, earlierErr := a.earlierReport(paths[0])
			later, laterErr := report.Read(paths[1])
			if err := errors.Join(earlierErr, laterErr); err != nil {
				return err
			}
			if (earlier.Exploration == nil) != (later.Exploration == nil) {
				return fmt.Errorf("one of the two %w", errSearchReport)
			}
			baseline := earlier.Baseline()
			changes := verdict.Compare(baseline.Checks, later.Findings)
			terminal(a.Stdout).Changes(baseline, changes)
			for _, change := range changes {
				if change.Kind == verdict.NewlyBroken {
					a.exit = verdict.ExitReject
					break
				}
				unjudged := change.After == verdict.Inconclusive || change.After == verdict.NotRun && later.Interrupted
				if change.Before == verdict.Pass && unjudged {
					a.exit = verdict.ExitInconclusive
				}
			}
			return nil
		},
	}
}

func (a *App) renderCommand() *cobra.Command {
	var format, out, waivers string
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
			if waivers != "" {
				if err := a.tryWaivers(r, waivers); err != nil {
					return err
				}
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
	cmd.Flags().StringVar(&waivers, "waivers", "", "judge the report again, with the waivers of this `file` in place of its own")
	cmd.MarkFlagsMutuallyExclusive("format", "out")
	return cmd
}

// rewrite writes every format of r, which was read from source. Another run's reports in out are set
// aside rather than lost.
func rewrite(r *report.Report, source, out string) error {
	if r.Exploration != nil {
		out = searchOut(out)
	}
	if !isInput(filepath.Join(out, report.JSONFile), []string{source}) {
		if err := report.SetAside(out); err != nil {
			return err
		}
	}
	return r.Write(out)
}
