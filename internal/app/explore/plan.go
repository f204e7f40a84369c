package explore

import (
	"slices"

	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/scenario"
)

// The tiers of candidates, in the order in which they are played.
const (
	// replay is what an earlier search saved.
	replay = iota
	// survey takes each action once with no fault, and so learns the tht calls that it makes.
	survey
	// broad tries each fault, each kind of text and each state once.
	broad
	// likely holds and kills the calls that the survey saw, where that is cheap or often shows a fault. sweep does the others.
	likely
	sweep
	random
)

// tierIf is the first tier if the condition holds, and else the second.
func tierIf(condition bool, early, late int) int {
	if condition {
		return early
	}
	return late
}

const (
	// maxCalls is how many of an action's calls are swept, and maxWrites how many of a call's writes.
	maxCalls  = 6
	maxWrites = 40
	// blindWrites is how many writes are swept where the action's answer does not show whether the kill came.
	blindWrites = 3
)

// candidate is a scenario that may be played.
type candidate struct {
	steps   steps
	tier    int
	storage string
	// uses lists the actions that must not have been left out, and surveys names the one that its last step tries.
	uses    []string
	surveys string
	// again marks a survey's second try.
	again bool
	// follow returns the candidates that its outcome suggests.
	follow func([]scenario.Played) []candidate
}

// tags names what the candidate would cover: each action and each fault, alone, paired, and after the step before.
func (c candidate) tags() (tags []string) {
	state := ""
	for _, pair := range coverage(c.steps, make([]scenario.Played, len(c.steps))) {
		if pair[1] != noFault {
			tags = append(tags, pair[0]+" "+pair[1], pair[1], state+" "+pair[0]+" "+pair[1])
		}
		tags, state = append(tags, state+" "+pair[0]), pair[0]
	}
	return tags
}

// fault is a step of that verb, on session a or its client.
func fault(verb string) step {
	switch verb {
	case "kill_pi", "pause_pi", "restart_pi", "damage":
		return on(verb)
	case "stall":
		return by(verb)
	case "stray":
		return step{Verb: verb, Args: scenario.Args{Text: strayIDs[0]}}
	case "kill_tht":
		return step{Verb: verb, Args: scenario.Args{Write: 1}}
	}
	return step{Verb: verb}
}

func awkward(s step, kind string) step { return with(s, func(a *scenario.Args) { a.Awkward = kind }) }

func both(first, second step) step { return step{Verb: together, Steps: steps{first, second}} }

func startsPi(all steps) bool {
	return slices.ContainsFunc(all, func(s step) bool { return s.Verb == "start" || s.Verb == "resume" || startsPi(s.Steps) })
}

// planner collects the candidates that are valid, and whose actions the profile allows.
type planner struct {
	actions    []action
	candidates []candidate
}

func (p *planner) add(tier int, parts ...steps) *candidate {
	c := candidate{tier: tier, steps: slices.Concat(parts...)}
	for _, s := range c.steps {
		for _, part := range s.Parts() {
			if part.Kind() <= scenario.Turn {
				c.uses = append(c.uses, rows(part)...)
			}
		}
	}
	if scenario.Validate(c.steps) != nil {
		return &c
	}
	p.candidates = append(p.candidates, c)
	return &p.candidates[len(p.candidates)-1]
}

