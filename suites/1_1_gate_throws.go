package suites

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/helpers/vary"
)

var toolsThrow = Define(About{
	ID: "1.1", Severity: High, Title: "The gate extension's tools throw when tht fails",
	Harm:   "When tht fails under one of five tools of the gate extension, the error escapes the tool instead of coming back as a result. An escape from a floating promise ends Pi in the middle of a review.",
	Where:  "harness/.pi/extensions/tht-gate.js",
	Method: "The scripted model calls each of the nine tools through real Pi, once for every tht call that the tool makes, with that call and any retry of it failing. Pi's isError flag shows a throw. A result whose work was not stored must not be the same as the tool's success, and the same Pi must then run the tool properly.",
	Blind:  "Code paths that the profile's arguments do not reach, and failures other than exit 1 and unreadable output. A result that is not the success but reads like it, in English or Italian, is inconclusive. A tool_result hook that sets isError on a bare text result looks like a throw.",
	Fix:    "Put each tool's whole execute body, phase look-up included, in a try that returns the error as text, and await every promise in it.",
	Caveat: "The audit says that such a throw kills Pi. On Pi 0.73.1, 0.80.10 and 1.10.0 it does not: Pi catches it and flags the result. Survival alone would pass the audited build, so the checks read the flag as well.",
}, Needs{toReview, thtShim, op.RewriteQuestion, op.WriteSchemaLinking, op.WriteCTESQL, op.WriteFinalSQL, op.ReviewerMemoryPromote,
	op.ReviewerSelect, op.ReviewerDecide, op.ReviewerSchemaLinking, op.ReviewerConfirm},

	Required("named-tools-return-errors", "the five tools that the audit names return tht's failure as a result",
		toolsReturnErrors(op.RewriteQuestion, op.WriteSchemaLinking, op.WriteCTESQL, op.WriteFinalSQL, op.ReviewerMemoryPromote)).
		Under(vary.Axis{vary.Lasting, vary.Garbled}),
	Required("review-tools-return-errors", "the four reviewer tools that were fixed earlier return tht's failure as a result",
		toolsReturnErrors(op.ReviewerSelect, op.ReviewerDecide, op.ReviewerSchemaLinking, op.ReviewerConfirm)).
		Under(vary.Axis{vary.Lasting, vary.Garbled}),
)

func toolsReturnErrors(tools ...op.Name) func(context.Context, *thoth.App) {
	return Story(func(ctx context.Context, s *vary.Scene) {
		byPhase := func(a, b op.Name) int { return cmp.Compare(s.Op(a).HomePhase(), s.Op(b).HomePhase()) }
		inOrder := slices.SortedStableFunc(slices.Values(tools), byPhase)
		s.Session = s.AgentAt(ctx, s.Op(inOrder[0]).HomePhase())
		for _, tool := range inOrder {
			bench := newToolBench(ctx, s.App, s.Session, tool)
			bench.fault = s.Fault
			Row(string(tool), func() {
				if s.Has(vary.Garbled) {
					// The work is done all the same, so any result is a true one.
					result := bench.failing(ctx, probe.Rule{}).reply
					Then("the tool returns a result", func() {
						Expect(result.Tool.Threw || result.Tool.PiDied).To(BeFalse(), Observed("it threw: %s", result.Got))
					})
					return
				}
				expectOutagesSurvived(ctx, bench)
				bench.advance = true
				if tool == op.ReviewerDecide || tool == closers[bench.phase] {
					Row("with advance:true", func() { expectOutagesSurvived(ctx, bench) })
				}
			})
			bench.start.Restore(ctx)
		}
	})
}

func expectOutagesSurvived(ctx context.Context, bench *toolBench) {
	// The first failure comes before the control, which would fill whatever the extension caches.
	outages := toolOutages{bench: bench, list: []toolOutage{failOneCall(ctx, bench, 0)}}
	outages.control = bench.control(ctx, outages.list[0].next)
	for index := 1; index < len(outages.control.calls); index++ {
		outages.list = append(outages.list, failOneCall(ctx, bench, index))
	}
	Prove(outages.list[0].failed.broken != nil, "stack.shims.tht", "%s made no tht call through the shim", bench.tool)
	Then("a tool whose tht call fails tells the model so", func() { Expect(outages).To(history.Uphold(toolSurvivesOutage)) })
	for _, each := range outages.list {
		thoth.ProveOfTarget(!outages.undone(each.failed) || !soundsLike(each.failed.reply.Body, outages.control.reply.Body),
			"the tool's work was not stored, and its result may read as a success: %s", each.failed.reply.Got)
		thoth.ProveOfTarget(each.failed.reply.Tool.Returned,
			"Pi flags the result as an error, and this version does not show whether the tool threw or set the flag: %s", each.failed.reply)
	}
}

// toolOutage is a call of a tool with one of its tht calls failing, and the healthy call after it.
type toolOutage struct {
	failed, next attempt
	samePi       bool
}

func failOneCall(ctx context.Context, bench *toolBench, index int) (outage toolOutage) {
	outage.failed = bench.failing(ctx, outageAt(index))
	if pi := bench.session.Pi; bench.session.Idle(ctx) {
		outage.next = bench.healthy(ctx)
		outage.samePi = bench.session.Pi == pi && !outage.next.reply.Tool.PiDied
	}
	return outage
}

// toolOutages is one tool under a failure of each of its tht calls in turn.
type toolOutages struct {
	bench   *toolBench
	control attempt
	list    []toolOutage
}

var toolSurvivesOutage = history.Invariant[toolOutages]{
	Promise: "it returns a result instead of throwing, claims no work that it has not done, and works the next time in the same Pi",
	Violation: func(o toolOutages) string {
		var faults []string
		for index, each := range o.list {
			if fault := o.fault(each, index == 0); fault != "" && !slices.Contains(faults, fault) {
				o.bench.app.Trail.FailedAt(each.failed.ended)
				faults = append(faults, fault)
			}
		}
		return strings.Join(faults, "; ")
	},
}

func (o toolOutages) fault(each toolOutage, first bool) string {
	failed := each.failed
	if failed.broken == nil {
		return "" // The tool made fewer calls this time, as one with a cache does.
	}
	call := failed.broken.Subcommand()
	switch {
	case !each.samePi:
		return fmt.Sprintf("Pi died after `%s` failed", call)
	case failed.reply.Tool.Threw:
		return fmt.Sprintf("it threw when `%s` failed", call)
	case o.undone(failed) && o.bench.app.Trail.Stable(failed.reply.Body) == o.bench.app.Trail.Stable(o.control.reply.Body):
		return fmt.Sprintf("its work was not stored when `%s` failed, and yet it told the model %q", call, failed.reply.Body)
	case !each.next.like(o.control):
		return fmt.Sprintf("after `%s` failed, the next call gave: %s", call, each.next.reply.Got)
	case first && failed.phase != o.bench.phase && failed.effect != o.control.effect:
		return fmt.Sprintf("the session moved to %s though `%s` failed", failed.phase, call)
	}
	return ""
}

// undone reports whether a call ended with no error though it did less than the control.
func (o toolOutages) undone(failed attempt) bool {
	less := failed.decisions < o.control.decisions || failed.artifacts < o.control.artifacts
	return failed.reply.OK && (less || failed.phase < o.control.phase && failed.reply.Body == o.control.reply.Body)
}
