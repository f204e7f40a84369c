package scenario

import (
	"fmt"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/events"
	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

func (p *player) expect(step Step) {
	s, c, index := p.session(step.Session), p.clients[step.Client], p.now()
	switch {
	case s != nil && s.ID == "":
		p.leaveOut(index, false, "session %s was never created", step.Session)
		return
	case step.Client != "" && c == nil:
		p.leaveOut(index, false, "client %s never subscribed", step.Client)
		return
	case step.OnReply() && p.Steps[p.last.step].Idle && p.last.answer() == nil:
		p.leaveOut(index, false, "the action that it is about was never sent")
		return
	case step.NotReceived != "" || step.Closed != nil && !*step.Closed:
		// What must not be, or must not be any longer, could come about a moment later.
		p.within(p.settle/2, func() bool { return false })
	}
	var differences []string
	looked := p.look(index, func() {
		p.within(p.settle, func() bool {
			p.allOver(p.moves)
			differences = p.differences(step.Args, s, c)
			return differences == nil
		})
	})
	switch {
	case !looked:
	case differences != nil:
		p.app.Trail.Failed()
		p.unmet = append(p.unmet, unmet{index, strings.Join(differences, "; ")})
	case step.Status != nil:
		p.last.expected = true
	}
}

func (p *player) differences(want Args, s *session, c *client) (found []string) {
	note := func(differs bool, format string, args ...any) {
		if differs {
			found = append(found, fmt.Sprintf(format, args...))
		}
	}
	if want.OnReply() {
		got := p.last.answer()
		note(got == nil, "the action has no answer")
		note(got != nil && !want.accepts(*got), "the answer is %s", got)
	}
	if want.Phase != "" {
		phase := s.Phase(p.ctx)
		note(phase != thoth.ParsePhase(want.Phase), "session %s is at %s", s.Name, phase)
	}
	if want.Decisions != nil || want.Entries != nil {
		ledger := s.Ledger(p.ctx)
		note(want.Decisions != nil && ledger.Decisions != *want.Decisions, "the ledger holds %d decisions", ledger.Decisions)
		note(want.Entries != nil && len(ledger.Entries) != *want.Entries, "the ledger holds %d entries", len(ledger.Entries))
	}
	if want.Pis != nil {
		live := len(p.history().Living(s.Name))
		note(live != *want.Pis, "the live Pis of session %s number %d", s.Name, live)
	}
	if c != nil {
		note(want.Closed != nil && *want.Closed && !c.Dropped(), "the target has not closed the stream of client %s", c.Name)
		note(want.Closed != nil && !*want.Closed && c.Dropped(), "the target has closed the stream of client %s", c.Name)
		note(want.Received != "" && !holds(c.All(), want.Received), "client %s got no event with %q", c.Name, want.Received)
		note(want.NotReceived != "" && holds(c.All(), want.NotReceived), "client %s got an event with %q", c.Name, want.NotReceived)
	}
	return found
}

func (a Args) accepts(reply thoth.Reply) bool {
	return (a.OK == nil || reply.OK == *a.OK) && (a.Status == nil || reply.Status == *a.Status) && strings.Contains(reply.Body, a.Contains)
}

// holds reports whether an event's name or data holds the text, as it is or as JSON would spell it.
func holds(all history.Events, text string) bool {
	quoted := jsonread.JSON(text)
	return all.Mention(text, quoted[1:len(quoted)-1]) || slices.ContainsFunc(all, func(e events.Event) bool { return strings.Contains(e.Name, text) })
}
