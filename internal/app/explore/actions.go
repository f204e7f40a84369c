package explore

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/scenario"
)

type (
	step  = scenario.Step
	steps = []scenario.Step
)

// action is a step on session a and its client, and the steps that make it worth taking.
type action struct {
	name   string
	before steps
	step   step
}

func on(verb string) step { return step{Verb: verb, Args: scenario.Args{Session: "a"}} }

func by(verb string) step { return step{Verb: verb, Args: scenario.Args{Client: "tab"}} }

func with(s step, edit func(*scenario.Args)) step {
	edit(&s.Args)
	return s
}

// unanswered is a call that leaves its dialog waiting.
func unanswered(call step) step { return with(call, func(a *scenario.Args) { a.Answer = false }) }

var (
	subscribe = step{Verb: "subscribe", Args: scenario.Args{Session: "a", Client: "tab"}}
	stored    = steps{on("create")}
	started   = steps{on("start")}
	watched   = steps{on("start"), subscribe}
)

// boundActions lists the actions that the profile allows, and says why it does not allow the others.
func boundActions(p *profile.Profile, storage string) (actions []action, leftOut []string) {
	var tools, refusal []action
	var asks step
	for _, verb := range profile.Verbs() {
		if operation, _ := p.Operation(verb.Name, storage); operation.Tool != "" {
			call := with(on("call"), func(a *scenario.Args) { a.Tool, a.Answer = verb.Name, len(operation.Answers) > 0 })
			tools = append(tools, action{verb.Name, started, call})
			if call.Answer && operation.Refusal != nil && verb.Name == "reviewer_decide" {
				refusal = []action{{"refuse", append(watched, unanswered(call)),
					with(on("answer"), func(a *scenario.Args) { a.Refuse = true })}}
			}
			if call.Answer && asks.Verb == "" {
				asks = unanswered(call)
			}
		}
	}
	home := func(a action) string {
		operation, _ := p.Operation(a.name, storage)
		return operation.Phase
	}
	slices.SortStableFunc(tools, func(a, b action) int { return cmp.Compare(home(a), home(b)) })
	// Naming a workspace where a route takes one shows which failures lose it.
	named := func(s step, route string) step {
		s.Named = p.Workspaces.Named != "" && slices.Contains(p.Workspaces.Routes, route) && len(p.Calls[route]) > 0
		return s
	}
	do := func(operation string) step { return step{Verb: "do", Args: scenario.Args{Operation: operation}} }
	preview, _ := p.Operation("preview", storage)
	toPreview := with(on("reach"), func(a *scenario.Args) { a.Phase = cmp.Or(preview.Phase, "F1") })
	all := append([]action{
		{"create", nil, on("create")},
		{"start", nil, named(on("start"), "start_session")},
		{"list", nil, named(step{Verb: "list"}, "list_sessions")},
		{"ping", nil, do("ping")},
		{"search", nil, do("search")},
		{"preview", append(stored, toPreview), with(do("preview"), func(a *scenario.Args) { a.Session = "a" })},
		{"read", stored, on("read")},
		{"resume", stored, on("resume")},
		{"reopen", stored, on("reopen")},
		{"prompt", steps{on("start"), on("end_run")}, on("prompt")},
		{"finalize", started, on("finalize")},
		{"archive", started, on("archive")},
		{"unarchive", steps{on("create"), on("archive")}, on("unarchive")},
		{"delete", started, on("delete")},
		{"save_setting", nil, step{Verb: "save_setting"}},
		{"read_setting", steps{{Verb: "save_setting"}}, step{Verb: "read_setting"}},
		{"subscribe", started, subscribe},
		{"disconnect", watched, by("disconnect")},
		{"reconnect", append(watched, on("say")), by("reconnect")},
		{"say", watched, on("say")},
		{"end_run", watched, on("end_run")},
		{"model_error", watched, on("model_error")},
	}, tools...)
	if asks.Verb != "" {
		all = append(all, action{"answer", append(watched, asks), on("answer")})
	}
	for _, a := range append(all, refusal...) {
		var missing []string
		for _, name := range scenario.Operations(append(slices.Clone(a.before), a.step)) {
			_, key := p.Operation(string(name), thoth.FirstPhase.String(), storage)
			if _, lacks := p.Lacks[string(name)]; lacks || key == "" {
				missing = append(missing, string(name))
			}
		}
		if missing != nil {
			leftOut = append(leftOut, fmt.Sprintf("%s was left out: the profile does not bind %s", a.name, strings.Join(missing, ", ")))
		} else {
			actions = append(actions, a)
		}
	}
	return actions, leftOut
}

