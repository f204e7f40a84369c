package scenario

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// Controls remembers what undisturbed runs have shown of a target and its profile, for later plays.
type Controls struct{ shown sync.Map }

// doubts holds what can be judged only beside a control.
type doubts struct {
	unmet   []unmet
	tools   []op.Name
	calls   []toolCall
	own     []ownOperation
	reviews []partial
	// refusals lack what the approval adds.
	refusals []history.Refusal
	// effects holds what each call with an awkward text changed, in a session that nothing else had touched.
	effects []history.Effect
	// closing is set during the close, and restarted once the controls have a new backend.
	closing, restarted bool
}

type (
	// unmet is an expectation that did not hold.
	unmet struct {
		step int
		history.Violation
	}
	// toolCall is a call step.
	toolCall struct {
		tool op.Name
		*move
	}
	// ownOperation is a do step.
	ownOperation struct {
		operation thoth.Operation
		*move
	}
	// partial is how many decisions a tool recorded under a fault.
	partial struct {
		tool     op.Name
		recorded int
	}
)

var statusChanges = []op.Name{op.Finalize, op.Archive, op.Unarchive, op.Delete}

// judge decides what the play has shown. A pass needs each fault to have fired, each action to have been sent, and the
// rule about each to have been exercised. A failure needs the bindings behind it to work when nothing is in their way.
func (p *player) judge() {
	for _, index := range slices.Sorted(maps.Keys(p.faults)) {
		if !p.faults[index].Fired(p.ctx) {
			p.leaveOut(index, false, "%s never fired", p.faults[index].What)
		}
		p.faults[index].Withdraw(p.ctx)
	}
	p.History = p.history()
	p.app.Trail.Failed()
	p.proveSent()
	p.compareWithControls()
	for _, violation := range history.BrokenPromises(p.History) {
		if p.works(violation.Check, p.behind(violation.Check)...) {
			p.Broken = append(p.Broken, violation)
		}
	}
	for _, u := range p.unmet {
		if p.unset(u.step) {
			p.leaveOut(u.step, false, "it did not hold, but its scene was not set: %s", u.Observed)
		} else if p.works(u.Check, p.readBy(u.step)...) {
			p.Unmet = append(p.Unmet, u.Violation)
		}
	}
	if !p.GaveUp {
		p.proveExercised(history.SettingSerial, op.ReadSetting, op.SaveSetting)
		p.proveExercised(history.SessionSerial, op.Status, statusChanges...)
		p.proveExercised(history.LedgerOnlyGrows, op.Ledger, append(p.tools, op.CompletePhase, op.Reopen)...)
	}
}

// unset reports whether something that a step builds on could not be done.
func (p *player) unset(index int) bool {
	return slices.ContainsFunc(p.Gaps, func(g Gap) bool { return !g.NotApplicable && g.step <= index })
}

// readBy lists the bindings that, if wrong, would make a step's expectation seem unmet.
func (p *player) readBy(index int) (names []op.Name) {
	if step := p.steps[index]; step.Phase == "end" {
		names = append(names, op.CurrentPhase)
	} else if step.Holds != "" {
		names = append(names, op.Artifacts)
	} else if step.Decided {
		names = append(names, op.AddBatch)
	}
	return names
}

// used keeps those of the operations that the play has sent.
func (p *player) used(names ...op.Name) []op.Name {
	return slices.DeleteFunc(slices.Clone(names), func(name op.Name) bool {
		return len(p.History.Exchanges(name)) == 0 && !slices.Contains(p.tools, name)
	})
}

// behind lists the bindings that, if wrong, would make a correct target seem to break the rule.
func (p *player) behind(rule string) []op.Name {
	switch rule {
	case history.RunAdvances.ID:
		return p.used(op.StartSession, op.StartRuntime, op.Resume)
	case history.EndSeen.ID, history.DeathSeen.ID:
		if !history.Has(p.History, func(r history.Received) bool { return r.Ends }) {
			return []op.Name{op.Events}
		}
	case history.DialogAnswerable.ID: // A tool that the play itself has taken to its end needs no control.
		return slices.DeleteFunc(slices.Clone(p.tools), func(tool op.Name) bool {
			return slices.ContainsFunc(p.calls, func(c toolCall) bool { return c.tool == tool && c.answer() != nil && c.answer().OK })
		})
	case history.SessionSerial.ID:
		return p.used(append([]op.Name{op.Status}, statusChanges...)...)
	case history.SettingSerial.ID:
		return []op.Name{op.ReadSetting}
	case history.ReopenIsAtomic.ID:
		return []op.Name{op.Reopen}
	}
	return nil
}

