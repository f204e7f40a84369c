package scenario

import (
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

// Detail is in the key of each entry of an account that a crash or a failure may rightly change, such as a session's status.
const Detail = "'s "

// KeepsModel ends the key of an entry that only a session with a model of its own has.
const KeepsModel = "runs on the model that it was stored with"

// retried lists the verbs that are tried again at the close if a fault has failed them.
var retried = []string{"call", "reopen", "finalize", "archive", "unarchive", "delete", "save_setting"}

func (s *session) key(what string) string { return "session " + s.Name + " " + what }

// note adds an entry to the account, unless an awkward text is what it differs by.
func (p *player) note(key string, value any) {
	if text := jsonread.Text(value); !strings.Contains(text, awkwardMarker) {
		p.Account[key] = text
	}
}

func (p *player) masked(text string) string { return history.Masked(p.app.Trail.Stable(text)) }

// compareAnswers adds each answer to the account. They count from the end, since a twin may lack an early look.
func (p *player) compareAnswers() (twin history.Twin) {
	twin = history.Twin{Plain: history.Account{}, Got: p.Account}
	for key, value := range p.twin {
		twin.Plain[key] = jsonread.Text(value)
	}
	disturbed, taken := p.disturbed(), map[string]int{}
	for _, index := range slices.Backward(slices.Sorted(maps.Keys(p.answers))) {
		step, reply := p.steps[index], p.answers[index].answer()
		if step.Kind() > Turn {
			continue
		}
		answer := history.Answer{Step: index + 1, Key: step.Verb, Told: "it got no answer"}
		if step.Session != "" {
			answer.Key = p.session(step.Session).key(step.Verb)
		}
		taken[answer.Key]++
		if taken[answer.Key] > 1 {
			answer.Key += fmt.Sprintf(", %d from the end", taken[answer.Key])
		}
		p.Account[answer.Key] = "not answered"
		if reply != nil {
			answer.Told, p.Account[answer.Key] = reply.String(), p.tell(*reply)
			p.accountForStep(answer.Key, step, *reply)
		}
		// A text may be refused, and so may a request to a busy agent, but only a text's size excuses a server error.
		breaks := reply != nil && reply.Status >= http.StatusInternalServerError &&
			slices.Contains([]string{"", "syntax", "separators"}, step.Awkward)
		answer.MayFail = disturbed || (step.Awkward != "" || p.answers[index].busy) && !breaks
		if _, inTwin := twin.Plain[answer.Key]; inTwin && step.More == 0 {
			twin.Answers = slices.Insert(twin.Answers, 0, answer)
		} else {
			delete(twin.Plain, answer.Key)
		}
	}
	return twin
}

// tell is an answer as an account has it. A tool may report a failure in its result's words alone.
func (p *player) tell(reply thoth.Reply) string {
	switch {
	case !reply.OK:
		return "refused"
	case reply.Tool.Args != "":
		return fmt.Sprintf("%s: %.80s", history.Served, p.masked(reply.Body))
	}
	return history.Served
}

// accountForStep tells a request that was served from one that only seemed to be.
func (p *player) accountForStep(key string, step Step, reply thoth.Reply) {
	switch {
	case !reply.OK:
	case step.Verb == "list":
		for _, s := range p.sessions {
			p.note(s.key("shows in "+key), s.IsIn(reply.Body))
		}
	case step.Verb == "prompt" && step.Text != "":
		p.note(key+" reaches Pi", slices.ContainsFunc(p.history().Agents(), func(agent history.Agent) bool {
			return agent.Session == step.Session && strings.Contains(strings.Join(agent.Prompts, ""), step.Text)
		}))
	}
}

// retry takes the last action again if a fault has failed it, and returns its answer if it still fails.
func (p *player) retry() *history.Answer {
	twin := p.compareAnswers()
	if len(twin.Answers) == 0 || !p.disturbed() || p.GaveUp {
		return nil
	}
	last := twin.Answers[len(twin.Answers)-1]
	step, plain := p.steps[last.Step-1], twin.Plain[last.Key]
	s := p.session(step.Session)
	canAct := s == nil || s.ID != "" && (step.Verb != "call" || s.Agent().Waiting)
	if !canAct || !slices.Contains(retried, step.Verb) || !strings.HasPrefix(plain, history.Served) || twin.Got[last.Key] == plain {
		return nil
	}
	p.app.AwaitIdle(p.ctx)
	p.app.Trail.Saw("step %d is tried again", last.Step)
	again := p.action(s, step, false)
	p.run(again)
	p.endMoves()
	if again.answer() == nil || p.tell(*again.answer()) == plain {
		return nil
	}
	last.Told = again.answer().String()
	return &last
}

// account completes the play's account, and records the twin if there is one.
func (p *player) account(listing thoth.Reply, failedAgain *history.Answer) {
	twin := p.compareAnswers()
	twin.FailedAgain = failedAgain
	for _, s := range p.sessions {
		if s.ID != "" {
			p.accountForState(s, listing)
			p.accountForAgent(s)
		}
	}
	// The way to a tool's phase is no step, and its failure would pass for a difference.
	failed := func(x history.Exchange) bool { return !x.OK && p.disturbed() }
	if p.twin != nil && !slices.ContainsFunc(p.history().Exchanges(op.CompletePhase), failed) {
		p.app.Record(twin)
	}
}

func (p *player) accountForState(s *session, listing thoth.Reply) {
	if listing.OK {
		p.note(s.key("is listed"), s.IsIn(listing.Body))
		p.accountForFields(s, "listed", listing)
	}
	standing := p.history().Standing(s.Name)
	if standing.Deleted {
		return
	}
	if s.status.OK {
		p.note(s.key("is finalized"), s.status.Says("finalized"))
		p.note(s.key("is archived"), s.status.Says("archived"))
	}
	if standing.Doubtful {
		return
	}
	p.Account[s.key("state")] = "readable"
	err := thoth.Catch(func() {
		state := s.State(p.ctx)
		p.note(s.key("phase"), state.Phase.String())
		p.note(s.key("decisions"), state.Ledger.Decisions)
		p.note(s.key("artifacts"), len(state.Artifacts))
		for name, content := range state.Artifacts {
			if !strings.Contains(content, awkwardMarker) {
				p.note("session "+s.Name+Detail+"artifact "+p.app.Trail.Stable(name), p.masked(content))
			}
		}
	})
	if err != nil {
		p.Account[s.key("state")] = "unreadable"
	}
	loaded := p.read(s.Op(op.LoadSession))
	p.note(s.key("loads"), loaded.OK)
	p.accountForFields(s, "loaded", loaded)
	if model := jsonread.JSON(p.app.Render("stack", "{{model.id}}", nil)); strings.Contains(loaded.Body, model) {
		p.note(s.key(KeepsModel), p.keepsModel(s, model))
	}
}

// keepsModel reports whether no Pi of the session was set to another model.
func (p *player) keepsModel(s *session, model string) bool {
	log := p.history()
	agents := log.Agents()
	return !history.Has(log, func(c history.Command) bool {
		return c.Type == p.app.Profile.Configure.Model && !strings.Contains(c.Line, model) &&
			slices.ContainsFunc(agents, func(agent history.Agent) bool { return agent.Pi == c.Pi && agent.Session == s.Name })
	})
}

// accountForFields adds the texts and flags of the object in an answer that has the session's id.
func (p *player) accountForFields(s *session, how string, reply thoth.Reply) {
	objects, _ := jsonread.Read("$..[?@[?@ == "+jsonread.JSON(s.ID)+"]]", []any{jsonread.Loose(reply.Body)})
	found, _ := objects.([]any)
	for _, object := range found[:min(len(found), 1)] {
		fields, _ := object.(map[string]any)
		for name, value := range fields {
			key := "session " + s.Name + Detail + how + " " + name
			text, isText := value.(string)
			if _, isFlag := value.(bool); isFlag || value != nil && name == "phase" {
				p.note(key, value)
			} else if isText && s.question.Awkward == "" {
				p.note(key, p.masked(text))
			}
		}
		p.note(s.key("is "+how+" with its own question"), strings.Contains(jsonread.JSON(object), s.question.Marker))
	}
}

// accountForAgent adds how the session's last Pi was configured, and the configuration of its tht calls.
func (p *player) accountForAgent(s *session) {
	log, pi, pis := p.history(), 0, 0
	for _, agent := range log.Agents() {
		if agent.Session == s.Name && agent.Ran() {
			pi, pis = agent.Pi, pis+1
		}
	}
	settings := p.app.Profile.Configure
	for _, command := range history.Select(log, func(c history.Command) bool { return c.Pi == pi }) {
		if fields, ok := jsonread.Loose(command.Line).(map[string]any); ok &&
			(command.Type == settings.Model || command.Type == settings.Thinking) {
			delete(fields, "id")
			p.note(s.key("agent "+command.Type), fields)
		}
	}
	// A resume need not name a workspace, so a later agent may work wherever the backend last looked the session up.
	var backends string
	for _, call := range history.Select(log, func(c history.ThtCall) bool { return slices.Contains(c.Args, s.ID) }) {
		switch _, config := (thoth.Call{Args: call.Args}).Flag(p.app.Profile.CLI.ConfigFlags...); {
		case config == "":
		case call.Caller == probe.ByBackend:
			backends = path.Base(config)
		case call.Caller == probe.ByPi && (pis == 1 || path.Base(config) != backends):
			p.note(s.key("agent configuration"), p.masked(path.Base(config)))
		}
	}
}

// disturbed reports whether some step is a fault that may rightly fail the actions of the plain play.
func (p *player) disturbed() bool {
	return slices.ContainsFunc(p.steps, func(step Step) bool {
		ours := func(key string) bool { return strings.HasPrefix(key, "session "+step.Session+" ") }
		isNeighbours := step.Session != "" && !slices.ContainsFunc(slices.Collect(maps.Keys(p.twin)), ours)
		return (step.Kind() == Fault || step.Kind() == Trap) && step.Verb != "noisy_stderr" && step.Verb != "stray" && !isNeighbours
	})
}
