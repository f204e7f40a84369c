package play

import (
	"slices"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

// maxDialogs ends a review in which the tool keeps asking because it does not accept the answer.
const maxDialogs = 32

// reviewer answers an agent's dialogs, one at a time, as a client is shown them.
type reviewer struct {
	*player
	agent  *agent
	client *client
	// sent is the last answer, and reached is how many had reached Pi before it.
	sent    *request
	reached int
	// since is when it last got anywhere.
	since time.Time
	// shownWithin is how long it waits to be shown a dialog.
	shownWithin time.Duration
}

// newReviewer uses the client, or with nil one of the session's, which it connects if need be.
func (p *player) newReviewer(a *agent, c *client) *reviewer {
	if listeners := p.listeners(a.session); c == nil && len(listeners) > 0 {
		c = listeners[0]
	} else if c == nil {
		c = p.newClient(a.session, "(reviewer)")
		c.connect()
		p.within(p.settle, func() bool { return c.tried() || p.heldUp() })
	}
	return &reviewer{player: p, agent: a, client: c, since: time.Now(), shownWithin: p.settle}
}

func (a *agent) answered() (count int) {
	for _, answers := range a.answers {
		count += answers
	}
	return count
}

// advance answers the next dialog if it can, and reports whether there is more to wait for.
func (r *reviewer) advance() bool {
	if r.sent != nil && r.agent.answered() == r.reached && !r.agent.exited {
		if !r.sent.collected {
			r.since = time.Now()
			return true
		} else if r.sent.OK && time.Since(r.since) < r.settle/2 {
			return true
		}
	}
	if r.sent != nil || !r.agent.asks() {
		r.sent, r.since = nil, time.Now()
	}
	if !r.agent.asks() {
		return false
	}
	if next, id := r.next(false); next != nil {
		r.sent, r.reached, r.agent.tried = next, r.agent.answered(), append(r.agent.tried, id)
		r.send(next)
	}
	return r.sent != nil || time.Since(r.since) < r.shownWithin
}

// next makes the answer to the newest dialog that the client was shown and that has had none, with that dialog's id.
func (r *reviewer) next(refuse bool) (*request, string) {
	bindings := r.app.Profile.Events
	thoth.Prove(bindings.Gate != "" && bindings.GateID != "", "events.gate", "the profile does not set events.gate and events.gate_id")
	for _, event := range slices.Backward(r.client.dialogs()) {
		id, err := jsonread.Read(bindings.GateID, thoth.Document(event))
		thoth.Prove(err == nil, "events.gate_id", "%v", err)
		call := r.agent.asker(event.Data)
		if slices.Contains(r.agent.tried, jsonread.Text(id)) || call == nil || r.showsStatus(event.Data) {
			continue
		}
		thoth.Prove(call.shown < maxDialogs, call.step.Key+".answers", "%s has asked %d times; it seems not to accept the answer", call.Name, call.shown)
		template := call.step.Answers[min(call.shown, len(call.step.Answers)-1)]
		if refuse {
			template = call.step.Refusal
			thoth.Prove(template != nil, call.step.Key, "the profile gives no refusal for %s", call.Name)
		}
		with := call.step.Values.With("gate", thoth.Document(event)).With("gate_id", id)
		with["answer"], err = with.Tree(template)
		thoth.Prove(err == nil, call.step.Key+".answers", "%v", err)
		if call.disturbed = call.disturbed || !r.calm(); refuse {
			r.agent.session.review = nil
		}
		if !r.crowded {
			call.shown++
		}
		return r.newRequest("answer", op.Answer, r.agent.session, with), jsonread.Text(id)
	}
	return nil, ""
}

// showsStatus reports whether an event passes on one of Pi's requests that is no dialog.
func (p *player) showsStatus(event string) bool {
	return slices.ContainsFunc(p.statuses, func(id string) bool { return len(id) > shortestID && strings.Contains(event, id) })
}

// answer sends one answer to the dialog that waits.
func (p *player) answer(s *session, refuse bool) *move {
	a := p.find(s, (*agent).asks)
	if a == nil {
		return nil
	}
	var r *request
	var id string
	answers := p.newReviewer(a, nil)
	if !p.within(p.settle, func() bool { r, id = answers.next(refuse); return r != nil || p.heldUp() }) || r == nil {
		return nil
	}
	m, reached := p.move(r), a.answered()
	var answered time.Time
	m.over = func() bool {
		if r.collected && answered.IsZero() {
			answered = time.Now()
		}
		if a.answered() > reached {
			if !slices.Contains(a.tried, id) {
				a.tried = append(a.tried, id)
			}
			return r.collected && a.atRest()
		}
		return r.collected && (!r.OK || a.exited || time.Since(answered) > p.settle/2)
	}
	return m
}
