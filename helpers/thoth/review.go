package thoth

import (
	"context"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/events"
	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/internal/binding"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

// maxDialogs ends a review in which the tool keeps asking because it does not accept the answer.
const maxDialogs = 16

// Review is a call of one of the gate extension's tools that is under way.
type Review struct {
	session *Session
	step    binding.Step
	call    probe.ToolCall
	since   Mark
	// answer turns each of the profile's answers into the one that is sent.
	answer func(any) any
	// waiting is the dialog that has no answer yet, if any.
	waiting *Dialog
	// shown counts the dialogs so far, and cursor is where the next one's event is looked for.
	shown, cursor int
	result        *ToolResult
}

// Dialog is a question as the reviewer was shown it, with the profile's answer to it.
type Dialog struct {
	// ID is the id that the event gave it, as text.
	ID     string
	review *Review
	with   With
}

func (s *Session) beginTool(ctx context.Context, step binding.Step, vary variation) *Review {
	args := bound(step.Values.Tree(step.Args))(step.Key + ".args")
	if args == nil {
		args = map[string]any{}
	}
	review := &Review{session: s, step: step, call: probe.ToolCall{ID: Marker("call"), Name: step.Tool, Args: args}, answer: func(a any) any { return a }}
	if vary != nil {
		vary(review)
	}
	s.ready(ctx)
	requests := history.Select(Mark{app: s.app}.arrived(), func(r history.ModelRequest) bool { return r.Pi == s.Pi })
	offer := requests[len(requests)-1]
	Prove(slices.Contains(offer.Tools, step.Tool), step.Key+".tool", "Pi offers the model no tool %q, only %q", step.Tool, offer.Tools)
	if unsent := unsentParameters(s.app.Profile, step.Tool, args, offer.Parameters[step.Tool]); len(unsent) > 0 {
		s.app.Trail.NotJudged("what %s does with %s: the profile never sends that", step.Tool, strings.Join(unsent, ", "))
	}
	if len(step.Answers) > 0 {
		if s.dialogs == nil || s.dialogs.Ended() {
			s.followDialogs(ctx)
		}
		review.cursor = len(s.dialogs.All())
	}
	review.since = s.say(ctx, probe.Turn{Calls: []probe.ToolCall{review.call}})
	return review
}

// followDialogs opens a new stream, on which the dialogs shown so far may be replayed.
func (s *Session) followDialogs(ctx context.Context) {
	s.dialogs, s.old = s.Subscribe(ctx, ""), slices.Clone(s.shown)
}

// next waits for the tool's next dialog, or for its end.
func (r *Review) next(ctx context.Context) {
	s, app := r.session, r.session.app
	app.Await(ctx, r.step.Key, r.call.Name+" to ask the reviewer or end", func() bool {
		if results, over := s.results(ctx, r.since, []probe.ToolCall{r.call}); over {
			r.result = &results[0]
			return true
		}
		return r.shown < len(history.Select(r.since.arrived(), func(u history.UIRequest) bool { return u.Pi == s.Pi && u.Dialog }))
	})
	if r.waiting = nil; r.result != nil {
		return
	}
	Prove(len(r.step.Answers) > 0, r.step.Key, "%s asks the reviewer, and the step has no answers", r.call.Name)
	Prove(r.shown < maxDialogs, r.step.Key+".answers", "%s has asked %d times; it seems not to accept the answer", r.call.Name, r.shown)
	event, shown := r.dialogEvent(ctx)
	if !shown {
		r.result = &ToolResult{PiDied: true}
		return
	}
	Prove(app.Profile.Events.GateID != "", "events.gate_id", "the profile does not set events.gate_id")
	id, err := jsonread.Read(app.Profile.Events.GateID, Document(event))
	if err != nil {
		app.blameEvent("events.gate_id", err.Error(), event)
	}
	with := r.step.Values.With("gate", Document(event)).With("gate_id", id)
	with["answer"] = r.answer(bound(with.Tree(r.step.Answers[min(r.shown, len(r.step.Answers)-1)]))(r.step.Key + ".answers"))
	r.waiting = &Dialog{ID: jsonread.Text(id), review: r, with: with}
	r.shown++
}

// dialogEvent waits for the event that shows the dialog that Pi has opened. It reports false if Pi dies first.
func (r *Review) dialogEvent(ctx context.Context) (event events.Event, shown bool) {
	s, app := r.session, r.session.app
	from, repeat, reconnected := r.cursor, -1, false
	app.settlesOrStills(ctx, func() int { return len(s.dialogs.All()) }, func() bool {
		// A client reconnects when the target ends its stream, as some do a while after the run before.
		if !reconnected && s.dialogs.Ended() && !s.dialogs.broken() && r.cursor == len(s.dialogs.All()) {
			s.followDialogs(ctx)
			from, r.cursor, repeat, reconnected = 0, 0, -1, true
		}
		for all := s.dialogs.All(); r.cursor < len(all) && !shown; r.cursor++ {
			if event = all[r.cursor]; jsonread.Holds(app.Profile.Events.Gate, Document(event)) && !r.showsStatus(event) {
				// One that was shown before is being replayed, unless nothing else comes.
				old := slices.Index(s.old, r.identify(event))
				if repeat, shown = r.cursor, old < 0; !shown {
					s.old = s.old[old+1:]
				}
			}
		}
		return shown || r.since.arrived().Exited(s.Pi)
	})
	switch {
	case repeat >= 0 && !r.since.arrived().Exited(s.Pi):
		event, shown = s.dialogs.All()[repeat], true
		s.shown = append(s.shown, r.identify(event))
	case !r.since.arrived().Exited(s.Pi):
		ProveOfTarget(r.cursor > from, "Pi opened a dialog, and the target sent nothing on the session's event stream%s", s.dialogs.ending())
		app.blameEvent("events.gate", "Pi opened a dialog, but no event met the condition for one; the last event was", event)
	}
	return event, shown && !r.since.arrived().Exited(s.Pi)
}

// identify names a dialog's event by its own id and the dialog's, which stay the same in a replay.
func (r *Review) identify(event events.Event) string {
	id, _ := jsonread.Read(r.session.app.Profile.Events.GateID, Document(event)) // next reports a path that selects nothing.
	return event.ID + " " + jsonread.JSON(id)
}

// showsStatus reports whether the event passes on one of Pi's requests that is no dialog.
func (r *Review) showsStatus(event events.Event) bool {
	return len(history.Select(Mark{app: r.session.app}.arrived(), func(u history.UIRequest) bool {
		return !u.Dialog && len(u.ID) > shortestID && strings.Contains(event.Data, strings.Trim(u.ID, `"`))
	})) > 0
}

// Finish answers the tool's remaining dialogs, and returns its result.
func (r *Review) Finish(ctx context.Context) Reply {
	reply := r.finish(ctx)
	reply.Key = r.step.Key
	return replyOf(reply)
}

func (r *Review) finish(ctx context.Context) binding.Reply {
	for r.result == nil {
		if r.waiting != nil {
			r.Approve(ctx)
		}
		r.next(ctx)
	}
	result := *r.result
	result.Dialogs, result.Gates, result.Args = r.shown, r.shown, jsonread.JSON(r.call.Args)
	got := result.Text
	if result.PiDied {
		got = "Pi died"
	} else if result.IsError {
		got = "isError: " + got
	}
	return binding.Reply{OK: !result.IsError && !result.PiDied, Body: result.Text, Detail: result, Sent: r.call.Name + " " + result.Args, Got: got}
}

// Approve answers the waiting dialog, and proves that the answer reaches Pi.
func (r *Review) Approve(ctx context.Context) {
	app, mark := r.session.app, r.session.app.Mark(ctx)
	reply := r.waiting.Answer(ctx)
	died := func() bool { return !app.Alive(ctx, r.session.Pi) }
	if !reply.OK && !app.Within(ctx, promptAnswer, died) {
		reply.Must()
	}
	if !app.settlesOrStills(ctx, func() int { return len(mark.arrived()) }, func() bool { return len(mark.Answers(ctx)) > 0 || died() }) {
		reply.Blame("the answer never reached Pi")
	}
}

// Answer sends the profile's answer to this dialog. It can be sent again later.
func (d *Dialog) Answer(ctx context.Context) Reply {
	if d.review.waiting == d {
		d.review.waiting = nil
	}
	return d.review.session.Op(op.Answer).withValues(d.with).Try(ctx)
}

// AnswerWithoutID sends the same answer with the dialog's id left out.
func (d *Dialog) AnswerWithoutID(ctx context.Context) Reply {
	return d.review.session.Op(op.Answer).withValues(d.with).With("gate_id", nil).Try(ctx)
}

func (o Operation) withValues(with With) Operation {
	for name, value := range with {
		o = o.With(name, value)
	}
	return o
}

// OpenDialog calls a tool, and returns when its first dialog waits for the reviewer.
func (o Operation) OpenDialog(ctx context.Context) (review *Review, dialog *Dialog) {
	o.withSubject(ctx, func(ctx context.Context, step binding.Step) binding.Reply {
		Prove(step.Tool != "", step.Key, "this operation's subject must be a tool step")
		review = o.session.beginTool(ctx, step, o.vary)
		if review.next(ctx); review.waiting == nil {
			Prove(false, step.Key, "%s showed the reviewer no dialog: %s", step.Tool, o.app.Trail.Clip(review.Finish(ctx).String()))
		}
		return binding.Reply{}
	})
	return review, review.waiting
}

// Refuse calls a tool and turns its review down. It reports false when the profile has no refusal for it.
func (o Operation) Refuse(ctx context.Context) (reply Reply, refused bool) {
	reply = o.withSubject(ctx, func(ctx context.Context, step binding.Step) binding.Reply {
		if refused = step.Refusal != nil; !refused {
			return binding.Reply{}
		}
		step.Answers = []any{step.Refusal}
		return o.session.beginTool(ctx, step, o.vary).finish(ctx)
	})
	return reply, refused
}
