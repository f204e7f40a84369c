package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/thothcheck/thothcheck/internal/report"
)

// readLatest reads a report, or else what a run that did not finish left of it. aside is then that file's path.
func readLatest(path string) (r *report.Report, aside string, err error) {
	r, err = report.Read(path)
	if missing, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(err, fs.ErrNotExist) {
		if kept, asideErr := report.Read(missing.Path + report.AsideSuffix); asideErr == nil {
			return kept, missing.Path + report.AsideSuffix, nil
		}
	}
	return r, "", err
}

// earlierReport reads a report to compare with.
func (a *App) earlierReport(path string) (*report.Report, error) {
	earlier, aside, err := readLatest(path)
	if aside != "" {
		a.say("The report was set aside by a run that did not finish, so the comparison is with %s", aside)
	}
	return earlier, err
}

var errSearchReport = errors.New("is the report of a search, which has no result of any check")

// searchOut is where a search's reports go: out, unless they would take the place of a report of the checks.
func searchOut(out string) string {
	if last, _, err := readLatest(filepath.Join(out, report.JSONFile)); err == nil && last.Exploration == nil {
		return filepath.Join(out, explorationDir)
	}
	return out
}

// baselineIn is that of the report in an output folder, or nil when there is none that can be read.
func baselineIn(out string) *report.Baseline {
	if earlier, _, err := readLatest(filepath.Join(out, report.JSONFile)); err == nil {
		return earlier.Baseline()
	}
	return nil
}

// inherit lets r, which takes the place of a report of the same target, go on serving as a baseline.
func inherit(r *report.Report, replaced *report.Baseline) {
	if r.Against == nil && replaced != nil && replaced.Target == r.Target.Name {
		r.Replaced = replaced
	}
}

// isInput says whether one of the paths is that file, or the folder of a report that is.
func isInput(file string, paths []string) bool {
	wanted, err := os.Stat(file)
	return err == nil && slices.ContainsFunc(paths, func(path string) bool {
		direct, _ := os.Stat(path)
		inFolder, _ := os.Stat(filepath.Join(path, report.JSONFile))
		return os.SameFile(wanted, direct) || os.SameFile(wanted, inFolder)
	})
}

// setAsideSparing sets the reports in out aside, unless that would move or overwrite one of the inputs.
func setAsideSparing(out string, inputs []string) error {
	record := filepath.Join(out, report.JSONFile)
	if isInput(record, inputs) || isInput(record+report.AsideSuffix, inputs) {
		return nil
	}
	return report.SetAside(out)
}

// setAsideAfterError keeps an earlier report from passing for that of a command that failed. Its flags may have failed
// to parse before --out was reached.
func setAsideAfterError(cmd *cobra.Command, args []string) error {
	if !slices.Contains([]string{"run", "nightly", "prove", "explore", "merge"}, cmd.Name()) {
		return nil
	}
	out, _ := peek(args, "out")
	out = cmp.Or(out, cmd.Flag("out").DefValue)
	switch cmd.Name() {
	case "explore":
		return report.SetAside(searchOut(out))
	case "merge":
		inputs := withoutFlag(args, "out")
		if slices.ContainsFunc(inputs, isSearchReport) {
			out = searchOut(out)
		}
		return setAsideSparing(out, inputs)
	}
	return report.SetAside(out)
}

func isSearchReport(path string) bool {
	r, err := report.Read(path)
	return err == nil && r.Exploration != nil
}

// writable finds out now, and not after the run, that the reports cannot be written.
func writable(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	trial, err := os.CreateTemp(dir, ".trial-*")
	if err == nil {
		_, err = trial.WriteString("trial")
		err = errors.Join(err, trial.Close(), os.Remove(trial.Name()))
	}
	if err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	return nil
}

// publish shows a judged report, writes its files and takes its exit code. inputs are the files that
// the command read, which must outlive it.
func (a *App) publish(r *report.Report, out string, inputs ...string) error {
	terminal(a.Stdout).Summary(r)
	if os.Getenv("GITHUB_ACTIONS") == "true" {
		_ = r.Annotations(a.Stdout)
	}
	if err := r.Write(out); err != nil {
		return fmt.Errorf("the reports were not written to %s: %w", out, err)
	}
	if !r.Interrupted && !isInput(filepath.Join(out, report.JSONFile+report.AsideSuffix), inputs) {
		report.DropAside(out)
	}
	a.printVerbatim("  report    " + filepath.Join(out, "report.html"))
	a.exit = r.ExitCode()
	return nil
}
