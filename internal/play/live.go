package play

import (
	"slices"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/promise"
	"github.com/thothcheck/thothcheck/internal/scenario"
)

// maxUses bounds how many plays share a Pi, whose conversation grows with each.
const maxUses = 12

// Live is a session, and its idle Pi, that one play has left for the next one on the same app. That saves a Pi's
// start, which is most of a scenario's cost. The stored state is put back, but the backend and Pi remember, so what
// breaks on such a session is not even a suspicion.
type Live struct {
	// session and snapshot are of the moment when it had just been started.
	session  session
	snapshot int
	pi, uses int
	// spares are the Pis that had no session.
	spares []*agent
	// seen, statuses and shown are what the last player knew of the log, and the dialogs that clients may be sent again.
	seen     int
	statuses []string
	shown    []promise.Event
}

// Suits reports whether the steps can begin with a live session. What a new backend makes of a client's cursor
// depends on how far the old one had got, so those that replace the backend cannot.
func Suits(steps []scenario.Step) bool {
	return steps[0].Verb == "start" && steps[0].Text+steps[0].Awkward == "" && !slices.ContainsFunc(steps, func(s scenario.Step) bool {
		return slices.Contains([]string{"kill_backend", "restart_backend", "sigterm"}, s.Verb)
	})
}

// begin takes the first step of a scenario that Suits, and notes what a later play would need.
func (p *player) begin(start scenario.Step) {
	if p.From == nil {
		p.play(start)
		if s := p.session(start.Session); s != nil && s.id != nil && p.bound(op.Prompt) {
			if a := p.find(s, (*agent).isWaiting); a != nil {
				p.offer = &Live{session: *s, pi: a.pid, snapshot: must(p.lease.Stack.Probe.Snapshot(p.ctx))}
			}
		}
		return
	}
	live := *p.From
	s := new(live.session)
	s.name, p.sessions, p.offer = start.Session, []*session{s}, &live
	p.agents = append(slices.Clone(live.spares), &agent{pid: live.pi, session: s, ran: true, idle: true, answers: map[string]int{}})
	p.seen, p.statuses = live.seen, live.statuses
	raise(p.lease.Stack.Probe.Restore(p.ctx, live.snapshot))
	p.play(scenario.Step{Verb: "prompt", Args: scenario.Args{Session: s.name}})
	thoth.ProveOfTarget(p.find(s, (*agent).isWaiting) != nil, "a prompt did not set the live session's agent running")
}

// leave returns the first session after the close, if nothing has happened to it that restoring would not undo.
func (p *player) leave() *Live {
	if p.offer == nil || p.GaveUp || p.offer.uses == maxUses || len(p.sessions) > 1 || p.sessions[0].finished() || p.sessions[0].disturbed || p.bulky {
		return nil
	}
	p.sync()
	live, own := *p.offer, p.live(p.sessions[0])
	if len(own) != 1 || own[0].pid != live.pi || !own[0].idle || !p.quiet(p.sessions[0]) {
		return nil
	}
	live.uses, live.seen, live.statuses = live.uses+1, p.seen, p.statuses
	live.spares = slices.DeleteFunc(slices.Clone(p.agents), func(a *agent) bool { return a.exited || a.session != nil })
	for _, c := range p.clients {
		for _, dialog := range c.dialogs() {
			live.shown = append(live.shown, promise.Event{ID: dialog.ID, Data: dialog.Data})
		}
	}
	return &live
}
