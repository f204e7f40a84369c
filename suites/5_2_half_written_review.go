package suites

import (
	"context"
	"fmt"
	"strings"
	"unicode"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/profile"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/helpers/vary"
)

// wideReview is how many items are added to a review, to take it past the usual sizes of a page.
const wideReview = 120

const noFault = "a call in which no tht call was made to fail"

var halfWrittenReview = Define(About{
	ID: "5.2", Severity: Medium, Title: "A schema-linking review can be half written",
	Harm:   "The gate extension records an approved review one decision at a time. A failure part of the way leaves some of them in the ledger, and the retry records those twice.",
	Where:  "harness/.pi/extensions/tht-gate.js",
	Method: "Through real Pi the reviewer approves several decisions, while each of the tool's tht calls fails in turn, and then each call that it falls back to. The raw ledger must hold none or all, and a retry after none must leave each once. The review is varied: an item is rejected, a name is outside ASCII, two tables share a column name, there are over a hundred items. A batch must write nothing when its last item is bad, or when Postgres refuses that item.",
	Blind:  "Two reviews that write at the same time, and whatever the tool does with parameters that the profile never sends. A note in the report names those.",
	Fix:    "Send the whole review to one tht command that validates every item and then appends once.",
	Caveat: "One append is atomic but not idempotent. If it commits and the tool hears of a failure, the retry records the review twice. The hardening check retry-after-commit shows it.",
}, Needs{toReview, thtShim, op.ReviewerSchemaLinking, op.Reopen, op.AddBatch, op.LoadSession, Key("batch"), Key("protected.ledger")},

	Required("all-or-nothing", "whichever tht call fails, the ledger holds none of the review or all of it",
		func(ctx context.Context, app *thoth.App) {
			bench, control := reviewBench(ctx, app)
			Story(func(ctx context.Context, s *vary.Scene) {
				bench.send, bench.fault = thoth.Operation.Try, s.Fault
				switch {
				case s.Has(vary.Mixed):
					Uses(profile.PartialReview)
					bench.send = thoth.Operation.TryInPart
					expectAtomic(ctx, bench, bench.control(ctx))
				case s.Has(vary.Awkward):
					expectAccentsWhole(ctx, bench, control)
				case s.Has(vary.Large):
					expectWideReviewWhole(ctx, bench, control)
				case s.Has(vary.Alike):
					bench.proveTakesOtherNames(ctx, inAnotherTable("_too"), control)
					expectWholeReview(ctx, app, history.Review{Size: control.decisions, Recorded: bench.renaming(ctx, inAnotherTable("")), Fault: noFault})
				default:
					expectAtomic(ctx, bench, control)
				}
				s.Has(vary.Once) // With some data the review needs no tht call to fail.
			})(ctx, app)
		}).Under(vary.Data, vary.Axis{vary.Lasting, vary.Once}).OnEachStorage().TriedByDoctor(Trial{Name: "reviews",
		After: []string{"reviewer_schema_linking", "ledger"},
		Rows:  []string{vary.Mixed.Title, vary.Awkward.Title, vary.Large.Title, vary.Alike.Title}}),

	Required("bad-last-item", "a batch whose last item is bad writes nothing",
		func(ctx context.Context, app *thoth.App) {
			batch := newBatch(ctx, app)
			var reply thoth.Reply
			When("the same batch is sent with a bad last item", func() { reply = batch.endingWith("batch.bad", app.Profile.Batch.Bad).Try(ctx) })
			added := batch.added(ctx)
			Prove(!reply.OK || added < batch.size, "batch.bad", "tht accepted this item: %s", reply)
			Then("the ledger is as it was", func() {
				Expect(added).To(BeZero(), Observed("%d of the %d decisions were written", added, batch.size))
			})
			if app.Storage == "postgres" {
				Row("the database refuses the last item", func() {
					defer app.RefuseRows(ctx, batch.lastItem).Lift(ctx)
					When("the good batch is sent", func() { reply = batch.good.Try(ctx) })
					expectWholeReview(ctx, app, history.Review{Size: batch.size, Recorded: batch.added(ctx), Fault: "the refusal"})
				})
			}
		}).OnEachStorage().Using(profile.BatchCommand).TriedByDoctor(Trial{Name: "add_batch", After: []string{"ledger"}}),

	Required("recorded-again-after-reopen", "the same review after a reopen is recorded again",
		func(ctx context.Context, app *thoth.App) {
			bench, control := reviewBench(ctx, app)
			Given("the session moves on, and the reviewed phase is reopened", func() {
				reopen := bench.session.Op(op.Reopen).In(bench.phase)
				bench.session.Reach(ctx, bench.phase+1)
				reopen.Do(ctx)
				bench.before = bench.session.State(ctx)
				Prove(bench.before.Phase == bench.phase, reopen.Key(), "after reopening %s the session is at %s", bench.phase, bench.before.Phase)
			})
			var again attempt
			When("the reviewer approves the same review", func() { again = bench.again(ctx) })
			thoth.ProveOfTarget(again.reply.Tool.Dialogs == control.reply.Tool.Dialogs,
				"the second review did not go like the first: %s", again.reply)
			Then(fmt.Sprintf("the same %d decisions are recorded again", control.decisions), func() {
				Expect(again.decisions).To(Equal(control.decisions), Observed("%d were recorded", again.decisions))
			})
		}).OnEachStorage(),

	Hardening("kill-at-every-write", "a batch killed before any write leaves none or all",
		func(ctx context.Context, app *thoth.App) {
			batch := newBatch(ctx, app)
			sweep := batch.good.DryRun(ctx)
			Prove(len(sweep.Points) > 0, "stack.state", "the tracer saw the batch write nothing")
			for i, point := range sweep.Points {
				Row("killed before "+point, func() {
					batch.start.Restore(ctx)
					When("the batch gets SIGKILL", func() { sweep.KillBefore(ctx, i) })
					review := history.Review{Size: batch.size, Recorded: batch.added(ctx), Fault: "the kill"}
					app.Trail.Crash(evidence.CrashPoint{Before: point, Outcome: fmt.Sprintf("%d of %d decisions", review.Recorded, review.Size),
						Sound: review.Recorded == 0 || review.Recorded == review.Size})
					expectWholeReview(ctx, app, review)
				})
			}
		}).OnEachStorage().Using(profile.BatchCommand),

	Hardening("retry-after-commit", "a retry after a commit that was reported as failed adds nothing",
		func(ctx context.Context, app *thoth.App) {
			bench, control := reviewBench(ctx, app)
			for index := range control.calls {
				if failed := bench.failing(ctx, probe.Rule{Skip: index, Times: 1, AfterReal: true}); failed.decisions > 0 && failed.broken != nil {
					expectRetry(ctx, bench, failed, control.decisions)
					return
				}
			}
			thoth.ProveOfTarget(false, "none of the tool's tht calls recorded a decision")
		}).OnEachStorage(),

	Hardening("append-after-torn-line", "a torn last line in the ledger neither locks the session nor swallows a batch",
		func(ctx context.Context, app *thoth.App) {
			batch := newBatch(ctx, app)
			line := batch.lineOutsideASCII(ctx)
			Row("torn half way", func() { expectTearSurvived(ctx, batch, strings.ToValidUTF8(line[:len(line)/2], "")) })
			Row("torn inside a character", func() {
				at := strings.IndexFunc(line, func(r rune) bool { return r > unicode.MaxASCII })
				if at < 0 {
					NotApplicable("the target writes only ASCII to the ledger")
				}
				expectTearSurvived(ctx, batch, line[:at+1])
			})
		}).OnFiles().Using(profile.BatchCommand),
)

