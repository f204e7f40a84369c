package suites

import (
	"context"
	"fmt"
	"strings"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/profile"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

var _ = Finding(About{
	ID: "5.2", Severity: Medium, Title: "A schema-linking review can be half written",
	Harm:   "The gate records an approved review one decision at a time. A failure part of the way leaves some of them in the ledger, and the retry records those twice.",
	Where:  "harness/.pi/extensions/tht-gate.js",
	Method: "Through real Pi the reviewer approves several decisions, while each of the gate's tht calls fails in turn. The raw ledger must hold none or all, and a retry after none must leave each once. A batch with a bad last item must write nothing.",
	Blind:  "Two reviews that write at the same time.",
	Fix:    "Send the whole review to one tht command that validates every item and then appends once.",
	Caveat: "One append is atomic but not idempotent. If it commits and the gate hears of a failure, the retry records the review twice. The hardening check retry-after-commit shows it.",
}, toReview+"stack.state ledger artifacts reviewer_schema_linking reopen add_batch batch.good batch.bad protected.ledger stack.shims.tht",

	Required("all-or-nothing", "whichever tht call fails, the ledger holds none of the review or all of it",
		func(ctx context.Context, app *thoth.App) {
			bench, control, size := reviewBench(ctx, app)
			eachCall(control, func(index int) {
				failed := bench.failing(ctx, index, false)
				Prove(failed.broken != nil, app.Key(bench.tool), "the tool made fewer tht calls than in its control")
				Then(fmt.Sprintf("the ledger holds none or all of the %d decisions", size), func() {
					Expect(bench.added(failed)).To(BeElementOf(0, size), Observed("it holds %d after `%s` failed", bench.added(failed), failed.broken))
				})
				if bench.added(failed) == 0 {
					expectRetry(ctx, bench, failed, size)
				}
			})
		}).OnEachStorage().SharingAgent(),

	Required("bad-last-item", "a batch whose last item is bad writes nothing",
		func(ctx context.Context, app *thoth.App) {
			batch := newBatch(ctx, app)
			var reply thoth.Reply
			When("the same batch is sent with a bad last item", func() {
				reply = batch.session.Try(ctx, "add_batch", batch.item("batch.bad", app.Profile.Batch.Bad))
			})
			Prove(!reply.OK || batch.added(ctx) < batch.size, "batch.bad", "tht accepted this item: %s", reply)
			Then("the ledger is as it was", func() {
				Expect(batch.added(ctx)).To(BeZero(), Observed("%d of the %d decisions were written", batch.added(ctx), batch.size))
			})
		}).OnEachStorage().Using(profile.BatchCommand),

	Required("recorded-again-after-reopen", "the same review after a reopen is recorded again",
		func(ctx context.Context, app *thoth.App) {
			bench, control, size := reviewBench(ctx, app)
			When("the session moves on, and the reviewed phase is reopened", func() {
				bench.session.Reach(ctx, bench.phase+1)
				bench.session.Do(ctx, "reopen", thoth.In(bench.phase))
				bench.before = bench.effect(ctx)
				Prove(bench.before.phase == bench.phase, app.Key("reopen"), "after reopening %s the session is at %s", bench.phase, bench.before.phase)
			})
			again := bench.again(ctx)
			if again.reply.Tool.Gates != control.reply.Tool.Gates {
				again.reply.Blame("the second review did not go like the first")
			}
			Then(fmt.Sprintf("the same %d decisions are recorded again", size), func() {
				Expect(bench.added(again)).To(Equal(size), Observed("%d were recorded", bench.added(again)))
			})
		}).OnEachStorage().SharingAgent(),

	Hardening("kill-at-every-write", "a batch killed before any write leaves none or all",
		func(ctx context.Context, app *thoth.App) {
			batch := newBatch(ctx, app)
			sweep := batch.session.DryRun(ctx, "add_batch", batch.good)
			Prove(len(sweep.Points) > 0, "stack.state", "the tracer saw the batch write nothing")
			for i, point := range sweep.Points {
				Row("killed before "+point, func() {
					batch.start.Restore(ctx)
					sweep.KillBefore(ctx, i)
					added := batch.added(ctx)
					app.Trail.Crash(evidence.CrashPoint{Before: point, Outcome: fmt.Sprintf("%d of %d decisions", added, batch.size), Sound: added == 0 || added == batch.size})
					Then(fmt.Sprintf("the ledger holds none or all of the %d decisions", batch.size), func() {
						Expect(added).To(BeElementOf(0, batch.size), Observed("it holds %d", added))
					})
				})
			}
		}).OnEachStorage().Using(profile.BatchCommand),

	Hardening("retry-after-commit", "a retry after a commit that was reported as failed adds nothing",
		func(ctx context.Context, app *thoth.App) {
			bench, control, size := reviewBench(ctx, app)
			for index := range control.calls {
				if failed := bench.failing(ctx, index, true); bench.added(failed) > 0 && failed.broken != nil {
					expectRetry(ctx, bench, failed, size)
					return
				}
			}
		}).OnEachStorage().SharingAgent(),

	Hardening("append-after-torn-line", "a batch is not swallowed by a torn last line in the ledger",
		func(ctx context.Context, app *thoth.App) {
			batch := newBatch(ctx, app)
			Given("the ledger's last line was cut off by a crash", func() {
				file := app.Path("protected.ledger", app.Profile.Protected.Ledger, batch.session.Values(nil))
				content := app.ReadFile(ctx, "protected.ledger", file)
				first, _, _ := strings.Cut(content, "\n")
				app.WriteFile(ctx, "protected.ledger", file, content+first[:len(first)/2])
			})
			reply := batch.session.Try(ctx, "add_batch", batch.good)
			Then("the batch is either recorded whole or refused whole", func() {
				want := map[bool]int{true: batch.size}[reply.OK]
				Expect(batch.added(ctx)).To(Equal(want), Observed("%d of %d decisions can be read back after: %s", batch.added(ctx), batch.size, reply.Got))
			})
		}).OnFiles().Using(profile.BatchCommand),
)

// reviewBench proves that the review records several decisions, and tells how many.
func reviewBench(ctx context.Context, app *thoth.App) (bench *toolBench, control trial, size int) {
	const tool = "reviewer_schema_linking"
	bench = newToolBench(ctx, app, app.AgentAt(ctx, app.HomePhase(tool)), tool)
	control = bench.control(ctx)
	if size = bench.added(control); size < 2 {
		control.reply.Blame(fmt.Sprintf("the review must record two or more decisions, and the ledger binding reads %d", size))
	}
	return bench, control, size
}

func (b *toolBench) added(after trial) int {
	return after.after.decisions - b.before.decisions
}

func expectRetry(ctx context.Context, bench *toolBench, failed trial, size int) {
	retry := failed
	// A review that closed its phase in spite of the failure is one that nobody would try again.
	if failed.after.phase == bench.phase {
		When("the review is tried again", func() { retry = bench.again(ctx) })
	}
	Then(fmt.Sprintf("a retry leaves exactly %d decisions", size), func() {
		Expect(bench.added(retry)).To(Equal(size), Observed("it leaves %d after `%s` failed", bench.added(retry), failed.broken))
	})
}

// batch is a session in which a good batch has been shown to record size decisions, and been undone.
type batch struct {
	app          *thoth.App
	session      *thoth.Session
	start        thoth.Checkpoint
	good         thoth.With
	before, size int
}

func newBatch(ctx context.Context, app *thoth.App) *batch {
	b := &batch{app: app, session: app.NewSession(ctx)}
	Given("a good batch records several decisions", func() {
		b.session.Reach(ctx, max(app.HomePhase("add_batch"), memory))
		b.start, b.before, b.good = app.Checkpoint(ctx), b.session.Ledger(ctx).Decisions, b.item("batch.good", app.Profile.Batch.Good)
		entries := len(b.session.Ledger(ctx).Entries)
		reply := b.session.Do(ctx, "add_batch", b.good)
		if b.size = b.added(ctx); b.size < 2 {
			Prove(b.size > 0 || len(b.session.Ledger(ctx).Entries) == entries, app.Key("ledger"), "the batch added entries, and none of them reads as a decision")
			reply.Blame(fmt.Sprintf("the batch must record two or more decisions, and the ledger binding reads %d", b.size))
		}
		b.start.Restore(ctx)
	})
	return b
}

func (b *batch) item(key string, template any) thoth.With {
	return thoth.With{"last_item": b.app.RenderValue(key, template, b.session.Values(nil))}
}

func (b *batch) added(ctx context.Context) int {
	return b.session.Ledger(ctx).Decisions - b.before
}