// The grid's names for what is no verb of the format.
const (
	noFault  = "no fault"
	together = "together"
	theClose = "the close"
)

// faultVerbs lists the format's faults and traps.
var faultVerbs = func() (names []string) {
	for _, verb := range scenario.Verbs {
		if verb.Kind == scenario.Fault || verb.Kind == scenario.Trap {
			names = append(names, verb.Name)
		}
	}
	return names
}()

// rows names the actions of a step, as the grid has them.
func rows(s step) []string {
	if s.Verb == "call" {
		return s.Called()
	}
	if s.Verb == "reach" {
		return nil
	}
	if s.Refuse {
		return []string{"refuse"}
	}
	return []string{cmp.Or(s.Operation, s.Verb)}
}

// coverage pairs each action that was taken with each fault that it met, or that came just before it.
func coverage(all steps, played []scenario.Played) (pairs [][2]string) {
	var once, lasting []string
	meet := func(actions, faults []string) {
		faults = slices.Concat(faults, once, lasting)
		if len(faults) == 0 {
			faults = []string{noFault}
		}
		for _, action := range actions {
			for _, fault := range faults {
				pairs = append(pairs, [2]string{action, fault})
			}
		}
	}
	for i, how := range played {
		switch s := all[i]; {
		case how.Idle && s.Kind() <= scenario.Turn:
			once = nil
		case how.Idle || slices.Contains([]string{"expect", "measure", "compare"}, s.Verb):
		case s.Verb == "lift":
			once, lasting = append(once, lasting...), nil
		case slices.Contains([]string{"pause_pi", "pause_backend", "kill_backend", "sigterm", "refuse_writes", "refuse_connections",
			"damage", "stall", "hold_tht", "hold_pi"}, s.Verb):
			lasting = append(lasting, s.Verb)
		case s.Kind() == scenario.Fault || s.Kind() == scenario.Trap:
			once = append(once, s.Verb)
		default:
			for _, part := range s.Parts() {
				meet(rows(part), slices.DeleteFunc([]string{part.Awkward, s.Verb}, func(name string) bool { return name == "" || name == part.Verb }))
			}
			once = nil
		}
	}
	meet([]string{theClose}, nil)
	return pairs
}

// causes names what is unusual in the steps: their faults, their awkward texts and their races.
func causes(all steps) (names []string) {
	for _, s := range all {
		if s.Verb == together || s.Verb == "hold_tht" || s.Verb == "hold_pi" {
			names = append(names, "race")
		} else if s.Kind() == scenario.Fault || s.Kind() == scenario.Trap {
			names = append(names, s.Verb)
		}
		for _, part := range s.Parts() {
			if part.Awkward != "" {
				names = append(names, part.Awkward)
			}
			if part.More > 0 {
				names = append(names, "more")
			}
			if len(part.Tools) > 1 {
				names = append(names, "tools")
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// kin gives one name to faults that tend to show the same weakness, so that a waiver holds whichever is tried first.
var kin = map[string]string{
	"kill_pi": "a killed Pi", "restart_pi": "a killed Pi", "kill_backend": "a killed backend", "restart_backend": "a killed backend",
	"fail_tht": "a storage failure", "kill_tht": "a storage failure", "refuse_writes": "a storage failure",
	"refuse_connections": "a storage failure", "race": "a race",
}

// families is the causes, with one name for those that are kin.
func families(all steps) (names []string) {
	for _, name := range causes(all) {
		names = append(names, cmp.Or(kin[name], name))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// features is the causes, and each action as often as it is taken.
func features(all steps) []string {
	names := causes(all)
	for _, s := range all {
		for _, part := range s.Parts() {
			if part.Kind() <= scenario.Turn {
				names = append(names, part.Verb)
			}
		}
	}
	return names
}

// subset counts a name as often as it occurs.
func subset(few, many []string) bool {
	many = slices.Clone(many)
	for _, name := range few {
		at := slices.Index(many, name)
		if at < 0 {
			return false
		}
		many = slices.Delete(many, at, at+1)
	}
	return true
}
