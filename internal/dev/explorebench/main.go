// Command explorebench measures the explorer on the reference.
// It exits 1 when the explorer misses a figure. `make build` must have run.
//
//	go run ./internal/dev/explorebench [--for 10m] [--driver auto] [planted|second|audited|correct|habits|replay ...]
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/thothcheck/thothcheck/fixtures/mutants"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/app/explore"
	"github.com/thothcheck/thothcheck/internal/report"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

var (
	length  = flag.Duration("for", 10*time.Minute, "how long each search lasts; those of a correct build last twice as long")
	driver  = flag.String("driver", "auto", "auto, docker or local")
	jobs    = flag.Int("jobs", 2, "how many stacks a search uses")
	seeds   = flag.Int64("seeds", 2, "how many seeds the planted faults are searched with; the second dialect has the last")
	repeats = flag.Int("repeats", 10, "how often each saved scenario is replayed, to see how often it reproduces")
)

// audited maps the audit's defects that a search must find to the rule that each breaks.
var audited = map[string]string{"3.1": "delivery/nothing-lost", "4.1": "progress/run-advances", "4.4": "acknowledgement/session-serial",
	"5.1": "acknowledgement/reopen-whole", "5.2": "acknowledgement/review-whole"}

type bench struct {
	set     *mutants.Set
	planted []mutants.Planted
	scratch string
	staged  sync.Map
	missed  bool
}