// proveSent tries each operation that has only ever been refused, since a mistyped route refuses too.
func (p *player) proveSent() {
	var refused []op.Name
	note := func(name op.Name, ok bool) {
		if ok {
			p.Controls.shown.Store(p.app.Storage+" serves "+string(name), true)
		} else if !slices.Contains(refused, name) {
			refused = append(refused, name)
		}
	}
	for _, x := range p.History.Exchanges() {
		if x.Answered > 0 && !slices.ContainsFunc(p.own, func(own ownOperation) bool { return own.operation.Name == x.Op }) {
			note(x.Op, x.OK)
		}
	}
	for _, call := range p.calls {
		if reply := call.answer(); reply != nil {
			note(call.tool, reply.OK)
		}
	}
	for _, c := range p.clients {
		note(op.Events, history.Has(p.History, func(opened history.Connected) bool { return opened.Client == c.Name }))
	}
	for _, name := range refused {
		if _, served := p.Controls.shown.Load(p.app.Storage + " serves " + string(name)); served {
			continue
		}
		if name == op.Answer {
			p.works(string(name), p.tools...)
		} else {
			p.works(string(name), name)
		}
	}
	// No control knows what a do needs, so only an expectation of that very status makes a missing route an answer.
	for _, own := range p.own {
		if reply := own.reply; reply != nil && !own.expected && (reply.Unrouted() || reply.Sent == "") {
			err := &thoth.BindingError{Key: own.operation.Key(), Problem: "it did not reach the target", Reply: reply}
			p.Gaps = append(p.Gaps, Gap{Case: p.caseName(own.step), Err: err})
		}
	}
}

// proveExercised requires the rule that judges those actions to have been put to the test, if the play took any.
func (p *player) proveExercised(rule history.Rule, reading op.Name, actions ...op.Name) {
	if len(p.used(actions...)) == 0 || len(rule.Cases(p.History)) > 0 || history.Has[history.Rewritten](p.History, nil) {
		return
	}
	if !slices.ContainsFunc(p.Gaps, func(g Gap) bool { return g.Case == string(reading) }) && p.works(rule.ID, reading) {
		p.Gaps = append(p.Gaps, Gap{Case: rule.ID, Err: history.Unexercised{Rule: rule}})
	}
}

// works reports whether the operations do so in a control. If one does not, the named case is a gap.
func (p *player) works(name string, operations ...op.Name) bool {
	for _, operation := range operations {
		if _, ok := control(p, name, "proves "+string(operation), func() bool { p.app.ProveWorks(p.ctx, operation); return true }); !ok {
			return false
		}
	}
	return true
}

// control runs verbs under a new backend, with no fault, unless an earlier play has. If they fail, the named case is a gap.
func control[T any](p *player, name, key string, verbs func() T) (result T, ok bool) {
	key = p.app.Storage + " " + key
	if known, shown := p.Controls.shown.Load(key); shown {
		return known.(T), true
	}
	err := thoth.Catch(func() {
		if !p.restarted {
			p.restarted = true
			p.app.Trail.Saw("what follows is a control, with no fault")
			p.app.RestartBackend(p.ctx)
		}
		result = verbs()
	})
	if err != nil {
		p.Gaps = append(p.Gaps, Gap{Case: name, Err: err})
		return result, false
	}
	p.Controls.shown.Store(key, result)
	return result, true
}

// compareWithControls puts beside each review that met a fault its size, beside a refusal the approval, and beside an
// awkward text what a plain one does.
func (p *player) compareWithControls() {
	for _, r := range p.reviews {
		if plain, known := p.approval(history.AllOrNothing, r.tool); known {
			p.History = append(p.History, history.Review{Size: plain.decisions, Recorded: r.recorded, Fault: fmt.Sprint(r.tool, " met a fault")})
		}
	}
	for _, r := range p.refusals {
		if plain, known := p.approval(history.RefusalCounts, op.Name(r.Tool)); known {
			r.Approved = plain.entries
			p.History = append(p.History, r)
		}
	}
	for _, e := range p.effects {
		if e.Got.Entries+e.Got.Artifacts == 0 || p.GaveUp {
			continue
		}
		// That is not the profile's own text, since a tool may well store a text and then find that it is no SQL.
		plain, known := control(p, history.WholeEffect.ID, "writes "+e.Tool, func() history.Change {
			s := p.app.RunningSession(p.ctx).ReadyFor(p.ctx, op.Name(e.Tool))
			before := s.Stored(p.ctx)
			reply := s.Op(op.Name(e.Tool)).AtHome().WithText("Some plain words").Try(p.ctx)
			return changeOf(reply, before, s.Stored(p.ctx))
		})
		e.Plain = plain
		if known {
			p.History = append(p.History, e)
		}
	}
}

// approved is what a review adds to the ledger when it is approved, with no fault.
type approved struct {
	decisions int
	entries   []string
}

func (p *player) approval(rule history.Rule, tool op.Name) (approved, bool) {
	return control(p, rule.ID, "approves "+string(tool), func() approved {
		s := p.app.RunningSession(p.ctx).ReadyFor(p.ctx, tool)
		before := s.Ledger(p.ctx)
		s.Op(tool).AtHome().Do(p.ctx)
		after := s.Ledger(p.ctx)
		return approved{after.Decisions - before.Decisions, after.Since(before)}
	})
}

func changeOf(reply thoth.Reply, before, after history.State) history.Change {
	return history.Change{Entries: len(after.Ledger.Entries) - len(before.Ledger.Entries),
		Artifacts: len(after.Changed(before, after.Names())), Failed: !reply.OK}
}
