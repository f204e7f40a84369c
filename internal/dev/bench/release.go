package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// firstRelease is the commit that every figure is compared with.
const firstRelease = "06325cc"

// install is a folder that holds bin and libexec.
type install string

const built install = "."

// pair is the first release and this tree, each with its own reference.
type pair struct{ before, now install }

func command(ctx context.Context, dir, name string, args ...string) error {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}

// buildFirstRelease builds it from the repository's history. It does not count tht's calls by caller, so its one
// counter is narrowed to the harness's calls.
func buildFirstRelease(ctx context.Context, dir string) error {
	archive := filepath.Join(dir, "source.tar")
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	if err := errors.Join(command(ctx, ".", "git", "archive", "--output", archive, firstRelease), command(ctx, dir, "tar", "-xf", archive)); err != nil {
		return err
	}
	counter := filepath.Join(dir, "internal/probed/server/calls.go")
	source, err := os.ReadFile(counter)
	if err != nil {
		return err
	}
	source = bytes.Replace(source, []byte("spent.ThtCalls++"), []byte("if caller == probe.ByHarness { spent.ThtCalls++ }"), 1)
	return errors.Join(os.WriteFile(counter, source, 0o644), command(ctx, dir, "make", "build"))
}

// withSlowTht copies an install to dir, and puts slowtht in front of its reference's tht.
func withSlowTht(ctx context.Context, from install, dir string) (install, error) {
	for _, folder := range []string{"bin", "libexec"} {
		if err := os.CopyFS(filepath.Join(dir, folder), os.DirFS(filepath.Join(string(from), folder))); err != nil {
			return "", err
		}
	}
	tht := filepath.Join(dir, "libexec/thothcheck/reference/bin/linux-"+runtime.GOARCH, "tht")
	if err := os.Rename(tht, tht+"-itself"); err != nil {
		return "", err
	}
	return install(dir), command(ctx, ".", "go", "build", "-buildvcs=false", "-o", tht, "./internal/dev/slowtht")
}

// prepare lays out both pairs, and runs a check on each install, so that no image is built on the clock.
func (b *bench) prepare(ctx context.Context) (err error) {
	first := filepath.Join(b.dir, firstRelease)
	b.plain = pair{install(first), built}
	if err := buildFirstRelease(ctx, first); err != nil {
		return err
	}
	if b.slow.before, err = withSlowTht(ctx, b.plain.before, first+"-slow"); err != nil {
		return err
	}
	if b.slow.now, err = withSlowTht(ctx, built, filepath.Join(b.dir, "slow")); err != nil {
		return err
	}
	for _, in := range []install{built, b.plain.before, b.slow.before, b.slow.now} {
		warm, err := b.run(ctx, in, nil, "--target", "reference", "G1", "2.1/labels-name-the-phases")
		if err != nil {
			return err
		}
		b.driver, b.pi = warm.Target.Driver, warm.Target.PiVersion
	}
	return nil
}
