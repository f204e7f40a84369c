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

	"github.com/spf13/cobra"

	"github.com/thothcheck/thothcheck/helpers/report"
	"github.com/thothcheck/thothcheck/helpers/verdict"
)

const (
	nightlyOut    = "out/nightly"
	baselinesDir  = "out/baselines"
	nightlyRepeat = 3
)

func (a *App) nightlyCommand() *cobra.Command {
	f := runFlags{out: nightlyOut, repeat: nightlyRepeat, hold: true}
	var baseline string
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
			return a.nightly(cmd.Context(), f, ids, cmp.Or(baseline, defaultBaseline(cmp.Or(f.target.name, defaultProfile))))
		},
	}
	f.register(cmd)
	cmd.Flags().StringVar(&baseline, "baseline", "", "the report `file` to compare with, and to replace (default one for each target in "+baselinesDir+")")
	return cmd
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
