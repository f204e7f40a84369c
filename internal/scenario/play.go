package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// gap is how long a step may stand still under a fault that holds things up, before the next one begins.
const gap = 700 * time.Millisecond

// Options say how to play.
type Options struct {
	// Haste, unless zero, takes the place of the profile's settle, and a longer wait ends once nothing has happened
	// for a little more than that. What is then found is only a suspicion.
	Haste time.Duration
	// Learn has the play give its account.
	Learn bool
	// Controls may be shared by the plays on one target.
	Controls *Controls
	// Step runs each step's body, and so can narrate it.
	Step func(text string, body func())
}

// Outcome is how a play went.
type Outcome struct {
	History history.Log
	// Broken holds the promises that it broke, and Unmet the scenario's own expectations that did not hold.
	Broken, Unmet []history.Violation
	Gaps          []Gap
	Account       history.Account
	// Steps has an entry for each step that was begun.
	Steps []Played
	// GaveUp is set once a wait has run out with nothing to excuse it. The remaining steps are then left out.
	// Hurried is set once a wait that Haste has shortened has run out.
	GaveUp, Hurried bool
}

// Gap is a part of the scenario that was not judged.
type Gap struct {
	Case string
	Err  error
	// NotApplicable is set if the target has shown that the situation cannot arise.
	NotApplicable bool
	// step is the first that it bears on.
	step int
}

// Played is how one step went.
type Played struct {
	// Idle marks a step that had nothing to act on, or a fault that never fired.
	Idle bool
	// Refusal is the answer to an action that did not succeed.
	Refusal string
	// Calls holds the arguments of the tht calls that were made during it.
	Calls [][]string
	Took  time.Duration
}

// player interprets steps as verbs. It repairs nothing, and takes a refusal for an observation.
type player struct {
	Outcome
	Options
	ctx context.Context
	app *thoth.App
	// patience bounds the wait for an answer or an agent, and settle that for the target's background work.
	patience, settle time.Duration

	steps    []Step
	sessions []*session
	clients  map[string]*client
	// faults holds each step's, and traps the steps that wait for the next action.
	faults map[int]*thoth.Fault
	traps  []int
	// moves holds those that have not ended, and last is the one that an expectation looks at.
	moves []*move
	last  *move
	// answers holds the move of each step that has an answer, and twin the account that a compare step gave.
	answers map[int]*move
	twin    map[string]any
	placed  []placed
	// acted is where the last action or turn began.
	acted thoth.Mark
	tab   *tab
	// halted leaves the remaining steps out. byRoute keeps answers out of the page, and clicked tells that one was given there.
	halted, byRoute, clicked bool
	// confirmWorks is set once the reviewer's approval has closed a phase.
	confirmWorks bool
	doubts
}

// Play runs the steps and the close, on an app that has been booted. Like a verb, it panics when it cannot go on.
func Play(ctx context.Context, app *thoth.App, steps []Step, options Options) Outcome {
	app.Trail.Retell()
	p := newPlayer(ctx, app, options)
	restore := func() {}
	if options.Haste > 0 {
		silence := min(p.patience, options.Haste*3/2+gap)
		p.patience, p.settle = min(p.patience, p.settle+2*silence), min(p.settle, options.Haste)
		restore = app.Hurry(p.settle, silence)
	}
	app.Record(history.Canary{What: "the password of the database", Text: app.Render("stack", "{{db.password}}", nil)})
	for i, step := range steps {
		if !p.GaveUp && !p.halted {
			p.Step(step.String(), func() { p.play(step, i == len(steps)-1 || steps[i+1].Verb == "compare") })
		}
	}
	app.Record(history.StepBegan{})
	if p.halted && p.unmet == nil && !p.unset(p.now()) {
		p.leaveOut(p.now(), false, "it could not be finished, so the steps after it were left out")
	}
	p.Step("the close: every fault is lifted, every run is ended, and the state is read back", func() {
		p.close()
		restore()
		p.judge()
	})
	return p.Outcome
}

func newPlayer(ctx context.Context, app *thoth.App, options Options) *player {
	limits := app.Profile.Timeouts
	return &player{Options: options, ctx: ctx, app: app, clients: map[string]*client{}, faults: map[int]*thoth.Fault{},
		Outcome: Outcome{Account: history.Account{}}, answers: map[int]*move{},
		settle:   limits.Settle.Duration,
		patience: max(limits.Step.Duration, max(limits.Default.Duration, limits.Configure.Duration)+limits.Grace.Duration)}
}

