// Package play runs a scenario on a live stack, and records what the promises judge. It repairs nothing, and takes a
// refusal for an observation. Like the verbs of thoth, it panics with a typed error when it cannot go on.
//
// Only requests and clients have goroutines of their own. All else happens on the caller's.
package play

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/pool"
	"github.com/thothcheck/thothcheck/internal/promise"
	"github.com/thothcheck/thothcheck/internal/scenario"
)

// gap is how long a step may stand still under a fault that holds things up, before the next one begins.
const gap = 700 * time.Millisecond

// Options say how to play.
type Options struct {
	// Haste, unless zero, takes the place of the profile's settle, and a longer wait ends once nothing has happened
	// for a little more than that. What is then found is only a suspicion.
	Haste time.Duration
	// Reuse has the play leave its session for the next if it can. From is what the last one left.
	Reuse bool
	From  *Live
	// Controls may be shared by the plays on one target.
	Controls *Controls
	// Step runs each step's body, and so can narrate it.
	Step func(text string, body func())
}

// Outcome is what a play recorded.
type Outcome struct {
	History promise.History
	// Unmet holds the scenario's own expectations that did not hold.
	Unmet []promise.Violation
	// Steps has an entry for each step that was begun.
	Steps []Played
	// GaveUp is set once a wait has run out with nothing to excuse it. The remaining steps are then left out.
	GaveUp bool
	// Hurried is set once a wait that Haste has shortened has run out.
	Hurried bool
	// Left is set if the next play on the same app can have the session.
	Left *Live
}

// Played is how one step went.
type Played struct {
	// Idle marks a step that had nothing to act on, or a trap that caught nothing.
	Idle bool
	// Refusal is the answer to an action that did not succeed.
	Refusal string
	// Calls holds the arguments of the tht calls that were made during it.
	Calls [][]string
	Took  time.Duration
}

type player struct {
	Outcome
	Options
	ctx   context.Context
	app   *thoth.App
	lease *pool.Lease
	// patience bounds the wait for an answer or an agent, and settle that for the target's background work.
	// silence is how long nothing may happen during such a wait.
	patience, settle, silence time.Duration
	clock                     atomic.Int64
	background                *sync.WaitGroup

	sessions []*session
	clients  []*client
	requests []*request
	agents   []*agent
	// markers holds those of the model's texts, for the clients' goroutines.
	markers sync.Map
	// seen is how much of the stack's log has been read.
	seen int
	// statuses holds the ids of Pi's requests that are no dialogs.
	statuses []string
	// toolRuns holds the live tht calls of every Pi, which may outlast it.
	toolRuns []int
	// settingUnknown is set by a do, which may have changed the setting.
	settingUnknown bool
	effects        []effect
	// offer is what the play may leave, unless it has put a bulky text in Pi's conversation.
	offer *Live
	bulky bool
	faults
	// last is the last action's answer, once it has one.
	last func() (answer, bool)
}

// Play runs the steps and the close, on an app that has been booted.
func Play(ctx context.Context, app *thoth.App, steps []scenario.Step, options Options) Outcome {
	ctx, cancel := context.WithCancel(ctx)
	app.Trail.Retell()
	limits := app.Profile.Timeouts
	p := &player{Options: options, ctx: ctx, app: app, lease: app.Lease(), settle: limits.Settle.Duration, background: new(sync.WaitGroup),
		patience: max(limits.Step.Duration, max(limits.Default.Duration, limits.Configure.Duration)+limits.Grace.Duration)}
	if p.silence = p.patience; options.Haste > 0 {
		p.silence = min(p.patience, options.Haste*3/2+gap)
		p.patience, p.settle = min(p.patience, p.settle+2*p.silence), min(p.settle, options.Haste)
	}
	defer func() {
		cancel()
		p.background.Wait()
		p.allowWrites()
	}()
	for i, step := range steps {
		if i == 0 && p.Reuse && Suits(steps) {
			p.Step(step.String(), func() { p.begin(step) })
		} else if !p.GaveUp {
			p.Step(step.String(), func() { p.play(step) })
		}
	}
	p.Step("the close: every fault is lifted, every run is ended, and the state is read back", p.close)
	p.Left = p.leave()
	return p.Outcome
}

