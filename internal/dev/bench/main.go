// Command bench measures the built thothcheck on the fixed TypeScript app, and beside it another build if one is named.
// It wants an idle Linux machine. docs/maintainers/benchmarks.md describes its parts.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/thothcheck/thothcheck/internal/app/cli"
	"github.com/thothcheck/thothcheck/internal/dev/meter"
	"github.com/thothcheck/thothcheck/internal/platform/rundir"
	"github.com/thothcheck/thothcheck/internal/report"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

var (
	against    = flag.String("against", "", "the `command` of another build of thothcheck, to measure too")
	itsProfile = flag.String("its-profile", "", "a `file` that takes the place of the app's profile.yaml for that build")
	checks     = flag.String("checks", "", "the findings or checks that gate and imports run (default all)")
)

// A part prints what it has measured on one build, and returns its cost: the figure of which less is better.
var parts = map[string]func(build, context.Context) (float64, error){
	"gate": build.gate, "imports": build.imports, "doctor": build.doctor, "explore": build.explore, "memory": build.memory,
	"watch": build.watch,
}

func main() {
	flag.Parse()
	names := flag.Args()
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(parts))
	}
	for _, name := range names {
		if parts[name] == nil {
			log.Fatalf("there is no part %q, only %s", name, strings.Join(slices.Sorted(maps.Keys(parts)), ", "))
		}
	}
	fmt.Printf("%d cores\n", runtime.NumCPU())
	ctx := cli.Interruptible()
	for _, name := range names {
		if err := compare(ctx, name); err != nil {
			log.Fatalf("%s: %v", name, err)
		}
	}
}

func compare(ctx context.Context, part string) error {
	own, err := measure(ctx, part, "bin/thothcheck", "")
	if err != nil || *against == "" || part == "watch" {
		return err
	}
	other, err := measure(ctx, part, *against, *itsProfile)
	if err == nil {
		fmt.Printf("%s: the other build costs %.2f times as much\n", part, other/own)
	}
	return err
}

// build is a thothcheck, with a checkout of the app to itself.
type build struct{ command, app, out string }

func measure(ctx context.Context, part, command, profile string) (float64, error) {
	dir, remove, err := rundir.Scratch()
	if err != nil {
		return 0, err
	}
	defer remove()
	b := build{command, filepath.Join(dir, "app"), filepath.Join(dir, "out")}
	steps := [][]string{{"fixtures/typescript/materialize", b.app, "fixed"}}
	if profile != "" {
		steps = append(steps, []string{"cp", profile, filepath.Join(b.app, "profile.yaml")})
	}
	for _, step := range steps {
		if output, err := exec.CommandContext(ctx, step[0], step[1:]...).CombinedOutput(); err != nil {
			return 0, fmt.Errorf("%s: %w\n%s", step[0], err, output)
		}
	}
	fmt.Printf("\n%s, with %s\n", part, command)
	return parts[part](b, ctx)
}

func (b build) prepare(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, b.command, append(args, "--driver", "local", "--target", filepath.Join(b.app, "thothcheck.yaml"))...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return cmd
}

// thothcheck times a whole command, its clean-up included. Any verdict will do, and one that is not accept is shown.
func (b build) thothcheck(ctx context.Context, args ...string) (meter.Reading, error) {
	cmd, end := b.prepare(ctx, args...), meter.Start()
	output, err := cmd.CombinedOutput()
	reading, exit := end(), cmd.ProcessState.ExitCode()
	if err != nil && exit != verdict.ExitReject && exit != verdict.ExitInconclusive {
		return reading, fmt.Errorf("%s: %w\n%s", cmd, err, output)
	} else if err != nil {
		lines := strings.Split(strings.TrimSpace(string(output)), "\n")
		fmt.Printf("  exit %d:\n    %s\n", exit, strings.Join(lines[max(0, len(lines)-30):], "\n    "))
	}
	fmt.Printf("  %.1f s, %.0f s of the machine's CPU, the harness's peak memory %.0f MB\n", reading.Wall, reading.Busy, reading.PeakMB)
	return reading, nil
}

func (b build) reported(ctx context.Context, args ...string) (meter.Reading, *report.Report, error) {
	reading, err := b.thothcheck(ctx, append(args, "--seed", "1", "--out", b.out)...)
	if err != nil {
		return reading, nil, err
	}
	stored, err := report.Read(b.out)
	return reading, stored, err
}

// appendTo adds text to the end of one of the app's files.
func (b build) appendTo(name, text string) error {
	path := filepath.Join(b.app, name)
	before, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(before, text...), 0o644)
}