func expectWholeReview(ctx context.Context, app *thoth.App, review history.Review) {
	app.Record(review)
	Then("the ledger holds none of the decisions, or each of them once", upholds(ctx, app, history.AllOrNothing, history.RecordedOnce))
}

// expectAtomic fails each of the control's tht calls in turn.
func expectAtomic(ctx context.Context, bench *toolBench, control attempt) {
	for index := range control.calls {
		Row(fmt.Sprintf("tht call %d of %d", index+1, len(control.calls)), func() {
			failed := bench.failing(ctx, outageAt(index))
			expectNoneOrAll(ctx, bench, failed, control.decisions)
			for _, later := range failed.fallback(control) {
				Row(fmt.Sprintf("and call %d, to which the tool falls back", later+1), func() {
					expectNoneOrAll(ctx, bench, bench.failing(ctx, outageAt(index), outageAt(later)), control.decisions)
				})
			}
		})
	}
}

func expectNoneOrAll(ctx context.Context, bench *toolBench, failed attempt, size int) {
	if failed.broken == nil {
		NotApplicable("the tool made fewer calls this time, as one with a cache does")
	}
	expectWholeReview(ctx, bench.app, history.Review{Size: size, Recorded: failed.decisions, Fault: fmt.Sprintf("`%s` failed", failed.broken)})
	if failed.decisions == 0 {
		expectRetry(ctx, bench, failed, size)
	}
}

