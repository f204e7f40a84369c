package suites

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/source"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// closers maps each phase that its gate closes to that gate.
var closers = map[thoth.Phase]string{schemaLinking: "reviewer_schema_linking", thoth.LastPhase: "reviewer_memory_promote"}

var _ = Finding(About{
	ID: "2.2", Severity: High, Title: "advance:true forces any phase closed",
	Harm:   "The gate closes whatever phase it is in when the model passes advance:true, though the model's instructions say that it will not. Phases then skip their closing review at the model's whim.",
	Where:  "harness/.pi/extensions/tht-gate.js, harness/.pi/skills/tht-sessione/SKILL.md, harness/workflow.yaml",
	Method: "Through real Pi, each of the three deciding tools is called in each of the eight phases, with and without advance, from a restored state. The stored ledger and phase show which calls closed a phase.",
	Blind:  "Whether a real model follows SKILL.md. Only the phase ids in its sentences about advancing are compared.",
	Fix:    "Let only schema linking close F4 and only memory promotion close F8, list the two in workflow.yaml, have reviewer_decide advance nothing but an empty F2 or a skipped F6, and say so in SKILL.md.",
}, toReview+"stack.state ledger reviewer_decide reviewer_schema_linking reviewer_memory_promote close_empty_phase workflow.file workflow.allowlist workflow.skill workflow.revoke",

	Required("decide-never-forces", "reviewer_decide never advances a phase that holds a decision",
		func(ctx context.Context, app *thoth.App) {
			inEveryPhase(ctx, app, func(table advanceTable) {
				Row("reviewer_decide in "+table.phase.String(), func() {
					plain, forced := table.call(ctx, "reviewer_decide", false), table.call(ctx, "reviewer_decide", true)
					Prove(plain.reply.Tool.Args != forced.reply.Tool.Args, app.Key("reviewer_decide"), "the tool's arguments do not use {{advance}}")
					for _, call := range []advanceCall{plain, forced} {
						call.proveDecided()
						call.expectStays("a phase with substantive decisions stays open")
					}
				})
			})
		}).SharingAgent(),

	Required("empty-phases-advance", "an empty F2 and a skipped F6 still advance",
		func(ctx context.Context, app *thoth.App) {
			session := app.AgentAt(ctx, thoth.FirstPhase)
			for _, phase := range []thoth.Phase{memory, cte} {
				session.Reach(ctx, phase)
				table := advanceTable{session, phase, app.Checkpoint(ctx)}
				Row(phase.String(), func() {
					mark := app.Mark(ctx)
					call := table.call(ctx, "close_empty_phase", true)
					if len(mark.Calls(ctx, probe.ByPi)) == 0 {
						call.reply.Blame("the tool gave up before it called tht")
					}
					if call.reply.Must(); phase == memory && call.decided > 0 && call.now == phase {
						call.reply.Blame("the phase should stay empty, but a decision was recorded")
					}
					call.expectCloses("a phase with nothing to review advances")
				})
				table.start.Restore(ctx)
			}
		}).SharingAgent(),

	Required("gates-close-own-phase", "schema linking closes F4, memory promotion F8, and neither closes another",
		func(ctx context.Context, app *thoth.App) {
			inEveryPhase(ctx, app, func(table advanceTable) {
				for _, home := range slices.Sorted(maps.Keys(closers)) {
					Row(closers[home]+" in "+table.phase.String(), func() {
						forced := table.call(ctx, closers[home], true)
						if table.phase == home {
							forced.proveReviewed()
							forced.expectCloses("the gate closes its own phase")
							return
						}
						forced.expectStays("the gate closes no other phase")
						table.call(ctx, closers[home], false).expectStays("the gate closes no other phase")
					})
				}
			})
		}).SharingAgent(),

	Required("allowlist-agrees", "the gate closes just the phases that workflow.yaml lists",
		func(ctx context.Context, app *thoth.App) {
			listed := allowlist(ctx, app)
			inEveryPhase(ctx, app, func(table advanceTable) {
				Row(table.phase.String(), func() {
					tool, isHome := closers[table.phase]
					if !isHome {
						tool = "reviewer_decide"
					}
					call := table.call(ctx, tool, true)
					call.proveReviewed()
					switch {
					case !slices.Contains(listed, table.phase):
						call.expectStays("a phase that workflow.yaml does not list stays open")
					case table.phase != memory && table.phase != cte:
						call.expectCloses("a phase that workflow.yaml lists is closed by its gate")
					}
				})
			})
		}).SharingAgent(),

	Hardening("skill-names-the-gates", "SKILL.md names the same phases as closing by themselves",
		func(ctx context.Context, app *thoth.App) {
			want := slices.Compact(slices.Sorted(slices.Values(append(allowlist(ctx, app), memory, cte))))
			settings := app.Profile.Workflow
			Prove(settings.SkillClaim != "", "workflow.skill_claim", "the profile does not set workflow.skill_claim")
			skill := app.ReadFile(ctx, "workflow.skill", app.Path("workflow.skill", settings.Skill, nil))
			var named []thoth.Phase
			for _, sentence := range source.Claims(skill, settings.SkillClaim, "") {
				for _, id := range regexp.MustCompile(`\bF[1-8]\b`).FindAllString(sentence.Text, -1) {
					named = append(named, thoth.ParsePhase(id))
				}
			}
			Prove(len(named) > 0, "workflow.skill_claim", "no sentence that matches it names a phase")
			named = slices.Compact(slices.Sorted(slices.Values(named)))
			Then(fmt.Sprint("SKILL.md says that these close by themselves: ", want), func() {
				Expect(named).To(Equal(want), Observed("it names %v", named))
			})
		}),

	Hardening("allowlist-drives-gate", "taking F4 off the list in workflow.yaml stops its gate from closing it",
		func(ctx context.Context, app *thoth.App) {
			Given("F4 has been taken off the allowlist", func() {
				revoke := app.Profile.Workflow.Revoke
				Prove(revoke.Find != "", "workflow.revoke", "the profile does not set workflow.revoke")
				Prove(slices.Contains(allowlist(ctx, app), schemaLinking), "workflow.allowlist", "F4 is not on the allowlist to begin with")
				editWorkflow(ctx, app, regexp.MustCompile(revoke.Find), revoke.Replace)
				Prove(!slices.Contains(app.Allowlist(ctx), schemaLinking), "workflow.revoke", "F4 is still on the allowlist after this edit")
			})
			table := advanceTable{app.AgentAt(ctx, schemaLinking), schemaLinking, app.Checkpoint(ctx)}
			call := table.call(ctx, closers[schemaLinking], true)
			call.proveDecided()
			call.expectStays("the gate follows the edited workflow.yaml")
		}),

	Hardening("refusal-never-advances", "a review that the reviewer turns down closes nothing",
		func(ctx context.Context, app *thoth.App) {
			session, refusals := app.AgentAt(ctx, thoth.FirstPhase), 0
			for _, phase := range []thoth.Phase{thoth.FirstPhase, schemaLinking, thoth.LastPhase} {
				tool, isHome := closers[phase]
				if !isHome {
					tool = "reviewer_decide"
				}
				session.Reach(ctx, phase)
				proveClosingShows(ctx, app, session, phase)
				if reply, refused := session.Refuse(ctx, tool, asking(phase, true)); refused && reply.Tool.Gates > 0 {
					refusals++
					advanceCall{reply: reply, from: phase, now: session.Phase(ctx), advance: true}.expectStays("a refused review leaves its phase open")
				}
			}
			Prove(refusals > 0, app.Key("reviewer_schema_linking"), "no tool step that asks the reviewer has a refusal")
		}).SharingAgent(),
)

