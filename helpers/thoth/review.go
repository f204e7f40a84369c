package thoth

import (
	"context"
	"slices"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/internal/binding"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

// ToolCall is a call that the model can make, with the profile's answers to its dialogs.
type ToolCall struct {
	probe.ToolCall
	operation op.Name
	step      binding.Step
	// answer, if set, turns each of the profile's answers into the one that is sent.
	answer func(any) any
}

func (o Operation) newToolCall(step binding.Step) *ToolCall {
	Prove(step.Tool != "", step.Key, "the subject of %s must be a tool step", o.Name)
	step = o.placeText(step)
	call := &ToolCall{ToolCall: probe.ToolCall{Name: step.Tool, Args: bound(step.Values.Tree(step.Args))(step.Key + ".args")}, step: step}
	call.operation = o.Name
	if call.Args == nil {
		call.Args = map[string]any{}
	}
	if o.vary != nil {
		o.vary(call)
	}
	if o.HomePhase() == LastPhase || o.call.With["phase"] == LastPhase.String() {
		o.app.Record(history.LastPhaseWork{Session: o.session.Name})
	}
	pi := o.session.Agent().Pi
	if offer, at := history.Last(o.app.seen(), func(r history.ModelRequest) bool { return r.Pi == pi }); at >= 0 {
		Prove(slices.Contains(offer.Tools, step.Tool), step.Key+".tool", "Pi offers the model no tool %q, only %q", step.Tool, offer.Tools)
		if unsent := unsentParameters(o.app.Profile, step.Tool, call.Args, offer.Parameters[step.Tool]); len(unsent) > 0 {
			o.app.Trail.Note("%s also takes %s; give that in the profile to have it judged", step.Tool, history.Few(unsent))
		}
	}
	return call
}

// ToolCall runs the steps before the operation's subject, and returns the call that the subject would make.
func (o Operation) ToolCall(ctx context.Context) (call *ToolCall) {
	reply := o.withSubject(ctx, func(_ context.Context, step binding.Step) binding.Reply {
		call = o.newToolCall(step)
		return binding.Reply{}
	})
	if call == nil {
		reply.Must()
	}
	return call
}

// beginTool has the model make a step's call, with a reviewer connected if the tool asks one.
func (o Operation) beginTool(ctx context.Context, step binding.Step) *Turn {
	s := o.session
	s.ready(ctx)
	call := o.newToolCall(step)
	if len(call.step.Answers) > 0 && (s.reviewer == nil || s.reviewer.Ended()) {
		s.reviewer = s.Subscribe(ctx, "")
	}
	return taken(s.BeginCalls(ctx, call))
}

// next waits for the turn's next dialog. It returns nil once the turn is over.
func (t *Turn) next(ctx context.Context) *Dialog {
	s, call := t.session, t.calls[0]
	for {
		t.await(ctx, call.step.Key, call.Name+" to ask the reviewer or end", func() bool { return s.Agent().Asks() })
		if t.Over() {
			return nil
		}
		Prove(len(call.step.Answers) > 0, call.step.Key, "%s asks the reviewer, and the step has no answers", call.Name)
		if dialog := t.awaitDialog(ctx); dialog != nil {
			return dialog
		}
	}
}

// awaitDialog waits for the event that shows the dialog which Pi has opened. It returns nil if Pi stops asking first.
func (t *Turn) awaitDialog(ctx context.Context) (dialog *Dialog) {
	s, app, reconnected := t.session, t.session.app, false
	app.settlesOrStills(ctx, func() int { return len(s.reviewer.All()) }, func() bool {
		ended := s.reviewer.Ended() && !s.reviewer.broken()
		dialog = s.Dialog(nil)
		// A client reconnects when the target ends its stream, as some do a while after the run before.
		if dialog == nil && ended && !reconnected {
			s.reviewer, reconnected = s.Subscribe(ctx, ""), true
		}
		return dialog != nil || !s.Agent().Asks()
	})
	if dialog != nil || !s.Agent().Asks() {
		return dialog
	}
	// An event that looks like the replay of an earlier dialog is a new one if nothing else comes.
	s.forgetDialogs(func(d *Dialog) bool { return d.turn != t })
	dialog = s.Dialog(nil)
	if dialog == nil {
		last, at := history.Last(t.since.arrived(), func(r history.Received) bool { return r.Client == s.reviewer.Name })
		ProveOfTarget(at >= 0, "Pi opened a dialog, and the target sent nothing on the session's event stream%s", s.reviewer.ending())
		app.blameEvent("events.gate", "Pi opened a dialog, but no event met the condition for one; the last event was", last.Event)
	}
	return dialog
}

// Finish answers the tool's remaining dialogs, and returns its result.
func (t *Turn) Finish(ctx context.Context) Reply { return replyOf(t.finish(ctx)) }

func (t *Turn) finish(ctx context.Context) binding.Reply {
	for dialog := t.next(ctx); dialog != nil; dialog = t.next(ctx) {
		dialog.Approve(ctx)
	}
	return t.reply()
}

// Reply is the result of the first call of a turn that is over.
func (t *Turn) Reply() Reply { return replyOf(t.reply()) }

func (t *Turn) reply() binding.Reply {
	call, result := t.calls[0], t.results()[0]
	result.Dialogs, result.Args = t.session.dialogsOf(call), jsonread.JSON(call.Args)
	got := result.Text
	if result.PiDied {
		got = "Pi died"
	} else if result.IsError {
		got = "isError: " + got
	}
	return binding.Reply{OK: !result.IsError && !result.PiDied, Body: result.Text, Detail: result,
		Sent: call.Name + " " + result.Args, Got: got, Key: call.step.Key}
}

// OpenDialog calls a tool, and returns when its first dialog waits for the reviewer.
func (o Operation) OpenDialog(ctx context.Context) (turn *Turn, dialog *Dialog) {
	o.withSubject(ctx, func(ctx context.Context, step binding.Step) binding.Reply {
		turn = o.beginTool(ctx, step)
		dialog = turn.next(ctx)
		if dialog == nil {
			Prove(false, step.Key, "%s showed the reviewer no dialog: %s", step.Tool, o.app.Trail.Clip(turn.Reply().String()))
		}
		return binding.Reply{}
	})
	return turn, dialog
}

// Refuse calls a tool and turns its review down. It reports false when the profile has no refusal for it.
func (o Operation) Refuse(ctx context.Context) (reply Reply, refused bool) {
	reply = o.withSubject(ctx, func(ctx context.Context, step binding.Step) binding.Reply {
		refused = step.Refusal != nil
		if !refused {
			return binding.Reply{}
		}
		step.Answers = []any{step.Refusal}
		return o.beginTool(ctx, step).finish(ctx)
	})
	return reply, refused
}
