package suites

import (
	"cmp"
	"context"
	"slices"
	"strings"

	. "github.com/onsi/gomega"

	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

const (
	namedTools  = " rewrite_question write_schema_linking write_cte_sql write_final_sql reviewer_memory_promote "
	reviewTools = " reviewer_select reviewer_decide reviewer_schema_linking reviewer_confirm "
)

var _ = Finding(About{
	ID: "1.1", Severity: High, Title: "Gate tools throw when tht fails",
	Harm:   "When tht fails under one of five gate tools, the error escapes the tool instead of coming back as a result. An escape from a floating promise ends Pi in the middle of a review.",
	Where:  "harness/.pi/extensions/tht-gate.js",
	Method: "The scripted model calls each of the nine tools through real Pi, once for every tht call that the tool makes, with that call failing. Pi's isError flag shows a throw. The same Pi must then run the tool properly.",
	Blind:  "Code paths that the profile's arguments do not reach, and failures other than exit 1. A tool_result hook that sets isError on a bare text result looks like a throw.",
	Fix:    "Put each tool's whole execute body, phase look-up included, in a try that returns the error as text, and await every promise in it.",
	Caveat: "The audit says that such a throw kills Pi. On Pi 0.73.1, 0.80.10 and 1.10.0 it does not: Pi catches it and flags the result. Survival alone would pass the audited build, so the checks read the flag as well.",
}, toReview+namedTools+reviewTools+"ledger artifacts stack.state stack.shims.tht",

	Required("named-tools-return-errors", "the five tools that the audit names return tht's failure as a result", toolsReturnErrors(namedTools)),
	Required("review-tools-return-errors", "the four reviewer tools that were fixed earlier return tht's failure as a result", toolsReturnErrors(reviewTools)),
)

func toolsReturnErrors(names string) func(context.Context, *thoth.App) {
	return func(ctx context.Context, app *thoth.App) {
		tools := strings.Fields(names)
		slices.SortStableFunc(tools, func(a, b string) int { return cmp.Compare(app.HomePhase(a), app.HomePhase(b)) })
		session := app.AgentAt(ctx, app.HomePhase(tools[0]))
		for _, tool := range tools {
			bench := newToolBench(ctx, app, session, tool)
			Row(tool, func() { failEachCall(ctx, bench) })
			bench.start.Restore(ctx)
		}
	}
}

func failEachCall(ctx context.Context, bench *toolBench) {
	// The first failure comes before the control, which would fill whatever the gate caches.
	cold := survive(ctx, bench, 0)
	control := bench.control(ctx)
	eachCall(control, func(index int) {
		outcome := cold
		if index > 0 {
			outcome = survive(ctx, bench, index)
		}
		outcome.judge(bench, control, index)
	})
}

// survival is a call of a tool with tht failing, and the healthy call after it.
type survival struct {
	failed, next trial
	samePi       bool
}

func survive(ctx context.Context, bench *toolBench, index int) (outcome survival) {
	When("tht fails under the tool, which is then called again", func() {
		outcome.failed = bench.failing(ctx, index, false)
		if pi := bench.session.Pi; !outcome.failed.reply.Tool.PiDied {
			outcome.next = bench.healthy(ctx)
			outcome.samePi = bench.session.Pi == pi && !outcome.next.reply.Tool.PiDied
		}
	})
	return outcome
}

func (s survival) judge(bench *toolBench, control trial, index int) {
	Prove(s.failed.broken != nil, bench.app.Key(bench.tool), "the tool made fewer tht calls than in its control")
	result := s.failed.reply.Tool
	Then("the same Pi process carries on", func() {
		Expect(s.samePi).To(BeTrue(), Observed("Pi died after `%s` failed", s.failed.broken))
	})
	Prove(result.Threw || result.Returned, "stack.shims.pi", "Pi flags the result as an error, and this version does not show whether the tool threw or set the flag: %s", s.failed.reply)
	Then("the tool returns a result instead of throwing", func() {
		Expect(result.Threw).To(BeFalse(), Observed("it threw when `%s` failed: %s", s.failed.broken, result.Text))
	})
	Then("the tool's next call works", func() {
		Expect(s.next.like(control)).To(BeTrue(), Observed("after `%s` failed, the next call gave: %s", s.failed.broken, s.next.reply.Got))
	})
	if index == 0 {
		Then("the phase is unchanged when the first call fails", func() {
			Expect(s.failed.after.phase).To(Equal(bench.phase), Observed("the session moved to %s", s.failed.after.phase))
		})
	}
}
