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
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/fixtures/mutants"
	"github.com/thothcheck/thothcheck/internal/reference"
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

var (
	set     = must(mutants.Load())
	planted = must(set.AddPlanted())
	scratch string
	missed  bool
)

func main() {
	flag.Parse()
	scratch = must(os.MkdirTemp("", "thothcheck-explorebench-"))
	together := map[string]string{}
	for _, fault := range planted {
		if !fault.Apart {
			together[fault.Name] = fault.Breaks
		}
	}
	parts := flag.Args()
	if len(parts) == 0 {
		parts = []string{"replay", "planted", "second", "audited", "correct", "habits"}
	}
	for _, part := range parts {
		switch part {
		case "replay":
			fmt.Println("each planted fault alone")
			for _, fault := range planted {
				shown := report.Violation{File: fault.Scenario, Storage: "files", Check: fault.Breaks}
				require(target{name: fault.Name}.failures(shown, 1) == 1, "%s breaks %s", fault.Name, fault.Breaks)
			}
		case "planted":
			for seed := range *seeds {
				target{name: mutants.AllPlanted}.compare(together, 0.9, seed+1)
			}
		case "second":
			target{mutants.AllPlanted, true}.compare(together, 0.9, *seeds)
		case "audited":
			target{name: mutants.Audited}.compare(audited, 1, 1)
		case "correct", "habits":
			found := target{name: strings.TrimPrefix(part, "correct")}.search(2**length, 1)
			require(len(found) == 0, "%d violations on a correct build", len(found))
		default:
			log.Fatalf("there is no part %q", part)
		}
	}
	if missed {
		log.Fatalf("a figure was missed; the scenarios are in %s", scratch)
	}
	_ = os.RemoveAll(scratch)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func require(reached bool, format string, args ...any) {
	word := "ok"
	if !reached {
		word, missed = "MISSED", true
	}
	fmt.Printf("  %-6s %s\n", word, fmt.Sprintf(format, args...))
}

// target is a build of the reference. With no name it is the correct one.
type target struct {
	name   string
	second bool
}

// run runs the built command on the target.
func (t target) run(out string, args ...string) *report.Report {
	like := reference.Build{Driver: *driver, Second: t.second}
	return must(set.Run(context.Background(), like, strings.Fields(t.name), out, append(args, "--jobs", fmt.Sprint(*jobs))...))
}

func (t target) search(length time.Duration, seed int64) []report.Violation {
	name := fmt.Sprint(cmp.Or(t.name, "correct"), "-seed-", seed)
	if t.second {
		name += "-second"
	}
	r := t.run(filepath.Join(scratch, name), "explore", "--for", length.String(), "--seed", fmt.Sprint(seed))
	found := r.Exploration
	fmt.Printf("%s: %d scenarios in %.0f s, %.0f steps a minute, %d violations\n",
		name, found.Scenarios, r.Seconds, 60*float64(found.Steps)/r.Seconds, len(found.Violations))
	fellShort := func(c verdict.Check) bool { return c.Worst().Obstacle != "" && strings.HasPrefix(c.ID, "search/") }
	require(!slices.ContainsFunc(r.Checks(), fellShort), "it explored enough: %d scenarios were not played", found.Unplayed)
	return found.Violations
}

// failures replays a violation's scenario, and counts the runs that break its rule.
func (t target) failures(v report.Violation, times int) (count int) {
	for _, check := range t.run("", "run", v.File, "--storage", v.Storage, "--repeat", fmt.Sprint(times)).Checks() {
		for _, run := range check.Runs {
			if run.Status == verdict.Fail && strings.Contains(run.Observed, v.Check+": ") {
				count++
			}
		}
	}
	return count
}

// compare searches a build with several faults on, and holds what it finds to the rules that they break.
func (t target) compare(rules map[string]string, share float64, seed int64) {
	violations := slices.DeleteFunc(t.search(*length, seed), func(v report.Violation) bool { return v.Reproduced == 0 })
	missing := slices.DeleteFunc(slices.Sorted(maps.Keys(rules)), func(fault string) bool {
		return target{fault, t.second}.shows(rules[fault], violations)
	})
	found := len(rules) - len(missing)
	require(float64(found) >= share*float64(len(rules)), "found %d of %d; not %v", found, len(rules), missing)
	var steps, reproduced []int
	for _, v := range violations {
		steps = append(steps, v.Steps)
		if *repeats > 0 {
			reproduced = append(reproduced, t.failures(v, *repeats))
		}
	}
	slices.Sort(steps)
	if len(steps) > 0 {
		require(steps[len(steps)/2] <= 6, "the scenarios have %v steps", steps)
	}
	slices.Sort(reproduced)
	if len(reproduced) > 0 {
		require(reproduced[(len(steps)-1)/2]*10 >= 9**repeats, "they reproduce in %v of %d runs", reproduced, *repeats)
	}
}

// shows says whether some violation of the rule's promise also happens on this build, which has only one fault.
func (t target) shows(rule string, violations []report.Violation) bool {
	// The usual rule comes first. In another dialect the fault may break another of the same promise.
	for _, usual := range []bool{true, false} {
		for _, v := range violations {
			if strings.HasPrefix(rule, v.Promise+"/") && (v.Check == rule) == usual && t.failures(v, 1) > 0 {
				fmt.Printf("         %s: %s\n", t.name, filepath.Base(v.File))
				return true
			}
		}
	}
	return false
}
