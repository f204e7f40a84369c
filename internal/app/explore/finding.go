package explore

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/internal/scenario"
)

const (
	// shrinkTime is the time for shrinking one scenario. It goes at most overtime past the search's end.
	shrinkTime = 2 * time.Minute
	overtime   = 30 * time.Second
	// confirmations is how many fresh stacks a suspicion may get.
	confirmations = 3
)

// FoundBy is in the about of every file that a search saves.
const FoundBy = "Found by thothcheck explore"

// finding is a suspicion, and then a violation. Only the worker that pursues it changes it, under the search's lock.
type finding struct {
	history.Violation
	steps   steps
	storage string
	// trial is the last one that broke the rule.
	trial             trial
	tries, reproduced int
	file              string
	// settled is set once it is no longer pursued.
	settled bool
	// question is set on something odd that may be the profile's doing.
	question bool
	// isNew is set if its file was not there before this search.
	isNew bool
}

// explains reports whether this finding accounts for a rule that the steps have broken.
func (f *finding) explains(v history.Violation, all steps) bool {
	check := v.Check
	if f.question {
		return check == f.Check && subset(features(f.steps[len(f.steps)-1:]), features(all))
	}
	// One that needs no fault, and has no spot, is known by its actions alone.
	byActions := f.settled && f.reproduced == 0 || len(causes(f.steps)) == 0 && f.Spot == ""
	if byActions && !subset(features(f.steps), features(all)) || !subset(families(f.steps), families(all)) {
		return false
	}
	// Whatever stops a run shows in a different way for each thing that then waits for it.
	stopped := strings.HasPrefix(check, "progress/") && strings.HasPrefix(f.Check, "progress/") &&
		f.trial.GaveUp && len(causes(f.steps)) > 0 && !slices.Contains(causes(f.steps), "race")
	return check == f.Check && v.Spot == f.Spot || stopped || f.trial.breaks(v) != nil && subset(features(f.steps), features(all))
}

// hasty reports whether what the trial broke may be no more than a wait that ran out. A crash never is.
func (t trial) hasty() bool {
	return (t.GaveUp || t.Hurried) && !slices.ContainsFunc(t.Broken, func(v history.Violation) bool { return v.Check == "ownership/stays-up" })
}

// breaks returns the trial's violation of that rule at that spot.
func (t trial) breaks(like history.Violation) *history.Violation {
	if at := slices.IndexFunc(t.Broken, func(v history.Violation) bool { return v.Check == like.Check && v.Spot == like.Spot }); at >= 0 {
		return &t.Broken[at]
	}
	return nil
}

// pursue shrinks a suspicion, confirms it on a fresh stack, and saves it.
func (s *search) pursue(ctx context.Context, play stage, f *finding) {
	original, hasty := f.steps, f.trial.hasty()
	try := func(all steps, haste time.Duration) bool {
		var t trial
		if how := (manner{storage: f.storage, haste: haste}); f.Check == history.SameOutcome.ID {
			t = s.playTwins(ctx, play, all, how)
		} else {
			t = play(ctx, all, how)
		}
		again := t.breaks(f.Violation)
		s.mu.Lock()
		defer s.mu.Unlock()
		if again != nil {
			f.Violation, f.steps, f.trial = *again, all, t
		}
		if haste == 0 && ctx.Err() == nil {
			f.tries++
			if again != nil {
				f.reproduced++
			}
			hasty = hasty && t.err == nil && !t.GaveUp
		}
		return again != nil
	}
	limit := time.Now().Add(min(shrinkTime, max(time.Until(s.deadline), 0)+overtime))
	if f.Check == history.LevelsOff.ID {
		limit = time.Now() // Every cycle is needed.
	}
	shrink(f.steps, func(fewer steps) bool {
		return ctx.Err() == nil && time.Now().Before(limit) && !s.duplicate(f) && !s.isClean(fewer) && try(fewer, s.haste())
	})
	for ctx.Err() == nil && f.reproduced == 0 && f.tries < confirmations && !s.duplicate(f) {
		if f.tries < confirmations-1 {
			try(f.steps, 0)
		} else {
			try(original, 0) // A cut may have made a race rarer.
		}
	}
	duplicate := s.duplicate(f)
	s.mu.Lock()
	defer s.mu.Unlock()
	f.settled = true
	// A search waits less than the gate does, so a wait that ran out only there says no more than that the machine is slow.
	if duplicate || f.reproduced == 0 && hasty && f.tries == confirmations {
		s.found = slices.DeleteFunc(s.found, func(other *finding) bool { return other == f })
		why := "it is known already"
		if !duplicate {
			why = "the target was only slow"
			s.leastHaste = min(2*s.leastHaste, s.Profile.Timeouts.Settle.Duration)
		}
		s.Tell(fmt.Sprintf("dropped    %s: %s", f.Check, why))
		return
	}
	standing := "unconfirmed"
	if f.reproduced > 0 {
		standing = "confirmed"
		s.found = slices.DeleteFunc(s.found, func(other *finding) bool {
			// It has come to fewer causes than an earlier one of the same fault.
			superseded := other != f && other.settled && !other.question && f.explains(other.Violation, other.steps)
			if superseded && other.isNew {
				_ = os.Remove(other.file) // A file that stays is only replayed.
			}
			return superseded
		})
	}
	if err := s.save(f); err != nil {
		s.Tell(fmt.Sprintf("could not save the scenario, which is in report.json too: %v", err))
	}
	s.Tell(fmt.Sprintf("%s  %s: %s", standing, f.Check, f.file))
}

