package thoth

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
)

// shortestID is the length below which a session's id could be found in any text.
const shortestID = 6

// Agent is the session's Pi. The scripted model holds each request until a verb answers it, so between verbs an agent
// that runs waits for the model.
func (s *Session) Agent() history.Agent { return s.app.seen().Agent(s.Name) }

// Claim takes a Pi that was told no session's name for this one's.
func (s *Session) Claim(pi int) { s.app.Record(history.Claim{Session: s.Name, Pi: pi}) }

// Pis sorts the Pis that were started or given a task since the mark. The session's own were told its id or its question.
// An unclaimed one was told no session's: it is a spare, or the target names the session in a way that does not show.
func (s *Session) Pis(ctx context.Context, since Mark) (own, unclaimed []int) {
	for _, agent := range s.app.History(ctx).Agents() {
		switch {
		case agent.Tasked < since.index:
		case agent.Session == s.Name:
			own = append(own, agent.Pi)
		case agent.Session == "":
			unclaimed = append(unclaimed, agent.Pi)
		}
	}
	return own, unclaimed
}

// Running returns the session's Pi if it has asked the model for a reply since the mark, and otherwise 0.
// An unclaimed Pi counts only while no live Pi is known to be the session's.
func (s *Session) Running(since Mark) int {
	log := s.app.seen()
	var own, unclaimed history.Agent
	for _, agent := range log.Agents() {
		switch {
		case !agent.Ran() || agent.Asked < since.index:
		case agent.Session == s.Name && agent.Asked > own.Asked:
			own = agent
		case agent.Session == "" && len(log.Living(s.Name)) == 0:
			unclaimed = agent
		}
	}
	return cmp.Or(own.Pi, unclaimed.Pi)
}

// Start starts Pi for the session, and returns once its agent waits for the model.
func (s *Session) Start(ctx context.Context) { s.Op(op.StartRuntime).RunAgent(ctx) }

// Prompt sets the agent running again after EndRun.
func (s *Session) Prompt(ctx context.Context) { s.Op(op.Prompt).RunAgent(ctx) }

// RunAgent calls an operation that sets the session's agent running, and returns once that waits for the model.
// The request is still under way then, if the target answers it only when the run ends.
func (o Operation) RunAgent(ctx context.Context) *Pending {
	app, since := o.app, o.app.Mark(ctx)
	request := o.Begin(ctx)
	o.session.awaitAgent(ctx, since, o.Name, request)
	if _, late := app.lease.Traits.AnswersLate.Load(o.Name); !late && !app.Settles(ctx, request.Done) {
		app.lease.Traits.AnswersLate.Store(o.Name, true)
	}
	if request.Done() {
		request.Reply(ctx).Must()
	}
	return request
}

// AwaitRun waits for the agent that an operation has set running since the mark, and takes its Pi as the session's.
func (s *Session) AwaitRun(ctx context.Context, since Mark, cause op.Name) {
	s.awaitAgent(ctx, since, cause, nil)
}

func (s *Session) awaitAgent(ctx context.Context, since Mark, cause op.Name, request *Pending) {
	app, pi, died := s.app, 0, false
	still := stillness(2*app.stillTime(), func() int { return len(since.arrived()) })
	_, limit := app.withinStep(ctx, func() bool {
		if still() && s.Running(since) == 0 && (request == nil || request.Done()) && !history.Has[history.PiStart](app.seen(), nil) {
			return true // The request has been answered, and no Pi is on its way.
		}
		pi = s.Running(since)
		if pi != 0 || request != nil && request.Refused(ctx) {
			return true
		}
		if history.Has[history.Exit](since.arrived(), nil) && (request == nil || request.Done()) {
			own, unclaimed := s.Pis(ctx, since)
			died = len(own)+len(unclaimed) > 0 && len(app.Living(ctx, append(own, unclaimed...))) == 0
		}
		return died
	})
	if pi != 0 {
		s.Claim(pi)
		s.Pi, s.Dir = pi, s.Agent().Dir
		return
	}
	key, output := s.Op(cause).Key(), since.Output(ctx)
	printed := app.Trail.Clip(strings.Join(output[max(0, len(output)-3):], " | "))
	if request != nil && request.Done() {
		request.Reply(ctx).Must()
	} else if request != nil {
		panic(s.Op(cause).unanswered(limit))
	}
	Prove(!died, key, "Pi ended before it asked the scripted model; the backend printed %q", printed)
	Prove(len(Mark{app: app}.StartedPis(ctx)) > 0, "stack.shims.pi",
		"%s started no Pi through the shim; the backend printed %q", cause, printed)
	Prove(false, key, "after %s Pi never asked the scripted model; is the target set to {{model.provider}} and {{model.id}}?", cause)
}

// unanswered is the error of a request that the backend has left open, which no waiver may cover.
func (o Operation) unanswered(limit time.Duration) error {
	problem := string(o.Name) + " had no answer within " + limit.String()
	return &BindingError{Key: o.Key(), Problem: problem, stack: &StackError{Err: errors.New(problem)}}
}

// Wake sets the agent running, whether or not the backend has kept its Pi.
func (s *Session) Wake(ctx context.Context) {
	if !s.app.Alive(ctx, s.Pi) {
		s.Start(ctx)
		return
	}
	mark := s.app.Mark(ctx)
	request := s.Op(op.StartRuntime).Begin(ctx)
	s.app.Await(ctx, "timeouts.step", "start_runtime to be answered", func() bool { return request.Done() || s.Running(mark) != 0 })
	if request.Done() {
		s.app.Quiet(ctx, request.Reply(ctx).Must().Took)
	}
	if own, _ := s.Pis(ctx, mark); s.Running(mark) != 0 || len(own) > 0 || !s.app.Alive(ctx, s.Pi) {
		s.AwaitRun(ctx, mark, op.StartRuntime)
	} else {
		s.Prompt(ctx)
	}
}

// StartSession creates a session through the backend, and returns once its agent waits for the model.
func (a *App) StartSession(ctx context.Context) *Session {
	session := a.Session("", history.Text{})
	request := session.Op(op.StartSession).RunAgent(ctx)
	if request.Done() {
		return session.Identify(request.Reply(ctx))
	}
	session.EndRun(ctx) // The id comes only with the answer.
	session.Identify(request.Reply(ctx).Must()).Prompt(ctx)
	return session
}

// RunningSession returns a new session whose agent waits for the model. Where the profile cannot store one
// through tht, the backend creates it.
func (a *App) RunningSession(ctx context.Context) (session *Session) {
	mark := a.Mark(ctx)
	if err := Catch(func() { session = a.NewSession(ctx) }); err != nil {
		if Catch(func() { session = a.StartSession(ctx) }) != nil {
			panic(err)
		}
	} else if own, _ := session.Pis(ctx, mark); len(own) > 0 {
		session.AwaitRun(ctx, mark, op.CreateSession) // The target has no way to create one without its Pi.
	} else {
		session.Start(ctx)
	}
	return session
}

// AgentAt returns a session in the phase, with its agent running.
func (a *App) AgentAt(ctx context.Context, phase Phase) *Session {
	if phase == FirstPhase {
		return a.RunningSession(ctx)
	}
	session := a.NewSession(ctx)
	session.Reach(ctx, phase)
	session.Start(ctx)
	return session
}
