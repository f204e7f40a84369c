package explore

import (
	"fmt"
	"slices"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/internal/scenario"
	"github.com/thothcheck/thothcheck/internal/stack"
)

// This file plans the circumstances that must change nothing, an axis at a time.

var (
	lift, list = step{Verb: "lift"}, step{Verb: "list"}
	prompt     = saying(on("prompt"), "Go on with the totals")
	// strayIDs belong to no session, and mean something to a path, a pattern, a command line or an object.
	strayIDs = []string{"no-such-session", "__proto__", "--help", "%", "*", ".."}
)

func saying(s step, text string) step { return with(s, func(a *scenario.Args) { a.Text = text }) }

func compare(account map[string]any) steps {
	return steps{{Verb: "compare", Args: scenario.Args{With: account}}}
}

func reach(phase string) step { return with(on("reach"), func(a *scenario.Args) { a.Phase = phase }) }

// neighbours moves the steps to the session that stands beside the one which a scenario is about, and to its client.
func neighbours(all ...step) (moved steps) {
	for _, s := range all {
		if s.Session != "" {
			s.Session = "b"
		}
		if s.Client != "" {
			s.Client = "other"
		}
		moved = append(moved, s)
	}
	return moved
}

// step returns the named actions' steps, as far as the profile binds them.
func (p *planner) step(names ...string) (found steps) {
	for _, name := range names {
		if at := slices.IndexFunc(p.actions, func(a action) bool { return a.name == name }); at >= 0 {
			found = append(found, p.actions[at].step)
		}
	}
	return found
}

// everywhere plans the scenario on each storage.
func (p *planner) everywhere(tier int, parts ...steps) {
	for _, storage := range []string{"files", "postgres"} {
		p.add(tier, parts...).storage = storage
	}
}

// review returns a call that leaves its dialog waiting, and one that has it answered. A profile may have neither.
func (p *planner) review() (ask, review steps) {
	for _, call := range p.step("reviewer_decide", "reviewer_select") {
		if call.Answer {
			return steps{unanswered(call)}, steps{call}
		}
	}
	return nil, nil
}

// pasts interrupts a session in each of its states, and has it carry on.
func (p *planner) pasts() {
	ask, review := p.review()
	states := []struct{ before, after steps }{
		{steps{on("say")}, nil},
		{ask, p.step("answer")},
		{steps{on("end_run")}, steps{prompt}},
	}
	for _, state := range states {
		for _, verb := range []string{"kill_pi", "restart_backend", "sigterm", "drop_connections"} {
			tier := tierIf(verb == "kill_pi" || verb == "restart_backend", broad, sweep)
			p.add(tier, p.step("start"), steps{subscribe}, state.before, steps{fault(verb), lift, on("resume")},
				state.after, review, steps{on("say")})
		}
		// What is undone leaves a session as it was.
		p.add(broad, watched, state.before, steps{on("archive"), on("unarchive"), on("resume")})
	}
	p.add(broad, watched, steps{on("end_run"), prompt, on("model_error"), prompt, on("say")})
	p.add(broad, watched, review, review, steps{on("end_run"), prompt, on("say"), by("reconnect"), on("say")})
	for _, a := range p.actions {
		// A short text after a long one leaves nothing of that.
		if a.step.Verb == "call" && !a.step.Answer || a.name == "save_setting" {
			p.add(broad, a.before, steps{awkward(a.step, "multibyte"), a.step})
		}
	}
	p.everywhere(broad, p.step("save_setting", "read_setting", "save_setting", "read_setting"), steps{fault("restart_backend")})
}

// moments takes actions off their usual course: at another moment of a run, or under another setting.
func (p *planner) moments() {
	ask, _ := p.review()
	served := compare(map[string]any{"session a read": history.Served, "session a prompt": history.Served, "list": history.Served})
	p.add(broad, watched, p.step("read", "list", "prompt"), served)
	p.add(broad, watched, ask, p.step("read", "list", "prompt"), served)
	for _, end := range p.step("delete", "archive") {
		p.add(broad, watched, steps{on("end_run"), end})
		p.add(broad, watched, ask, steps{end})
	}
	p.add(broad, watched, steps{with(on("model_error"), func(a *scenario.Args) { a.Secret = true })})
	// The setting is put back, since a session with no model of its own needs it.
	if save := p.step("save_setting"); save != nil {
		p.add(broad, started, save, steps{on("restart_pi"), saying(save[0], stack.ModelID)},
			compare(map[string]any{"session a " + scenario.KeepsModel: true}))
	}
}