func (s *search) isClean(all steps) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.clean[fmt.Sprint(all)]
}

// duplicate reports whether a confirmed violation accounts for the suspicion, as far as that has been shrunk.
func (s *search) duplicate(f *finding) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.found, func(other *finding) bool {
		return other != f && other.settled && other.reproduced > 0 && other.explains(f.Violation, f.steps)
	})
}

// shrink keeps each cut after which the steps still break the rule, until no cut is left to make.
func shrink(all steps, breaks func(steps) bool) steps {
	tried := map[string]bool{}
	for again := true; again; {
		again = false
		for _, fewer := range cuts(all) {
			if key := fmt.Sprint(fewer); !tried[key] && len(fewer) > 0 && scenario.Validate(fewer) == nil {
				tried[key] = true
				if breaks(fewer) {
					all, again = fewer, true
					break
				}
			}
		}
	}
	return all
}

// cuts lists simpler scenarios, those that cut most first.
func cuts(all steps) (simpler []steps) {
	without := func(drop func(step) bool) {
		fewer := slices.DeleteFunc(slices.Clone(all), func(s step) bool { return drop(s) || slices.ContainsFunc(s.Steps, drop) })
		if len(fewer) < len(all) {
			simpler = append(simpler, fewer)
		}
	}
	replace := func(at int, others ...step) { simpler = append(simpler, slices.Concat(all[:at], others, all[at+1:])) }
	if len(all) > 5 {
		// Most often all that matters is what is unusual, and what that needs.
		var unusual steps
		for at, s := range all {
			if at > 0 && all[at-1].Kind() == scenario.Trap || causes(steps{s}) != nil ||
				slices.Contains([]string{"create", "start", "subscribe"}, s.Verb) {
				unusual = append(unusual, s)
			}
		}
		if len(unusual) < len(all) {
			simpler = append(simpler, unusual)
		}
		simpler = append(simpler, all[:len(all)/2+1], slices.Concat(all[:2], all[len(all)/2+1:]))
	}
	without(func(s step) bool { return s.Kind() == scenario.Fault || s.Kind() == scenario.Trap || s.Verb == "lift" })
	without(isNeighbours)
	without(func(s step) bool { return s.Client != "" })
	for at, s := range slices.Backward(all) {
		replace(at)
		if at > 0 && all[at-1].Kind() == scenario.Trap {
			simpler = append(simpler, slices.Concat(all[:at-1], all[at+1:]))
		}
		if s.Verb == together {
			replace(at, s.Steps...)
		} else if s.Awkward != "" {
			replace(at, awkward(s, ""))
		} else if s.Verb == "restart_pi" {
			replace(at, step{Verb: "kill_pi", Args: s.Args})
		}
	}
	return simpler
}

// scenario is the finding as a file that reads like a bug report.
func (s *search) scenario(f *finding) scenario.Scenario {
	outcome := "It happened again on a fresh stack."
	if f.tries > 1 {
		outcome = fmt.Sprintf("It happened again on %d of %d fresh stacks.", f.reproduced, f.tries)
	}
	if f.reproduced == 0 {
		outcome = "It is unconfirmed: it has not happened on a fresh stack."
	}
	all := f.steps
	if f.Check == history.SameOutcome.ID && f.trial.compare.Verb != "" {
		all = append(slices.Clone(all), essence(f.trial.compare, f.Spot))
	}
	return scenario.Scenario{
		ID: strings.Join(append([]string{f.Check}, causes(f.steps)...), "-"), Title: f.Expected, Severity: "high", Steps: all,
		About: fmt.Sprintf("Observed: %s.\n%s, on %s storage.\n%s", s.Clean(f.Observed), FoundBy, f.storage, outcome),
	}
}

// save writes the finding's file, unless one has the same steps. It overwrites none, since any may have been edited.
func (s *search) save(f *finding) error {
	saved := s.scenario(f)
	name := strings.ReplaceAll(saved.ID, "/", "-")
	for n, suffix := 2, ""; ; n++ {
		f.file = filepath.Join(s.Dir, name+suffix+".yaml")
		earlier, err := scenario.Read(f.file)
		_, missing := os.Lstat(f.file)
		f.isNew = missing != nil
		if f.isNew || err == nil && fmt.Sprint(earlier.Steps) == fmt.Sprint(saved.Steps) {
			break
		}
		suffix = fmt.Sprint("-", n)
	}
	if err := os.MkdirAll(s.Dir, 0o755); err != nil || !f.isNew {
		return err
	}
	return os.WriteFile(f.file, s.text(f), 0o644)
}

// text is the content of the finding's file, whose name gives the id.
func (s *search) text(f *finding) []byte {
	saved := s.scenario(f)
	saved.ID = strings.Replace(strings.TrimSuffix(filepath.Base(f.file), ".yaml"), "-", "/", 1)
	return saved.Marshal()
}
