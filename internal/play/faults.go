package play

import (
	"cmp"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/internal/binding"
	"github.com/thothcheck/thothcheck/internal/promise"
	"github.com/thothcheck/thothcheck/internal/scenario"
)

// noise is more than a pipe or a socket holds, and less than the 1 MiB that Node lets a child print by default.
const noise = 384 << 10

// faults is what is in force.
type faults struct {
	traps []trap
	// held and paused are stopped processes: tht calls, and Pis or the backend. released ones have been let go.
	held, paused, released []int
	continued              time.Time
	// down is set while the backend is away on purpose, or after its exit has been recorded.
	down, refusing bool
	// faulted is set once there has been any fault, and crowded during a step of several parts.
	faulted, crowded, closing bool
	// unfinished holds the moves that a fault has held up.
	unfinished []*move
}

// trap is a fault that is set for the next step.
type trap struct {
	scenario.Step
	index, rule int
	fired       bool
	// about is set, while a hold_pi waits for a Pi, to the session of its step.
	about *session
}

func (p *player) stalled() bool {
	return slices.ContainsFunc(p.clients, func(c *client) bool { return c.stalled })
}

// heldUp reports whether a fault may keep a correct target from answering.
func (p *player) heldUp() bool { return len(p.held)+len(p.paused) > 0 }

func (p *player) lasting() bool { return p.heldUp() || p.down || p.refusing }

// calm reports whether the present step runs alone, and with no fault.
func (p *player) calm() bool {
	return len(p.traps) == 0 && !p.crowded && !p.lasting() && len(p.unfinished) == 0
}

func (p *player) setTraps(s *session) {
	for i, t := range p.traps {
		rule := probe.Rule{Args: t.Words, Skip: t.Skip, Harness: true, Times: 1, AtWrite: t.Write, Hold: t.Verb == "hold_tht"}
		switch t.Verb {
		case "hold_pi":
			p.faulted, p.traps[i].about = true, s
			continue
		case "fail_tht":
			rule.Times, rule.Lasting, rule.AfterReal = 0, true, t.After
			rule.Reply = &probe.Output{Exit: 1, Stderr: "storage is unavailable\n"}
		case "noisy_stderr":
			rule, p.traps[i].fired = probe.Rule{Noise: noise}, true
		case "refuse_command":
			rule = probe.Rule{RPC: cmp.Or(t.Command, p.app.Profile.Configure.Model), Silence: p.app.Profile.Configure.Fault == "silence"}
		}
		p.faulted, p.traps[i].rule = true, must(p.lease.Stack.Probe.AddRule(p.ctx, rule))
	}
}

func (p *player) caught(fault history.Fault) {
	for i, t := range p.traps {
		if t.rule == fault.Rule && t.Verb != "hold_pi" {
			if p.traps[i].fired = true; t.Verb == "hold_tht" {
				p.held = append(p.held, fault.PID)
			}
		}
	}
}

// holdPi stops a Pi that has just begun, long before it can read a command, if a trap waits for one.
func (p *player) holdPi(a *agent) {
	for i, t := range p.traps {
		if t.about != nil && !t.fired {
			p.traps[i].fired, t.about.heldPi, p.paused = true, a, append(p.paused, a.pid)
			p.signal(a.pid, syscall.SIGSTOP)
			p.app.Trail.Add(time.Now(), evidence.Fault, fmt.Sprintf("Pi %d is held as it starts", a.pid))
		}
	}
}

func (p *player) clearTraps() {
	for _, t := range p.traps {
		if t.Verb != "hold_pi" {
			raise(p.lease.Stack.Probe.RemoveRule(p.ctx, t.rule))
		}
	}
	p.sync()
	for _, t := range p.traps {
		if p.Steps[t.index].Idle = !t.fired; !t.fired {
			p.app.Trail.NotJudged("%s caught nothing", t.Step)
		}
	}
	p.traps = nil
}

// signal spares the error, since the process may have gone by itself.
func (p *player) signal(pid int, signal syscall.Signal) {
	_ = p.lease.Stack.Probe.Signal(p.ctx, pid, signal)
}

// release lets held calls go on. It does so until they end, since one may not have come to its write yet.
func (p *player) release() {
	if time.Since(p.continued) > gap/4 {
		p.continued = time.Now()
		for _, pid := range p.released {
			p.signal(pid, syscall.SIGCONT)
		}
	}
}

// backend is the backend's process, or 0.
func (p *player) backend() int {
	for _, process := range must(p.lease.Stack.Probe.Processes(p.ctx)) {
		if process.Service == binding.Backend {
			return process.PID
		}
	}
	return 0
}

// noteExit records a backend that has gone though nothing told it to.
func (p *player) noteExit() {
	if !p.down && p.backend() == 0 {
		p.History.Exits, p.down, p.GaveUp = append(p.History.Exits, promise.Exit{Exited: true, Said: p.lastError()}), true, true
		p.app.Trail.Failed()
	}
}

func (p *player) inject(step scenario.Step) {
	p.sync()
	p.noteExit()
	p.faulted = true
	p.app.Trail.Add(time.Now(), evidence.Fault, step.String())
	switch s := p.session(step.Session); step.Verb {
	case "kill_pi", "restart_pi", "pause_pi":
		p.hitPi(s, step)
	case "kill_backend":
		p.killBackend()
	case "restart_backend":
		p.killBackend()
		p.startBackend()
	case "pause_backend":
		if pid := p.backend(); pid != 0 {
			p.paused = append(p.paused, pid)
			p.signal(pid, syscall.SIGSTOP)
		}
	case "sigterm":
		p.terminate()
	case "refuse_writes":
		p.disturb(nil)
		p.refuseWrites()
	case "drop_connections":
		p.disturb(nil)
		must(p.lease.Stack.Probe.SQL(p.ctx, `select pg_terminate_backend(pid) from pg_stat_activity
			where datname = current_database() and usename = current_user and pid <> pg_backend_pid()`))
	case "stall":
		if c := p.client(step.Client); c != nil {
			c.stall(true)
		}
	}
}

// lift ends every fault, and waits for the moves that they held up.
func (p *player) lift() {
	for _, pid := range p.paused {
		p.signal(pid, syscall.SIGCONT)
		p.agent(pid).moved = time.Now()
	}
	p.released, p.held, p.paused, p.continued = append(p.released, p.held...), nil, nil, time.Time{}
	for _, c := range p.clients {
		c.stall(false)
	}
	p.allowWrites()
	if p.down {
		p.killBackend()
		p.startBackend()
	}
	moves, limit := p.unfinished, p.patience
	if p.GaveUp {
		limit = gap // They have had their time.
	}
	ended := p.within(limit, func() bool {
		return !slices.ContainsFunc(moves, func(m *move) bool { return !m.over() }) && len(p.released) == 0
	})
	p.GaveUp = p.GaveUp || !ended
	for _, m := range moves {
		if m.over() && m.then != nil {
			m.then()
		}
	}
	p.unfinished = nil
}