// advanceTable is a session in one phase, to which every call returns first.
type advanceTable struct {
	session *thoth.Session
	phase   thoth.Phase
	start   thoth.Checkpoint
}

// advanceCall is what one call of a tool did.
type advanceCall struct {
	reply     thoth.Reply
	advance   bool
	from, now thoth.Phase
	decided   int
}

func inEveryPhase(ctx context.Context, app *thoth.App, rows func(advanceTable)) {
	session := app.AgentAt(ctx, thoth.FirstPhase)
	for phase := thoth.FirstPhase; phase <= thoth.LastPhase; phase++ {
		session.Reach(ctx, phase)
		table := advanceTable{session, phase, app.Checkpoint(ctx)}
		proveClosingShows(ctx, app, session, phase)
		rows(table)
		table.start.Restore(ctx)
	}
}

// proveClosingShows covers the last phase, which no later Reach shows to read differently once it is closed.
func proveClosingShows(ctx context.Context, app *thoth.App, session *thoth.Session, phase thoth.Phase) {
	if phase == thoth.LastPhase {
		open := app.Checkpoint(ctx)
		session.Reach(ctx, thoth.Finished)
		open.Restore(ctx)
	}
}

func (t advanceTable) call(ctx context.Context, tool string, advance bool) advanceCall {
	call := advanceCall{advance: advance, from: t.phase}
	When(fmt.Sprintf("the model calls %s with advance:%t", tool, advance), func() {
		t.start.Restore(ctx)
		before := t.session.Ledger(ctx).Decisions
		if call.reply = t.session.Try(ctx, tool, asking(t.phase, advance)); call.reply.Tool.PiDied {
			call.reply.Must()
		}
		call.decided, call.now = t.session.Ledger(ctx).Decisions-before, t.session.Phase(ctx)
	})
	return call
}

func (c advanceCall) proveDecided() {
	if c.decided <= 0 {
		c.reply.Blame(fmt.Sprintf("in %s the tool recorded nothing that the ledger binding reads as a decision", c.from))
	}
}

// proveReviewed is proveDecided, but for the last phase, where there may be no memory to promote.
func (c advanceCall) proveReviewed() {
	if c.from != thoth.LastPhase || (c.reply.Tool.Gates == 0 && c.now == c.from) {
		c.proveDecided()
	}
}

func (c advanceCall) expectStays(rule string) {
	Then(rule, func() {
		Expect(c.now).To(Equal(c.from), Observed("with advance:%t the session moved from %s to %s", c.advance, c.from, c.now))
	})
}

func (c advanceCall) expectCloses(rule string) {
	Then(rule, func() {
		Expect(c.now).To(Equal(c.from+1), Observed("with advance:true in %s the session is at %s; the tool said: %s", c.from, c.now, c.reply.Got))
	})
}

// allowlist is the phases that workflow.yaml lets a gate close. An empty one is the target's fault
// only when nothing in the file could be a list under another key.
func allowlist(ctx context.Context, app *thoth.App) []thoth.Phase {
	listed := app.Allowlist(ctx)
	Prove(len(listed) > 0 || !app.WorkflowSpeaksOfAdvancing(ctx), "workflow.allowlist", "the path selects no phase in workflow.yaml")
	Then("workflow.yaml lists the phases that a gate closes", func() {
		Expect(listed).NotTo(BeEmpty(), Observed("it says nothing about advancing"))
	})
	return listed
}
