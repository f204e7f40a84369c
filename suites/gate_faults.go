package suites

import (
	"context"
	"fmt"

	"github.com/thothcheck/thothcheck/helpers/probe"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// toolBench calls one gate tool over and over from the same stored state, for 1.1 and 5.2.
type toolBench struct {
	app     *thoth.App
	session *thoth.Session
	tool    string
	phase   thoth.Phase
	start   thoth.Checkpoint
	before  effect
}

// effect is a session's stored state, less the content that differs from run to run.
type effect struct {
	phase                         thoth.Phase
	entries, decisions, artifacts int
}

// trial is one call of the tool.
type trial struct {
	reply thoth.Reply
	// calls are the gate's tht calls, and broken is the one that the fault caught, if it caught one.
	calls  []thoth.Call
	broken *thoth.Call
	after  effect
}

func newToolBench(ctx context.Context, app *thoth.App, session *thoth.Session, tool string) *toolBench {
	bench := &toolBench{app: app, session: session, tool: tool, phase: app.HomePhase(tool)}
	session.Reach(ctx, bench.phase)
	bench.start, bench.before = app.Checkpoint(ctx), bench.effect(ctx)
	return bench
}

func (b *toolBench) effect(ctx context.Context) effect {
	ledger := b.session.Ledger(ctx)
	return effect{b.session.Phase(ctx), len(ledger.Entries), ledger.Decisions, len(b.session.Artifacts(ctx))}
}

// again calls the tool on the state as it stands.
func (b *toolBench) again(ctx context.Context) trial {
	mark := b.app.Mark(ctx)
	reply := b.session.Try(ctx, b.tool, asking(b.phase, false))
	return trial{reply: reply, calls: mark.Calls(ctx, probe.ByPi), after: b.effect(ctx)}
}

// healthy calls the tool from the starting state.
func (b *toolBench) healthy(ctx context.Context) trial {
	b.start.Restore(ctx)
	return b.again(ctx)
}

// failing calls the tool from the starting state, with its tht call of that index failing, before or
// after it has acted.
func (b *toolBench) failing(ctx context.Context, index int, afterActing bool) trial {
	b.start.Restore(ctx)
	fault := b.app.Inject(ctx, probe.Rule{Caller: probe.ByPi, Skip: index, Times: 1, Reply: &outage, AfterReal: afterActing})
	defer fault.Lift(ctx)
	result := b.again(ctx)
	if pid, call := fault.Victim(ctx); pid != 0 {
		result.broken = &call
	}
	return result
}

// control proves that the tool works, and works the same way each time from the starting state.
func (b *toolBench) control(ctx context.Context) (control trial) {
	Given("the tool works while tht does", func() {
		b.start.Restore(ctx)
		artifacts := fmt.Sprint(b.session.Artifacts(ctx))
		first := b.again(ctx)
		first.reply.Must()
		if first.after == b.before && first.reply.Tool.Gates == 0 && artifacts == fmt.Sprint(b.session.Artifacts(ctx)) {
			first.reply.Blame("the tool neither asked the reviewer nor stored anything")
		}
		if control = b.healthy(ctx); !control.like(first) {
			control.reply.Blame("the tool did something else the second time, from the same stored state")
		}
		Prove(len(control.calls) > 0, "stack.shims.tht", "%s made no tht call through the shim", b.tool)
	})
	return control
}

// like reports whether two calls of the tool came to the same thing.
func (t trial) like(other trial) bool {
	return t.reply.OK == other.reply.OK && t.reply.Tool.Gates == other.reply.Tool.Gates && t.after == other.after
}

// eachCall makes a row of each tht call of the control.
func eachCall(control trial, row func(index int)) {
	for index := range control.calls {
		Row(fmt.Sprintf("tht call %d of %d", index+1, len(control.calls)), func() { row(index) })
	}
}