func (p *player) play(step scenario.Step) {
	p.Steps = append(p.Steps, Played{})
	switch {
	case step.Kind() == scenario.Trap:
		p.traps = append(p.traps, trap{Step: step, index: len(p.Steps) - 1})
	case step.Kind() == scenario.Fault:
		p.inject(step)
	case step.Verb == "lift":
		p.lift()
	case step.Verb == "expect":
		p.expect(step)
	default:
		p.act(step.Parts())
	}
	p.noteExit()
	p.snapshot(false)
}

// move is an action or a turn that is ready to begin.
type move struct {
	begin func()
	// over reports whether the next step may begin. It may take the move further.
	over func() bool
	// then, if set, follows a move that is over.
	then func()
}

// act begins the parts of one step at once, under the traps that were set for it.
func (p *player) act(parts []scenario.Step) {
	var moves []*move
	p.crowded = len(parts) > 1
	for _, part := range parts {
		p.bulky = p.bulky || part.Awkward == "large" || part.Awkward == "multibyte"
		if next := p.prepare(part); next != nil {
			moves = append(moves, next)
		} else {
			p.idle("%s had nothing to act on", part)
		}
	}
	p.sync()
	began, from := time.Now(), p.seen
	p.setTraps(p.session(parts[0].Session))
	for _, m := range moves {
		m.begin()
	}
	over := func() bool { return !slices.ContainsFunc(moves, func(m *move) bool { return !m.over() }) }
	ended := p.within(p.patience, func() bool { return over() || p.heldUp() })
	if ended && !over() {
		p.within(gap, over)
	}
	p.GaveUp = p.GaveUp || !ended && !p.stalled() // A target may wait for a client that does not read.
	p.clearTraps()
	played := &p.Steps[len(p.Steps)-1]
	played.Took = time.Since(began)
	for _, call := range history.Select(p.lease.Journal.Log()[from:], func(c history.ThtCall) bool { return c.Caller != probe.ByTht && !c.Standing }) {
		played.Calls = append(played.Calls, call.Args)
	}
	for _, m := range moves {
		if !m.over() {
			p.unfinished = append(p.unfinished, m)
		} else if m.then != nil {
			m.then()
		}
	}
	p.crowded = false
}

// idle records that the present step, or a part of it, could not do what it says.
func (p *player) idle(format string, args ...any) {
	p.Steps[len(p.Steps)-1].Idle = true
	p.app.Trail.NotJudged(format, args...)
}

func (p *player) tick() int { return int(p.clock.Add(1)) }

// within reports whether the condition comes true in time.
func (p *player) within(limit time.Duration, condition func() bool) bool {
	met, progress, since := false, p.progress(), time.Now()
	p.app.Within(p.ctx, limit, func() bool {
		p.observe()
		p.collect()
		p.release()
		if now := p.progress(); now != progress {
			progress, since = now, time.Now()
		}
		met = condition()
		return met || p.Haste > 0 && time.Since(since) > p.silence
	})
	p.Hurried = p.Hurried || !met && p.Haste > 0 && limit >= p.settle
	return met
}

// progress grows with whatever the stack does, and whatever a client or a request gets.
func (p *player) progress() int {
	sum := p.seen + int(p.clock.Load())
	for _, c := range p.clients {
		sum += c.count().events
	}
	return sum
}

// overdue reports whether what began then has had its time.
func (p *player) overdue(began time.Time) bool { return time.Since(began) >= p.silence*9/10 }

// sync brings what is known up to this moment.
func (p *player) sync() {
	raise(p.lease.Journal.Sync(p.ctx))
	p.observe()
	p.collect()
}

func raise(err error) {
	if err != nil {
		panic(thoth.Classify(err))
	}
}

func must[T any](value T, err error) T {
	raise(err)
	return value
}
