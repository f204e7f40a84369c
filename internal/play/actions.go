package play

import (
	"context"
	"time"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/binding"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
	"github.com/thothcheck/thothcheck/internal/promise"
	"github.com/thothcheck/thothcheck/internal/scenario"
)

// prepare does what comes before an action or a turn, and returns nil if there is nothing for it to act on.
func (p *player) prepare(step scenario.Step) *move {
	s := p.session(step.Session)
	switch {
	case step.Session != "" && s == nil:
		return p.create(step)
	case s != nil && s.id == nil && step.Kind() == scenario.Action:
		return nil
	}
	switch step.Verb {
	case "start":
		return p.start(s, "start", op.StartRuntime)
	case "resume":
		return p.start(s, "resume", op.Resume)
	case "list":
		return p.move(p.newRequest("list", op.ListSessions, nil, nil))
	case "read":
		return p.move(p.newRequest("read", op.LoadSession, s, nil))
	case "prompt":
		return p.prompt(s, step)
	case "reach":
		reached := false
		return &move{over: func() bool { return true }, begin: func() {
			p.last = func() (answer, bool) { return answer{ok: reached}, true }
			reached = p.reach(s, thoth.ParsePhase(step.Phase))
		}}
	case "reopen":
		return p.reopen(s, step)
	case "finalize", "archive", "unarchive", "delete":
		return p.changeStatus(s, step.Verb)
	case "save_setting":
		return p.move(p.saveSetting(newText(step.Args)))
	case "read_setting":
		return p.move(p.readSetting())
	case "subscribe", "disconnect", "reconnect":
		return p.connection(s, step)
	case "do":
		return p.do(s, step)
	case "answer":
		return p.answer(s, step.Refuse)
	case "call":
		return p.call(s, step)
	}
	return p.speak(s, step)
}

func (p *player) create(step scenario.Step) *move {
	s := &session{name: step.Session, question: newText(step.Args)}
	p.sessions = append(p.sessions, s)
	name := map[string]op.Name{"create": op.CreateSession, "start": op.StartSession}[step.Verb]
	r, calm := p.newRequest(step.Verb, name, s, nil), p.calm()
	r.mayNotStart = step.Awkward != ""
	r.answered = func(reply binding.Reply) {
		id, read := reply.Values["session"]
		if _, failed := id.(error); reply.OK {
			thoth.Prove(read && !failed && id != nil, reply.Key, "cannot read session from %s", reply.Got)
			s.id = id
		} else if calm && step.Text+step.Awkward == "" && len(p.sessions) == 1 && !p.faulted && !reply.Crashed {
			thoth.Prove(false, p.app.Op(name).Key(), "a step that should work did not: %s → %s", reply.Sent, reply.Got)
		}
		s.checkQuestion = calm && step.Awkward != ""
	}
	if step.Verb == "create" {
		return p.move(r)
	}
	m := p.starting(s, r)
	// Where the answer, and so the session's id, comes only when the run ends, the run is ended.
	over := m.over
	m.over = func() bool {
		if a := p.find(s, (*agent).isWaiting); a != nil && !r.collected && !p.heldUp() && time.Since(a.moved) > p.settle {
			p.say(a, newText(scenario.Args{}), false)
		}
		return over() && r.collected
	}
	return m
}

func (p *player) start(s *session, action string, name op.Name) *move {
	return p.starting(s, p.newRequest(action, name, s, nil))
}

// starting is a request that sets an agent running. It is over when that waits for the model, or cannot.
func (p *player) starting(s *session, r *request) *move {
	m, known := p.move(r), len(p.agents)
	s.disturbed = s.disturbed || !p.calm()
	var answered time.Time
	var ran bool
	begin := m.begin
	m.begin = func() { ran, known = p.find(s, (*agent).hasRun) != nil, len(p.agents); begin() }
	m.over = func() bool {
		if r.collected && answered.IsZero() {
			answered = time.Now()
		}
		died := false
		for _, a := range p.agents[known:] {
			// A target may name the session in a way that does not show. The only start under way then owns the Pi.
			if a.session == nil && a.ran && r.collected && len(s.text()) < shortestID && !p.crowded {
				a.session = s
			}
			died = died || a.exited && a.session == s
		}
		switch running := p.find(s, (*agent).hasRun); {
		case !r.collected:
			return !ran && running != nil && time.Since(running.moved) > gap
		case !r.OK || running != nil:
			return true
		case len(p.live(s)) > 0:
			return s.disturbed && len(p.agents) == known && time.Since(answered) > gap
		}
		return died || s.finished() || time.Since(answered) > p.settle
	}
	m.then = func() { s.started = s.started || r.OK || !r.collected }
	return m
}

