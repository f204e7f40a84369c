package explore

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/internal/scenario"
)

// gentle lists the causes after which every detail of a session must be as in a plain play.
var gentle = append([]string{"race", "stray", "stall", "pause_pi", "pause_backend", "noisy_stderr", "noisy_stdout"},
	scenario.AwkwardKinds...)

// standing matches the details that say how a session stands.
var standing = regexp.MustCompile(` (status|phase|archived|finalized)$`)

func isNeighbours(s step) bool { return s.Session == "b" || s.Client == "other" }

func isLook(s step) bool { return s.Verb == "list" || s.Verb == "read" }

// plainly returns the steps without their circumstances: faults, awkward or much data, neighbours, and looks that come
// before the last change.
func plainly(all steps) (plain steps) {
	for _, whole := range all {
		for _, s := range whole.Parts() {
			if s.Kind() > scenario.Turn || isNeighbours(s) {
				continue
			}
			s.Awkward, s.More, s.Secret = "", 0, false
			if s.Verb == "model_error" {
				s.Verb = "end_run"
			}
			if !isLook(s) {
				plain = slices.DeleteFunc(plain, isLook)
			}
			plain = append(plain, s)
		}
	}
	return plain
}

// racesItself reports whether two steps on one session may overlap. They then have no one plain order, and so no twin.
func racesItself(all steps) bool {
	own := func(some steps) int { return len(plainly(some)) }
	for at, s := range all {
		if s.Verb == together && own(s.Steps) > 1 || (s.Verb == "hold_tht" || s.Verb == "hold_pi") &&
			len(slices.DeleteFunc(slices.Clone(all[at+1:]), isNeighbours)) > 1 {
			return true
		}
	}
	return false
}

// playTwins plays the steps, and has them compared with what this target does when they are played plainly. For steps
// that are plain already, the circumstance is the other storage.
func (s *search) playTwins(ctx context.Context, play stage, all steps, how manner) trial {
	plain, twin := plainly(all), manner{storage: how.storage, haste: how.haste, learn: true}
	hasOwn := slices.ContainsFunc(all, func(s step) bool { return s.Verb == "compare" || s.Verb == "measure" })
	if hasOwn || len(plain) == 0 || racesItself(all) || scenario.Validate(plain) != nil {
		return play(ctx, all, how)
	}
	if fmt.Sprint(plain) == fmt.Sprint(all) {
		twin.storage = s.Storages[0]
		if how.storage == twin.storage {
			return s.learnPlain(ctx, play, plain, twin)
		}
	}
	values := map[string]any{}
	for name, value := range s.accountOf(ctx, play, plain, twin) {
		if mustHold(name, all, twin.storage == how.storage) {
			values[name] = value
		}
	}
	if len(values) == 0 {
		return play(ctx, all, how)
	}
	t := play(ctx, slices.Concat(all, compare(values)), how)
	t.Steps, t.compare = t.Steps[:min(len(t.Steps), len(all))], compare(values)[0]
	return t
}

func (s *search) learnPlain(ctx context.Context, play stage, plain steps, how manner) trial {
	t := play(ctx, plain, how)
	if t.err != nil || t.GaveUp || t.Broken != nil || t.Gaps != nil {
		t.Account = nil
	}
	s.accounts.Store(fmt.Sprint(how.storage, plain), t.Account)
	return t
}

// accountOf returns what the target does in a plain play. A confirmation plays that once more, and keeps only what came
// out the same both times, so that nothing which differs by itself is held against the target.
func (s *search) accountOf(ctx context.Context, play stage, plain steps, how manner) history.Account {
	earlier, known := s.accounts.Load(fmt.Sprint(how.storage, plain))
	if !known {
		earlier = s.learnPlain(ctx, play, plain, how).Account
	}
	if how.haste != 0 {
		return earlier.(history.Account)
	}
	account := maps.Clone(s.learnPlain(ctx, play, plain, how).Account)
	maps.DeleteFunc(account, func(name, value string) bool { return earlier.(history.Account)[name] != value })
	return account
}

// mustHold reports whether an entry of the plain account must hold under the steps' circumstances.
func mustHold(name string, all steps, sameStorage bool) bool {
	own := causes(slices.DeleteFunc(slices.Clone(all), isNeighbours))
	switch {
	case !sameStorage:
		// Each storage has a configuration of its own, and keeps its own things beside the artifacts.
		return !strings.Contains(name, scenario.Detail) && !strings.HasSuffix(name, "artifacts") || standing.MatchString(name)
	case strings.HasSuffix(name, "decisions"):
		return !slices.Contains(own, "more")
	}
	return !strings.Contains(name, scenario.Detail) || subset(own, gentle)
}

// essence leaves out of a compare step the details that have no bearing on the violation, for a file that people read.
func essence(compare step, spot string) step {
	compare.With = maps.Clone(compare.With)
	maps.DeleteFunc(compare.With, func(name string, _ any) bool { return name != spot && strings.Contains(name, scenario.Detail) })
	return compare
}
