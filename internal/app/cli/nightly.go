package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/thothcheck/thothcheck/internal/app/explore"
	"github.com/thothcheck/thothcheck/internal/report"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

const (
	nightlyOut    = "out/nightly"
	baselinesDir  = "out/baselines"
	nightlyRepeat = 3
	// explorationDir is where, in --out, a night's search writes.
	explorationDir = "exploration"
)

// nightSearch is the search that may follow a night's checks.
type nightSearch struct {
	length  time.Duration
	waivers string
}

func (a *App) nightlyCommand() *cobra.Command {
	f := runFlags{out: nightlyOut, repeat: nightlyRepeat, hold: true}
	var baseline string
	var search nightSearch
	cmd := &cobra.Command{
		Use:   "nightly [FINDING|CHECK...]",
		Short: "Repeat every check, and compare with last night",
		Long: "Run every check three times, compare the result with a baseline, and make it the new baseline. A check\n" +
			"that is flaky or newly broken rejects, and goes on rejecting until it is fixed or waived.\n\n" +
			"The other flags and the exit codes are those of run.",
		ValidArgsFunction: a.completeIDs,
		RunE: func(cmd *cobra.Command, ids []string) error {
			if !cmd.Flags().Changed("seed") {
				f.seed = randomSeed()
			}
			if err := search.prepare(f.out); err != nil {
				return err
			}
			err := a.nightly(cmd.Context(), f, ids, cmp.Or(baseline, defaultBaseline(cmp.Or(f.target.name, defaultProfile))))
			if err != nil || search.length == 0 || cmd.Context().Err() != nil || a.exit == verdict.ExitBadInput {
				return err
			}
			return a.searchTonight(cmd.Context(), f, search)
		},
	}
	f.register(cmd)
	cmd.Flags().StringVar(&baseline, "baseline", "", "the report `file` to compare with, and to replace (default one for each target in "+baselinesDir+")")
	cmd.Flags().DurationVar(&search.length, "explore", 0, "after the checks, explore for this long, such as 30m, and report on that in OUT/"+explorationDir)
	cmd.Flags().StringVar(&search.waivers, "explore-waivers", "", "a YAML `file` of the search's violations that are accepted for now")
	return cmd
}

// prepare refuses bad flags before the checks take their time, and keeps last night's report from passing for tonight's.
func (s nightSearch) prepare(out string) error {
	if err := report.SetAside(filepath.Join(out, explorationDir)); err != nil {
		return err
	}
	if s.length < 0 || s.length == 0 && s.waivers != "" {
		return errors.New("--explore must be above zero, such as 30m, and --explore-waivers needs it")
	}
	if s.waivers == "" {
		return nil
	}
	_, err := readWaivers(s.waivers, explore.Findings())
	return err
}

// searchTonight explores with the night's target, storages, jobs, seed and shard. A reject of either part rejects.
func (a *App) searchTonight(ctx context.Context, night runFlags, s nightSearch) error {
	f, checks := searchFlags(), a.exit
	f.target, f.storage, f.jobs, f.seed, f.shard = night.target, night.storage, night.jobs, night.seed, night.shard
	f.waivers, f.out = s.waivers, filepath.Join(night.out, explorationDir)
	a.printVerbatim("")
	if err := a.explore(ctx, f, explore.Plan{For: s.length}); err != nil {
		a.exit = a.fail(err, false)
	}
	if checks == verdict.ExitReject || a.exit == verdict.ExitAccept {
		a.exit = checks
	}
	if a.exit != verdict.ExitAccept && ctx.Err() == nil {
		a.printVerbatim(fmt.Sprintf("\nThe night exits %d, by the worse of the two verdicts above.", a.exit))
	}
	return nil
}

func (a *App) nightly(ctx context.Context, f runFlags, ids []string, baseline string) error {
	info, err := os.Stat(baseline)
	if err == nil && info.IsDir() {
		return fmt.Errorf("--baseline: %s is a folder; name a file", baseline)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		f.against = cmp.Or(f.against, baseline)
	}
	if err := writable(filepath.Dir(baseline)); err != nil {
		return fmt.Errorf("--baseline: %w", errors.Unwrap(err))
	}
	if err := a.run(ctx, f, ids); err != nil || ctx.Err() != nil || a.exit == verdict.ExitBadInput {
		return err
	}

	// The report carries forward the result of each check that it did not judge, and the pass of each that it found broken.
	if err := replaceFile(baseline, filepath.Join(f.out, report.JSONFile)); err != nil {
		return fmt.Errorf("the baseline was not replaced: %w", err)
	}
	a.printVerbatim("This run is now the baseline, " + baseline)
	return nil
}

// replaceFile makes path a copy of source, in one step.
func replaceFile(path, source string) error {
	content, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	_, err = draft.Write(content)
	if err := errors.Join(err, draft.Chmod(0o644), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

// defaultBaseline names a target's baseline after the target as it was typed, which may have been with a ~.
func defaultBaseline(target string) string {
	named := func(typed string) string { return filepath.Join(baselinesDir, fmt.Sprint(cksum(typed), ".json")) }
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(target, home+"/") {
		short := named("~" + target[len(home):])
		if _, err := os.Stat(short); err == nil {
			return short
		}
	}
	return named(target)
}

// cksum is the checksum of POSIX's command of that name, which hash/crc32 cannot compute.
func cksum(text string) (sum uint32) {
	data := []byte(text)
	for n := len(text); n > 0; n >>= 8 {
		data = append(data, byte(n))
	}
	for _, b := range data {
		sum ^= uint32(b) << 24
		for range 8 {
			sum = sum<<1 ^ sum>>31*0x04c11db7
		}
	}
	return ^sum
}
