package verdict

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/thothcheck/thothcheck/internal/catalog"
)

func pick[T any](random *rand.Rand, from ...T) T {
	return from[random.IntN(len(from))]
}

func randomRun(random *rand.Rand) Run {
	runs := given{}
	for _, id := range []string{"1/a", "1/b", "1/h", "2/a"} {
		var words []string
		for range random.IntN(3) {
			words = append(words, pick(random, "pass", "pass", "pass@files", "pass@postgres", "fail", "fail@files", "inconclusive", "skipped", "?"))
		}
		if len(words) > 0 {
			runs[id] = strings.Join(words, " ")
		}
	}
	run := scene(runs)
	run.Policy = Policy{Strict: random.IntN(2) == 0, FailOn: pick(random, catalog.Low, catalog.Medium, catalog.High)}
	for range random.IntN(3) {
		run.Policy.Waivers = append(run.Policy.Waivers, Waiver{
			ID: pick(random, "1", "1/a", "1/h", "2/a"), Expires: pick(random, today, today, today, "2001-01-01"),
			Covers: pick(random, nil, []Status{Inconclusive}, []Status{Fail, Inconclusive}),
		})
	}
	if random.IntN(3) == 0 {
		earlier(pick(random, "1/a", "1/h"), pick(random, Pass, Fail))(&run)
	}
	return run
}

func TestPropertiesOfJudge(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	verdicts := map[Verdict]int{}
	for range 5000 {
		run := randomRun(random)
		j := Judge(run)
		verdicts[j.Verdict]++
		if j.Verdict == Accept {
			acceptedSoundly(t, run)
		}

		again := run
		again.Findings = j.Findings
		if !reflect.DeepEqual(Judge(again), j) {
			t.Fatalf("judging twice changes the result: %+v", run)
		}
		stricter := run
		stricter.Policy.Strict, stricter.Policy.FailOn = true, catalog.Low
		if j.Verdict == Reject && Judge(stricter).Verdict != Reject {
			t.Fatalf("a stricter policy lifts a reject: %+v", run)
		}
		interrupted := run
		if interrupted.Interrupted = true; Judge(interrupted).Verdict == Accept {
			t.Fatalf("an interrupted run is accepted: %+v", run)
		}
		for _, finding := range run.Findings {
			for _, check := range finding.Checks {
				slices.Reverse(check.Runs)
			}
		}
		slices.Reverse(run.Policy.Waivers)
		if reversed := Judge(run); reversed.ExitCode() != j.ExitCode() || statusOf(reversed, "1") != statusOf(j, "1") {
			t.Fatalf("the order of results or waivers matters: %+v", run)
		}
	}
	for _, verdict := range []Verdict{Accept, Reject, Unsure} {
		if verdicts[verdict] < 300 {
			t.Errorf("the runs hardly reach %s: %v", verdict, verdicts)
		}
	}
}

// acceptedSoundly restates, without Judge's code, what must hold for any accepted run.
func acceptedSoundly(t *testing.T, run Run) {
	t.Helper()
	judged := 0
	for _, finding := range run.Findings {
		for _, check := range finding.Checks {
			if finding.Severity == catalog.Low && run.Policy.FailOn != catalog.Low || check.Tier == catalog.Hardening && !run.Policy.Strict {
				continue
			}
			if len(check.Runs) != check.Planned {
				t.Fatalf("%s lacks results: %+v", check.ID, run)
			}
			for _, result := range check.Runs {
				excused := slices.ContainsFunc(run.Policy.Waivers, func(w Waiver) bool {
					return strings.HasPrefix(check.ID, w.ID) && (slices.Contains(w.Covers, result.Status) || w.Covers == nil && result.Status == Fail)
				})
				if result.Status == Pass || excused {
					judged++
				} else if result.Status != Skipped {
					t.Fatalf("%s is %s: %+v", check.ID, result.Status, run)
				}
			}
		}
	}
	if judged == 0 || slices.ContainsFunc(run.Policy.Waivers, func(w Waiver) bool { return w.Expires != today }) {
		t.Fatalf("nothing was judged, or a waiver has expired: %+v", run)
	}
}
