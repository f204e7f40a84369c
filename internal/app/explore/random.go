package explore

import (
	"math/rand/v2"
	"slices"

	"github.com/thothcheck/thothcheck/internal/scenario"
)

func pick[T any](random *rand.Rand, items []T) T { return items[random.IntN(len(items))] }

// some keeps each item with that chance, and at least one.
func some[T any](random *rand.Rand, items []T, chance float64) []T {
	return append(slices.DeleteFunc(slices.Clone(items), func(T) bool { return random.Float64() > chance }), pick(random, items))
}

// swarm draws scenarios that each use a few of the actions and faults, so that one fault does not hide the others.
func (s *search) swarm() (drawn []candidate) {
	for tries := 0; len(drawn) < draws; tries++ {
		c := s.draw(some(s.random, s.actions, 0.3), some(s.random, faultVerbs, 0.15))
		if s.mine(c) && !s.pointless(c) || tries > 100*draws {
			drawn = append(drawn, c)
		}
	}
	return drawn
}

// draw makes a scenario of random steps. Its sessions live through them all, since a start costs most.
func (s *search) draw(actions []action, faults []string) candidate {
	var all steps
	sessions, large := pick(s.random, [][]string{{"a"}, {"a"}, {"a", "b"}}), false
	place := func(next step) step {
		if session := pick(s.random, sessions); next.Session != "" {
			next.Session = session
		}
		if next.Client != "" {
			next.Client = pick(s.random, []string{"tab", "tab", "other"})
		}
		return next
	}
	act := func() step {
		next := place(pick(s.random, actions).step)
		next.Answer = next.Answer && s.random.IntN(2) == 0
		takesText := slices.Contains([]string{"say", "end_run", "call", "prompt", "save_setting"}, next.Verb)
		// Pi repeats a text many times, and two large ones would pass the probe's limit.
		if kind := pick(s.random, scenario.AwkwardKinds); takesText && s.random.IntN(5) == 0 && !large {
			next.Awkward, large = kind, kind == "large"
		}
		return next
	}
	add := func(more ...step) {
		if longer := slices.Concat(all, more); scenario.Validate(longer) == nil {
			all = longer
		}
	}
	for _, session := range sessions {
		add(step{Verb: pick(s.random, []string{"start", "start", "start", "create"}), Args: scenario.Args{Session: session}})
	}
	if slices.ContainsFunc(s.actions, func(a action) bool { return a.name == "subscribe" }) {
		add(subscribe)
	}
	for range 3 + s.random.IntN(6) {
		switch f := place(fault(pick(s.random, faults))); s.random.IntN(8) {
		case 0, 1:
			if f.Kind() == scenario.Trap {
				if f.Verb == "kill_tht" {
					f.Write += s.random.IntN(blindWrites)
				}
				add(f, act())
			} else {
				add(f)
			}
		case 2:
			add(both(act(), act()))
		case 3:
			if len(causes(all)) > 0 && all[len(all)-1].Verb != "lift" {
				add(step{Verb: "lift"})
			}
		default:
			add(act())
		}
	}
	return candidate{steps: all, tier: random}
}
