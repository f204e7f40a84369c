package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// review is a call of one tool, until the ledger has been read after it.
type review struct {
	tool  op.Name
	turn  *thoth.Turn
	since thoth.Mark
	// before is the ledger as the call began, and calm is set if no fault was then in force.
	before        history.Ledger
	calm, refused bool
}

// turn is a reply of the model's. It is over when the agent waits for the model or the reviewer, or has stopped.
func (p *player) turn(s *session, begin func() *thoth.Turn) *move {
	m := &move{session: s}
	m.begin = func() {
		m.turn = begin()
		if m.turn == nil {
			p.unsent(s, "has no agent that waits for the model")
		}
	}
	m.over = func() bool { return m.turn == nil || m.turn.Over() || s.Agent().Asks() }
	return m
}

func (p *player) speak(s *session, step Step) *move {
	if step.Verb == "model_error" {
		message := "the scripted model fails"
		if step.Secret {
			key := thoth.Marker("sk-")
			p.app.Record(history.Canary{What: "the model's key", Text: key})
			message = "Incorrect API key provided: " + key
		}
		return p.turn(s, func() *thoth.Turn { return s.BeginFailing(p.ctx, message) })
	}
	text, begin := newSpeech(step.Args), s.BeginSaying
	if step.Verb == "end_run" {
		begin = s.BeginEnding
	}
	m := p.turn(s, func() *thoth.Turn { return begin(p.ctx, text) })
	// The next step may disconnect a client, whose cursor should then be past this text.
	m.then = func() { p.awaitWord(s, text) }
	return m
}

func (p *player) awaitWord(s *session, text history.Text) {
	p.within(gap, func() bool {
		return !slices.ContainsFunc(p.clientsOf(s), func(c *client) bool { return c.Open() && !c.All().Mention(text.Marker) })
	})
}

func (p *player) clientsOf(s *session) (own []*client) {
	for _, c := range p.clients {
		if c.session == s {
			own = append(own, c)
		}
	}
	return own
}

func (p *player) call(s *session, step Step, calm bool) *move {
	if !s.Agent().Waiting {
		return p.turn(s, func() *thoth.Turn { return nil })
	}
	log, text, first := p.history(), newText(step.Args), op.Name(step.Called()[0])
	untouched := !history.Has[history.Disturbance](log, nil) && !history.Has[history.ToolEnd](log, nil) &&
		len(log.Exchanges(op.CompletePhase, op.Reopen)) == 0 && log.Standing(s.Name).Open()
	p.run(p.walk(s, thoth.ParsePhase(cmp.Or(step.Phase, s.Op(first).HomePhase().String()))))
	var calls []*thoth.ToolCall
	for _, name := range step.Called() {
		tool := step.valuesIn(s.Op(op.Name(name)).AtHome())
		if step.Text+step.Awkward != "" {
			tool = tool.WithText(text.Whole)
		}
		if step.More > 0 {
			tool = tool.Widened(step.More)
		}
		calls, p.tools = append(calls, tool.ToolCall(p.ctx)), append(p.tools, tool.Name)
	}
	var before history.State
	known := len(calls) == 1 && p.quiet(s) && thoth.Catch(func() { before = s.Stored(p.ctx) }) == nil
	s.beforeCall = nil
	if known {
		s.beforeCall = &before.Ledger
	}
	m := p.turn(s, func() *thoth.Turn {
		since := p.app.Mark(p.ctx)
		turn := s.BeginCalls(p.ctx, calls...)
		s.review = nil
		if turn != nil && known && step.Text+step.Awkward+step.Phase == "" && step.With == nil && step.More == 0 {
			s.review = &review{tool: first, turn: turn, since: since, before: before.Ledger, calm: calm}
		}
		return turn
	})
	if step.Answer {
		atRest, approve := m.over, p.reviewer(s, p.listen(s), p.settle)
		m.over = func() bool { return !approve() && atRest() }
	}
	m.then = func() {
		if reply := m.answer(); reply != nil {
			p.app.Trail.Saw("the tool %s ends: %s", first, reply.Got)
		}
		var after history.State
		if m.answer() == nil || !calm || step.Awkward == "" || !p.look(m.step, func() { after = s.Stored(p.ctx) }) {
			return
		}
		p.app.Record(history.Copy{Text: text, Place: "the artifacts", Found: readings(after.Artifacts), Exact: true})
		p.app.Record(history.Copy{Text: text, Place: "the ledger", Found: after.Ledger.Entries})
		if known && untouched && step.Phase == "" && step.With == nil {
			p.effects = append(p.effects, history.Effect{Text: text, Tool: string(first), Got: changeOf(*m.answer(), before, after)})
		}
	}
	p.calls = append(p.calls, toolCall{first, m})
	return m
}

