package vary

import (
	"context"
	"slices"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// Scene is the target under one value of each of a check's axes. Its verbs do what those values ask, and often nothing.
type Scene struct {
	*thoth.App
	// Session is the one that the story is about, and Neighbour the other live one, if there is company.
	Session, Neighbour *thoth.Session

	values Set
	plain  bool
	// unheeded holds the departures that the story has not asked about.
	unheeded Set
}

// NewScene returns the scene that departs from the plain one in that way.
func NewScene(app *thoth.App, axes []Axis, departures Set) *Scene {
	s := &Scene{App: app, values: slices.Clone(departures), plain: len(departures) == 0, unheeded: departures}
	for _, axis := range axes {
		if len(departures.Without(axis...)) == len(departures) {
			s.values = append(s.values, axis[0])
		}
	}
	return s
}

// Has reports whether the circumstance holds.
func (s *Scene) Has(value Value) bool {
	s.unheeded = s.unheeded.Without(value)
	return slices.Contains(s.values, value)
}

// Plain reports whether this is the usual case.
func (s *Scene) Plain() bool { return s.plain }

// Unheeded lists the circumstances that have had no effect on the story, and so were not judged.
func (s *Scene) Unheeded() Set { return s.unheeded }

// Times is how often the story does its deed.
func (s *Scene) Times() int {
	if s.Has(Again) {
		return 2
	}
	return 1
}

// Store gives the scene a new session with no Pi.
func (s *Scene) Store(ctx context.Context) {
	s.Session = s.NewSession(ctx)
	if s.Has(Reopened) {
		s.Session.Reach(ctx, thoth.FirstPhase+1)
		s.Session.Op(op.Reopen).In(thoth.FirstPhase).Do(ctx)
	}
}

// Open gives the scene a new session whose agent runs.
func (s *Scene) Open(ctx context.Context) {
	if s.Has(Stored) || !s.Has(Created) {
		s.Session = s.RunningSession(ctx)
	} else {
		s.Session = s.StartSession(ctx)
	}
}

// Begin is Open, and then the session's past and its company.
func (s *Scene) Begin(ctx context.Context) {
	s.Open(ctx)
	if s.Interrupt(ctx) {
		s.Session.Start(ctx)
	}
	s.Join(ctx)
}

// Interrupt ends the session's Pi, or restarts the backend. It reports whether the scene has such a past.
func (s *Scene) Interrupt(ctx context.Context) bool {
	switch {
	case s.Has(PiReplaced):
		s.killPi(ctx)
	case s.Has(BackendKilled):
		s.RestartBackend(ctx)
	case s.Has(BackendStopped):
		s.Terminate(ctx).Lift(ctx)
	default:
		return false
	}
	return true
}

func (s *Scene) killPi(ctx context.Context) {
	s.Kill(ctx, s.Session.Pi)
	s.AwaitIdle(ctx)
}

// Join starts the neighbour, unless that is running.
func (s *Scene) Join(ctx context.Context) {
	if !s.Has(Beside) || s.Neighbour != nil && s.Alive(ctx, s.Neighbour.Pi) {
		return
	}
	ran := s.Session != nil && s.Alive(ctx, s.Session.Pi)
	s.Neighbour = s.RunningSession(ctx)
	if ran && !s.Alive(ctx, s.Session.Pi) {
		panic(history.Inapplicable("the target runs one session at a time"))
	}
}

// NeighbourLives reports whether the neighbour, if there is one, has kept its Pi.
func (s *Scene) NeighbourLives(ctx context.Context) bool {
	if s.Neighbour == nil || s.Alive(ctx, s.Neighbour.Pi) {
		return true
	}
	s.Session = s.RunningSession(ctx)
	s.Join(ctx) // The control: two sessions can be live at once.
	return false
}

// Rest takes a running session to what it is doing when the story's deed comes.
func (s *Scene) Rest(ctx context.Context) {
	switch {
	case s.Has(Idle):
		s.Session.EndRun(ctx)
		s.AwaitIdle(ctx)
	case s.Has(AtDialog):
		s.Session.ReadyFor(ctx, op.ReviewerSelect).Op(op.ReviewerSelect).AtHome().OpenDialog(ctx)
	case s.Has(PiDead):
		s.killPi(ctx)
	}
}

// Fault returns a lasting failure, of a tht call or a command of Pi's, as it is in this scene.
func (s *Scene) Fault(rule probe.Rule) probe.Rule {
	switch {
	case s.Has(Once):
		rule.Lasting, rule.Times = false, 1
	case s.Has(Garbled):
		rule.AfterReal, rule.Reply = true, &probe.Output{Stdout: "DeprecationWarning: {"}
	case rule.RPC != "" && (s.Has(Hanging) || s.Has(Crashing)):
		rule.Silence = true
	case s.Has(Hanging):
		rule.Reply, rule.Hang = nil, true
	}
	return rule
}

// Strike clears the scene away, so that the next one owes nothing to it.
func (s *Scene) Strike(ctx context.Context) {
	for _, fault := range s.Faults() {
		fault.Lift(ctx)
	}
	if s.Session != nil {
		s.RenewBackend(ctx)
	}
}
