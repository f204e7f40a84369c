package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/thothcheck/thothcheck/internal/app/explore"
	"github.com/thothcheck/thothcheck/internal/app/runner"
	"github.com/thothcheck/thothcheck/internal/report"
)

const (
	// scenariosDir is where, in --out, a search saves its scenarios.
	scenariosDir = "scenarios"
	// progressEvery is how often a search says how far it is, where there is no terminal to show that all along.
	progressEvery = 15 * time.Second
)

// searchFlags has every rule judged once, and decide.
func searchFlags() runFlags { return runFlags{repeat: 1, tier: "all", failOn: "low"} }

func (a *App) exploreCommand() *cobra.Command {
	f := searchFlags()
	var search explore.Plan
	cmd := &cobra.Command{
		Use:   "explore",
		Short: "Search a target for faults that no check looks for",
		Long: "Play generated scenarios on a live stack, and judge each by the promises. Each violation is shrunk,\n" +
			"confirmed on a fresh stack and saved in OUT/scenarios, beside the four reports.\n\n" +
			"Exit codes: 0 nothing found, 1 a promise is broken, 2 bad input, 3 too little explored or something\n" +
			"unconfirmed, 130 or 143 interrupted.",
		Example: "  thothcheck explore --target reference:audited --for 5m",
		Args:    takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.explore(cmd.Context(), f, search)
		},
	}
	f.target.register(cmd)
	choiceFlag(cmd, &f.storage, "storage", "the session repositories to search", "both", "files", "postgres")
	flags := cmd.Flags()
	flags.DurationVar(&search.For, "for", 10*time.Minute, "how long to begin new scenarios, such as 90s or 2h")
	flags.IntVar(&search.Most, "scenarios", 0, "stop after this many scenarios, if the time is not up before")
	seedFlag(cmd, &f.seed, "fixes the search's random choices")
	flags.IntVar(&f.jobs, "jobs", min(runtime.GOMAXPROCS(0), 4), "how many stacks are searched at once")
	flags.StringVar(&f.shard, "shard", "", "search only part `I/N` of the scenarios")
	flags.StringVar(&f.waivers, "waivers", "", "a YAML `file` of violations accepted for now")
	flags.StringVar(&f.out, "out", defaultOut, "the `folder` for the reports and the scenarios")
	_ = cmd.MarkFlagDirname("out")
	return cmd
}

func (a *App) explore(ctx context.Context, f runFlags, search explore.Plan) error {
	out := searchOut(f.out)
	if err := report.SetAside(out); err != nil {
		return err
	}
	if search.For <= 0 || search.Most < 0 {
		return errors.New("--for must be above zero, such as 10m, and --scenarios cannot be below it")
	}
	a.Findings, a.scenarios = explore.Findings(), nil
	r := &report.Report{Seed: f.seed, Repeat: 1}
	rules, err := a.configure(r, f, nil)
	if err != nil {
		return err
	}
	t, err := a.open(ctx, f.target)
	if err != nil {
		return err
	}
	defer t.release()
	if r.Storages, err = t.storages(f.storage); err != nil {
		return err
	}
	if err := writable(out); err != nil {
		return err
	}

	// The search takes the runner's place, and each rule that of a check. Every shard judges them all.
	a.Count = func(runner.Plan) int { return 1 }
	a.Run = func(ctx context.Context, plan runner.Plan, _ func(runner.Event)) (runner.Outcome, error) {
		search.Plan, search.Shard, search.Dir = plan, r.Shard, filepath.Join(f.out, scenariosDir)
		defer a.narrateSearch(&search)()
		found, err := a.Explore(ctx, search)
		r.Exploration = &found.Exploration
		return found.Outcome, err
	}
	if _, err := a.judge(ctx, r, t, rules, runner.Plan{Checks: rules, Jobs: f.jobs}); err != nil {
		return err
	}
	r.LeftOut = nil // What the gate leaves out is of no concern here.
	return a.publish(r, out)
}

// narrateSearch has the search show its progress, until done is called.
func (a *App) narrateSearch(search *explore.Plan) (done func()) {
	live, last := &progress{app: a, width: terminalWidth(a.Stderr)}, time.Now()
	search.Hide, search.Clean = a.cleaner.Hide, a.cleaner.Text
	search.Tell = func(line string) {
		live.erase()
		a.say("%s", line)
	}
	search.Progress = func(line string) {
		if live.width > 0 {
			live.show(runner.Event{Check: "exploring", Step: line})
		} else if time.Since(last) >= progressEvery {
			last = time.Now()
			a.say("%s", line)
		}
	}
	return live.erase
}

// gatherScenarios saves a merged search's scenarios beside its reports, since the shards' folders may be elsewhere.
func gatherScenarios(r *report.Report, out string) error {
	if r.Exploration == nil {
		return nil
	}
	dir := filepath.Join(out, scenariosDir)
	for i, v := range r.Exploration.Violations {
		stem := filepath.Join(dir, strings.TrimSuffix(filepath.Base(v.File), ".yaml"))
		file := stem + ".yaml"
		for n := 2; ; n++ {
			if text, err := os.ReadFile(file); err != nil || string(text) == v.Scenario {
				break
			}
			file = fmt.Sprintf("%s-%d.yaml", stem, n)
		}
		if err := errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(file, []byte(v.Scenario), 0o644)); err != nil {
			return err
		}
		r.Exploration.Violations[i].File = file
	}
	return nil
}
