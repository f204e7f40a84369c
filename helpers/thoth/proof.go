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
	case op.Ledger:
		a.NewSession(ctx).Ledger(ctx)
	case op.Artifacts:
		s := a.NewSession(ctx)
		s.Reach(ctx, LastPhase)
		Prove(len(s.Artifacts(ctx)) > 0, s.Op(name).Key(), "a session at %s reads as having no artifact", LastPhase)
	case op.AddBatch:
		s := a.NewSession(ctx).ReadyFor(ctx, name)
		before := s.Ledger(ctx).Decisions
		s.Op(name).AtHome().With("last_item", a.RenderValue("batch.good", a.Profile.Batch.Good, nil)).Do(ctx)
		Prove(s.Ledger(ctx).Decisions > before, s.Op(op.Ledger).Key(), "after add_batch the ledger reads as having no more decisions")
	case op.Status:
		status := a.NewSession(ctx).Op(name).Do(ctx)
		Prove(!status.Flag("finalized") && !status.Flag("archived"), a.Op(name).Key(), "a new session reads as finalized or archived")
	case op.Finalize:
		a.NewSession(ctx).Finalize(ctx)
	case op.Archive:
		a.NewSession(ctx).Op(name).Sets(ctx, "archived", true)
	case op.Unarchive:
		s := a.NewSession(ctx)
		s.Op(op.Archive).Do(ctx)
		s.Op(name).Sets(ctx, "archived", false)
	case op.Delete:
		s := a.NewSession(ctx)
		reply := s.Op(name).Do(ctx)
		if list := a.Op(op.ListSessions); list.Bound() && s.IsIn(list.Do(ctx).Body) {
			reply.Blame("the session is still listed after")
		}
	case op.SaveSetting:
		a.Op(name).With("text", Marker("setting")).Do(ctx)
	case op.ReadSetting:
		text := Marker("setting")
		a.Op(op.SaveSetting).With("text", text).Do(ctx)
		if read := a.Op(name).Do(ctx); read.Text("text") != text {
			read.Blame("it does not read what save_setting has just stored")
		}
	case op.Reopen:
		s, to := a.NewSession(ctx), ParsePhase(a.Profile.Reopen.To)
		s.Reach(ctx, to+1)
		s.Op(name).In(to).Do(ctx)
		Prove(s.Phase(ctx) == to, s.Op(name).Key(), "after reopening %s the session is at %s", to, s.Phase(ctx))
		Prove(s.Ledger(ctx).Reopenings > 0, s.Op(op.Ledger).Key(), "after a reopen the ledger reads as having no reopening")
	default:
		a.NewSession(ctx).ReadyFor(ctx, name).Op(name).AtHome().Do(ctx)
	}
}

// IsIn reports whether the text holds the session's id, if that is long enough to tell.
func (s *Session) IsIn(text string) bool {
	return len(s.ID) >= shortestID && strings.Contains(text, s.ID)
}
