package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/reference"
	"github.com/thothcheck/thothcheck/internal/stack"
)

// tries is how many measurements a median is taken of.
const tries = 3

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// onReference opens a site for the reference, as a run does.
func (b *bench) onReference(ctx context.Context, use func(*stack.Site, *profile.Profile) error) error {
	path, remove, err := reference.Stage(ctx, "reference", b.driver)
	if err != nil {
		return err
	}
	defer remove()
	p, err := profile.Load(path)
	if err != nil {
		return err
	}
	site, err := stack.Open(ctx, p, stack.Options{Driver: b.driver})
	if err != nil {
		return err
	}
	return errors.Join(use(site, p), site.Close())
}

// shim times a shell loop of tht calls in a stack, through the shim and around it.
func (b *bench) shim(ctx context.Context) error {
	const calls = 200
	return b.onReference(ctx, func(site *stack.Site, p *profile.Profile) error {
		st, err := site.NewStack(ctx, "files")
		if err != nil {
			return err
		}
		direct, err := st.Values.Text("{{root}}/" + p.Stack.Shims[probe.Tht].Path)
		if err != nil {
			return err
		}
		took := map[string][]float64{}
		for range tries {
			for _, program := range []string{probe.Tht, direct} {
				loop := fmt.Sprintf(`for i in $(seq %d); do "$0" phase meta --json >/dev/null || exit; done`, calls)
				began := time.Now()
				output, err := st.Probe.Run(ctx, probe.Command{Argv: []string{"sh", "-c", loop, program}})
				if err != nil || output.Exit != 0 {
					return errors.Join(err, fmt.Errorf("%s exited with code %d: %s", program, output.Exit, output.Stderr))
				}
				took[program] = append(took[program], 1000*time.Since(began).Seconds()/calls)
			}
		}
		added := median(took[probe.Tht]) - median(took[direct])
		show("added to a call", "%.1f ms, on top of %.1f", added, median(took[direct]))
		return st.Close()
	})
}

// lateCheck needs a session in the last phases.
const lateCheck = "5.1/crash-at-every-write"

func (b *bench) repro(ctx context.Context) error {
	return b.timeCommand(ctx, "repro", lateCheck)
}

func (b *bench) doctor(ctx context.Context) error {
	return b.timeCommand(ctx, "doctor")
}

// timeCommand times a whole command on the reference with a costly tht, its clean-up included.
func (b *bench) timeCommand(ctx context.Context, args ...string) error {
	var took []float64
	for range tries {
		reading, output, err := b.thothcheck(ctx, b.slow, nil, slices.Concat(args, []string{"--target", "reference"})...)
		if err != nil {
			return err
		}
		if strings.Contains(output, "Building") {
			return errors.New("an unchanged image was built again")
		}
		took = append(took, reading.Wall)
	}
	show(strings.Join(args, " "), "%.1f s", median(took))
	return nil
}
