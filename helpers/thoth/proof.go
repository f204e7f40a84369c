package thoth

import (
	"context"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/op"
)

// ProveWorks runs an operation on a new session, with no fault, and raises a BindingError unless it does what it is for.
// It is the control for an operation that was refused, or by which a rule seems broken.
func (a *App) ProveWorks(ctx context.Context, name op.Name) {
	switch name {
	case op.CreateSession:
		a.NewSession(ctx)
	case op.StartSession:
		a.StartSession(ctx)
	case op.StartRuntime, op.Resume:
		a.NewSession(ctx).Op(name).RunAgent(ctx)
	case op.Prompt:
		s := a.RunningSession(ctx)
		s.EndRun(ctx)
		s.Prompt(ctx)
	case op.Events:
		s := a.RunningSession(ctx)
		s.EndRunOn(ctx, s.Subscribe(ctx, ""))
	case op.CurrentPhase, op.CompletePhase:
		a.NewSession(ctx).Reach(ctx, Finished)
	case op.SaveSetting:
		a.Op(name).With("text", Marker("setting")).Do(ctx)
	case op.ReadSetting:
		text := Marker("setting")
		a.Op(op.SaveSetting).With("text", text).Do(ctx)
		if read := a.Op(name).Do(ctx); read.Text("text") != text {
			read.Blame("it does not read what save_setting has just stored")
		}
	default:
		s := a.NewSession(ctx)
		s.ProveWorks(ctx, name)
		if name == op.Reopen {
			Prove(s.Ledger(ctx).Reopenings > 0, s.Op(op.Ledger).Key(), "after a reopen the ledger reads as having no reopening")
		}
	}
}

// ProveWorks is the same for an operation on this session, which must be open, and not past the operation's phase.
func (s *Session) ProveWorks(ctx context.Context, name op.Name) {
	operation := s.ReadyFor(ctx, name).Op(name)
	switch name {
	case op.Ledger:
		s.Ledger(ctx)
	case op.Artifacts:
		s.Reach(ctx, LastPhase)
		Prove(len(s.Artifacts(ctx)) > 0, operation.Key(), "a session at %s reads as having no artifact", LastPhase)
	case op.AddBatch:
		before := s.Ledger(ctx).Decisions
		operation.AtHome().With("last_item", s.app.RenderValue("batch.good", s.app.Profile.Batch.Good, nil)).Do(ctx)
		Prove(s.Ledger(ctx).Decisions > before, s.Op(op.Ledger).Key(), "after add_batch the ledger reads as having no more decisions")
	case op.Status:
		if status := operation.Do(ctx); status.Flag("finalized") || status.Flag("archived") {
			status.Blame("a new session reads as finalized or archived")
		}
	case op.Finalize:
		operation.Sets(ctx, "finalized", true)
	case op.Archive, op.MarkArchived:
		operation.Sets(ctx, "archived", true)
	case op.Unarchive:
		s.ProveWorks(ctx, op.Archive)
		operation.Sets(ctx, "archived", false)
	case op.Delete:
		reply := operation.Do(ctx)
		if list := s.app.Op(op.ListSessions); list.Bound() && s.IsIn(list.Do(ctx).Body) {
			reply.Blame("the session is still listed after")
		}
	case op.Reopen:
		to := ParsePhase(s.app.Profile.Reopen.To)
		s.Reach(ctx, to+2) // From the very next phase, any step back would do.
		if reply := operation.In(to).Do(ctx); s.Phase(ctx) != to {
			reply.Blame("the session is not at " + to.String() + " after")
		}
	default:
		operation.AtHome().Do(ctx)
	}
}

// IsIn reports whether the text holds the session's id, if that is long enough to tell.
func (s *Session) IsIn(text string) bool {
	return len(s.ID) >= shortestID && strings.Contains(text, s.ID)
}
