package play

import (
	"fmt"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/promise"
	"github.com/thothcheck/thothcheck/internal/scenario"
)

func (p *player) expect(step scenario.Step) {
	s, c := p.session(step.Session), p.client(step.Client)
	thoth.ProveOfTarget(step.Session == "" || s.id != nil, "%s cannot be judged, since session %s was not created", step, step.Session)
	thoth.ProveOfTarget(step.Client == "" || c != nil, "%s cannot be judged, since client %s never subscribed", step, step.Client)
	thoth.ProveOfTarget(!step.OnReply() || p.last != nil, "%s cannot be judged, since the action before it had nothing to act on", step)
	// What must not be, or must not be any longer, could come about a moment later.
	if step.NotReceived != "" || step.Closed != nil && !*step.Closed {
		p.within(p.settle/2, func() bool { return false })
	}
	var differences []string
	p.within(p.settle, func() bool {
		differences = p.differences(step.Args, s, c)
		return differences == nil
	})
	if differences != nil {
		p.app.Trail.Failed()
		p.Unmet = append(p.Unmet, promise.Violation{Expected: strings.TrimPrefix(step.String(), "expect: "), Observed: strings.Join(differences, "; ")})
	}
}

func (p *player) differences(want scenario.Args, s *session, c *client) (found []string) {
	note := func(differs bool, format string, args ...any) {
		if differs {
			found = append(found, fmt.Sprintf(format, args...))
		}
	}
	if want.OnReply() {
		got, answered := p.last()
		note(!answered, "the action has no answer")
		note(answered && (want.OK != nil && got.ok != *want.OK || want.Status != nil && got.status != *want.Status || !strings.Contains(got.body, want.Contains)),
			"the answer is %s, with status %d: %.300s", map[bool]string{true: "a success", false: "no success"}[got.ok], got.status, got.body)
	}
	if want.Phase != "" {
		phase := p.phase(s)
		thoth.Prove(phase != 0, p.app.Op(op.CurrentPhase).Key(), "the phase of session %s cannot be read here", s.name)
		note(phase != thoth.ParsePhase(want.Phase), "session %s is at %s", s.name, phase)
	}
	if want.Decisions != nil || want.Entries != nil {
		ledger := p.app.Stored(s.id).Ledger(p.ctx)
		note(want.Decisions != nil && ledger.Decisions != *want.Decisions, "the ledger holds %d decisions", ledger.Decisions)
		note(want.Entries != nil && len(ledger.Entries) != *want.Entries, "the ledger holds %d entries", len(ledger.Entries))
	}
	if want.Pis != nil {
		note(len(p.live(s)) != *want.Pis, "the live Pis of session %s number %d", s.name, len(p.live(s)))
	}
	if want.Closed != nil {
		closed := locked(c, func() bool { return c.closes > c.closedBefore || c.refused })
		note(closed != *want.Closed, "the target has %s the stream of client %s", map[bool]string{true: "closed", false: "not closed"}[closed], c.name)
	}
	if c != nil {
		note(want.Received != "" && !c.got(want.Received), "client %s got no event with %q", c.name, want.Received)
		note(want.NotReceived != "" && c.got(want.NotReceived), "client %s got an event with %q", c.name, want.NotReceived)
	}
	return found
}
