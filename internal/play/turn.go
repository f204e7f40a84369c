package play

import (
	"slices"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/binding"
	"github.com/thothcheck/thothcheck/internal/promise"
	"github.com/thothcheck/thothcheck/internal/scenario"
)

// toolCall is a call of one of the gate extension's tools.
type toolCall struct {
	probe.ToolCall
	operation op.Name
	step      binding.Step
	agent     *agent
	// shown counts its dialogs so far.
	shown int
	// before is how many decisions the ledger had, and disturbed is set if a fault or a race may have hit the call.
	before    int
	disturbed bool
	result    *answer
}

// reply gives a waiting agent the model's turn.
func (p *player) reply(a *agent, turn probe.Turn) {
	a.waiting, a.moved = false, time.Now()
	if err := p.lease.Stack.Probe.Say(p.ctx, a.pid, turn); err != nil && p.app.Alive(p.ctx, a.pid) {
		raise(err)
	}
}

// say has the model say a text, and either carry on or end its run.
func (p *player) say(a *agent, text promise.Text, carryOn bool) promise.Text {
	if text.Marker == "" {
		text.Marker = thoth.Marker("text")
		text.Whole += " " + text.Marker
	}
	p.History.Words = append(p.History.Words, promise.Word{Text: text, Session: a.session.name, At: p.tick(), Disturbed: !p.calm() || a.session.finished()})
	p.markers.Store(text.Marker, true)
	turn := probe.Turn{Text: text.Whole}
	if carryOn {
		turn.Calls = []probe.ToolCall{thoth.Bash("true")}
		turn.Calls[0].ID = thoth.Marker("call")
	}
	p.reply(a, turn)
	return text
}

// disturb excuses the session's words, or with nil all words, from having to be published.
func (p *player) disturb(s *session) {
	for i, word := range p.History.Words {
		arrived := slices.ContainsFunc(p.clients, func(c *client) bool { return c.got(word.Marker) })
		p.History.Words[i].Disturbed = word.Disturbed || !arrived && (s == nil || word.Session == s.name)
	}
	for _, other := range p.sessions {
		if other.review != nil && (s == nil || other == s) && other.review.result == nil {
			other.review.disturbed = true
		}
	}
}

// ready returns the session's agent if it waits for the model, and no other part of this step has taken it.
func (p *player) ready(s *session) *agent {
	a := p.find(s, (*agent).isWaiting)
	if a != nil {
		a.waiting = false
	}
	return a
}

func (p *player) speak(s *session, step scenario.Step) *move {
	a := p.ready(s)
	if a == nil {
		return nil
	}
	m := &move{over: a.atRest, begin: func() { p.reply(a, probe.Turn{Error: "the scenario has the model fail"}) }}
	if step.Verb != "model_error" {
		var text promise.Text
		m.begin = func() { text = p.say(a, newText(step.Args), step.Verb == "say") }
		m.then = func() {
			// The next step may disconnect a client, whose cursor should then be past this text.
			p.within(gap, func() bool {
				return !slices.ContainsFunc(p.listeners(s), func(c *client) bool { return !c.got(text.Marker) })
			})
		}
	}
	return m
}

func (p *player) newCall(name op.Name, step binding.Step) *toolCall {
	args, err := step.Values.Tree(step.Args)
	thoth.Prove(err == nil, step.Key+".args", "%v", err)
	return &toolCall{ToolCall: probe.ToolCall{ID: thoth.Marker("call"), Name: step.Tool, Args: args}, operation: name, step: step}
}

func (p *player) beginCalls(a *agent, calls []*toolCall) {
	var turn probe.Turn
	for _, call := range calls {
		call.agent, turn.Calls = a, append(turn.Calls, call.ToolCall)
	}
	a.calls = append(a.calls, calls...)
	p.reply(a, turn)
}

