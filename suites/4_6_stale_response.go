package suites

import (
	"context"
	"time"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/op"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/helpers/vary"
)

var staleResponse = Define(About{
	ID: "4.6", Severity: Low, Title: "A stale answer to a dialog is sent to Pi as the current one",
	Harm:   "A retried answer to an earlier dialog goes to Pi under the id of the dialog that is waiting. The extension notices and asks again, so the reviewer sees a dialog flicker and return.",
	Where:  "backend/src/bridge/session-bridge.ts",
	Method: "The fault heals itself, so the check reads Pi's input through the shim. Dialog A is answered, dialog B opens, and A's answer is sent again. Nothing may reach Pi until B is answered, once.",
	Blind:  "Two answers that race each other for the same dialog. An acknowledgement of one of Pi's status requests is no answer, and is passed over.",
	Fix:    "Drop an answer unless a dialog is pending and the answer carries that dialog's id.",
}, Needs{toAnswer, op.CurrentPhase, op.CompletePhase, op.ReviewerSelect},

	Required("stale-answer-dropped", "the answer to an earlier dialog never reaches Pi, and the waiting dialog can still be answered",
		Story(func(ctx context.Context, s *vary.Scene) {
			scene := afterAnAnswer(ctx, s)
			stale := []*thoth.Dialog{scene.answered}
			if s.Has(vary.PiReplaced) {
				_, lost := scene.open(ctx, s.Session)
				stale = append(stale, lost)
				Given("Pi is killed while that dialog waits, and the session is resumed", func() {
					s.Interrupt(ctx)
					s.Session.Start(ctx)
				})
			}
			for range s.Times() {
				scene.since = s.Mark(ctx)
				review, waiting := scene.open(ctx, s.Session)
				if s.Neighbour != nil {
					scene.open(ctx, s.Neighbour)
				}
				for _, earlier := range stale {
					if waiting.ID == earlier.ID && s.Has(vary.PiReplaced) {
						NotApplicable("a new Pi's dialog has the id of an old one, so their answers are the same")
					}
					Prove(waiting.ID != earlier.ID, "events.gate_id", "two dialogs both read as having the id %q", waiting.ID)
					scene.expectDropped(ctx, "the earlier dialog's answer is sent again", earlier.Answer())
				}
				scene.expectAnswerable(ctx, review, waiting)
				s.Neighbour = nil // Its dialog still waits, so it can open no other.
			}
		})).Under(vary.Axis{vary.Stored, vary.PiReplaced}, vary.Repeat, vary.Company),

	Required("nothing-pending", "an answer never reaches Pi when no dialog waits",
		Story(func(ctx context.Context, s *vary.Scene) {
			scene := afterAnAnswer(ctx, s)
			scene.expectDropped(ctx, "that answer is sent again while nothing is pending", scene.answered.Answer())
			review, waiting := scene.open(ctx, s.Session)
			scene.expectAnswerable(ctx, review, waiting)
		})),

	Hardening("answer-without-id", "an answer with no id never reaches Pi",
		Story(func(ctx context.Context, s *vary.Scene) {
			scene := afterAnAnswer(ctx, s)
			review, waiting := scene.open(ctx, s.Session)
			scene.expectDropped(ctx, "an answer with no id is sent", waiting.Answer().With("gate_id", nil))
			scene.expectAnswerable(ctx, review, waiting)
		})),
)

// answerScene is a session whose first dialog has been answered.
type answerScene struct {
	app      *thoth.App
	answered *thoth.Dialog
	// since is from the end of that review, and delivery is how long its answer took to reach Pi.
	since    thoth.Mark
	delivery time.Duration
}

func afterAnAnswer(ctx context.Context, s *vary.Scene) *answerScene {
	scene := &answerScene{app: s.App}
	Given("a dialog has been answered, and the answer reached Pi", func() {
		s.Open(ctx)
		s.Join(ctx)
		review, dialog := scene.open(ctx, s.Session)
		scene.delivery = timed(func() { dialog.Approve(ctx) })
		review.Finish(ctx).Must()
		scene.answered, scene.since = dialog, s.Mark(ctx)
	})
	return scene
}

func (s *answerScene) open(ctx context.Context, session *thoth.Session) (review *thoth.Turn, dialog *thoth.Dialog) {
	When("a dialog waits for the reviewer", func() {
		review, dialog = session.ReadyFor(ctx, op.ReviewerSelect).Op(op.ReviewerSelect).AtHome().OpenDialog(ctx)
	})
	return review, dialog
}

func (s *answerScene) expectDropped(ctx context.Context, what string, answer thoth.Operation) {
	When(what, func() {
		answer.Try(ctx)
		s.app.Quiet(ctx, s.delivery)
	})
	Then("an answer that is not for the waiting dialog never reaches Pi", func() {
		Expect(s.since.Answers(ctx)).To(BeEmpty(), Observed("Pi was sent %s when %s", s.since.Answers(ctx), what))
	})
	expectBackendAlive(ctx, s.app)
}

func (s *answerScene) expectAnswerable(ctx context.Context, review *thoth.Turn, waiting *thoth.Dialog) {
	Then("the waiting dialog can then be answered, once", func() {
		reply := waiting.Answer().Try(ctx)
		arrived := reply.OK && s.app.Settles(ctx, func() bool { return len(s.since.Answers(ctx)) > 0 })
		Expect(arrived).To(BeTrue(), Observed("its own answer never reached Pi: %s", reply))
		dialogs := review.Finish(ctx).Must().Tool.Dialogs
		Expect(s.since.Answers(ctx)).To(HaveLen(dialogs), Observed("Pi was sent %d answers to %d dialogs", len(s.since.Answers(ctx)), dialogs))
	})
}
