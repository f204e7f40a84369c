package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/thothcheck/thothcheck/internal/app/explore"
	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/report"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

const (
	nightlyOut    = "out/nightly"
	nightlyRepeat = 3
	// explorationDir is where, in --out, a night's search writes.
	explorationDir = "exploration"
)

// night is what nightly adds to a run.
type night struct {
	baseline nightBaseline
	// searchFor is the length of the search that follows the checks, or 0.
	searchFor     time.Duration
	searchWaivers string
	prove         bool
}

func (a *App) nightlyCommand() *cobra.Command {
	f := runFlags{out: nightlyOut, repeat: nightlyRepeat, hold: true, pairs: true, night: &night{}}
	cmd := &cobra.Command{
		Use:   "nightly [FINDING|CHECK...]",
		Short: "Repeat every check, and compare with last night",
		Long: "Run every check three times, compare the result with a baseline, and make it the new baseline. A check\n" +
			"that is flaky or newly broken rejects, and goes on rejecting until it is fixed or waived.\n\n" +
			"The other flags and the exit codes are those of run.",
		ValidArgsFunction: a.completeIDs,
		RunE: func(cmd *cobra.Command, ids []string) error {
			return a.nightly(cmd.Context(), f, ids)
		},
	}
	f.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.night.baseline.file, "baseline", "",
		"the report `file` to compare with, and to replace (default one for each target in "+baselinesDir+")")
	flags.DurationVar(&f.night.searchFor, "explore", 0,
		"after the checks, explore for this long, such as 30m, and report on that in OUT/"+explorationDir)
	flags.StringVar(&f.night.searchWaivers, "explore-waivers", "", "a YAML `file` of the search's violations that are accepted for now")
	flags.BoolVar(&f.night.prove, "prove", false, "also take out each of the profile's fixes in turn, as prove does")
	return cmd
}

func (a *App) nightly(ctx context.Context, f runFlags, ids []string) (err error) {
	if err := f.night.prepareSearch(f.out); err != nil {
		return err
	}
	if err := a.openBaseline(f); err != nil {
		return fmt.Errorf("--baseline: %w", err)
	}
	if f.night.prove {
		if f.trees, err = a.otherTrees(ctx, f.target, "", nil); err != nil {
			return err
		}
	}
	r, err := a.run(ctx, f, ids)
	if err != nil || ctx.Err() != nil || a.exit == verdict.ExitBadInput {
		return err
	}
	// The report carries forward the result of each check that it did not judge, and the pass of each that it found broken.
	if err := f.night.baseline.replace(*r); err != nil {
		return fmt.Errorf("the baseline was not replaced: %w", err)
	}
	a.printVerbatim("This run is now the baseline, " + f.night.baseline.file)
	if f.night.searchFor > 0 {
		a.searchTonight(ctx, f)
	}
	return nil
}

// openBaseline reads the night's baseline, and finds out now whether it can be replaced.
func (a *App) openBaseline(f runFlags) (err error) {
	b := &f.night.baseline
	if b.file == "" {
		shard, _ := catalog.ParseShard(f.shard) // The run refuses a bad one.
		*b, err = a.defaultBaseline(f.target.name, shard)
	} else {
		b.earlier, err = readBaseline(b.file)
	}
	if err != nil {
		return err
	}
	return errors.Unwrap(writable(filepath.Dir(realPath(b.file))))
}

// annotate records what the night lacked, and what is to follow it.
func (n *night) annotate(r *report.Report) {
	r.Searched = n.searchFor > 0
	if r.Against == nil {
		r.LeftOut = append(r.LeftOut, report.Omission{Text: "There was no baseline, so no check could be found newly broken."})
	}
}

// prepareSearch refuses bad flags before the checks take their time, and keeps last night's report from passing for tonight's.
func (n *night) prepareSearch(out string) error {
	if err := report.SetAside(filepath.Join(out, explorationDir)); err != nil {
		return err
	}
	if n.searchFor < 0 || n.searchFor == 0 && n.searchWaivers != "" {
		return errors.New("--explore must be above zero, such as 30m, and --explore-waivers needs it")
	}
	if n.searchWaivers == "" {
		return nil
	}
	_, err := readWaivers(n.searchWaivers, explore.Findings())
	return err
}

// searchTonight explores with the night's target, storages, jobs, seed and shard.
func (a *App) searchTonight(ctx context.Context, checks runFlags) {
	f := searchFlags()
	f.target, f.storage, f.jobs, f.seed, f.shard = checks.target, checks.storage, checks.jobs, checks.seed, checks.shard
	f.waivers, f.out = checks.night.searchWaivers, filepath.Join(checks.out, explorationDir)
	a.endNight(func() error { return a.explore(ctx, f, explore.Plan{For: checks.night.searchFor}) })
}

// endNight follows a night's checks with its search, and takes the exit code of the worse of the two.
func (a *App) endNight(search func() error) {
	checks := a.exit
	a.printVerbatim("")
	if err := search(); err != nil {
		a.exit = a.fail(err, false)
	}
	if checks == verdict.ExitReject || a.exit == verdict.ExitAccept {
		a.exit = checks
	}
	if a.exit != verdict.ExitAccept {
		a.printVerbatim(fmt.Sprintf("\nThe night's verdict is the worse of the two above, which is exit code %d.", a.exit))
	}
}
