package suites

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// advanceTable is a session in one phase, to which every call returns first, for 2.2.
type advanceTable struct {
	app      *thoth.App
	session  *thoth.Session
	phase    thoth.Phase
	start    thoth.Checkpoint
	workDone bool
	// done is the same table with the phase's work done, once withWorkDone has made it.
	done *advanceTable
}

// advanceCall is what one call of a tool did.
type advanceCall struct {
	reply             thoth.Reply
	advance, workDone bool
	from, now         thoth.Phase
	decided           int
}

var leavesPhaseOpen = history.Invariant[advanceCall]{
	Promise: "the session is in the same phase after the call",
	Violation: func(c advanceCall) string {
		if c.now == c.from {
			return ""
		}
		moved := fmt.Sprintf("with advance:%t the session moved from %s to %s", c.advance, c.from, c.now)
		if c.workDone {
			moved += ", once the phase's work was done"
		}
		return moved
	},
}

var closesPhase = history.Invariant[advanceCall]{
	Promise: "the session is in the next phase after the call",
	Violation: func(c advanceCall) string {
		if c.now == c.from+1 {
			return ""
		}
		return fmt.Sprintf("with advance:true in %s the session is at %s; the tool said: %s", c.from, c.now, c.reply.Got)
	},
}

func newAdvanceTable(ctx context.Context, app *thoth.App, session *thoth.Session, phase thoth.Phase) advanceTable {
	session.Reach(ctx, phase)
	table := advanceTable{app: app, session: session, phase: phase, start: app.Checkpoint(ctx), done: &advanceTable{}}
	if phase == thoth.LastPhase {
		// No later Reach shows that the last phase reads differently once it is closed.
		session.Reach(ctx, thoth.Finished)
		table.start.Restore(ctx)
	}
	return table
}

func inEveryPhase(ctx context.Context, app *thoth.App, rows func(advanceTable)) {
	session := app.AgentAt(ctx, thoth.FirstPhase)
	for phase := thoth.FirstPhase; phase <= thoth.LastPhase; phase++ {
		table := newAdvanceTable(ctx, app, session, phase)
		rows(table)
		table.start.Restore(ctx)
	}
}

// withWorkDone returns the table for the phase with its artifacts in place and only its approval missing, since
// a tool may be unable to close it any earlier. It reports whether that state differs from the phase's start.
func (t advanceTable) withWorkDone(ctx context.Context) (done advanceTable, differs bool) {
	if t.done.app == nil {
		done = t
		if t.doWork(ctx) {
			done.start, done.workDone = t.app.Checkpoint(ctx), true
		}
		*t.done = done
	}
	return *t.done, t.done.workDone
}

func (t advanceTable) doWork(ctx context.Context) (changed bool) {
	replaceLostAgent(ctx, t.app, t.session, t.start)
	t.start.Restore(ctx)
	complete, before := t.session.Op(op.CompletePhase).In(t.phase), t.session.Stored(ctx)
	t.session.Reach(ctx, t.phase+1)
	wanted := slices.Collect(maps.Keys(t.session.Artifacts(ctx)))
	lacking := func() bool { return len(t.session.Stored(ctx).Holds(wanted)) < len(wanted) }
	t.start.Restore(ctx)
	// A script that does the work and approves it in one step can only be undone by a reopen.
	complete.Prepare(ctx)
	if lacking() && t.session.Op(op.Reopen).Bound() {
		t.start.Restore(ctx)
		t.session.Reach(ctx, t.phase+1)
		t.session.Op(op.Reopen).In(t.phase).Try(ctx)
	}
	if t.session.Phase(ctx) != t.phase {
		t.start.Restore(ctx)
	}
	for _, name := range []op.Name{op.RewriteQuestion, op.WriteSchemaLinking, op.WriteCTESQL, op.WriteFinalSQL} {
		if writer := t.session.Op(name).In(t.phase); writer.Bound() && writer.HomePhase() == t.phase {
			Row(string(name), func() { writer.Try(ctx) })
		}
	}
	after, stillOpen := t.session.Stored(ctx), t.session.Phase(ctx) == t.phase
	Row(fmt.Sprint("with all the artifacts of ", t.phase), func() {
		if !stillOpen {
			NotApplicable("writing them closes the phase")
		}
		Prove(len(after.Holds(wanted)) == len(wanted), fmt.Sprint("operations.complete_phase@", t.phase),
			"the phase's work cannot be done without closing it; give this operation steps, with the approval last")
	})
	return stillOpen && (!maps.Equal(after.Artifacts, before.Artifacts) || !before.Ledger.Extends(after.Ledger))
}

// tryToClose calls the tool with advance:true, and if the phase stays open, again with its work done.
func (t advanceTable) tryToClose(ctx context.Context, tool op.Name) advanceCall {
	call := t.call(ctx, tool, true)
	if call.now != call.from {
		return call
	}
	if done, differs := t.withWorkDone(ctx); differs {
		if later := done.call(ctx, tool, true); later.now != later.from || call.decided <= 0 {
			return later
		}
	}
	return call
}

func (t advanceTable) call(ctx context.Context, tool op.Name, advance bool) advanceCall {
	call := advanceCall{advance: advance, workDone: t.workDone, from: t.phase}
	replaceLostAgent(ctx, t.app, t.session, t.start)
	t.start.Restore(ctx)
	before := t.session.Ledger(ctx).Decisions
	When(fmt.Sprintf("the model calls %s with advance:%t", tool, advance), func() {
		call.reply = t.session.Op(tool).In(t.phase).With("advance", advance).Try(ctx)
		if call.reply.Tool.PiDied {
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
	if c.from != thoth.LastPhase || (c.reply.Tool.Dialogs == 0 && c.now == c.from) {
		c.proveDecided()
	}
}
