package explore

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/internal/scenario"
)

// neighbour is the session that stands beside the one which a scenario is about.
func neighbour(s step) step { return with(s, func(a *scenario.Args) { a.Session = "b" }) }

// plainly returns the steps without their circumstances: faults, awkward or much data, and neighbours.
func plainly(all steps) (plain steps) {
	for _, s := range all {
		if s.Kind() <= scenario.Turn && s.Session != "b" && s.Client != "other" {
			s.Awkward, s.More = "", 0
			plain = append(plain, s)
		}
	}
	return plain
}

// playTwins plays the steps, and has them compared with what this target does when they are played plainly on the
// first storage. A race has no one plain order, and so no twin.
func (s *search) playTwins(ctx context.Context, play stage, all steps, how manner) trial {
	plain, first := plainly(all), s.Storages[0]
	hasOwn := slices.ContainsFunc(all, func(s step) bool { return s.Verb == "compare" || s.Verb == "measure" })
	if hasOwn || len(plain) == 0 || slices.Contains(causes(all), "race") || scenario.Validate(plain) != nil {
		return play(ctx, all, how)
	}
	key := fmt.Sprint(plain)
	learn := func() trial {
		t := play(ctx, plain, manner{storage: first, haste: how.haste, learn: true})
		if t.err != nil || t.GaveUp || t.Broken != nil || t.Gaps != nil {
			t.Account = nil
		}
		s.accounts.Store(key, t.Account)
		return t
	}
	if key == fmt.Sprint(all) && how.storage == first {
		return learn()
	}
	// A confirmation takes nothing on trust from a hasty play.
	if _, known := s.accounts.Load(key); !known || how.haste == 0 {
		learn()
	}
	account, _ := s.accounts.Load(key)
	values := map[string]any{}
	wide := slices.ContainsFunc(all, func(s step) bool { return s.More > 0 })
	for name, value := range account.(history.Account) {
		// Storages keep different things beside the artifacts.
		if (how.storage == first || !strings.HasSuffix(name, "artifacts")) && (!wide || !strings.HasSuffix(name, "decisions")) {
			values[name] = value
		}
	}
	if len(values) == 0 {
		return play(ctx, all, how)
	}
	compare := step{Verb: "compare", Args: scenario.Args{With: values}}
	t := play(ctx, append(slices.Clone(all), compare), how)
	t.Steps, t.compare = t.Steps[:min(len(t.Steps), len(all))], compare
	return t
}

// twins plans the circumstances that must change nothing: a neighbour, however it fares, and much data.
func (p *planner) twins() {
	goesOn := steps{on("say"), {Verb: "list"}}
	for _, a := range p.actions {
		switch {
		case a.name == "answer":
			for _, fate := range []step{a.before[len(a.before)-1], on("delete"), on("archive"), on("kill_pi")} {
				p.add(map[bool]int{true: broad, false: sweep}[fate.Verb == "call"], a.before, steps{neighbour(on("start")), neighbour(fate), a.step}, goesOn)
			}
			// What is undone leaves a dialog as it was.
			p.add(broad, a.before, steps{on("archive"), on("unarchive"), on("resume")})
		case a.name == "list":
			p.add(broad, stored, steps{neighbour(on("create")), neighbour(on("damage")), a.step, on("read")}).storage = "files"
		case a.name == "start":
			for _, tool := range p.actions {
				if tool.step.Answer {
					p.add(broad, steps{a.step, tool.step})
					break
				}
			}
		case a.step.Answer:
			wide := with(a.step, func(a *scenario.Args) { a.More = 120 })
			end := with(on("reach"), func(a *scenario.Args) { a.Phase = "F8" })
			for _, storage := range []string{"files", "postgres"} {
				p.add(map[bool]int{true: broad, false: random}[a.name == "reviewer_schema_linking"], a.before, steps{wide, end}).storage = storage
			}
		}
	}
}

// cycles plans to repeat what takes something and gives it back.
func (p *planner) cycles() {
	repeat := func(tier int, before steps, cycle func(name string) steps) {
		all := slices.Clone(before)
		for i := range history.Cycles {
			all = append(append(all, cycle(fmt.Sprint("n", i+1))...), step{Verb: "measure"})
		}
		p.add(tier, all)
	}
	repeat(broad, nil, func(name string) steps {
		session := scenario.Args{Session: name}
		return steps{{Verb: "start", Args: session}, {Verb: "delete", Args: session}}
	})
	repeat(broad, started, func(name string) steps {
		return steps{{Verb: "subscribe", Args: scenario.Args{Session: "a", Client: name}}, {Verb: "disconnect", Args: scenario.Args{Client: name}}}
	})
	repeat(broad, nil, func(string) steps { return steps{fault("fail_tht"), {Verb: "list"}, {Verb: "list"}} })
	repeat(sweep, started, func(string) steps { return steps{on("restart_pi")} })
	repeat(sweep, stored, func(string) steps { return steps{fault("refuse_command"), on("resume")} })
}
