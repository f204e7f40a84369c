package scenario

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

// particulars matches the words of a tool's result that may differ from play to play: those with a digit or a slash.
var particulars = regexp.MustCompile(`\S*[\d/]\S*`)

func (s *session) key(what string) string { return "session " + s.Name + " " + what }

// account adds each answer and the stored state to the play's account, and records the twin if there is one.
func (p *player) account() {
	twin := history.Twin{Plain: history.Account{}, Got: p.Account}
	for key, value := range p.twin {
		twin.Plain[key] = jsonread.Text(value)
	}
	disturbed := slices.ContainsFunc(p.steps, func(step Step) bool { return step.disturbs(twin.Plain) })
	taken := map[string]int{}
	for _, index := range slices.Sorted(maps.Keys(p.answers)) {
		step, reply := p.steps[index], p.answers[index].answer()
		if step.Kind() > Turn {
			continue
		}
		name := step.Verb
		if step.Session != "" {
			name = p.session(step.Session).key(name)
		}
		taken[name]++
		answer := history.Answer{Step: index + 1, Key: fmt.Sprint(name, " ", taken[name]), Told: "it got no answer"}
		p.Account[answer.Key] = "not answered"
		if reply != nil {
			answer.Told, p.Account[answer.Key] = reply.String(), p.tell(*reply)
		}
		// A text may be refused, but only its size excuses a server error.
		breaks := reply != nil && reply.Status >= http.StatusInternalServerError && (step.Awkward == "syntax" || step.Awkward == "separators")
		answer.MayFail = disturbed || step.Awkward != "" && !breaks
		if _, inTwin := twin.Plain[answer.Key]; inTwin && step.More == 0 {
			twin.Answers = append(twin.Answers, answer)
		} else {
			delete(twin.Plain, answer.Key)
		}
	}
	for _, s := range p.sessions {
		p.accountFor(s)
	}
	// The way to a tool's phase is no step, and its failure would pass for a difference.
	failed := func(x history.Exchange) bool { return !x.OK && disturbed }
	if p.twin != nil && !slices.ContainsFunc(p.history().Exchanges(op.CompletePhase), failed) {
		p.app.Record(twin)
	}
}

// tell is an answer as an account has it. A tool may report a failure in its result's words alone.
func (p *player) tell(reply thoth.Reply) string {
	switch {
	case !reply.OK:
		return "refused"
	case reply.Tool.Args != "":
		return fmt.Sprintf("%s: %.80s", history.Served, particulars.ReplaceAllString(p.app.Trail.Stable(reply.Body), "_"))
	}
	return history.Served
}

func (p *player) accountFor(s *session) {
	if standing := p.history().Standing(s.Name); s.ID == "" || standing.Deleted || standing.Doubtful {
		return
	}
	p.Account[s.key("state")] = "readable"
	err := thoth.Catch(func() {
		state := s.State(p.ctx)
		p.Account[s.key("phase")] = state.Phase.String()
		p.Account[s.key("decisions")] = fmt.Sprint(state.Ledger.Decisions)
		p.Account[s.key("artifacts")] = fmt.Sprint(len(state.Artifacts))
	})
	if err != nil {
		p.Account[s.key("state")] = "unreadable"
	}
}

// disturbs reports whether the step is a fault that may rightly fail the actions of the plain play.
func (s Step) disturbs(plain history.Account) bool {
	ours := func(key string) bool { return strings.HasPrefix(key, "session "+s.Session+" ") }
	isNeighbours := s.Session != "" && !slices.ContainsFunc(slices.Collect(maps.Keys(plain)), ours)
	return (s.Kind() == Fault || s.Kind() == Trap) && s.Verb != "noisy_stderr" && !isNeighbours
}

// inWorkspace has the operation name the profile's named workspace if the step says so.
func (p *player) inWorkspace(operation thoth.Operation, step Step) thoth.Operation {
	settings := p.app.Profile.Workspaces
	if !step.Named {
		return operation
	}
	thoth.Prove(settings.Named != "", "workspaces.named", "the profile names no workspace")
	if settings.BySetting {
		p.app.SaveWorkspace(p.ctx, settings.Named).Must()
	}
	p.placed = append(p.placed, placed{p.now(), operation.ThtWords(), len(p.history())})
	return operation.With("workspace", settings.Named)
}

// placed is a step that named a workspace, the words of its own tht call, and its place in the history.
type placed struct {
	step  int
	words []string
	at    int
}

// recordPlaces tells under which configurations those steps ran. An agent's calls count while it is the only one.
func (p *player) recordPlaces() {
	log := p.history()
	for _, named := range p.placed {
		fact := history.Placed{Step: named.step + 1, Workspace: p.app.Profile.Workspaces.Named}
		during, pis := true, len(history.Select[history.PiStart](log[:named.at], nil))
		for _, next := range log[named.at:] {
			switch next := next.(type) {
			case history.StepBegan:
				during = false
			case history.PiStart:
				pis++
			case history.ThtCall:
				call := thoth.Call{Args: next.Args}
				switch _, config := call.Flag(p.app.Profile.CLI.ConfigFlags...); {
				case config == "":
				case during && next.Caller == probe.ByBackend && call.End(named.words) >= 0:
					fact.Own = append(fact.Own, config)
				case pis == 1 && next.Caller == probe.ByPi && p.steps[named.step].Verb == "start":
					fact.Agent = append(fact.Agent, config)
				}
			}
		}
		p.app.Record(fact)
	}
}

// measure records what the backend holds, once that has had its time to fall to what it was.
func (p *player) measure() {
	before, at := history.Last[history.Usage](p.history(), nil)
	p.app.AwaitIdle(p.ctx)
	var now history.Usage
	p.within(p.settle, func() bool {
		now = p.app.Usage(p.ctx)
		return at < 0 || now.Descriptors <= before.Descriptors && now.Processes <= before.Processes
	})
	p.app.Trail.Saw("the backend has %d descriptors open, and the stack has %d processes", now.Descriptors, now.Processes)
	p.app.Record(now)
}