// company puts a neighbour beside the session, however that fares, and a client that looks before each change.
func (p *planner) company() {
	ask, review := p.review()
	far := steps{on("create"), reach("F8")}
	p.everywhere(broad, far, neighbours(far...), neighbours(p.step("reopen", "archive", "delete")...), steps{list})
	p.everywhere(broad, neighbours(on("create")), stored, neighbours(on("delete")),
		steps{{Verb: "create", Args: scenario.Args{Session: "c"}}, list})
	p.add(broad, stored, neighbours(on("create"), on("damage")), steps{list, on("read")}).storage = "files"
	for _, change := range append(p.step("archive", "delete", "finalize", "reopen"), reach("F3")) {
		p.add(broad, stored, steps{list, on("read"), change})
	}
	var strays steps
	for _, id := range strayIDs {
		strays = append(strays, saying(fault("stray"), id))
	}
	p.everywhere(broad, watched, strays, steps{on("say"), list})

	p.add(broad, watched, neighbours(on("start"), subscribe), steps{on("say")}, neighbours(on("say")),
		steps{both(on("say"), neighbours(on("say"))[0])})
	p.add(broad, steps{both(on("start"), neighbours(on("start"))[0]), subscribe}, neighbours(subscribe), steps{on("say")})
	second := with(subscribe, func(a *scenario.Args) { a.Client = "other" })
	p.add(broad, watched, steps{second, on("say"), by("disconnect"), on("say")})
	p.add(broad, watched, steps{second}, neighbours(by("stall")), steps{awkward(on("say"), "large"), on("say")})
	for i, fate := range []steps{slices.Concat(ask, p.step("answer")), ask, p.step("delete"),
		p.step("archive"), {on("kill_pi")}, {on("end_run")}} {
		tier := tierIf(i < 3, broad, sweep)
		p.add(tier, watched, ask, neighbours(on("start")), neighbours(fate...), p.step("answer"), review, steps{on("say"), list})
	}
}

// lives takes a session through every tool and on to its end, on each storage and with much data.
func (p *planner) lives() {
	var tools steps
	for _, a := range p.actions {
		if a.step.Verb != "call" {
			continue
		}
		tools = append(tools, a.step)
		if a.step.Answer {
			wide := with(a.step, func(a *scenario.Args) { a.More = 120 })
			p.everywhere(tierIf(a.name == "reviewer_schema_linking", broad, random), a.before, steps{wide, reach("F8")})
		}
	}
	p.everywhere(broad, p.step("start"), tools)
	p.everywhere(broad, stored, p.step("reopen", "finalize", "archive", "list"))
	p.everywhere(broad, stored, p.step("archive", "unarchive", "delete", "list"))
}

// cycles repeats what takes something and gives it back.
func (p *planner) cycles() {
	repeat := func(tier int, before steps, cycle func(name string) steps) {
		all := slices.Clone(before)
		for i := range history.Cycles {
			all = append(append(all, cycle(fmt.Sprint("n", i+1))...), step{Verb: "measure"})
		}
		p.add(tier, all)
	}
	same := func(cycle ...step) func(string) steps { return func(string) steps { return cycle } }
	for _, end := range []string{"delete", "archive"} {
		repeat(tierIf(end == "delete", broad, sweep), nil, func(name string) steps {
			session := scenario.Args{Session: name}
			return steps{{Verb: "start", Args: session}, {Verb: end, Args: session}}
		})
	}
	repeat(broad, started, func(name string) steps {
		return steps{{Verb: "subscribe", Args: scenario.Args{Session: "a", Client: name}},
			{Verb: "disconnect", Args: scenario.Args{Client: name}}}
	})
	_, review := p.review()
	repeat(broad, watched, same(append(review, on("end_run"), on("prompt"))...))
	repeat(broad, nil, same(append(steps{fault("fail_tht"), list}, p.step("list", "ping", "search", "save_setting")...)...))
	repeat(broad, started, same(on("restart_pi")))
	repeat(sweep, stored, same(fault("refuse_command"), on("resume")))
	repeat(sweep, append(watched, by("stall")), same(awkward(on("say"), "multibyte")))
}
