package suites

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/op"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// reviewBench proves that a schema-linking review records several decisions, for 5.2.
func reviewBench(ctx context.Context, app *thoth.App) (bench *toolBench, control attempt) {
	bench = newToolBench(ctx, app, app.AgentAt(ctx, app.Op(op.ReviewerSchemaLinking).HomePhase()), op.ReviewerSchemaLinking)
	control = bench.control(ctx)
	if control.decisions < 2 {
		control.reply.Blame(fmt.Sprintf("the review must record two or more decisions, and the ledger binding reads %d", control.decisions))
	}
	return bench, control
}

// renaming has later calls rename an item, and tells how many decisions a healthy one records.
func (b *toolBench) renaming(ctx context.Context, rename func([]string) (from, to string)) int {
	b.send = func(tool thoth.Operation, ctx context.Context) thoth.Reply { return tool.TryRenamed(ctx, rename) }
	return b.healthy(ctx).decisions
}

const onlyKnownNames = "the target records only names that it knows, so a review cannot be varied"

func (b *toolBench) proveTakesOtherNames(ctx context.Context, rename func([]string) (from, to string), control attempt) {
	Given("the target records an item under another name", func() {
		thoth.ProveOfTarget(b.renaming(ctx, rename) == control.decisions, onlyKnownNames)
	})
}

// widening has later calls add that many items, and makes a healthy one.
func (b *toolBench) widening(ctx context.Context, more int) attempt {
	b.send = func(tool thoth.Operation, ctx context.Context) thoth.Reply { return tool.Widened(more).Try(ctx) }
	return b.healthy(ctx)
}

// withSuffix renames an item, which counts from the last.
func withSuffix(item int, suffix string) func([]string) (from, to string) {
	return func(names []string) (from, to string) {
		from = names[len(names)-1-item%len(names)]
		return from, from + suffix
	}
}

// inAnotherTable turns orders.a and orders.b into orders.a and other.a, with the suffix. It leaves unqualified names alone.
func inAnotherTable(suffix string) func([]string) (from, to string) {
	return func(names []string) (from, to string) {
		columns := slices.DeleteFunc(names, func(name string) bool { return path.Ext(name) == "" })
		if len(columns) < 2 {
			return "", ""
		}
		return columns[1], "other" + path.Ext(columns[0]) + suffix
	}
}

// batch is a session in which a good batch has been shown to record size decisions, and been undone.
type batch struct {
	app          *thoth.App
	session      *thoth.Session
	start        thoth.Checkpoint
	good         thoth.Operation
	before, size int
	// lastItem is a text that is in the last of the batch's entries, and in as few others as can be.
	lastItem string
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
		b.size = b.added(ctx)
		if b.size < 2 {
			Prove(b.size > 0 || ledger.Extends(b.session.Ledger(ctx)), app.Op(op.Ledger).Key(),
				"the batch added entries, and none of them reads as a decision")
			reply.Blame(fmt.Sprintf("the batch must record two or more decisions, and the ledger binding reads %d", b.size))
		}
		b.lastItem = rarestText(encoded(app.RenderValue("batch.good", app.Profile.Batch.Good, b.session.Values(nil))),
			b.session.Ledger(ctx).Entries)
		b.start.Restore(ctx)
	})
	return b
}

var jsonText = regexp.MustCompile(`[\w.]{2,}`)

// rarestText returns the word of an item that occurs least often in the ledger, but does occur.
func rarestText(item string, entries []string) (rarest string) {
	ledger := strings.Join(entries, "\n")
	for _, word := range jsonText.FindAllString(item, -1) {
		if count := strings.Count(ledger, word); count > 0 && (rarest == "" || count < strings.Count(ledger, rarest)) {
			rarest = word
		}
	}
	return rarest
}

// skipIfReviewsAreNotBatched tells a target that has no batch command yet from a profile that misspells it.
func skipIfReviewsAreNotBatched(ctx context.Context, app *thoth.App) {
	// If the review cannot be tried either, the batch's own error stands.
	_ = thoth.Catch(func() {
		bench, control := reviewBench(ctx, app)
		for index := range control.calls {
			if failed := bench.failing(ctx, outageAt(index)); failed.decisions > 0 && failed.decisions < control.decisions {
				NotApplicable("the target has no batch command yet: add_batch does not work, and a review is recorded by several calls of `%s`",
					failed.broken.Subcommand())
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

func (b *batch) file() string {
	return b.app.Path("protected.ledger", b.app.Profile.Protected.Ledger, b.session.Values(nil))
}

// lineOutsideASCII has the target write an entry with an accent in it, and returns the last line of its ledger file.
func (b *batch) lineOutsideASCII(ctx context.Context) string {
	item := strings.Replace(encoded(b.app.Profile.Batch.Good), b.lastItem, b.lastItem+"_città", 1)
	var accented any
	if json.Unmarshal([]byte(item), &accented) == nil {
		b.endingWith("batch.good", accented).Try(ctx)
	}
	content := strings.TrimSpace(b.app.ReadFile(ctx, "protected.ledger", b.file()))
	return content[strings.LastIndex(content, "\n")+1:]
}
