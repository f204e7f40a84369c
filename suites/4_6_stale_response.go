package suites

import (
	"context"
	"time"

	. "github.com/onsi/gomega"

	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

var _ = Finding(About{
	ID: "4.6", Severity: Low, Title: "A stale gate answer is sent to Pi as the current one",
	Harm:   "A retried answer to an earlier gate goes to Pi under the id of the gate that is waiting. The gate notices and asks again, so the reviewer sees a dialog flicker and return.",
	Where:  "backend/src/bridge/session-bridge.ts",
	Method: "The fault heals itself, so the check reads Pi's input through the shim. Gate A is answered, gate B opens, and A's answer is sent again. Nothing may reach Pi until B is answered, once.",
	Blind:  "Two answers that race each other for the same gate.",
	Fix:    "Drop an answer unless a gate is pending and the answer carries that gate's id.",
}, toReview+"reviewer_select",

	Required("stale-answer-dropped", "the answer to an earlier gate never reaches Pi, and the waiting gate can still be answered",
		func(ctx context.Context, app *thoth.App) {
			scene := afterAnAnswer(ctx, app)
			review, waiting := scene.open(ctx)
			Prove(waiting.ID != scene.answered.ID, "events.gate_id", "two gates both read as having the id %q", waiting.ID)
			scene.expectDropped(ctx, "the earlier gate's answer is sent again", scene.answered.Answer)
			scene.expectAnswerable(ctx, review, waiting)
		}).SharingAgent(),

	Required("nothing-pending", "an answer never reaches Pi when no gate waits",
		func(ctx context.Context, app *thoth.App) {
			scene := afterAnAnswer(ctx, app)
			scene.expectDropped(ctx, "that answer is sent again while nothing is pending", scene.answered.Answer)
			review, waiting := scene.open(ctx)
			scene.expectAnswerable(ctx, review, waiting)
		}).SharingAgent(),

	Hardening("answer-without-id", "an answer with no id never reaches Pi",
		func(ctx context.Context, app *thoth.App) {
			scene := afterAnAnswer(ctx, app)
			review, waiting := scene.open(ctx)
			scene.expectDropped(ctx, "an answer with no id is sent", waiting.AnswerWithoutID)
			scene.expectAnswerable(ctx, review, waiting)
		}).SharingAgent(),
)

// answerScene is a session whose first gate has been answered.
type answerScene struct {
	app      *thoth.App
	session  *thoth.Session
	answered *thoth.Gate
	// since is from the end of that review, and delivery is how long its answer took to reach Pi.
	since    thoth.Mark
	delivery time.Duration
}

func afterAnAnswer(ctx context.Context, app *thoth.App) *answerScene {
	scene := &answerScene{app: app}
	Given("a gate has been answered, and the answer reached Pi", func() {
		scene.session = app.AgentAt(ctx, app.HomePhase("reviewer_select"))
		review, gate := scene.open(ctx)
		scene.delivery = timed(func() { review.Approve(ctx) })
		review.Finish(ctx).Must()
		scene.answered, scene.since = gate, app.Mark(ctx)
	})
	return scene
}

func (s *answerScene) open(ctx context.Context) (review *thoth.Review, gate *thoth.Gate) {
	When("a gate waits for the reviewer", func() {
		review, gate = s.session.OpenGate(ctx, "reviewer_select", thoth.In(s.app.HomePhase("reviewer_select")))
	})
	return review, gate
}

func (s *answerScene) expectDropped(ctx context.Context, what string, send func(context.Context) thoth.Reply) {
	When(what, func() {
		send(ctx)
		s.app.Quiet(ctx, s.delivery)
	})
	Then("it never reaches Pi", func() {
		Expect(s.since.Answers(ctx)).To(BeEmpty(), Observed("Pi was sent %s", s.since.Answers(ctx)))
	})
}

func (s *answerScene) expectAnswerable(ctx context.Context, review *thoth.Review, waiting *thoth.Gate) {
	Then("the waiting gate can then be answered, once", func() {
		reply := waiting.Answer(ctx)
		arrived := reply.OK && s.app.Settles(ctx, func() bool { return len(s.since.Answers(ctx)) > 0 })
		Expect(arrived).To(BeTrue(), Observed("its own answer never reached Pi: %s", reply))
		gates := review.Finish(ctx).Must().Tool.Gates
		Expect(s.since.Answers(ctx)).To(HaveLen(gates), Observed("Pi was sent %d answers to %d gates", len(s.since.Answers(ctx)), gates))
	})
}
