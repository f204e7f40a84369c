package thoth

import (
	"context"

	"github.com/thothcheck/thothcheck/helpers/probe"
)

// sharedAgent is a running session that the checks of one group take turns with, as the rows of a table do.
type sharedAgent struct {
	group   string
	session *Session
	// start is a snapshot from when its agent first ran, in that phase.
	start int
	phase Phase
}

// ShareAgent lets AgentAt hand over the agent of the last check, if that one was of the same group and
// passed. It goes before Boot.
func (a *App) ShareAgent(group string) {
	a.group = group
}

// AgentAt returns a session in the phase, with its agent running.
func (a *App) AgentAt(ctx context.Context, phase Phase) *Session {
	if shared := a.stack.shared; shared != nil && shared.phase == phase {
		raise(a.probe().Restore(ctx, shared.start))
		shared.session.Reach(ctx, phase)
		return shared.session
	} else if shared != nil {
		a.RestartBackend(ctx)
	}
	session := a.NewSession(ctx)
	session.Reach(ctx, phase)
	session.Start(ctx)
	if a.group != "" {
		a.stack.shared = &sharedAgent{a.group, session, must(a.probe().Snapshot(ctx)), phase}
	}
	return session
}

// rejoin takes the stack over as the last check left it, if its agent is this group's and waits for the model.
func (a *App) rejoin(ctx context.Context, held *seeded) bool {
	shared := held.shared
	if shared == nil || shared.group != a.group || held.suspect || len(held.undo) > 0 {
		return false
	}
	session, last := shared.session, shared.session.app
	if session.busy || session.ended || Catch(func() { Prove(last.Alive(ctx, session.Pi), "stack", "Pi has gone") }) != nil ||
		held.Probe.Forget(ctx, shared.start) != nil {
		return false
	}
	// The request that Pi is waiting on says which tools it has.
	asked := Mark{app: last}.seen(ofKind(probe.KindModel, session.Pi))
	a.attach(ctx, held, asked[len(asked)-1:])
	if session.gates != nil {
		session.answered = append(session.answered, session.gates.Events()...)
	}
	session.app, session.gates, session.subscribers, a.session = a, nil, 0, session
	a.Trail.Alias(session.ID, "<session>")
	a.Trail.Note("this check took over the running agent of the one before it; --isolate spec gives it one of its own")
	return true
}
