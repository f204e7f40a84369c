package suites

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// toolBench calls one of the gate extension's tools over and over from the same stored state, for 1.1 and 5.2.
type toolBench struct {
	app     *thoth.App
	session *thoth.Session
	tool    op.Name
	phase   thoth.Phase
	start   thoth.Checkpoint
	before  history.State
	advance bool
	// send makes the call, with the profile's data or a variation of it.
	send func(thoth.Operation, context.Context) thoth.Reply
	// fault, if set, says how a failure behaves.
	fault func(probe.Rule) probe.Rule
}

// effect is what a call did to the stored state, less the content that differs from run to run.
type effect struct {
	phase                thoth.Phase
	decisions, artifacts int
}

// attempt is one call of the tool.
type attempt struct {
	reply thoth.Reply
	ended time.Time
	// calls are the tool's tht calls, and broken is the one that the fault caught, if it caught one.
	calls  []thoth.Call
	broken *thoth.Call
	effect
}

func newToolBench(ctx context.Context, app *thoth.App, session *thoth.Session, tool op.Name) *toolBench {
	bench := &toolBench{app: app, session: session, tool: tool, phase: app.Op(tool).HomePhase(), send: thoth.Operation.Try}
	session.Reach(ctx, bench.phase)
	bench.start, bench.before = app.Checkpoint(ctx), session.State(ctx)
	return bench
}

// replaceLostAgent restarts the backend if an earlier row has killed the session's Pi, or left it stuck.
func replaceLostAgent(ctx context.Context, app *thoth.App, session *thoth.Session, start thoth.Checkpoint) {
	if !session.Idle(ctx) {
		Given("the backend is restarted, since the last call cost the session its agent", func() {
			app.RestartBackend(ctx)
			start.Restore(ctx)
			session.Start(ctx)
		})
	}
}

func (b *toolBench) rewind(ctx context.Context) {
	replaceLostAgent(ctx, b.app, b.session, b.start)
	b.start.Restore(ctx)
}

// again calls the tool on the state as it stands.
func (b *toolBench) again(ctx context.Context) attempt {
	mark := b.app.Mark(ctx)
	result := attempt{reply: b.send(b.session.Op(b.tool).In(b.phase).With("advance", b.advance), ctx), ended: time.Now()}
	result.calls = mark.Calls(ctx, probe.ByPi)
	after := b.session.State(ctx)
	written := after.Changed(b.before, slices.Collect(maps.Keys(after.Artifacts)))
	result.effect = effect{after.Phase, after.Ledger.Decisions - b.before.Ledger.Decisions, len(written)}
	b.app.Trail.Saw("the session is at %s, and has gained %d decisions and %d artifacts", result.phase, result.decisions, result.artifacts)
	return result
}

// healthy calls the tool from the starting state.
func (b *toolBench) healthy(ctx context.Context) attempt {
	b.rewind(ctx)
	return b.again(ctx)
}

// failing calls the tool from the starting state, under rules on its tht calls. The last rule's call is the broken one.
func (b *toolBench) failing(ctx context.Context, rules ...probe.Rule) (result attempt) {
	b.rewind(ctx)
	When(fmt.Sprintf("the model calls %s, and its tht call number %d fails", b.tool, rules[len(rules)-1].Skip+1), func() {
		var fault *thoth.Fault
		for _, rule := range rules {
			rule.Caller, rule.Reply = probe.ByPi, &probe.Outage
			if b.fault != nil {
				rule = b.fault(rule)
			}
			fault = b.app.Inject(ctx, rule)
			defer fault.Lift(ctx)
		}
		result = b.again(ctx)
		if pid, call := fault.Victim(ctx); pid != 0 {
			result.broken = &call
		} else {
			fault.Withdraw(ctx) // The tool made fewer calls this time.
		}
	})
	return result
}

// fallback lists the places of the first few calls of a kind that the tool does not make while tht works.
func (a attempt) fallback(control attempt) (places []int) {
	const few = 3
	for i, call := range a.calls {
		usual := slices.ContainsFunc(control.calls, func(other thoth.Call) bool { return other.Subcommand() == call.Subcommand() })
		if !usual && a.decisions > 0 && len(places) < few {
			places = append(places, i)
		}
	}
	return places
}

// outageAt fails the call of that index before it acts, and each retry of it.
func outageAt(index int) probe.Rule { return probe.Rule{Skip: index, Lasting: true} }

// control proves that the tool works, and works the same way each time from the starting state. An earlier healthy
// call that went the same way saves it the second.
func (b *toolBench) control(ctx context.Context, earlier ...attempt) (control attempt) {
	Given(fmt.Sprint(b.tool, " works while tht does"), func() {
		first := b.healthy(ctx)
		first.reply.Must()
		if first.effect == (effect{phase: b.phase}) && first.reply.Tool.Dialogs == 0 &&
			slices.Equal(b.session.Ledger(ctx).Entries, b.before.Ledger.Entries) {
			first.reply.Blame("the tool neither asked the reviewer nor stored anything")
		}
		control = first
		if !slices.ContainsFunc(earlier, first.like) {
			control = b.healthy(ctx)
		}
		if !control.like(first) {
			control.reply.Blame("the tool did something else the second time, from the same stored state")
		}
		Prove(len(control.calls) > 0, "stack.shims.tht", "%s made no tht call through the shim", b.tool)
	})
	return control
}

// like reports whether two calls of the tool came to the same thing.
func (a attempt) like(other attempt) bool {
	return a.reply.OK == other.reply.OK && a.reply.Tool.Dialogs == other.reply.Tool.Dialogs && a.effect == other.effect
}
