package play

import (
	"slices"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/probe"
)

// shortestID is the length below which a session's id could be found in any text.
const shortestID = 6

// agent is a Pi, as the stack's log shows it.
type agent struct {
	pid     int
	session *session
	// told is what it was given before it had a session, and commands holds its prompts.
	told     string
	commands []string
	// moved is when it last did or was given anything.
	moved time.Time
	// ran is set once it has asked the model, and waiting while it does.
	ran, waiting, idle, exited bool
	// dialogs holds the ids of those that wait, and answers counts the answers that each has had.
	dialogs []string
	answers map[string]int
	// tried holds the ids, as clients know them, of the dialogs that an answer was sent for.
	tried []string
	calls []*toolCall
}

// observe reads what is new in the stack's log.
func (p *player) observe() {
	log := p.lease.Journal.Log()
	for _, observation := range log[p.seen:] {
		switch o := observation.(type) {
		case history.PiStart:
			told := strings.Join(slices.Concat(o.Args, o.Env, []string{o.Dir}), " ")
			p.agents = append(p.agents, &agent{pid: o.Pi, told: told, moved: time.Now(), answers: map[string]int{}})
			p.holdPi(p.agents[len(p.agents)-1])
		case history.ThtCall:
			if o.Caller == probe.ByPi {
				p.toolRuns = append(p.toolRuns, o.PID)
			}
		case history.Exit:
			p.toolRuns = slices.DeleteFunc(p.toolRuns, func(pid int) bool { return pid == o.PID })
			p.agent(o.PID).exited = true
			p.held = slices.DeleteFunc(p.held, func(pid int) bool { return pid == o.PID })
			p.released = slices.DeleteFunc(p.released, func(pid int) bool { return pid == o.PID })
		case history.Command:
			p.agent(o.Pi).hear(o)
		case history.ModelRequest:
			a := p.agent(o.Pi)
			a.ran, a.waiting, a.idle, a.dialogs, a.moved = true, true, false, nil, time.Now()
		case history.RunEnd:
			// Only the first of Pi's two words counts, since the second may come after the next run has begun.
			if a := p.agent(o.Pi); !o.Settled {
				a.waiting, a.idle, a.dialogs = false, true, nil
			}
		case history.UIRequest:
			if a := p.agent(o.Pi); o.Dialog {
				a.dialogs, a.answers[o.ID] = append(a.dialogs, o.ID), 0
			} else {
				p.statuses = append(p.statuses, strings.Trim(o.ID, `"`))
			}
		case history.ToolEnd:
			for _, call := range p.agent(o.Pi).calls {
				if call.ID == o.CallID {
					call.result = &answer{ok: !o.IsError, body: string(o.Result)}
					p.app.Trail.Saw("the tool %s ends: %.300s", call.Name, o.Result)
				}
			}
		case history.Fault:
			p.caught(o)
		}
	}
	p.seen = len(log)
	for _, a := range p.agents {
		for _, s := range p.sessions {
			if a.session == nil && s.namedIn(a.told) {
				a.session = s
			}
		}
	}
}

func (a *agent) hear(command history.Command) {
	if a.session == nil && !strings.HasPrefix(command.Type, "get_") {
		a.told += command.Line
	}
	if _, isDialog := a.answers[command.ID]; isDialog && command.Type == "extension_ui_response" {
		a.answers[command.ID]++
		a.dialogs, a.moved = slices.DeleteFunc(a.dialogs, func(id string) bool { return id == command.ID }), time.Now()
	} else if slices.Contains([]string{"prompt", "steer", "follow_up"}, command.Type) {
		a.commands = append(a.commands, command.Line)
	}
}

// agent returns the Pi with that process id. For any other process it returns one that nothing refers to.
func (p *player) agent(pid int) *agent {
	for _, a := range slices.Backward(p.agents) {
		if a.pid == pid && !a.exited {
			return a
		}
	}
	return &agent{answers: map[string]int{}}
}

// live lists the session's live Pis.
func (p *player) live(s *session) []*agent {
	return slices.DeleteFunc(slices.Clone(p.agents), func(a *agent) bool { return a.exited || a.session != s })
}

// find returns the newest of the session's live Pis that meets the condition, or nil.
func (p *player) find(s *session, condition func(*agent) bool) *agent {
	for _, a := range slices.Backward(p.live(s)) {
		if condition(a) {
			return a
		}
	}
	return nil
}

func (a *agent) hasRun() bool    { return a.ran }
func (a *agent) isWaiting() bool { return a.waiting }
func (a *agent) asks() bool      { return len(a.dialogs) > 0 && !a.exited }

// atRest reports whether the agent does nothing more by itself.
func (a *agent) atRest() bool { return a.waiting || a.idle || a.exited || a.asks() }
