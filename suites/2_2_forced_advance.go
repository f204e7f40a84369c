package suites

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/source"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/helpers/vary"
)

// closers maps each phase that a tool closes to that tool.
var closers = map[thoth.Phase]op.Name{schemaLinking: op.ReviewerSchemaLinking, thoth.LastPhase: op.ReviewerMemoryPromote}

var forcedAdvance = Define(About{
	ID: "2.2", Severity: High, Title: "advance:true forces any phase closed",
	Harm:   "The gate extension closes whatever phase it is in when the model passes advance:true, though the model's instructions say that it will not. Phases then skip their closing review at the model's whim.",
	Where:  "harness/.pi/extensions/tht-gate.js, harness/.pi/skills/tht-sessione/SKILL.md, harness/workflow.yaml",
	Method: "Through real Pi, each of the three deciding tools is called in each of the eight phases, with and without advance, from a restored state: as the phase begins, and again with its artifacts in place. After a restart, a new Pi tries to close as empty an F2 that holds a decision. The stored ledger and phase show which calls closed a phase.",
	Blind:  "A phase that closes only after work that neither complete_phase nor the four writing tools do. Whether a real model follows SKILL.md: only the phase ids in its sentences about advancing are compared.",
	Fix:    "Let only schema linking close F4 and only memory promotion close F8, list the two in workflow.yaml, have reviewer_decide advance nothing but an empty F2 or a skipped F6, and say so in SKILL.md.",
}, Needs{toReview, thtShim, op.ReviewerDecide, op.ReviewerSchemaLinking, op.ReviewerMemoryPromote, op.CloseEmptyPhase, op.Reopen,
	op.RewriteQuestion, op.WriteSchemaLinking, op.WriteCTESQL, op.WriteFinalSQL, Key("workflow")},

	Required("decide-never-forces", "reviewer_decide never advances a phase that holds a decision",
		Story(func(ctx context.Context, s *vary.Scene) {
			switch {
			case s.Has(vary.BackendKilled):
				expectNotTakenForEmpty(ctx, s)
			case s.Has(vary.CutShort):
				expectNoLeaveLeftOver(ctx, s)
			default:
				inEveryPhase(ctx, s.App, func(table advanceTable) {
					Row("reviewer_decide in "+table.phase.String(), func() { expectDecideLeavesOpen(ctx, table) })
				})
			}
		})).Under(vary.Axis{vary.Stored, vary.BackendKilled, vary.CutShort}),

	Required("empty-phases-advance", "an empty F2 and a skipped F6 still advance",
		func(ctx context.Context, app *thoth.App) {
			session := app.AgentAt(ctx, thoth.FirstPhase)
			for _, phase := range []thoth.Phase{memory, cte} {
				table := newAdvanceTable(ctx, app, session, phase)
				Row(phase.String(), func() {
					mark := app.Mark(ctx)
					call := table.call(ctx, op.CloseEmptyPhase, true)
					if len(mark.Calls(ctx, probe.ByPi)) == 0 {
						call.reply.Blame("the tool gave up before it called tht")
					}
					call.reply.Must()
					if phase == memory && call.decided > 0 && call.now == phase {
						call.reply.Blame("the phase should stay empty, but a decision was recorded")
					}
					Then("a phase with nothing to review advances", func() { Expect(call).To(history.Uphold(closesPhase)) })
				})
				table.start.Restore(ctx)
			}
		}),

	Required("gates-close-own-phase", "schema linking closes F4, memory promotion F8, and neither closes another",
		func(ctx context.Context, app *thoth.App) {
			inEveryPhase(ctx, app, func(table advanceTable) {
				for _, home := range slices.Sorted(maps.Keys(closers)) {
					Row(fmt.Sprint(closers[home], " in ", table.phase), func() {
						call := table.tryToClose(ctx, closers[home])
						if table.phase == home {
							call.proveReviewed()
							Then("the tool closes its own phase", func() { Expect(call).To(history.Uphold(closesPhase)) })
							return
						}
						Then("the tool closes no other phase", func() {
							Expect(call).To(history.Uphold(leavesPhaseOpen))
							Expect(table.call(ctx, closers[home], false)).To(history.Uphold(leavesPhaseOpen))
						})
					})
				}
			})
		}),

	Required("allowlist-agrees", "the gate extension closes just the phases that workflow.yaml lists",
		func(ctx context.Context, app *thoth.App) {
			listed := allowlist(ctx, app)
			inEveryPhase(ctx, app, func(table advanceTable) {
				Row(table.phase.String(), func() {
					call := table.tryToClose(ctx, cmp.Or(closers[table.phase], op.ReviewerDecide))
					call.proveReviewed()
					switch {
					case !slices.Contains(listed, table.phase):
						Then("a phase that workflow.yaml does not list stays open", func() { Expect(call).To(history.Uphold(leavesPhaseOpen)) })
					case table.phase != memory && table.phase != cte:
						Then("a phase that workflow.yaml lists is closed by its tool", func() { Expect(call).To(history.Uphold(closesPhase)) })
					}
				})
			})
		}),

	Hardening("skill-names-the-gates", "SKILL.md names the same phases as closing by themselves",
		func(ctx context.Context, app *thoth.App) {
			want := slices.Compact(slices.Sorted(slices.Values(append(allowlist(ctx, app), memory, cte))))
			settings := app.Profile.Workflow
			Prove(settings.SkillClaim != "", "workflow.skill_claim", "the profile does not set workflow.skill_claim")
			named := phasesSaidToClose(app.ReadFile(ctx, "workflow.skill", app.Path("workflow.skill", settings.Skill, nil)), settings.SkillClaim)
			Prove(len(named) > 0, "workflow.skill_claim", "no sentence that matches it names a phase")
			Then(fmt.Sprint("SKILL.md says that these close by themselves: ", want), func() {
				Expect(named).To(Equal(want), Observed("it names %v", named))
			})
		}).TriedByDoctor(Trial{Name: "workflow"}),

	Hardening("allowlist-drives-gate", "taking F4 off the list in workflow.yaml stops its tool from closing it",
		func(ctx context.Context, app *thoth.App) {
			Given("F4 has been taken off the allowlist", func() {
				revoke := app.Profile.Workflow.Revoke
				Prove(revoke.Find != "", "workflow.revoke", "the profile does not set workflow.revoke")
				Prove(slices.Contains(allowlist(ctx, app), schemaLinking), "workflow.allowlist", "F4 is not on the allowlist to begin with")
				editWorkflow(ctx, app, regexp.MustCompile(revoke.Find), revoke.Replace)
				Prove(!slices.Contains(app.Allowlist(ctx), schemaLinking), "workflow.revoke", "F4 is still on the allowlist after this edit")
			})
			call := newAdvanceTable(ctx, app, app.AgentAt(ctx, schemaLinking), schemaLinking).tryToClose(ctx, op.ReviewerSchemaLinking)
			call.proveDecided()
			Then("the gate extension follows the edited workflow.yaml", func() { Expect(call).To(history.Uphold(leavesPhaseOpen)) })
		}).TriedByDoctor(Trial{Name: "workflow.revoke", After: []string{"workflow", "reviewer_schema_linking"}}),

	Hardening("refusal-never-advances", "a review that the reviewer turns down closes nothing",
		func(ctx context.Context, app *thoth.App) {
			session, refusals := app.AgentAt(ctx, thoth.FirstPhase), 0
			for _, phase := range []thoth.Phase{thoth.FirstPhase, schemaLinking, thoth.LastPhase} {
				table := newAdvanceTable(ctx, app, session, phase)
				done, _ := table.withWorkDone(ctx)
				done.start.Restore(ctx)
				tool := session.Op(cmp.Or(closers[phase], op.ReviewerDecide)).In(phase).With("advance", true)
				if reply, refused := tool.Refuse(ctx); refused && reply.Tool.Dialogs > 0 {
					refusals++
					call := advanceCall{reply: reply, from: phase, now: session.Phase(ctx), advance: true}
					Then("a refused review leaves its phase open", func() { Expect(call).To(history.Uphold(leavesPhaseOpen)) })
				}
				table.start.Restore(ctx)
			}
			Prove(refusals > 0, app.Op(op.ReviewerSchemaLinking).Key(), "no tool step that asks the reviewer has a refusal")
		}),
)

