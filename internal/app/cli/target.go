package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/app/revert"
	"github.com/thothcheck/thothcheck/internal/report"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

const (
	defaultProfile = "thothcheck.yaml"
	referenceName  = "reference"
)

// targetFlags choose what to judge, and how to start it.
type targetFlags struct {
	name, driver string
	unisolated   bool
}

func (f *targetFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.name, "target", "",
		"a profile's `path`, reference, reference:audited or reference:3.1,4.4 (default ./"+defaultProfile+")")
	_ = cmd.RegisterFlagCompletionFunc("target", completeTarget)
	choiceFlag(cmd, &f.driver, "driver", "how to start the target; auto takes docker when an engine answers", "auto", "docker", "local")
	cmd.Flags().BoolVar(&f.unisolated, "unisolated", false,
		"run the target even if this machine cannot isolate it from your files and network")
	cmd.PreRunE = noEmptyFlags
}

func hasDefaultProfile() bool {
	_, err := os.Lstat(defaultProfile)
	return !errors.Is(err, fs.ErrNotExist)
}

// target is a loaded profile.
type target struct {
	targetFlags
	profile   *profile.Profile
	reference bool
	// release removes the staged copy of the reference.
	release func()
}

// open never falls back to the reference: a release gate that judged the fixture would accept anything.
func (a *App) open(ctx context.Context, flags targetFlags) (*target, error) {
	if flags.name == "" {
		if !hasDefaultProfile() {
			return nil, fmt.Errorf("no --target, and no %s here; "+
				"write one with `thothcheck init CHECKOUT`, or try `--target reference`", defaultProfile)
		}
		flags.name = defaultProfile
	}
	t := &target{targetFlags: flags, reference: a.IsReference(flags.name), release: func() {}}
	path := flags.name
	var err error
	if t.reference {
		path, t.release, err = a.Stage(ctx, flags.name, flags.driver)
		if errors.Is(err, a.ErrUnknownDefect) {
			return nil, err
		} else if err != nil {
			return nil, failure{err, verdict.ExitInconclusive}
		}
	}
	if t.profile, err = profile.Load(path); err != nil {
		a.cleaner.Hide(profile.SecretsIn(path)...)
		t.release()
		// Under a bisect the profile may be missing or unfit at this commit alone.
		return nil, failure{err, verdict.ExitBadInput}
	}
	a.cleaner.Hide(t.profile.Secrets()...)
	return t, nil
}

// mayRunUnisolated goes by the command line alone, since any profile can call itself the reference.
func (t *target) mayRunUnisolated() bool { return t.unisolated || t.reference }

// storages turns the value of --storage into the repositories to run on.
func (t *target) storages(asked string) ([]string, error) {
	reason, lacks := t.profile.Lacks[profile.Postgres]
	switch {
	case asked == "postgres" && lacks:
		return nil, fmt.Errorf("--storage postgres: %s says that the target has none: %s",
			t.profile.Where("lacks."+profile.Postgres), reason)
	case asked != "both":
		return []string{asked}, nil
	case lacks:
		return []string{"files"}, nil
	}
	return []string{"files", "postgres"}, nil
}

// describe records what is about to be judged.
func (a *App) describe(ctx context.Context, t *target) report.Target {
	record := report.Target{
		Name:        a.cleaner.Text(t.profile.Name),
		ProfileHash: t.profile.Hash(),
		Reference:   t.reference,
		Flags:       []string{"--target", t.name},
	}
	if t.driver != "auto" {
		record.Flags = append(record.Flags, "--driver", t.driver)
	}
	if t.unisolated {
		record.Flags = append(record.Flags, "--unisolated")
	}
	if !t.reference {
		record.Commit, record.Edits = revert.Open(ctx, t.profile.Checkout).Head, revert.Edits(ctx, t.profile.Checkout)
		record.Dirty = record.Edits != ""
	}
	return record
}
