package scenario

import (
	"fmt"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// approve has the reviewer close a phase, unless a tool has. If it stays open, further tries tell whose fault that is.
func (p *player) approve(s *session, phase thoth.Phase) {
	const expected = "the reviewer's approval closes the phase"
	confirm, gaps := s.Op(op.ReviewerConfirm), len(p.Gaps)
	closes := func() bool {
		p.act([]Step{{Verb: "call", Args: Args{Session: s.Name, Tool: string(confirm.Name), Phase: phase.String(), Answer: true}}})
		return s.Phase(p.ctx) > phase
	}
	p.clicked = false
	if s.Phase(p.ctx) > phase {
		return
	}
	if closes() {
		p.confirmWorks = true
		return
	}
	cutShort := p.halted || p.GaveUp || len(p.Gaps) > gaps || s.Agent().Asks()
	p.halted = true
	if cutShort {
		return
	}
	observed := fmt.Sprintf("%s stayed open, and the tool ended: %s", phase, p.app.Trail.Clip(fmt.Sprint(p.last.answer())))
	p.photograph(p.caseName(p.now()) + ": " + phase.String() + " is still open")
	p.app.Trail.Failed()
	p.byRoute = true
	if p.clicked && closes() {
		p.fail(expected, "answered in the page, "+observed+"; answered by the backend's route, it closed")
		return
	}
	complete := s.Op(op.CompletePhase).In(phase)
	complete.Prepare(p.ctx)
	thoth.Prove(!closes(), complete.Key(), "%s closes only after the work that this binding does; add calls that do it to the scenario", phase)
	thoth.Prove(p.confirmWorks, confirm.Key(), "%s", observed)
	p.fail(expected, observed)
}
