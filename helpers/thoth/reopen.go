package thoth

import (
	"context"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
)

// Walk completes phases until the session is in the goal or past it, and returns the first refusal if there is one.
// It records the artifacts on entering each phase, which tells a later reopen whose they are.
func (s *Session) Walk(ctx context.Context, goal Phase) Reply {
	reply := Reply{OK: true}
	if goal <= FirstPhase {
		return reply
	}
	enter := func(phase Phase) {
		// Without them a reopen is judged by less, and its own reading of them says what is wrong.
		_ = Catch(func() { s.app.Record(history.Entered{Session: s.Name, Phase: phase, Artifacts: s.Artifacts(ctx)}) })
	}
	phase := s.Phase(ctx)
	if phase < goal && !history.Has[history.ToolEnd](s.app.seen(), nil) {
		enter(phase)
	}
	for ; phase < goal && reply.OK; phase++ {
		reply = s.Op(op.CompletePhase).In(phase).AnyStepMayFail().Try(ctx)
		if reply.OK {
			enter(phase + 1)
		}
	}
	return reply
}

// BeforeReopen loads the session, and reads the state from which it is about to be reopened.
func (s *Session) BeforeReopen(ctx context.Context, to Phase) history.Reopen {
	s.Op(op.LoadSession).Do(ctx)
	return s.app.seen().Reopen(s.Name, to, s.State(ctx))
}

// Recover reads a session that has just been loaded after a reopen, loads it again, and records what it came to.
func (s *Session) Recover(ctx context.Context, reopen history.Reopen) history.Recovery {
	recovery := history.Recovery{Reopen: reopen, Loaded: s.State(ctx)}
	s.Op(op.LoadSession).Do(ctx)
	recovery.Reloaded = s.Stored(ctx)
	s.app.Trail.Saw("once loaded, the session is at %s with the artifacts %q; before the reopen it had %q",
		recovery.Loaded.Phase, recovery.Loaded.Names(), reopen.Before.Names())
	s.app.Record(recovery)
	return recovery
}
