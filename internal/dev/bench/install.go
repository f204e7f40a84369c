package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// install is a folder that holds bin and libexec.
type install string

const built install = "."

// withSlowTht copies the build to dir, and puts slowtht in front of its reference's tht.
func withSlowTht(ctx context.Context, dir string) (install, error) {
	for _, folder := range []string{"bin", "libexec"} {
		if err := os.CopyFS(filepath.Join(dir, folder), os.DirFS(folder)); err != nil {
			return "", err
		}
	}
	tht := filepath.Join(dir, "libexec/thothcheck/reference/bin/linux-"+runtime.GOARCH, "tht")
	if err := os.Rename(tht, tht+"-itself"); err != nil {
		return "", err
	}
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", tht, "./internal/dev/slowtht")
	build.Stderr = os.Stderr
	return install(dir), build.Run()
}

// prepare runs a check on each install, so that no image is built on the clock.
func (b *bench) prepare(ctx context.Context) (err error) {
	if b.slow, err = withSlowTht(ctx, filepath.Join(b.dir, "slow")); err != nil {
		return err
	}
	for _, in := range []install{built, b.slow} {
		warm, err := b.run(ctx, in, nil, "--target", "reference", "G1", "2.1/labels-name-the-phases")
		if err != nil {
			return err
		}
		b.driver, b.pi = warm.Target.Driver, warm.Target.PiVersion
	}
	return nil
}
