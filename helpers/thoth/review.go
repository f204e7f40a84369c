package thoth

import (
	"context"
	"fmt"
	"slices"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

// maxGates ends a review in which the gate keeps asking because it does not accept the answer.
const maxGates = 16

var dialogMethods = []string{"select", "confirm", "input", "editor"}

// Review is a call of a gate tool that is under way.
type Review struct {
	session *Session
	act     action
	call    probe.ToolCall
	since   Mark
	// gate is the one that waits for an answer, if any.
	gate *Gate
	// shown counts the dialogs so far, and cursor is where the next one's event is looked for.
	shown, cursor int
	result        *ToolResult
}

// Gate is a dialog as the reviewer was shown it, with the profile's answer to it.
type Gate struct {
	// ID is the gate's own id, as text.
	ID     string
	review *Review
	with   With
}

func (s *Session) beginTool(ctx context.Context, act action) *Review {
	args := bound(act.values.Tree(act.Args))(act.key + ".args")
	if args == nil {
		args = map[string]any{}
	}
	s.ready(ctx)
	tools := Mark{app: s.app}.Tools(ctx)
	Prove(slices.Contains(tools, act.Tool), act.key+".tool", "Pi offers the model no tool %q, only %q", act.Tool, tools)
	review := &Review{session: s, act: act, call: probe.ToolCall{ID: Marker("call"), Name: act.Tool, Args: args}}
	if len(act.Answers) > 0 {
		if s.gates == nil || s.gates.Ended() {
			s.gates = s.Subscribe(ctx, "")
		}
		review.cursor = len(s.gates.All())
	}
	review.since = s.say(ctx, probe.Turn{Calls: []probe.ToolCall{review.call}})
	return review
}

// next waits for the tool's next gate, or for its end.
func (r *Review) next(ctx context.Context) {
	s, app := r.session, r.session.app
	app.Await(ctx, r.act.key, r.call.Name+" to ask the reviewer or end", func() bool {
		if results, over := s.results(r.since, []probe.ToolCall{r.call}); over {
			r.result = &results[0]
			return true
		}
		return r.shown < len(r.since.seen(func(entry record) bool {
			return entry.PID == s.Pi && entry.rpc.Type == "extension_ui_request" && slices.Contains(dialogMethods, entry.rpc.Method)
		}))
	})
	if r.gate = nil; r.result != nil {
		return
	}
	Prove(len(r.act.Answers) > 0, r.act.key, "%s asks the reviewer, and the step has no answers", r.call.Name)
	Prove(r.shown < maxGates, r.act.key+".answers", "%s has asked %d times; it seems not to accept the answer", r.call.Name, r.shown)
	event, shown := r.gateEvent(ctx)
	if !shown {
		r.result = &ToolResult{PiDied: true}
		return
	}
	Prove(app.Profile.Events.GateID != "", "events.gate_id", "the profile does not set events.gate_id")
	id, err := jsonread.Read(app.Profile.Events.GateID, event)
	if err != nil {
		reply := eventReply(app, event)
		panic(&BindingError{Key: "events.gate_id", Problem: err.Error(), Reply: &reply})
	}
	with := r.act.values.With("gate", event).With("gate_id", id)
	with["answer"] = bound(with.Tree(r.act.Answers[min(r.shown, len(r.act.Answers)-1)]))(r.act.key + ".answers")
	r.gate = &Gate{ID: jsonread.Text(id), review: r, with: with}
	r.shown++
}

func eventReply(app *App, event any) Reply {
	body := jsonread.JSON(event)
	return Reply{Body: body, Sent: "the event stream", Got: app.Trail.Clip(body)}
}

// gateEvent waits for the event that shows the dialog that Pi has opened.
func (r *Review) gateEvent(ctx context.Context) (event any, shown bool) {
	s, app := r.session, r.session.app
	died := false
	app.Settles(ctx, func() bool {
		for all := s.gates.All(); r.cursor < len(all) && !shown; r.cursor++ {
			event = Document(all[r.cursor])
			shown = jsonread.Holds(app.Profile.Events.Gate, event) && s.answered.Index(all[r.cursor]) < 0
		}
		died = len(r.since.seen(ofKind(probe.KindExit, s.Pi))) > 0
		return shown || died
	})
	if !shown && !died {
		reply := eventReply(app, event)
		panic(&BindingError{Key: "events.gate", Problem: "Pi opened a dialog, but no event met the condition for a gate", Reply: &reply})
	}
	return event, shown
}

// Finish answers the tool's remaining gates, and returns its result.
func (r *Review) Finish(ctx context.Context) Reply {
	for r.result == nil {
		if r.gate != nil {
			r.Approve(ctx)
		}
		r.next(ctx)
	}
	result := *r.result
	result.Gates, result.Args = r.shown, jsonread.JSON(r.call.Args)
	got := result.Text
	if result.PiDied {
		got = "Pi died"
	} else if result.IsError {
		got = "isError: " + got
	}
	return Reply{OK: !result.IsError && !result.PiDied, Body: result.Text, Tool: result, Sent: r.call.Name + " " + result.Args, Got: got}
}

// Approve answers the waiting gate, and proves that the answer reaches Pi.
func (r *Review) Approve(ctx context.Context) {
	app, mark := r.session.app, r.session.app.Mark(ctx)
	reply := r.gate.Answer(ctx)
	died := func() bool { return !app.Alive(ctx, r.session.Pi) }
	if !reply.OK && !app.Within(ctx, promptAnswer, died) {
		reply.Must()
	}
	if !app.Settles(ctx, func() bool { return len(mark.Answers(ctx)) > 0 || died() }) {
		reply.Blame("the answer never reached Pi")
	}
}

// Answer sends the profile's answer to this gate. It can be sent again later.
func (g *Gate) Answer(ctx context.Context) Reply {
	if g.review.gate == g {
		g.review.gate = nil
	}
	return g.review.session.Try(ctx, "answer", g.with)
}

// AnswerWithoutID sends the same answer with the gate's id left out.
func (g *Gate) AnswerWithoutID(ctx context.Context) Reply {
	return g.review.session.Try(ctx, "answer", g.with.With("gate_id", nil))
}

// OpenGate calls a gate tool, and returns when its first gate waits for the reviewer.
func (s *Session) OpenGate(ctx context.Context, operation string, with With) (review *Review, gate *Gate) {
	s.app.perform(ctx, operation, invocation{with: s.Values(with), session: s, subject: func(ctx context.Context, act action) Reply {
		Prove(act.Tool != "", act.key, "this operation's subject must be a tool step")
		review = s.beginTool(ctx, act)
		review.next(ctx)
		if review.gate == nil {
			Prove(false, act.key, "%s showed the reviewer no gate: %s", act.Tool, s.app.Trail.Clip(fmt.Sprint(review.Finish(ctx))))
		}
		return Reply{}
	}})
	return review, review.gate
}

// Refuse calls a gate tool and turns its review down. It reports false when the profile has no refusal for it.
func (s *Session) Refuse(ctx context.Context, operation string, with With) (reply Reply, refused bool) {
	reply = s.app.perform(ctx, operation, invocation{with: s.Values(with), session: s, subject: func(ctx context.Context, act action) Reply {
		if refused = act.Refusal != nil; !refused {
			return Reply{}
		}
		act.Answers = []any{act.Refusal}
		return s.app.step(ctx, act)
	}})
	return reply, refused
}