// listen returns one of the session's clients that is connected, and connects one for the reviewer if there is none.
func (p *player) listen(s *session) *client {
	for _, c := range p.clientsOf(s) {
		if c.Open() && !p.inForce("stall") {
			return c
		}
	}
	return p.connect(s, "reviewer")
}

// connect adds a client that the scenario does not name.
func (p *player) connect(s *session, role string) *client {
	name := fmt.Sprintf("%d (%s)", len(p.clients)+1, role)
	c := &client{s.Follow(p.ctx, name), s}
	p.clients[name] = c
	p.within(p.settle, func() bool { return c.Tried() || p.app.HeldUp() })
	return c
}

// reviewer returns a function that answers the agent's next dialog if the client has been shown it, and reports whether
// there is more to wait for. It gives up on a dialog that is not shown within the limit.
func (p *player) reviewer(s *session, c *client, limit time.Duration) func() bool {
	var sent *move
	since := time.Now()
	return func() bool {
		if sent != nil && !sent.over() {
			return true
		}
		if sent != nil && p.halted && !sent.reply.OK {
			return false
		}
		if sent != nil || !s.Agent().Asks() {
			sent, since = nil, time.Now()
		}
		if !s.Agent().Asks() {
			return false
		}
		if dialog := s.Dialog(c.Stream); dialog != nil {
			sent = p.approving(s, dialog)
			sent.begin()
		}
		return sent != nil || time.Since(since) < limit
	}
}

func (p *player) answering(s *session, dialog *thoth.Dialog, answer thoth.Operation) *move {
	return p.landing(p.send(answer), p.settle/2, func() bool { return dialog.Reached() || !s.Agent().Asks() })
}

// answer answers the dialog that waits. If none does, the answer to the last one is sent late.
func (p *player) answer(s *session, refuse bool) *move {
	var dialog *thoth.Dialog
	if s.Agent().Asks() {
		c := p.listen(s)
		s.ForgetLostAnswers()
		p.within(p.settle, func() bool {
			dialog = s.Dialog(c.Stream)
			return dialog != nil || p.app.HeldUp()
		})
	} else {
		dialog = s.LastDialog()
	}
	if dialog == nil {
		return atOnce(func() {
			p.leaveOut(p.now(), false, "it was never sent, since no client of session %s had been shown a dialog", s.Name)
		})
	}
	var m *move
	switch {
	case refuse:
		m = p.answering(s, dialog, dialog.Refusal())
		if s.review != nil {
			s.review.refused = true
		}
	case s.Agent().Asks():
		m = p.approving(s, dialog)
	default:
		m = p.answering(s, dialog, dialog.Answer())
	}
	landed := m.over
	m.session = s
	m.over = func() bool { return landed() && (!m.reply.OK || s.Agent().AtRest()) }
	return m
}

// quiet reports whether nothing that the scenario began can be writing the session.
func (p *player) quiet(s *session) bool {
	log := p.history()
	running := history.Has(log, func(c history.ThtCall) bool {
		caught := history.Has(log, func(f history.Fault) bool { return f.PID == c.PID })
		return (c.Caller == probe.ByPi || caught) && !log.Exited(c.PID)
	})
	agent := log.Agent(s.Name)
	return !running && !p.pending(s) && !p.app.HeldUp() && (agent.AtRest() || !agent.Ran())
}

func (p *player) pending(s *session) bool {
	return slices.ContainsFunc(p.history().Unanswered(), func(x history.Exchange) bool { return x.Session == s.Name })
}

// readLedgers reads each quiet session's ledger, and notes what a review that met a fault has added to it.
func (p *player) readLedgers() {
	for _, s := range p.sessions {
		var ledger history.Ledger
		standing := p.history().Standing(s.Name)
		if s.ID == "" || standing.Deleted || standing.Doubtful || !p.quiet(s) || thoth.Catch(func() { ledger = s.Ledger(p.ctx) }) != nil {
			continue
		}
		if r := s.review; r != nil && r.turn.Over() {
			s.review = nil
			since := r.since.Log(p.ctx)
			disturbed := !r.calm || history.Has[history.Disturbance](since, nil) || len(since.Exchanges(op.Finalize, op.Archive)) > 0
			switch added := ledger.Decisions - r.before.Decisions; {
			case len(since.Exchanges(op.CompletePhase, op.Reopen)) > 0:
			case r.refused && !disturbed:
				p.refusals = append(p.refusals, history.Refusal{Tool: string(r.tool), Refused: ledger.Since(r.before)})
			case !r.refused && disturbed && added > 0:
				p.reviews = append(p.reviews, partial{r.tool, added})
			}
		}
	}
}
