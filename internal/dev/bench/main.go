// Command bench measures the built thothcheck on the reference. It wants an idle Linux machine.
// It exits 1 when a run goes wrong or changes a verdict.
package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/thothcheck/thothcheck/internal/app/cli"
	"github.com/thothcheck/thothcheck/internal/dev/meter"
	"github.com/thothcheck/thothcheck/internal/platform/rundir"
	"github.com/thothcheck/thothcheck/internal/report"
)

type bench struct {
	driver, pi, dir string
	// slow has a reference whose tht costs what a Python command does.
	slow install
	// shared is the whole gate, which several parts compare with.
	shared *run
}

var parts = []struct {
	name    string
	measure func(*bench, context.Context) error
}{
	{"gate", (*bench).gate}, {"real", (*bench).likeThothII}, {"repro", (*bench).repro}, {"doctor", (*bench).doctor},
	{"shim", (*bench).shim}, {"scale", (*bench).scale}, {"isolate", (*bench).isolate},
}

func main() {
	b := &bench{}
	flag.StringVar(&b.driver, "driver", "auto", "auto, docker or local")
	flag.Parse()
	if err := b.measure(cli.Interruptible(), flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) measure(ctx context.Context, only []string) error {
	var names []string
	for _, part := range parts {
		names = append(names, part.name)
	}
	for _, name := range only {
		if !slices.Contains(names, name) {
			return fmt.Errorf("there is no part %q, only %s", name, strings.Join(names, ", "))
		}
	}
	dir, remove, err := rundir.Scratch()
	if err != nil {
		return err
	}
	defer remove()
	b.dir = dir
	if err := b.prepare(ctx); err != nil {
		return err
	}
	fmt.Printf("%d cores, %s driver, Pi %s.\n", runtime.NumCPU(), b.driver, b.pi)
	for _, part := range parts {
		if len(only) == 0 || slices.Contains(only, part.name) {
			fmt.Printf("\n%s\n", part.name)
			if err := part.measure(b, ctx); err != nil {
				return fmt.Errorf("%s: %w", part.name, err)
			}
		}
	}
	return nil
}

// run is a run that was accepted.
type run struct {
	meter.Reading
	*report.Report
}

// thothcheck runs an install's command, which must exit 0.
func (b *bench) thothcheck(ctx context.Context, in install, env []string, args ...string) (meter.Reading, string, error) {
	var output bytes.Buffer
	cmd := exec.CommandContext(ctx, filepath.Join(string(in), "bin", "thothcheck"), append(args, "--driver", b.driver)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), env...), &output, &output
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, time.Minute
	end := meter.Start()
	err := cmd.Run()
	if reading := end(); err == nil {
		return reading, output.String(), nil
	}
	return meter.Reading{}, "", fmt.Errorf("%s: %w\n%s", cmd, err, &output)
}

func (b *bench) run(ctx context.Context, in install, env []string, args ...string) (*run, error) {
	out := filepath.Join(b.dir, "out")
	reading, _, err := b.thothcheck(ctx, in, env, append([]string{"run", "--strict", "--seed", "1", "--out", out}, args...)...)
	if err != nil {
		return nil, err
	}
	stored, err := report.Read(out)
	return &run{reading, stored}, err
}

func (r *run) agreesWith(other *run) bool {
	statuses := func(r *run) map[string]string {
		all := map[string]string{}
		for _, finding := range r.Findings {
			for _, check := range finding.Checks {
				all[check.ID] = string(check.Status)
			}
		}
		return all
	}
	return maps.Equal(statuses(r), statuses(other))
}

func show(what, format string, args ...any) {
	fmt.Printf("  %-34s %s\n", what, fmt.Sprintf(format, args...))
}