func (p *player) prompt(s *session, step scenario.Step) *move {
	r, text := p.newRequest("prompt", op.Prompt, s, nil), newText(step.Args)
	if step.Text+step.Awkward != "" {
		r.call.Subject = func(ctx context.Context, subject binding.Step) (binding.Reply, error) {
			subject.JSON, subject.Values = withText(subject.JSON, nil), subject.Values.With(textValue, text.Whole)
			return p.lease.Send(ctx, subject, true)
		}
	}
	a, calm := p.find(s, (*agent).hasRun), p.calm()
	if a == nil {
		return p.starting(s, r) // A target may start Pi for a prompt.
	}
	m, had, began := p.move(r), len(a.commands), time.Now()
	// A target may answer only when the run ends, so it is enough that Pi has the prompt.
	m.over = func() bool {
		taken := len(a.commands) > had && !a.idle
		return r.collected && (!r.OK || taken || a.exited || time.Since(began) > p.settle) || taken && time.Since(began) > gap
	}
	m.then = func() {
		if calm && step.Awkward != "" {
			p.History.Copies = append(p.History.Copies, promise.Copy{Text: text, Place: "the prompt that reached Pi", Found: a.commands[had:]})
		}
	}
	return m
}

func (p *player) changeStatus(s *session, verb string) *move {
	if verb == "finalize" {
		p.reach(s, p.app.Op(op.Finalize).HomePhase())
	}
	if s.touched = true; verb != "unarchive" {
		p.disturb(s)
	}
	r := p.newRequest(verb, op.Name(verb), s, nil)
	r.answered = func(reply binding.Reply) {
		switch {
		case verb == "unarchive":
			s.archived, s.bypassed = false, true
		case !reply.OK:
			s.doubtful = true
		case verb == "finalize":
			s.finalized, s.outrun = true, len(p.live(s)) > 0 || p.pending(s)
		case verb == "archive":
			s.archived = true
		default:
			s.deleted = true
		}
	}
	m := p.move(r)
	m.then = func() {
		// A Pi that is being ended would take the next turn with it. One that is kept is no fault.
		if r.OK && (verb == "archive" || verb == "delete") && !p.heldUp() {
			p.within(p.settle/2, func() bool { return len(p.live(s)) == 0 })
		}
	}
	return m
}

func (p *player) saveSetting(text promise.Text) *request {
	r := p.newRequest("save_setting", op.SaveSetting, nil, profile.Values{"text": text.Whole})
	r.Text = text.Whole
	return r
}

func (p *player) readSetting() *request {
	r := p.newRequest("read_setting", op.ReadSetting, nil, nil)
	undisturbed := len(p.traps) == 0
	r.answered = func(reply binding.Reply) {
		// Under a fault a target may fall back on its defaults.
		if _, failed := reply.Values["text"].(error); failed || !undisturbed || p.lasting() {
			r.Action = "read"
		} else {
			r.Text = jsonread.Text(reply.Values["text"])
		}
	}
	return r
}

// do runs any operation. What that means for the stored state is unknown, so the promises on it are not judged.
func (p *player) do(s *session, step scenario.Step) *move {
	name := op.Name(step.Operation)
	with := inPhase(p.app.Op(name).HomePhase()).With("advance", false)
	for key, value := range step.With {
		with[key] = value
	}
	if phase, given := step.With["phase"].(string); given && step.With["phase_number"] == nil {
		with["phase_number"] = int(thoth.ParsePhase(phase))
	}
	if s != nil {
		p.closeReview(s)
		p.disturb(s)
		s.unknown, s.bypassed, s.touched = true, true, true
	}
	p.settingUnknown = true
	return p.move(p.newRequest("do "+step.Operation, name, s, with))
}

func inPhase(phase thoth.Phase) profile.Values {
	return profile.Values{"phase": phase.String(), "phase_number": int(phase)}
}
