package thoth

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
)

// shortestID is the length below which a session's id could be found in any text.
const shortestID = 6

// agent is a session's Pi. The scripted model holds each request until a verb answers it, so between
// verbs the agent is running, and waiting for the model.
type agent struct {
	// Pi is the process, or 0 before the session has had one.
	Pi int
	// Dir is that process's working folder.
	Dir string

	// busy is set from a reply of the model's until its tool calls have ended.
	busy  bool
	ended bool
	// dialogs is the stream on which the reviewer is shown them. shown identifies those so far, and old those
	// from before that stream was opened, which it may still replay.
	dialogs    *Stream
	shown, old []string
	said       []string
}

// knownTo reports whether the Pi was told this session's question or its id.
func (s *Session) knownTo(pi int) bool {
	names := []string{s.Question}
	if len(s.ID) >= shortestID {
		names = append(names, s.ID)
	}
	return Mark{app: s.app}.arrived().Knows(pi, names...)
}

func (s *Session) owns(pi int) bool { return pi == s.Pi || s.knownTo(pi) }

func (a *App) unclaimed(pi int) bool {
	return !slices.ContainsFunc(a.tracked(), func(s *Session) bool { return s.owns(pi) })
}

// Pis sorts the Pis that were started or given a task since the mark. The session's own were told its id or its question.
// An unclaimed one was told no session's: it is a spare, or the target names the session in a way that does not show.
func (s *Session) Pis(ctx context.Context, since Mark) (own, unclaimed []int) {
	pis := since.StartedPis(ctx)
	for _, command := range history.Select[history.Command](since.arrived(), nil) {
		// Reading a Pi's state, or acknowledging its status, gives it no task.
		if !strings.HasPrefix(command.Type, "get_") && command.Type != "extension_ui_response" && !slices.Contains(pis, command.Pi) {
			pis = append(pis, command.Pi)
		}
	}
	for _, pi := range pis {
		if s.owns(pi) {
			own = append(own, pi)
		} else if s.app.unclaimed(pi) {
			unclaimed = append(unclaimed, pi)
		}
	}
	return own, unclaimed
}

// Running returns the session's Pi if it has asked the model for a reply since the mark, and otherwise 0.
// An unclaimed Pi counts only while no live Pi is known to be the session's.
func (s *Session) Running(since Mark) int {
	requests := history.Select[history.ModelRequest](since.arrived(), nil)
	for _, request := range slices.Backward(requests) {
		if s.owns(request.Pi) {
			return request.Pi
		}
	}
	log := Mark{app: s.app}.arrived()
	for _, request := range requests {
		if s.app.unclaimed(request.Pi) && len(history.Select(log, func(p history.PiStart) bool { return !log.Exited(p.Pi) && s.knownTo(p.Pi) })) == 0 {
			return request.Pi
		}
	}
	return 0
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
	if _, late := app.traits.answersLate.Load(o.Name); !late && !app.Settles(ctx, request.Done) {
		app.traits.answersLate.Store(o.Name, true)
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
	still := app.stillness(2*stillTime, func() int { return len(since.arrived()) })
	_, limit := app.withinStep(ctx, func() bool {
		if still() && s.Running(since) == 0 && (request == nil || request.Done()) && len(history.Select[history.PiStart](Mark{app: app}.arrived(), nil)) == 0 {
			return true // The request has been answered, and no Pi is on its way.
		}
		if pi = s.Running(since); pi != 0 || request != nil && request.Refused(ctx) {
			return true
		}
		if len(history.Select[history.Exit](since.arrived(), nil)) > 0 && (request == nil || request.Done()) {
			own, unclaimed := s.Pis(ctx, since)
			died = len(own)+len(unclaimed) > 0 && len(app.Living(ctx, append(own, unclaimed...))) == 0
		}
		return died
	})
	if pi != 0 {
		s.Pi, s.busy, s.ended = pi, false, false
		for _, start := range history.Select(Mark{app: app}.arrived(), func(p history.PiStart) bool { return p.Pi == pi }) {
			s.Dir = start.Dir
		}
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
	Prove(len(Mark{app: app}.StartedPis(ctx)) > 0, "stack.shims.pi", "%s started no Pi through the shim; the backend printed %q", cause, printed)
	Prove(false, key, "after %s Pi never asked the scripted model; is the target set to {{model.provider}} and {{model.id}}?", cause)
}

// unanswered is the error of a request that the backend has left open, which no waiver may cover.
func (o Operation) unanswered(limit time.Duration) error {
	problem := string(o.Name) + " had no answer within " + limit.String()
	return &BindingError{Key: o.Key(), Problem: problem, stack: &StackError{Err: errors.New(problem)}}
}

// Wake sets the agent running, whether or not the backend has kept its Pi.
func (s *Session) Wake(ctx context.Context) {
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

// BeginSession asks the backend for a new session, and does not wait. Adopt gives the session its id.
func (a *App) BeginSession(ctx context.Context) (*Session, *Pending) {
	session := a.newSession()
	return session, session.Op(op.StartSession).AnyStepMayFail().Begin(ctx)
}

// Adopt takes the session's id from the answer to BeginSession, and reports whether that has one.
func (s *Session) Adopt(created Reply) bool {
	return created.Has("session") && s.identify(created) != nil
}

// StartSession creates a session through the backend, and returns once its agent waits for the model.
func (a *App) StartSession(ctx context.Context) *Session {
	session := a.newSession()
	request := session.Op(op.StartSession).RunAgent(ctx)
	if request.Done() {
		return session.identify(request.Reply(ctx))
	}
	session.EndRun(ctx) // The id comes only with the answer.
	session.identify(request.Reply(ctx).Must()).Prompt(ctx)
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
