package thoth

import (
	"context"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

// maxDialogs ends a review in which the tool keeps asking because it does not accept the answer.
const maxDialogs = 16

// Dialog is a question as the reviewer was shown it.
type Dialog struct {
	// ID is the id that the event gave it, as text.
	ID string

	turn *Turn
	call *ToolCall
	// nth counts the call's dialogs before it, and with holds the values for its answer.
	nth  int
	with With
	// eventID and connection say how it was shown. sent is the place in the history of its first answer, or 0.
	eventID          string
	connection, sent int
	// answers is how many Pi had had when it was shown.
	answers int
}

// Dialog returns the newest dialog of the last review that has had no answer, as the client was shown it, or with nil as
// any of the session's was. It does not wait, and returns nil if there is none.
func (s *Session) Dialog(on *Stream) *Dialog {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := s.lastDialog(); last != nil && last.sent == 0 || s.review == nil {
		return last
	}
	log := s.app.seen()
	for at := len(log) - 1; at >= s.review.since.index; at-- {
		event, _ := log[at].(history.Received)
		if !event.Asks || on != nil && event.Client != on.Name || showsStatus(log, event) {
			continue
		}
		connected, connection := history.Last(log[:at], func(c history.Connected) bool { return c.Client == event.Client })
		if connected.Session != s.Name {
			continue
		}
		dialog := s.review.newDialog(event, connection)
		if !slices.ContainsFunc(s.dialogs, func(known *Dialog) bool { return known.isShownBy(dialog, at) }) {
			dialog.nth = countFunc(s.dialogs, func(d *Dialog) bool { return d.call == dialog.call })
			Prove(dialog.nth < maxDialogs, dialog.call.step.Key+".answers",
				"%s has asked %d times; it seems not to accept the answer", dialog.call.Name, dialog.nth)
			s.dialogs = append(s.dialogs, dialog)
			return dialog
		}
	}
	return nil
}

// isShownBy reports whether an event at that place shows this dialog again. A tool may ask anew under the same id.
func (d *Dialog) isShownBy(other *Dialog, at int) bool {
	if d.connection == other.connection {
		return d.ID == other.ID && d.turn == other.turn && at < d.sent
	}
	return d.ID == other.ID && d.eventID == other.eventID
}

// LastDialog is the last review's newest dialog that a client was shown, whether or not it still waits.
func (s *Session) LastDialog() *Dialog {
	if dialog := s.Dialog(nil); dialog != nil {
		return dialog
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lastDialog()
}

func (s *Session) lastDialog() *Dialog {
	if count := len(s.dialogs); count > 0 && s.dialogs[count-1].turn == s.review {
		return s.dialogs[count-1]
	}
	return nil
}

// ForgetLostAnswers lets Dialog return again each one whose answer never reached Pi.
func (s *Session) ForgetLostAnswers() { s.forgetDialogs(func(d *Dialog) bool { return !d.Reached() }) }

func (s *Session) forgetDialogs(which func(*Dialog) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dialogs = slices.DeleteFunc(s.dialogs, which)
}

func (s *Session) dialogsOf(call *ToolCall) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return countFunc(s.dialogs, func(d *Dialog) bool { return d.call == call })
}

func countFunc[T any](items []T, counts func(T) bool) int {
	return len(items) - len(slices.DeleteFunc(slices.Clone(items), counts))
}

// showsStatus reports whether the event passes on one of Pi's requests that is no dialog.
func showsStatus(log history.Log, event history.Received) bool {
	return history.Has(log, func(u history.UIRequest) bool {
		return !u.Dialog && len(u.ID) > shortestID && strings.Contains(event.Data, strings.Trim(u.ID, `"`))
	})
}

func (t *Turn) newDialog(event history.Received, connection int) *Dialog {
	app, document := t.session.app, Document(event.Event)
	Prove(app.Profile.Events.GateID != "", "events.gate_id", "the profile does not set events.gate_id")
	id, err := jsonread.Read(app.Profile.Events.GateID, document)
	if err != nil {
		app.blameEvent("events.gate_id", err.Error(), event.Event)
	}
	call := t.asker(event.Data)
	return &Dialog{ID: jsonread.Text(id), turn: t, call: call, with: call.step.Values.With("gate", document).With("gate_id", id),
		eventID: event.ID, connection: connection, answers: t.answered()}
}

// asker is the call that a dialog is of: among those that are open, the one whose arguments the event shows most of.
func (t *Turn) asker(event string) *ToolCall {
	likelihood := func(call *ToolCall) (score int) {
		if len(call.step.Answers) == 0 {
			return -1
		}
		if !t.isOpen(call) {
			return 0
		}
		walk("", call.Args, func(_ string, value any) {
			if text, _ := value.(string); strings.Contains(event, text) {
				score += len(text)
			}
		})
		return score + 1
	}
	return slices.MaxFunc(t.calls, func(a, b *ToolCall) int { return likelihood(a) - likelihood(b) })
}

// answered counts the answers that have reached the turn's Pi during it.
func (t *Turn) answered() int {
	log := t.session.app.seen()
	return len(history.Select(log[t.since.index:], func(c history.Command) bool { return c.Pi == t.pi && log.AnswersDialog(c) }))
}

// Reached reports whether an answer has reached Pi since the dialog was shown.
func (d *Dialog) Reached() bool { return d.turn.answered() > d.answers }

// Answer is the request that sends the profile's answer to the dialog. It can be sent again later.
func (d *Dialog) Answer() Operation {
	answers := d.call.step.Answers
	return d.answerWith(answers[min(d.nth, len(answers)-1)], ".answers")
}

// Refusal is the request that sends the profile's refusal.
func (d *Dialog) Refusal() Operation {
	Prove(d.call.step.Refusal != nil, d.call.step.Key, "the profile gives no refusal for %s", d.call.Name)
	return d.answerWith(d.call.step.Refusal, ".refusal")
}

func (d *Dialog) answerWith(template any, key string) Operation {
	answer := bound(d.with.Tree(template))(d.call.step.Key + key)
	if d.call.answer != nil {
		answer = d.call.answer(answer)
	}
	request := d.turn.session.Op(op.Answer)
	for name, value := range d.with.With("answer", answer) {
		request = request.With(name, value)
	}
	request.dialog = d
	return request
}

func (d *Dialog) noteSent(at int) {
	d.turn.session.mu.Lock()
	defer d.turn.session.mu.Unlock()
	if d.sent == 0 {
		d.sent = at
	}
}

// Approve answers the dialog, and proves that the answer reaches Pi.
func (d *Dialog) Approve(ctx context.Context) {
	app := d.turn.session.app
	reply := d.Answer().Try(ctx)
	died := func() bool { return !app.Alive(ctx, d.turn.pi) }
	if !reply.OK && !app.Within(ctx, promptAnswer, died) {
		reply.Must()
	}
	if !app.settlesOrStills(ctx, func() int { return len(app.seen()) }, func() bool { return d.Reached() || died() }) {
		reply.Blame("the answer never reached Pi")
	}
	if !d.Reached() {
		app.awaitExits(ctx)
	}
}