func main() {
	flag.Parse()
	b := &bench{set: must(mutants.Load()), scratch: must(os.MkdirTemp("", "thothcheck-explorebench-"))}
	b.planted = must(b.set.AddPlanted())
	planted := map[string]string{}
	for _, fault := range b.planted {
		if !fault.Apart {
			planted[fault.Name] = fault.Breaks
		}
	}
	parts := flag.Args()
	if len(parts) == 0 {
		parts = []string{"replay", "planted", "second", "audited", "correct", "habits"}
	}
	for _, part := range parts {
		switch part {
		case "replay":
			b.replayAlone()
		case "planted":
			for seed := range *seeds {
				b.compare(target{name: mutants.AllPlanted}, planted, 0.9, seed+1)
			}
		case "second":
			b.compare(target{mutants.AllPlanted, true}, planted, 0.9, *seeds)
		case "audited":
			b.compare(target{name: mutants.Audited}, audited, 1, 1)
		case "correct", "habits":
			found := b.search(target{name: strings.TrimPrefix(part, "correct")}, 2**length, 1)
			b.require(len(found) == 0, "%d violations on a correct build", len(found))
		default:
			log.Fatalf("there is no part %q", part)
		}
	}
	if b.missed {
		log.Fatalf("a figure was missed; the scenarios are in %s", b.scratch)
	}
	_ = os.RemoveAll(b.scratch)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func (b *bench) require(reached bool, format string, args ...any) {
	b.missed = b.missed || !reached
	fmt.Printf("  %s %s\n", map[bool]string{true: "ok    ", false: "MISSED"}[reached], fmt.Sprintf(format, args...))
}

// target is a build of the reference. With no name it is the correct one.
type target struct {
	name   string
	second bool
}

func (t target) String() string {
	return cmp.Or(t.name, "correct") + map[bool]string{true: "-second"}[t.second]
}

func (b *bench) stage(t target) string {
	path, _ := b.staged.LoadOrStore(t, sync.OnceValue(func() string {
		build := must(b.set.Build(strings.Fields(t.name)...))
		build.Driver, build.Second = *driver, t.second
		return must(b.set.Stage(context.Background(), build, filepath.Join(b.scratch, t.String())))
	}))
	return path.(func() string)()
}

// search runs one search, which Ctrl-C ends early.
func (b *bench) search(t target, length time.Duration, seed int64) []report.Violation {
	name := fmt.Sprintf("%s-seed-%d", t, seed)
	plan := explore.Plan{For: length, Seed: seed, Dir: filepath.Join(b.scratch, name)}
	plan.Profile, plan.Driver, plan.Storages, plan.Jobs = must(profile.Load(b.stage(t))), *driver, []string{"files", "postgres"}, *jobs
	began := time.Now()
	plan.Hide, plan.Clean = func(...string) {}, func(text string) string { return text }
	plan.Tell = func(line string) { fmt.Fprintf(os.Stderr, "%6s  %s\n", time.Since(began).Round(time.Second), line) }
	var heap []uint64
	plan.Progress = func(string) {
		if time.Since(began) > plan.For*time.Duration(len(heap)+1)/5 {
			var memory runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&memory)
			heap = append(heap, memory.HeapAlloc>>20)
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	outcome := must(explore.Run(ctx, plan))
	found, took := outcome.Exploration, time.Since(began)
	fmt.Printf("%s: %d scenarios in %s, %.0f steps a minute, %d violations; live heap at each fifth, in MiB: %v\n",
		name, found.Scenarios, took.Round(time.Second), float64(found.Steps)/took.Minutes(), len(found.Violations), heap)
	fellShort := func(r verdict.Result) bool { return r.Obstacle != "" && strings.HasPrefix(r.Check, "search/") }
	b.require(!slices.ContainsFunc(outcome.Results, fellShort), "it explored enough: %d scenarios were not played", found.Unplayed)
	return found.Violations
}

// failures replays a scenario with the installed command, and counts the runs that break the rule.
func (b *bench) failures(t target, file, storage, rule string, times int) (count int) {
	out := must(os.MkdirTemp(b.scratch, "out-"))
	_ = exec.Command(filepath.Join(b.set.Root, "bin", "thothcheck"), "run", file, "--target", b.stage(t), "--driver", *driver,
		"--storage", storage, "--repeat", fmt.Sprint(times), "--jobs", fmt.Sprint(*jobs), "--out", out).Run() // The report says how it went.
	for _, finding := range must(report.Read(out)).Findings {
		for _, check := range finding.Checks {
			for _, run := range check.Runs {
				if run.Status == verdict.Fail && strings.Contains(run.Observed, rule+": ") {
					count++
				}
			}
		}
	}
	return count
}

// replayAlone shows that each planted fault, alone, fails its own scenario.
func (b *bench) replayAlone() {
	fmt.Println("each planted fault alone")
	for _, fault := range b.planted {
		b.require(b.failures(target{name: fault.Name}, fault.Scenario, "files", fault.Breaks, 1) == 1, "%s breaks %s", fault.Name, fault.Breaks)
	}
}

// compare searches a build with several faults on. One counts as found when a saved scenario also fails on a build
// that has only that fault.
func (b *bench) compare(t target, rules map[string]string, share float64, seed int64) {
	violations := slices.DeleteFunc(b.search(t, *length, seed), func(v report.Violation) bool { return v.Reproduced == 0 })
	missing := b.unshown(t, rules, violations)
	found := len(rules) - len(missing)
	b.require(float64(found) >= share*float64(len(rules)), "found %d of %d; not %v", found, len(rules), missing)
	var steps, reproduced []int
	for _, v := range violations {
		if steps = append(steps, v.Steps); *repeats > 0 {
			reproduced = append(reproduced, b.failures(t, v.File, v.Storage, v.Check, *repeats))
		}
	}
	if slices.Sort(steps); len(steps) > 0 {
		b.require(steps[len(steps)/2] <= 6, "the scenarios have %v steps", steps)
	}
	if slices.Sort(reproduced); len(reproduced) > 0 {
		b.require(reproduced[(len(steps)-1)/2]*10 >= 9**repeats, "they reproduce in %v of %d runs", reproduced, *repeats)
	}
}

// unshown lists the faults for which no violation of their promise happens on a build with only that fault. A replay is
// mostly waiting, so several run at once.
func (b *bench) unshown(t target, rules map[string]string, violations []report.Violation) []string {
	faults, turns := slices.Sorted(maps.Keys(rules)), make(chan bool, 2**jobs)
	var replays sync.WaitGroup
	for i, fault := range faults {
		turns <- true
		replays.Go(func() {
			defer func() { <-turns }()
			// The usual rule comes first. In another dialect the fault may break another of the same promise.
			for _, usual := range []bool{true, false} {
				for _, v := range violations {
					if strings.HasPrefix(rules[fault], v.Promise+"/") && (v.Check == rules[fault]) == usual &&
						b.failures(target{fault, t.second}, v.File, v.Storage, v.Check, 1) > 0 {
						fmt.Printf("         %s: %s\n", fault, filepath.Base(v.File))
						faults[i] = ""
						return
					}
				}
			}
		})
	}
	replays.Wait()
	return slices.DeleteFunc(faults, func(fault string) bool { return fault == "" })
}
