package scenario

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// noise is more than a pipe or a socket holds, and less than the 1 MiB that Node lets a child print by default.
const noise = 384 << 10

func (p *player) setTraps() (set []*thoth.Fault) {
	for _, index := range p.traps {
		p.faults[index] = p.trap(p.steps[index])
		set = append(set, p.faults[index])
	}
	p.traps = nil
	return set
}

func (p *player) trap(step Step) *thoth.Fault {
	rule := probe.Rule{Args: step.Words, Skip: step.Skip, Harness: true, Times: 1, AtWrite: step.Write, Hold: step.Verb == "hold_tht"}
	switch configure := p.app.Profile.Configure; step.Verb {
	case "hold_pi":
		return p.app.HoldNextPi(p.ctx)
	case "fail_tht":
		rule.Times, rule.Lasting, rule.AfterReal = 0, true, step.After
		rule.Reply = &probe.Outage
	case "noisy_stderr":
		rule = probe.Rule{Noise: noise}
	case "noisy_stdout":
		rule = probe.Rule{Noise: 1, OnStdout: true}
	case "refuse_command":
		rule = probe.Rule{RPC: cmp.Or(step.Command, configure.Model), Silence: configure.Fault == "silence"}
	}
	return p.app.Inject(p.ctx, rule)
}

// inForce reports whether the fault of a step with one of the verbs has not been lifted.
func (p *player) inForce(verbs ...string) bool {
	for index, fault := range p.faults {
		if slices.Contains(verbs, p.steps[index].Verb) && !fault.Lifted() {
			return true
		}
	}
	return false
}

func (p *player) inject(step Step) {
	app, index := p.app, p.now()
	switch c := p.clients[step.Client]; {
	case p.crashed() || p.inForce(step.Verb) && step.Session+step.Client == "":
	case step.Verb == "stray":
		p.stray(step.Text)
	case step.Verb == "damage" && app.Storage != "files":
		p.leaveOut(index, true, "this storage keeps no manifest in a file")
	case step.Verb == "damage" && (p.session(step.Session).ID == "" || p.history().Standing(step.Session).Deleted):
		p.unsent(p.session(step.Session), "is not stored")
	case step.Verb == "damage":
		p.faults[index] = p.session(step.Session).Damage(p.ctx)
	case step.Session != "":
		p.hitPi(p.session(step.Session), step.Verb)
	case step.Verb == "kill_backend":
		p.faults[index] = app.KillBackend(p.ctx)
	case step.Verb == "restart_backend":
		app.RestartBackend(p.ctx)
	case step.Verb == "pause_backend" && app.BackendRuns(p.ctx):
		p.faults[index] = app.Pause(p.ctx, app.Backend(p.ctx))
	case step.Verb == "pause_backend":
		p.leaveOut(index, false, "it had nothing to act on: the backend is down")
	case step.Verb == "sigterm":
		p.lift()
		p.faults[index] = app.Terminate(p.ctx)
		ended, _ := history.Last[history.Terminated](p.history(), nil)
		p.inTime(ended.Exited && ended.Pis == 0, p.settle)
	case step.Verb == "refuse_writes":
		p.faults[index] = app.RefuseWrites(p.ctx)
	case step.Verb == "drop_connections":
		app.DropConnections(p.ctx)
	case step.Verb == "refuse_connections":
		p.faults[index] = app.RefuseConnections(p.ctx)
	case c == nil:
		p.leaveOut(index, true, "client %s never subscribed", step.Client)
	default:
		p.faults[index] = c.Stall(p.ctx)
	}
}

// stray sends the requests of a session that does not exist.
func (p *player) stray(id string) {
	nobody := &session{Session: p.app.Session(fmt.Sprint("stray-", p.now()+1), history.Text{}).Called(id)}
	if nobody.Op(op.Events).Bound() {
		p.connect(nobody, "stray")
	}
	for _, name := range []op.Name{op.Resume, op.Prompt, op.Archive, op.Delete} {
		if request := nobody.Op(name); request.Bound() && !p.GaveUp {
			p.run(p.send(request))
		}
	}
	p.endMoves()
}

func (p *player) hitPi(s *session, verb string) {
	agent := s.Agent()
	if spares := p.history().Living(""); !agent.Alive() && len(spares) > 0 && p.inForce("hold_pi") {
		agent = spares[len(spares)-1] // It is held before it was told its session.
	}
	switch {
	case !agent.Alive() && verb != "restart_pi":
		p.unsent(s, "has no Pi")
	case verb == "pause_pi":
		p.faults[p.now()] = p.app.Pause(p.ctx, agent.Pi)
	case agent.Alive():
		watched := p.history().Calm() && len(p.history().Listeners(s.Name)) > 0
		if watched {
			p.app.AwaitIdle(p.ctx) // Events that are on their way would pass for a sign of the death.
		}
		p.app.Kill(p.ctx, agent.Pi)
		if watched {
			p.allow(s, history.DeathSeen, p.settle)
		}
	}
	if verb == "restart_pi" {
		p.act([]Step{{Verb: "start", Args: Args{Session: s.Name}}})
	}
}

// lift ends every fault, and waits for the moves that they held up.
func (p *player) lift() {
	limit := p.patience
	if p.GaveUp && p.history().Calm() {
		limit = gap // They have had their time.
	}
	for _, fault := range p.app.Faults() {
		fault.Lift(p.ctx)
	}
	if !p.within(limit, func() bool { return p.allOver(p.moves) }) {
		p.GaveUp = true
	}
	p.endMoves()
}
