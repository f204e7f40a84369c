package play

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"syscall"
	"time"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/internal/binding"
	"github.com/thothcheck/thothcheck/internal/promise"
	"github.com/thothcheck/thothcheck/internal/scenario"
)

func (p *player) hitPi(s *session, step scenario.Step) {
	a := p.find(s, func(*agent) bool { return true })
	if a == nil && s.heldPi != nil && !s.heldPi.exited && s.heldPi.session == nil {
		a = s.heldPi
	}
	switch {
	case a == nil:
		p.idle("%s found no Pi", step)
	case step.Verb == "pause_pi":
		p.paused = append(p.paused, a.pid)
		p.signal(a.pid, syscall.SIGSTOP)
	default:
		p.killPi(s, a)
	}
	if step.Verb == "restart_pi" {
		p.act([]scenario.Step{{Verb: "start", Args: scenario.Args{Session: s.name}}})
	}
}

func (p *player) killPi(s *session, a *agent) {
	watched := a.ran && !a.idle && !p.lasting() && !p.stalled() && !s.finished()
	if watched && len(p.listeners(s)) > 0 {
		p.within(gap, func() bool { return false }) // Events that are on their way would pass for a sign of the death.
	}
	before, known := p.tallies(s), len(p.agents)
	p.disturb(s)
	s.disturbed = true
	p.app.Kill(p.ctx, a.pid)
	p.within(p.settle, func() bool { return a.exited })
	p.paused = slices.DeleteFunc(p.paused, func(pid int) bool { return pid == a.pid })
	if watched {
		p.watch(s, promise.Died, before, p.settle, func(run *promise.Run) bool {
			run.Respawned = len(p.agents) > known || len(p.live(s)) > 0
			return run.SawEvent || run.StreamClosed || run.Respawned
		})
	}
}

func (p *player) tallies(s *session) map[*client]tally {
	counts := map[*client]tally{}
	for _, c := range p.listeners(s) {
		counts[c] = c.count()
	}
	return counts
}

// watch gives the clients the time to learn of a run's fate, and records what each has seen since its tally.
func (p *player) watch(s *session, fate promise.Fate, before map[*client]tally, limit time.Duration, told func(*promise.Run) bool) bool {
	var runs []promise.Run
	allTold := p.within(limit, func() bool {
		runs = nil
		all := true
		for _, c := range p.clients {
			if was, listened := before[c]; listened {
				now := c.count()
				run := promise.Run{Session: s.name, Client: c.name, Fate: fate, SawEnd: now.ends > was.ends, SawEvent: now.events > was.events, StreamClosed: now.closes > was.closes}
				all = told(&run) && all
				runs = append(runs, run)
			}
		}
		return all
	})
	p.History.Runs = append(p.History.Runs, runs...)
	return allTold
}

func (p *player) killBackend() {
	p.disturb(nil)
	p.down, p.paused = true, nil
	raise(p.lease.Stack.Probe.Kill(p.ctx, binding.Backend))
	p.sync()
}

func (p *player) startBackend() {
	raise(p.lease.Stack.Start(p.ctx, binding.Backend))
	p.down = false
}

func (p *player) terminate() {
	p.lift()
	p.disturb(nil)
	pid := p.backend()
	if pid == 0 {
		return
	}
	told := behindShells(must(p.lease.Stack.Probe.Processes(p.ctx)), pid)
	for _, pid := range told {
		p.signal(pid, syscall.SIGTERM)
	}
	exit := promise.Exit{Told: true, Exited: p.within(p.settle+p.app.Profile.Timeouts.Grace.Duration, func() bool { return len(p.app.Living(p.ctx, told)) == 0 })}
	// A Pi that is still starting sees that its input has closed only once it is up.
	limit := p.settle
	if slices.ContainsFunc(p.agents, func(a *agent) bool { return !a.exited && !a.ran }) {
		limit = p.patience
	}
	p.within(limit, func() bool {
		exit.Pis = len(slices.DeleteFunc(slices.Clone(p.agents), func(a *agent) bool { return a.exited }))
		return exit.Pis == 0 || !exit.Exited
	})
	p.History.Exits = append(p.History.Exits, exit)
	p.killBackend()
}

// behindShells returns the process and, if that is a shell, what it runs. A shell passes no signal on, which is a
// matter of the profile's command and no fault of the backend.
func behindShells(processes []probe.Process, pid int) []int {
	pids := []int{pid}
	if !slices.ContainsFunc(processes, func(p probe.Process) bool {
		return p.PID == pid && slices.Contains([]string{"sh", "bash", "dash", "ash", "zsh"}, path.Base(p.Argv[0]))
	}) {
		return pids
	}
	for _, child := range processes {
		if child.PPID == pid && child.Program == "" {
			pids = append(pids, behindShells(processes, child.PID)...)
		}
	}
	return pids
}

// crashLine matches the line in which Go, Node or Python names what has ended a program.
var crashLine = regexp.MustCompile(`^(panic: |fatal error: |[\w.]*(Error|Exception)( \[\w+\])?: )`)

// lastError is the last such line that the backend, which has gone, has printed.
func (p *player) lastError() (line string) {
	// Its last output may reach the log a moment after its end.
	p.within(gap, func() bool { return false })
	for _, output := range history.Select(p.lease.Journal.Log(), func(o history.Output) bool { return o.Service == binding.Backend }) {
		if crashLine.MatchString(output.Line) {
			line = output.Line
		}
	}
	return fmt.Sprintf("%.200s", p.app.Trail.Stable(line))
}
