package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/thothcheck/thothcheck/fixtures/mutants"
	"github.com/thothcheck/thothcheck/internal/reference"
)

// scale runs a few checks at a size and at ten times that, for each thing that can grow.
func (b *bench) scale(ctx context.Context) error {
	for _, load := range []struct {
		what, checks string
		size         int
		stage        func(context.Context, int) ([]string, error)
	}{
		{"events for each of Pi's", "3.1/stale-cursor-after-restart 3.1/every-cursor-resumes G3", 10, b.talkative},
		{"ledger entries", "5.1/crash-at-every-write G4", 100, b.longLedger},
		{"repeats", "4.5 5.1/crash-at-every-write G2", 3, repeated},
	} {
		var runs []*run
		for _, size := range []int{load.size, 10 * load.size} {
			args, err := load.stage(ctx, size)
			if err != nil {
				return err
			}
			r, err := b.run(ctx, built, nil, append(args, strings.Fields(load.checks)...)...)
			if err != nil {
				return err
			}
			runs = append(runs, r)
		}
		small, large := runs[0], runs[1]
		show(fmt.Sprintf("%d, then %d %s", load.size, 10*load.size, load.what), "%.1f s, then %.1f; %.0f MB, then %.0f",
			small.Wall, large.Wall, small.PeakMB, large.PeakMB)
	}
	return nil
}

func repeated(_ context.Context, times int) ([]string, error) {
	return []string{"--target", "reference", "--repeat", strconv.Itoa(times)}, nil
}

// stage lays out a reference with edits, and returns the flags that select it.
func (b *bench) stage(ctx context.Context, edits ...reference.Edit) ([]string, error) {
	set, err := mutants.Load()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(b.dir, "")
	if err != nil {
		return nil, err
	}
	path, err := set.Stage(ctx, reference.Build{Name: "reference:" + filepath.Base(dir), Driver: b.driver, Edits: edits}, dir)
	if err != nil {
		return nil, err
	}
	// Its image is built before the clock starts.
	_, err = b.run(ctx, built, nil, "--target", path, "4.5/valid-json-is-ok")
	return []string{"--target", path}, err
}

func (b *bench) talkative(ctx context.Context, events int) ([]string, error) {
	const publish = "func (h *hub) publish(session, lines string) {"
	return b.stage(ctx, reference.Edit{File: "cmd/backend/hub.go", Find: publish, Replace: fmt.Sprintf(`%s
	for range %d {
		h.publishOne(session, "event: progress\ndata: {}")
	}
	h.publishOne(session, lines)
}

func (h *hub) publishOne(session, lines string) {`, publish, events-1)})
}

func (b *bench) longLedger(ctx context.Context, entries int) ([]string, error) {
	const create = `  create_session:
    run: [tht, session, create, --question, "{{question}}", --json]
    read: { session: $.id }
`
	return b.stage(ctx, reference.Edit{File: "profile.yaml", Find: create, Replace: `  create_session:
    steps:
      - { run: [tht, session, create, --question, "{{question}}", --json], read: { session: $.id }, subject: true }
      - run: [tht, decision, add-batch, --session, "{{session}}", --doc, "-", --json]
        json: [` + strings.Repeat("{ type: table_selected, subject: orders },", entries) + "]\n"})
}