// opening plans all that needs no knowledge of the target's calls.
func opening(actions []action) []candidate {
	p := planner{actions: slices.Clone(actions)}
	for _, a := range actions {
		c := p.add(survey, a.before, steps{a.step})
		c.surveys, c.follow = a.name, func(played []scenario.Played) []candidate { return sweeps(a, played[len(played)-1].Calls) }
		if a.step.Kind() == scenario.Action && a.step.Client == "" {
			p.add(broad, a.before, steps{both(a.step, a.step)})
		}
		p.texts(a)
		p.states(a)
	}
	if ask, _ := p.review(); ask != nil {
		p.add(broad, watched, steps{with(ask[0], func(a *scenario.Args) { a.Tool, a.Tools = "", []string{a.Tool, a.Tool} })})
	}
	for _, verb := range faultVerbs {
		if f := fault(verb); f.Kind() == scenario.Fault {
			p.add(broad, watched, steps{f, on("say"), lift})
			// A client is away while the fault strikes, and while the session goes on after it.
			p.add(tierIf(verb == "restart_backend" || verb == "restart_pi", broad, sweep),
				watched, steps{on("say"), by("disconnect"), f, lift, on("resume"), on("say"), on("say")})
		} else if verb == "noisy_stderr" || verb == "noisy_stdout" || verb == "refuse_command" {
			p.add(broad, steps{f, on("start")})
			p.add(broad, stored, steps{f, on("resume")})
		}
	}
	p.races()
	p.pasts()
	p.moments()
	p.company()
	p.lives()
	p.cycles()
	// The backend makes calls of its own when Pi dies.
	death := action{before: started, step: fault("kill_pi")}
	p.add(survey, death.before, steps{death.step}).follow = func(played []scenario.Played) []candidate {
		return sweeps(death, played[len(played)-1].Calls)
	}
	p.add(broad, watched, steps{by("stall"), awkward(on("say"), "large"), on("say")})
	p.add(broad, watched, steps{on("say"), by("disconnect"), on("say")})
	return p.candidates
}

// races runs each thing that changes a session while its Pi is starting, and beside each of the others.
func (p *planner) races() {
	rivals := steps{on("resume"), on("prompt"), on("finalize"), on("archive"), on("delete")}
	for _, rival := range append(rivals, fault("kill_pi")) {
		p.add(broad, stored, steps{fault("hold_pi"), on("resume"), rival})
	}
	for i, first := range rivals {
		for _, second := range rivals[i+1:] {
			p.add(tierIf(i == 0, broad, sweep), stored, steps{both(first, second)})
			p.add(sweep, watched, steps{both(first, second)})
		}
	}
	// What was sent to a Pi that has died, or dies before it reads it, must still be answered.
	for _, a := range p.actions {
		if a.name == "prompt" || a.name == "answer" {
			p.add(broad, a.before, steps{fault("pause_pi"), a.step, fault("kill_pi")})
			p.add(sweep, a.before, steps{fault("kill_pi"), a.step})
		}
		if a.name == "prompt" {
			p.add(broad, a.before, steps{fault("pause_pi"), awkward(a.step, "long"), fault("kill_pi")})
		}
		if a.name == "answer" {
			p.add(survey, a.before)
			p.add(broad, a.before, steps{by("reconnect")})
			for _, rival := range rivals {
				p.add(sweep, a.before, steps{both(a.step, rival)})
			}
		}
	}
}

// texts puts each kind of awkward text in the action, if it takes one.
func (p *planner) texts(a action) {
	for _, kind := range scenario.AwkwardKinds {
		switch {
		case kind == "long" && a.name != "prompt":
		case slices.Contains([]string{"say", "prompt", "start", "save_setting"}, a.name):
			p.add(broad, a.before, steps{awkward(a.step, kind)})
		case a.step.Verb == "call" && !a.step.Answer && kind == "large":
			p.add(broad, a.before, steps{awkward(a.step, kind)})
		case a.step.Verb == "call" || a.name == "create" || a.name == "end_run":
			p.add(sweep, a.before, steps{awkward(a.step, kind)})
		}
	}
}

// states takes a step that ends a session while a client watches, and takes the other actions after it.
func (p *planner) states(a action) {
	if !slices.Contains([]string{"finalize", "archive", "delete"}, a.name) {
		return
	}
	p.add(broad, watched, steps{a.step})
	p.add(broad, started, steps{a.step, on("resume"), on("prompt"), on("say")})
	for _, next := range p.actions {
		if next.name == "answer" {
			p.add(sweep, next.before, steps{a.step, next.step})
		} else if next.step.Session != "" && next.step.Verb != "create" && (next.step.Verb != "call" || next.step.Answer) {
			p.add(random, started, steps{a.step, next.step})
		}
	}
}