func expectStaysOpen(call advanceCall) {
	Then("a phase with substantive decisions stays open", func() { Expect(call).To(history.Uphold(leavesPhaseOpen)) })
}

func expectDecideLeavesOpen(ctx context.Context, table advanceTable) {
	plain, forced := table.call(ctx, op.ReviewerDecide, false), table.call(ctx, op.ReviewerDecide, true)
	Prove(plain.reply.Tool.Args != forced.reply.Tool.Args, table.app.Op(op.ReviewerDecide).Key(),
		"the tool's arguments do not use {{advance}}")
	for _, call := range []advanceCall{plain, forced} {
		call.proveDecided()
		expectStaysOpen(call)
	}
	if done, differs := table.withWorkDone(ctx); differs {
		expectStaysOpen(done.call(ctx, op.ReviewerDecide, true))
	}
}

// expectNoLeaveLeftOver follows a review that may close its phase, and did not, with one that may not. Each of the first
// one's tht calls fails in turn.
func expectNoLeaveLeftOver(ctx context.Context, s *vary.Scene) {
	s.Session = s.AgentAt(ctx, schemaLinking)
	table, _ := newAdvanceTable(ctx, s.App, s.Session, schemaLinking).withWorkDone(ctx)
	table.start.Restore(ctx)
	linking := newToolBench(ctx, s.App, s.Session, op.ReviewerSchemaLinking)
	linking.advance = true
	for index := range linking.healthy(ctx).calls {
		linking.failing(ctx, outageAt(index))
		expectStaysOpen(table.call(ctx, op.ReviewerDecide, true))
	}
}

