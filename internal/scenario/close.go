package scenario

import (
	"encoding/json"
	"slices"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// close lifts every fault, brings every run to its end before a new client, and reads the state back.
func (p *player) close() {
	p.closing = true
	if p.crashed() {
		return
	}
	p.lift()
	failedAgain := p.retry()
	for _, s := range p.sessions {
		p.windUp(s)
	}
	if p.crashed() {
		return
	}
	limit := p.patience
	if p.GaveUp {
		limit = gap
	}
	if !p.inTime(p.app.Allow(p.ctx, history.RequestAnswered, limit), limit) || p.GaveUp {
		p.GaveUp = true
		return
	}
	for _, s := range p.sessions {
		p.allow(s, history.OnePi, p.settle)
		p.allow(s, history.NoOrphan, p.settle)
	}
	p.readLedgers()
	listing := p.readBack()
	p.recordPlaces()
	if p.Learn || p.twin != nil {
		p.account(listing, failedAgain)
	}
	p.crashed()
}

func (p *player) windUp(s *session) {
	log := p.history()
	started := slices.ContainsFunc(log.Exchanges(history.Starts...), func(x history.Exchange) bool { return x.Session == s.Name })
	if started && s.ID != "" && log.Standing(s.Name).Open() && s.Op(op.StartRuntime).Bound() {
		p.revive(s)
	}
	if p.GaveUp {
		// Only an agent that a move has waited for has had its time.
		if slices.ContainsFunc(p.moves, func(m *move) bool { return m.session == s && !m.done }) && !p.pending(s) {
			p.allow(s, history.RunAdvances, gap)
		}
		return
	}
	p.allow(s, history.OnePi, p.settle) // Ending their runs could hide that there are two.
	var newcomer *client
	if s.ID != "" && !log.Standing(s.Name).Deleted && s.Agent().Ran() && s.Op(op.Events).Bound() {
		newcomer = p.connectAll(s)
	}
	// A run goes on as long as prompts are queued.
	for range MaxSteps {
		if !p.allow(s, history.RunAdvances, p.patience) {
			p.GaveUp = true
		}
		if p.GaveUp || !p.advance(s, newcomer) {
			return
		}
	}
}

// revive starts a session that has lost its agent. The first try may come before the backend has noticed the loss.
func (p *player) revive(s *session) {
	refusal := ""
	for try := 0; try < 2 && !p.GaveUp && !s.Agent().Ran(); try++ {
		if refusal != "" {
			p.app.AwaitIdle(p.ctx)
		}
		start := p.starting(s, s.Op(op.StartRuntime))
		p.run(start)
		if start.reply != nil && !start.reply.OK {
			refusal = start.reply.Got
		}
	}
	var finished bool
	if s.Agent().Ran() {
		p.Account[s.key(history.Resumes)] = "yes"
	} else if refusal != "" && thoth.Catch(func() { finished = s.Op(op.Status).Do(p.ctx).Flag("finalized") }) == nil && !finished {
		p.Account[s.key(history.Resumes)] = "no: " + refusal
	}
}

// connectAll brings the session's clients back, and adds a new one.
func (p *player) connectAll(s *session) *client {
	for _, c := range p.clientsOf(s) {
		if c.Ended() {
			c.Connect(p.ctx)
		}
	}
	p.within(p.settle, func() bool {
		return !slices.ContainsFunc(p.clientsOf(s), func(c *client) bool { return !c.Open() && !c.Ended() })
	})
	return p.connect(s, "new")
}

// advance answers the agent's dialogs, or else ends its run. It reports whether there may be more to do.
func (p *player) advance(s *session, newcomer *client) bool {
	open := p.history().Standing(s.Name).Open()
	if s.Agent().Asks() {
		if newcomer == nil || !open {
			return false
		}
		s.ForgetLostAnswers()
		approve := p.reviewer(s, newcomer, p.patience)
		before := len(p.history().Exchanges(op.Answer))
		p.within(2*p.patience, func() bool { return !approve() })
		p.GaveUp = !p.allow(s, history.DialogAnswerable, 0)
		return len(p.history().Exchanges(op.Answer)) > before || !s.Agent().Asks()
	}
	text := newSpeech(Args{})
	turn := s.BeginEnding(p.ctx, text)
	if turn == nil {
		return false
	}
	if p.within(p.patience, turn.Over) && p.app.Profile.Events.RunEnd != "" {
		// The end comes behind whatever else is on its way, which may be much.
		p.GaveUp = !p.allow(s, history.EndSeen, p.patience)
		p.awaitWord(s, text)
	}
	return true
}

// read runs a reading if it is bound. One that fails is in the history, for a control to look into.
func (p *player) read(operation thoth.Operation) (reply thoth.Reply) {
	if operation.Bound() {
		_ = thoth.Catch(func() { reply = operation.AnyStepMayFail().Try(p.ctx) })
	}
	return reply
}

// readBack reads what the rules on stored state judge, and returns the list of sessions.
func (p *player) readBack() (listing thoth.Reply) {
	// This comes first, since the profile's other operations may save settings of their own.
	if len(p.history().Exchanges(op.SaveSetting)) > 0 {
		p.read(p.app.Op(op.ReadSetting))
	}
	if len(p.sessions) > 0 {
		listing = p.read(p.app.Op(op.ListSessions))
	}
	for _, s := range p.sessions {
		found := []string{listing.Body}
		s.status = (thoth.Reply{})
		if s.ID != "" && p.quiet(s) {
			if listing.OK && s.IsIn(listing.Body) {
				p.app.Record(history.Listed{Session: s.Name})
			}
			s.status = p.read(s.Op(op.Status))
		}
		if s.question.Awkward == "" || !s.calm {
			continue
		}
		if s.ID != "" {
			found = append(found, p.read(s.Op(op.LoadSession)).Body)
		}
		// An answer that is meant for people may quote or wrap a text as it likes.
		found = slices.DeleteFunc(found, func(body string) bool { return !json.Valid([]byte(body)) })
		p.app.Record(history.Copy{Text: s.question, Place: "the stored sessions", Found: found, Refused: s.ID == ""})
	}
	return listing
}
