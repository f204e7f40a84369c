package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/thothcheck/thothcheck/internal/dev/meter"
)

func (b build) gate(ctx context.Context) (float64, error) {
	reading, stored, err := b.reported(ctx, append([]string{"run"}, strings.Fields(*checks)...)...)
	if err != nil {
		return 0, err
	}
	spent := stored.Cost
	fmt.Printf("  %d tht calls, %d of them forked; %d Pi starts; CPU: target %.0f s, harness %.0f s, Postgres %.0f s\n",
		spent.ThtCalls, spent.ThtForked, spent.PiStarts, spent.TargetCPU, spent.HarnessCPU, spent.PostgresCPU)
	return reading.Wall, nil
}

// heavyLibrary defines classes, as a real library does, for half a second of CPU.
const heavyLibrary = `import dataclasses, time
until, classes = time.process_time() + 0.5, []
while time.process_time() < until:
    classes.append(dataclasses.make_dataclass("Model", "abcdefgh"))
`

func (b build) imports(ctx context.Context) (float64, error) {
	sites, _ := filepath.Glob(filepath.Join(b.app, "harness/.venv/lib/python*/site-packages"))
	written := os.WriteFile(filepath.Join(cmp.Or(sites...), "heavy.py"), []byte(heavyLibrary), 0o644)
	if err := cmp.Or(written, b.appendTo("harness/tht/config.py", "import heavy\n")); err != nil {
		return 0, err
	}
	return b.gate(ctx)
}

func (b build) doctor(ctx context.Context) (float64, error) {
	reading, err := b.thothcheck(ctx, "doctor")
	return reading.Wall, err
}

func (b build) explore(ctx context.Context) (float64, error) {
	reading, stored, err := b.reported(ctx, "explore", "--for", "2m")
	if err != nil {
		return 0, err
	}
	pace := float64(stored.Exploration.Steps) / reading.Wall * 60
	fmt.Printf("  %.0f steps a minute\n", pace)
	return 1 / pace, nil
}

// tenfold has the backend publish nine events of its own before each one, and keep them all.
const tenfold = `{
  const publish = SseHub.prototype.publish;
  SseHub.prototype.publish = function (session, event) {
    if (!this.buffers.has(session)) this.buffers.set(session, Object.assign([], { shift() {} }));
    for (let i = 0; i < 9; i++) publish.call(this, session, { type: "activity", tool: "noise", status: "running" });
    publish.call(this, session, event);
  };
}
`

// memory compares ten events for each of Pi's with a hundred.
func (b build) memory(ctx context.Context) (float64, error) {
	var peaks [2]float64
	for i := range peaks {
		if err := b.appendTo("backend/dist/sse/sse-hub.js", tenfold); err != nil {
			return 0, err
		}
		reading, _, err := b.reported(ctx, "run", "3.1/stale-cursor-after-restart", "3.1/every-cursor-resumes", "G3")
		if err != nil {
			return 0, err
		}
		peaks[i] = reading.PeakMB
	}
	fmt.Printf("  ten times the events take %.2f times the memory\n", peaks[1]/peaks[0])
	return peaks[1] / peaks[0], nil
}

// watch times the second round of repro --watch, from the moment that the edit is saved.
func (b build) watch(ctx context.Context) (float64, error) {
	cmd := b.prepare(ctx, "repro", "5.1", "--watch")
	progress, err := cmd.StderrPipe()
	if err := cmp.Or(err, cmd.Start()); err != nil {
		return 0, err
	}
	defer func() { _, _ = cmd.Cancel(), cmd.Wait() }()
	lines := bufio.NewScanner(progress)
	round := func() error {
		for lines.Scan() {
			if strings.HasPrefix(lines.Text(), "Waiting for an edit") {
				return nil
			}
			fmt.Println("   ", lines.Text())
		}
		return errors.New("repro has ended")
	}
	if err := cmp.Or(round(), b.appendTo("harness/tht/workflow.py", "# An edit.\n")); err != nil {
		return 0, err
	}
	end := meter.Start()
	err = round()
	reading := end()
	fmt.Printf("  %.1f s, %.0f s of the machine's CPU\n", reading.Wall, reading.Busy)
	return reading.Wall, err
}