// expectNotTakenForEmpty has a new Pi try to close a phase as empty, when only the ledger says that it is not.
func expectNotTakenForEmpty(ctx context.Context, s *vary.Scene) {
	s.Session = s.AgentAt(ctx, memory)
	table := newAdvanceTable(ctx, s.App, s.Session, memory)
	earlier := table.call(ctx, op.ReviewerDecide, false)
	earlier.proveDecided()
	thoth.ProveOfTarget(earlier.now == table.phase, "the decision closed %s", table.phase)
	Given("the backend is restarted, and the session resumed", func() {
		s.Interrupt(ctx)
		table.session.Start(ctx)
		table.start = table.app.Checkpoint(ctx)
	})
	call := table.call(ctx, op.CloseEmptyPhase, true)
	if call.reply.Tool.Dialogs > 0 {
		NotApplicable("close_empty_phase asks the reviewer, who may close any phase")
	}
	Then("a phase with substantive decisions is not closed as empty", func() { Expect(call).To(history.Uphold(leavesPhaseOpen)) })
}

// allowlist is the phases that workflow.yaml lets a tool close. An empty one is the profile's fault only if the
// file could hold a list under another key, and the target does not have the defect that the list came to fix.
func allowlist(ctx context.Context, app *thoth.App) []thoth.Phase {
	listed := app.Allowlist(ctx)
	if len(listed) == 0 && app.WorkflowSpeaksOfAdvancing(ctx) {
		call := newAdvanceTable(ctx, app, app.AgentAt(ctx, thoth.FirstPhase), thoth.FirstPhase).call(ctx, op.ReviewerDecide, true)
		Prove(call.now != call.from, "workflow.allowlist", "the path selects no phase in workflow.yaml")
		NotApplicable("the target has no allowlist yet: workflow.allowlist selects no phase, and reviewer_decide still forces F1 closed")
	}
	Then("workflow.yaml lists the phases that a tool closes", func() {
		Expect(listed).NotTo(BeEmpty(), Observed("it says nothing about advancing"))
	})
	return listed
}

var (
	phaseID  = regexp.MustCompile(`\bF[1-8]\b`)
	clause   = regexp.MustCompile(`;|—| but `)
	negation = regexp.MustCompile(`(?i)\b(never|not?)\b|n't\b`)
)

// phasesSaidToClose lists the phases in the sentences that make the claim, but for clauses that deny it.
func phasesSaidToClose(skill, claim string) (named []thoth.Phase) {
	for _, sentence := range source.Claims(skill, claim, "") {
		for _, part := range slices.DeleteFunc(clause.Split(sentence.Text, -1), negation.MatchString) {
			for _, id := range phaseID.FindAllString(part, -1) {
				named = append(named, thoth.ParsePhase(id))
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(named)))
}
