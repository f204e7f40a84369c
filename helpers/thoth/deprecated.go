package thoth

import (
	"context"
	"net/http"

	"github.com/thothcheck/thothcheck/helpers/events"
	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/stack"
	"github.com/thothcheck/thothcheck/internal/pool"
)

// History is what one connection was sent.
//
// Deprecated: use history.Events, which has the same methods.
type History []events.Event

// Index is the last position of the event, or -1.
func (h History) Index(event events.Event) int { return history.Events(h).Index(event) }

// Equal reports whether both hold the same events in the same order.
func (h History) Equal(other History) bool { return history.Events(h).Equal(history.Events(other)) }

// Among is those of its events that the other history holds too.
func (h History) Among(other History) History {
	return History(history.Events(h).Among(history.Events(other)))
}

// Cursor is the id of the last event.
func (h History) Cursor() string { return history.Events(h).Cursor() }

// Events is what has arrived with an id of its own.
//
// Deprecated: use Numbered.
func (s *Stream) Events() History { return History(s.Numbered()) }

// CatchUp publishes once more, and returns the witness's history and each client's up to that point.
//
// Deprecated: use Session.Compare.
func (s *Session) CatchUp(ctx context.Context, witness *Stream, clients ...func() History) (histories []History) {
	var converted []func() history.Events
	for _, client := range clients {
		converted = append(converted, func() history.Events { return history.Events(client()) })
	}
	for _, got := range s.catchUp(ctx, witness, converted...) {
		histories = append(histories, History(got))
	}
	return histories
}

// Gate is a reviewer's dialog.
//
// Deprecated: use Dialog.
type Gate = Dialog

// In returns the values of a call that is made in the phase.
//
// Deprecated: use Operation.In.
func In(phase Phase) With { return Operation{}.In(phase).call.With }

// OneStackAtATime reports whether two stacks would want the same port of this machine.
//
// Deprecated: only the runner needs this.
func OneStackAtATime(site *stack.Site, p *profile.Profile) bool { return pool.OneStackAtATime(site, p) }

// Try takes an operation by its name.
//
// Deprecated: use Operation.Try.
func (a *App) Try(ctx context.Context, operation string, with With) Reply {
	return a.Op(op.Name(operation)).withValues(with).Try(ctx)
}

// Do takes an operation by its name.
//
// Deprecated: use Operation.Do.
func (a *App) Do(ctx context.Context, operation string, with With) Reply {
	return a.Op(op.Name(operation)).withValues(with).Do(ctx)
}

// Try takes an operation by its name.
//
// Deprecated: use Operation.Try.
func (s *Session) Try(ctx context.Context, operation string, with With) Reply {
	return s.Op(op.Name(operation)).withValues(with).Try(ctx)
}

// Do takes an operation by its name.
//
// Deprecated: use Operation.Do.
func (s *Session) Do(ctx context.Context, operation string, with With) Reply {
	return s.Op(op.Name(operation)).withValues(with).Do(ctx)
}

// Begin takes an operation by its name.
//
// Deprecated: use Operation.Begin.
func (a *App) Begin(ctx context.Context, operation string, with With) *Pending {
	return a.Op(op.Name(operation)).withValues(with).Begin(ctx)
}

// Binds takes an operation by its name.
//
// Deprecated: use Operation.Bound.
func (a *App) Binds(operation string) bool {
	return a.Op(op.Name(operation)).Bound()
}

// Key takes an operation by its name.
//
// Deprecated: use Operation.Key.
func (a *App) Key(operation string) string {
	return a.Op(op.Name(operation)).Key()
}

// HomePhase takes an operation by its name.
//
// Deprecated: use Operation.HomePhase.
func (a *App) HomePhase(operation string) Phase {
	return a.Op(op.Name(operation)).HomePhase()
}

// CallOf takes an operation by its name.
//
// Deprecated: use Operation.ThtWords.
func (a *App) CallOf(operation string) []string {
	return a.Op(op.Name(operation)).ThtWords()
}

// StandingReply takes an operation by its name.
//
// Deprecated: use Operation.StandingReply.
func (a *App) StandingReply(operation string) string {
	return a.Op(op.Name(operation)).StandingReply()
}

// TryAnswered takes an operation by its name.
//
// Deprecated: use Operation.Answered.
func (a *App) TryAnswered(ctx context.Context, operation string, with With, answer probe.Output) Reply {
	return a.Op(op.Name(operation)).withValues(with).Answered(ctx, answer)
}

// TryOn takes an operation by its name.
//
// Deprecated: use Operation.TryOn.
func (a *App) TryOn(ctx context.Context, service, operation string, with With) Reply {
	return a.Op(op.Name(operation)).withValues(with).TryOn(ctx, service)
}

// RequestOf takes an operation by its name.
//
// Deprecated: use Operation.Request.
func (a *App) RequestOf(ctx context.Context, operation string, with With) (request *http.Request) {
	return a.Op(op.Name(operation)).withValues(with).Request(ctx)
}

// SessionFor takes an operation by its name.
//
// Deprecated: use Session.ReadyFor.
func (a *App) SessionFor(ctx context.Context, operation string) *Session {
	return a.NewSession(ctx).ReadyFor(ctx, op.Name(operation))
}

// AwaitAgent takes an operation by its name.
//
// Deprecated: use Session.AwaitRun.
func (s *Session) AwaitAgent(ctx context.Context, since Mark, operation string) {
	s.AwaitRun(ctx, since, op.Name(operation))
}

// Change takes an operation by its name.
//
// Deprecated: use Operation.Sets.
func (s *Session) Change(ctx context.Context, operation, flag string, to bool) {
	s.Op(op.Name(operation)).Sets(ctx, flag, to)
}

// DryRun takes an operation by its name.
//
// Deprecated: use Operation.DryRun.
func (s *Session) DryRun(ctx context.Context, operation string, with With) Sweep {
	return s.Op(op.Name(operation)).withValues(with).DryRun(ctx)
}

// OpenGate takes an operation by its name.
//
// Deprecated: use Operation.OpenDialog.
func (s *Session) OpenGate(ctx context.Context, operation string, with With) (review *Review, gate *Dialog) {
	return s.Op(op.Name(operation)).withValues(with).OpenDialog(ctx)
}

// Refuse takes an operation by its name.
//
// Deprecated: use Operation.Refuse.
func (s *Session) Refuse(ctx context.Context, operation string, with With) (reply Reply, refused bool) {
	return s.Op(op.Name(operation)).withValues(with).Refuse(ctx)
}

// Catches takes an operation by its name.
//
// Deprecated: use Fault.Provoke.
func (f *Fault) Catches(ctx context.Context, operation string, pending *Pending) int {
	return f.awaitVictim(ctx, f.since.app.Op(op.Name(operation)), pending)
}

// Quotes reports whether the events hold something that the session's agent said.
//
// Deprecated: use history.Events.Mention with Said.
func (s *Session) Quotes(sent History) bool { return history.Events(sent).Mention(s.said...) }
