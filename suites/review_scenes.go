package suites

import (
	"context"
	"fmt"

	"github.com/thothcheck/thothcheck/helpers/op"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// reviewBench proves that a schema-linking review records several decisions, for 5.2.
func reviewBench(ctx context.Context, app *thoth.App) (bench *toolBench, control attempt) {
	bench = newToolBench(ctx, app, app.AgentAt(ctx, app.Op(op.ReviewerSchemaLinking).HomePhase()), op.ReviewerSchemaLinking)
	if control = bench.control(ctx); control.decisions < 2 {
		control.reply.Blame(fmt.Sprintf("the review must record two or more decisions, and the ledger binding reads %d", control.decisions))
	}
	return bench, control
}

// batch is a session in which a good batch has been shown to record size decisions, and been undone.
type batch struct {
	app          *thoth.App
	session      *thoth.Session
	start        thoth.Checkpoint
	good         thoth.Operation
	before, size int
}

func newBatch(ctx context.Context, app *thoth.App) *batch {
	b := &batch{app: app, session: app.NewSession(ctx)}
	Given("a good batch records several decisions", func() {
		b.session.Reach(ctx, max(app.Op(op.AddBatch).HomePhase(), memory))
		ledger := b.session.Ledger(ctx)
		b.start, b.before = app.Checkpoint(ctx), ledger.Decisions
		var reply thoth.Reply
		if err := thoth.Catch(func() {
			b.good = b.endingWith("batch.good", app.Profile.Batch.Good)
			reply = b.good.Do(ctx)
		}); err != nil {
			skipIfReviewsAreNotBatched(ctx, app)
			panic(err)
		}
		if b.size = b.added(ctx); b.size < 2 {
			Prove(b.size > 0 || ledger.Extends(b.session.Ledger(ctx)), app.Op(op.Ledger).Key(), "the batch added entries, and none of them reads as a decision")
			reply.Blame(fmt.Sprintf("the batch must record two or more decisions, and the ledger binding reads %d", b.size))
		}
		b.start.Restore(ctx)
	})
	return b
}

// skipIfReviewsAreNotBatched tells a target that has no batch command yet from a profile that misspells it.
func skipIfReviewsAreNotBatched(ctx context.Context, app *thoth.App) {
	// If the review cannot be tried either, the batch's own error stands.
	_ = thoth.Catch(func() {
		bench, control := reviewBench(ctx, app)
		for index := range control.calls {
			if failed := bench.failing(ctx, outageAt(index)); failed.decisions > 0 && failed.decisions < control.decisions {
				NotApplicable("the target has no batch command yet: add_batch does not work, and a review is recorded by several calls of `%s`", failed.broken.Subcommand())
			}
		}
	})
}

func (b *batch) endingWith(key string, item any) thoth.Operation {
	return b.session.Op(op.AddBatch).With("last_item", b.app.RenderValue(key, item, b.session.Values(nil)))
}

func (b *batch) added(ctx context.Context) int {
	return b.session.Ledger(ctx).Decisions - b.before
}