// sweeps plans to fail, hold and kill each of the calls that an action was seen to make.
func sweeps(a action, calls [][]string) []candidate {
	var p planner
	var seen [][]string
	for _, args := range calls[:min(len(calls), maxCalls)] {
		words := thoth.Call{Args: args}.Words()
		call := scenario.Args{Words: words,
			Skip: len(slices.DeleteFunc(slices.Clone(seen), func(other []string) bool { return !slices.Equal(other, words) }))}
		seen = append(seen, words)
		fail, hold := step{Verb: "fail_tht", Args: call}, step{Verb: "hold_tht", Args: call}
		// An action's last call is the likeliest to be the one that writes.
		tier := sweep
		if len(seen) < min(len(calls), maxCalls) && call.Skip == 0 && a.step.Verb == "call" {
			tier = random
		}
		// With no Pi to start, a scenario costs little.
		if !startsPi(append(steps{a.step}, a.before...)) {
			tier = likely
		}
		// Every call of a route is failed early. So is a tool's that is made again, since a loop can be left half done.
		p.add(tierIf(a.step.Verb != "call" && call.Skip == 0 || call.Skip == 1, broad, tier), a.before, steps{fail, a.step})
		p.add(max(tier, sweep), a.before, steps{with(fail, func(a *scenario.Args) { a.After = true }), a.step})
		p.killAt(tier, a, call, 1)
		for i, rival := range []step{a.step, on("resume"), on("delete"), on("archive"), fault("kill_pi"), fault("restart_backend")} {
			if i > 0 && rival.Verb == a.step.Verb {
				continue
			}
			// Two actions of the backend on one session are where it needs a lock, above all if both start or end a Pi.
			tier := random
			owns := []string{"resume", "archive", "delete"}
			// After its first call, a session that is being started may be in the list.
			listed := a.name == "start" && len(seen) > 1 && rival.Verb == "delete"
			if listed || slices.Contains(owns, a.name) && slices.Contains(owns, rival.Verb) {
				tier = likely
			} else if a.step.Kind() == scenario.Action && rival.Kind() == scenario.Action {
				tier = sweep
			}
			p.add(tier, a.before, steps{hold, a.step, rival})
			// Held between its read and its write, a call may undo what a rival has done meanwhile.
			if rival.Verb == "archive" {
				p.add(tierIf(a.step.Kind() == scenario.Fault, likely, sweep), a.before,
					steps{with(hold, func(a *scenario.Args) { a.Write = 1 }), a.step, rival})
			}
		}
		p.add(random, a.before, steps{with(hold, func(a *scenario.Args) { a.Write = 2 }), a.step, a.step})
		// A second writer comes between a review's read of the ledger and its write.
		if a.name == "reviewer_decide" {
			p.add(likely, a.before, steps{with(hold, func(a *scenario.Args) { a.Write = 1 }), a.step, reach("F2")})
		}
		// While the call is held, a neighbour does the same with a text of its own.
		if other := neighbours(a.step)[0]; a.step.Session != "" && a.step.Kind() <= scenario.Turn {
			if other.Verb == "call" {
				other = awkward(other, "separators")
			}
			p.add(max(tier, sweep), a.before, neighbours(a.before...), steps{hold, a.step, other})
		}
	}
	p.add(sweep, a.before, steps{fault("refuse_writes"), a.step})
	p.add(tierIf(a.step.Verb == "do" || a.name == "list", broad, sweep), a.before, steps{fault("refuse_connections"), a.step})
	if len(calls) > 0 {
		p.add(tierIf(a.name == "list", broad, sweep), a.before, steps{fault("noisy_stderr"), a.step})
		p.add(random, a.before, steps{fault("noisy_stdout"), a.step})
	}
	return p.candidates
}

// killAt plans a kill before one write. Each kill that comes leads to one before the next write.
func (p *planner) killAt(tier int, a action, call scenario.Args, write int) {
	call.Write = write
	p.add(tier, a.before, steps{{Verb: "kill_tht", Args: call}, a.step}).follow = func(played []scenario.Played) []candidate {
		var next planner
		if killed := played[len(played)-1].Refusal != ""; killed && write < maxWrites {
			next.killAt(tierIf(write < blindWrites, likely, sweep), a, call, write+1)
		} else if (a.step.Verb == "call" || a.name == "answer") && write < blindWrites {
			next.killAt(random, a, call, write+1)
		}
		return next.candidates
	}
}