func (p *player) play(step Step, last bool) {
	p.steps, p.Steps = append(p.steps, step), append(p.Steps, Played{})
	p.app.Record(history.StepBegan{Number: len(p.steps)})
	problems := len(p.unmet) + len(p.Gaps)
	switch s := p.session(step.Session); {
	case step.Kind() == Trap:
		p.traps = append(p.traps, p.now())
	case step.Verb == "kill_pi" && (last || len(p.traps) > 0):
		p.underTraps(func(set []*thoth.Fault) {
			p.inject(step)
			if len(set) == 0 {
				p.app.AwaitIdle(p.ctx)
			}
			p.within(p.settle, func() bool { return !slices.ContainsFunc(set, func(f *thoth.Fault) bool { return !f.Fired(p.ctx) }) })
		})
	case step.Verb == "measure":
		p.measure()
	case step.Verb == "compare":
		p.twin = step.With
	case step.Kind() == Fault:
		p.inject(step)
	case step.Verb == "lift":
		p.lift()
	case step.Verb == "expect":
		p.expect(step)
	case step.Verb == "approve" && s.ID == "":
		p.unsent(s, "was never created")
	case step.Verb == "approve":
		p.look(p.now(), func() { p.approve(s, thoth.ParsePhase(step.Phase)) })
	default:
		p.act(step.Parts())
	}
	if (p.GaveUp || p.halted || len(p.unmet)+len(p.Gaps) > problems) && !p.byRoute {
		p.photograph(fmt.Sprintf("After step %d, %s", p.now()+1, step))
	}
	for _, call := range p.calls {
		call.answer()
	}
	if !p.crashed() {
		p.readLedgers()
	}
}

// now is the index of the present step.
func (p *player) now() int { return len(p.steps) - 1 }

// act begins the parts of one step at once.
func (p *player) act(parts []Step) {
	var moves []*move
	for _, part := range parts {
		moves = append(moves, p.prepare(part, len(p.traps) == 0 && len(parts) == 1 && p.history().Calm()))
	}
	p.underTraps(func([]*thoth.Fault) {
		if len(parts) > 1 {
			defer p.app.Disturb(p.ctx, "a race").Lift(p.ctx)
		}
		p.run(moves...)
	})
}

// underTraps takes the present step under the traps that were set for it, and notes its tht calls.
func (p *player) underTraps(take func(set []*thoth.Fault)) {
	began, mark := time.Now(), p.app.Mark(p.ctx)
	p.acted = mark
	set := p.setTraps()
	take(set)
	for _, fault := range set {
		fault.Disarm(p.ctx)
		if !fault.Holds() {
			fault.Lift(p.ctx)
		}
	}
	played := &p.Steps[p.now()]
	played.Took = time.Since(began)
	for _, call := range history.Select(mark.Log(p.ctx), func(c history.ThtCall) bool { return c.Caller != probe.ByTht }) {
		played.Calls = append(played.Calls, call.Args)
	}
	p.endMoves()
}

// run begins the moves, and waits until they are over or a fault holds them up.
func (p *player) run(moves ...*move) {
	for _, m := range moves {
		m.begin()
	}
	p.moves = append(p.moves, moves...)
	over := func() bool { return p.allOver(moves) }
	ended := p.within(p.patience, func() bool { return over() || p.app.HeldUp() })
	if ended {
		p.within(gap, over)
	}
	// A target may wait for a client that does not read.
	p.GaveUp = p.GaveUp || !ended && !p.inForce("stall")
}

func (p *player) allOver(moves []*move) bool {
	over := true
	for _, m := range moves {
		m.done = m.done || m.over()
		over = over && m.done
	}
	return over
}

// endMoves follows up those that are over.
func (p *player) endMoves() {
	p.allOver(p.moves)
	all := p.moves
	p.moves = slices.DeleteFunc(slices.Clone(all), func(m *move) bool { return m.done })
	for _, m := range all {
		if m.done && m.then != nil {
			m.then()
		}
	}
}

func (p *player) history() history.Log { return p.app.History(p.ctx) }

// within reports whether the condition comes true in time.
func (p *player) within(limit time.Duration, condition func() bool) bool {
	return p.inTime(p.app.Within(p.ctx, limit, condition), limit)
}

// allow gives the target that long to keep a rule.
func (p *player) allow(s *session, rule history.Rule, limit time.Duration) bool {
	return p.inTime(s.Allow(p.ctx, rule, limit), limit)
}

func (p *player) inTime(met bool, limit time.Duration) bool {
	p.Hurried = p.Hurried || !met && p.Haste > 0 && limit >= p.settle
	return met
}

// crashed reports whether the backend has gone though nothing told it to, which ends the play.
func (p *player) crashed() bool {
	if p.inForce("kill_backend", "sigterm") || p.app.BackendRuns(p.ctx) {
		return false
	}
	if !p.GaveUp {
		p.app.Trail.Failed()
	}
	p.within(p.settle, func() bool { return history.StaysUp.Violation(p.history()) != nil })
	p.GaveUp = true
	return true
}

// leaveOut records that a step could not do what it says.
func (p *player) leaveOut(index int, notApplicable bool, format string, args ...any) {
	p.Steps[index].Idle = true
	err := &thoth.TargetError{Problem: fmt.Sprintf(format, args...)}
	p.Gaps = append(p.Gaps, Gap{Case: p.caseName(index), Err: err, NotApplicable: notApplicable, step: index})
}

func (p *player) caseName(index int) string {
	return fmt.Sprintf("step %d (%s)", index+1, p.steps[index].Verb)
}

// IsProfilesFault reports whether a line of the profile explains the error, on a stack that works.
func IsProfilesFault(err error) bool {
	return errors.As(err, new(*thoth.BindingError)) && !errors.As(err, new(*thoth.StackError))
}