func expectRetry(ctx context.Context, bench *toolBench, failed attempt, size int) {
	retry := failed
	// A review that closed its phase in spite of the failure is one that nobody would try again.
	if failed.phase == bench.phase {
		When("the review is tried again", func() { retry = bench.again(ctx) })
	}
	expectWholeReview(ctx, bench.app,
		history.Review{Size: size, Recorded: retry.decisions, Retried: true, Fault: fmt.Sprintf("`%s` failed", failed.broken)})
}

// expectAccentsWhole tries two items, since the awkward one must not be the first to be written, and which that is does not show.
func expectAccentsWhole(ctx context.Context, bench *toolBench, control attempt) {
	var recorded int
	for item := range 2 {
		bench.proveTakesOtherNames(ctx, withSuffix(item, "_citta"), control)
		When("one item's name has accents and Japanese in it", func() { recorded = bench.renaming(ctx, withSuffix(item, "_città_売上")) })
		expectWholeReview(ctx, bench.app, history.Review{Size: control.decisions, Recorded: recorded, Fault: noFault})
	}
	if recorded > 0 {
		expectAtomic(ctx, bench, bench.control(ctx))
	}
}

// expectWideReviewWhole learns the wide review's size from a slightly wider one, and never from its own result.
func expectWideReviewWhole(ctx context.Context, bench *toolBench, control attempt) {
	app, size := bench.app, control.decisions
	Given("the target records one more item", func() {
		gained := bench.widening(ctx, 1).decisions - control.decisions
		thoth.ProveOfTarget(gained > 0, onlyKnownNames)
		size += gained * wideReview
	})
	var wide attempt
	When(fmt.Sprintf("the reviewer approves %d more items", wideReview), func() { wide = bench.widening(ctx, wideReview) })
	expectWholeReview(ctx, app, history.Review{Size: size, Recorded: wide.decisions, Fault: noFault})
	if wide.decisions > 0 && len(wide.calls) != len(control.calls) {
		expectAtomic(ctx, bench, wide)
	}
	if wide.decisions > 0 && app.Storage == "postgres" {
		bench.rewind(ctx)
		defer app.RefuseRows(ctx, fmt.Sprint("_copy", wideReview)).Lift(ctx)
		expectWholeReview(ctx, app, history.Review{Size: size, Recorded: bench.again(ctx).decisions, Fault: "the database refused a late item"})
	}
}

func expectTearSurvived(ctx context.Context, batch *batch, torn string) {
	app, load := batch.app, batch.session.Op(op.LoadSession)
	Given("the session loads, and then its ledger's last line is cut off by a crash", func() {
		batch.start.Restore(ctx)
		load.Do(ctx)
		app.WriteFile(ctx, "protected.ledger", batch.file(), app.ReadFile(ctx, "protected.ledger", batch.file())+torn)
	})
	reply := batch.good.Try(ctx)
	Then("the batch is either recorded whole or refused whole", func() {
		want, added := 0, batch.added(ctx)
		if reply.OK {
			want = batch.size
		}
		Expect(added).To(Equal(want), Observed("%d of %d decisions can be read back after: %s", added, batch.size, reply.Got))
	})
	Then("the session still loads", func() { Expect(load.Try(ctx)).To(thoth.BeServed()) })
}
