// Command explorebench measures the explorer on the reference, beside a random walk with the same time and actions.
// It exits 1 when the explorer misses a figure. `make build` must have run.
//
//	go run ./internal/dev/explorebench [--for 10m] [--driver auto] [planted|second|audited|correct|habits|replay ...]
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/fixtures/mutants"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/report"
	"github.com/thothcheck/thothcheck/helpers/verdict"
	"github.com/thothcheck/thothcheck/internal/app/explore"
)

var (
	length  = flag.Duration("for", 10*time.Minute, "how long each search lasts; those of a correct build last twice as long")
	driver  = flag.String("driver", "auto", "auto, docker or local")
	jobs    = flag.Int("jobs", 2, "how many stacks a search uses")
	seeds   = flag.Int64("seeds", 2, "how many seeds the planted faults are searched with")
	repeats = flag.Int("repeats", 10, "how often each saved scenario is replayed, to see how often it reproduces")
	walk    = flag.Bool("walk", true, "also run the random walk")
)

// audited maps the audit's defects that a search must find to the promise that each breaks.
var audited = map[string]string{"3.1": "delivery", "4.1": "progress", "4.4": "acknowledgement", "5.1": "acknowledgement", "5.2": "acknowledgement"}

type bench struct {
	set     *mutants.Set
	planted []mutants.Planted
	scratch string
	staged  map[string]string
	missed  bool
}

func main() {
	flag.Parse()
	b := &bench{set: must(mutants.Load()), scratch: must(os.MkdirTemp("", "thothcheck-explorebench-")), staged: map[string]string{}}
	b.planted = must(b.set.AddPlanted())
	planted := map[string]string{}
	for _, fault := range b.planted {
		planted[fault.Name], _, _ = strings.Cut(fault.Breaks, "/")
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
			b.compare(target{mutants.AllPlanted, true}, planted, 0.9, 1)
		case "audited":
			b.compare(target{name: mutants.Audited}, audited, 1, 1)
		case "correct", "habits":
			found := b.search(target{name: strings.TrimPrefix(part, "correct")}, 2**length, 1, false)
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

func (b *bench) stage(t target) string {
	key := fmt.Sprint("build-", t.name, "-", t.second)
	if b.staged[key] == "" {
		build := must(b.set.Build(strings.Fields(t.name)...))
		build.Driver, build.Second = *driver, t.second
		b.staged[key] = must(b.set.Stage(context.Background(), build, filepath.Join(b.scratch, key)))
	}
	return b.staged[key]
}

func (b *bench) search(t target, length time.Duration, seed int64, walk bool) []report.Violation {
	path, began := b.stage(t), time.Now()
	var heap []uint64
	outcome := must(explore.Run(context.Background(), explore.Plan{
		Profile: must(profile.Load(path)), Driver: *driver, Storages: []string{"files", "postgres"}, For: length, Seed: seed, Jobs: *jobs, Walk: walk,
		Dir: must(os.MkdirTemp(b.scratch, "scenarios-")), Hide: func(...string) {}, Clean: func(text string) string { return text }, Tell: func(line string) { log.Print(line) },
		Progress: func(string) {
			if time.Since(began) > length*time.Duration(len(heap)+1)/5 {
				var memory runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&memory)
				heap = append(heap, memory.HeapAlloc>>20)
			}
		},
	}))
	e := outcome.Exploration
	fmt.Printf("%s of %+v, seed %d: %d scenarios (%d more unplayed) in %s, %d violations; live heap at each fifth, in MiB: %v\n",
		map[bool]string{true: "walk", false: "search"}[walk], t, seed, e.Scenarios, e.Unplayed, time.Since(began).Round(time.Second), len(e.Violations), heap)
	if !walk {
		b.require(!slices.ContainsFunc(outcome.Results, func(r verdict.Result) bool { return r.Obstacle != "" && strings.HasPrefix(r.Check, "search/") }), "it explored enough")
	}
	return e.Violations
}

// failures replays a scenario with the installed command, and counts the runs that break the rule.
func (b *bench) failures(t target, file, storage, rule string, times int) (count int) {
	out := filepath.Join(b.scratch, "out")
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
func (b *bench) compare(t target, promises map[string]string, share float64, seed int64) {
	for _, walking := range slices.Compact([]bool{false, *walk}) {
		violations := slices.DeleteFunc(b.search(t, *length, seed, walking), func(v report.Violation) bool { return v.Reproduced == 0 })
		var missing []string
		for fault, promise := range promises {
			if !slices.ContainsFunc(violations, func(v report.Violation) bool {
				return v.Promise == promise && b.failures(target{fault, t.second}, v.File, v.Storage, v.Check, 1) > 0
			}) {
				missing = append(missing, fault)
			}
		}
		slices.Sort(missing)
		found := len(promises) - len(missing)
		if walking {
			fmt.Printf("         found %d of %d\n", found, len(promises))
			continue
		}
		b.require(float64(found) >= share*float64(len(promises)), "found %d of %d; not %v", found, len(promises), missing)
		var steps, reproduced []int
		for _, v := range violations {
			steps, reproduced = append(steps, v.Steps), append(reproduced, b.failures(t, v.File, v.Storage, v.Check, *repeats))
		}
		if slices.Sort(steps); len(steps) > 0 {
			slices.Sort(reproduced)
			b.require(steps[len(steps)/2] <= 6, "the scenarios have %v steps", steps)
			b.require(reproduced[(len(steps)-1)/2]*10 >= 9**repeats, "they reproduce in %v of %d runs", reproduced, *repeats)
		}
	}
}