func (p *player) call(s *session, step scenario.Step) *move {
	if s.id == nil || p.find(s, (*agent).isWaiting) == nil {
		return nil
	}
	text, untouched := newText(step.Args), !s.touched && !p.faulted
	var calls []*toolCall
	for _, tool := range step.Called() {
		name := op.Name(tool)
		home := p.app.Op(name).HomePhase()
		if calls == nil {
			p.reach(s, home)
		}
		subject, reached := p.subject(name, s.values(inPhase(home).With("advance", false)))
		if !reached {
			return nil
		}
		thoth.Prove(subject.Tool != "", subject.Key, "a scenario calls %s as a tool, and its subject is no tool step; use do", tool)
		if step.Text+step.Awkward != "" {
			subject.Args, subject.Values = withText(subject.Args, subject.Answers), subject.Values.With(textValue, text.Whole)
		}
		calls = append(calls, p.newCall(name, subject))
	}
	p.closeReview(s)
	if ledger, known := p.ledger(s); known && len(calls) == 1 && step.Text+step.Awkward == "" && p.quiet(s) && !p.crowded {
		s.review, calls[0].before, calls[0].disturbed = calls[0], ledger.Decisions, !p.calm()
	}
	a, calm := p.ready(s), p.calm()
	if s.touched = true; a == nil {
		return nil
	}
	var change func() (promise.Change, bool)
	if calm && untouched && len(calls) == 1 && step.Text+step.Awkward != "" {
		change = p.watchChange(s, calls[0])
	}
	m := &move{over: a.atRest, begin: func() {
		p.last = calls[0].outcome
		p.beginCalls(a, calls)
	}}
	if step.Answer {
		answers := p.newReviewer(a, nil)
		m.over = func() bool { return !answers.advance() && a.atRest() }
	}
	m.then = func() {
		if change != nil {
			if got, known := change(); known {
				p.effects = append(p.effects, effect{step, text, got})
			}
		}
		if ledger, _ := p.ledger(s); calm && step.Awkward != "" && calls[0].result != nil {
			artifacts, _ := p.artifacts(s)
			p.History.Copies = append(p.History.Copies,
				promise.Copy{Text: text, Place: "the artifacts", Found: readings(artifacts), Exact: true},
				promise.Copy{Text: text, Place: "the ledger", Found: ledger.Entries})
		}
	}
	return m
}

func (c *toolCall) outcome() (answer, bool) {
	if c.result == nil {
		return answer{}, c.agent.exited
	}
	return *c.result, true
}

// toolStep runs a tool step of an operation to its end, with every dialog approved.
func (p *player) toolStep(s *session, step binding.Step) binding.Reply {
	reply := binding.Reply{Sent: step.Tool, Got: "no agent waits for the model"}
	if a := p.ready(s); a != nil {
		call, answers := p.newCall("", step), p.newReviewer(a, nil)
		p.beginCalls(a, []*toolCall{call})
		p.within(p.patience, func() bool { return !answers.advance() && a.atRest() || p.heldUp() })
		result, _ := call.outcome()
		reply.OK, reply.Body, reply.Got = result.ok, result.body, result.body
	}
	return reply
}

// closeReview records what the session's last call of a tool has added to the ledger, before anything else does.
func (p *player) closeReview(s *session) {
	call := s.review
	s.review = nil
	if call == nil || !call.disturbed || call.result == nil && !call.agent.exited || s.deleted || s.doubtful || !p.quiet(s) {
		return
	}
	if ledger, known := p.ledger(s); known && ledger.Decisions > call.before {
		p.History.Reviews = append(p.History.Reviews, promise.Review{Session: s.name, Tool: string(call.operation), Recorded: ledger.Decisions - call.before})
	}
}

// asker guesses which of the agent's open calls a dialog is of, by how many of its arguments the event shows.
func (a *agent) asker(event string) (best *toolCall) {
	most := -1
	for _, call := range a.calls {
		shown := 0
		mapTexts(call.Args, func(text string) string {
			if strings.Contains(event, text) {
				shown += len(text)
			}
			return text
		})
		if call.result == nil && len(call.step.Answers) > 0 && shown > most {
			best, most = call, shown
		}
	}
	return best
}
