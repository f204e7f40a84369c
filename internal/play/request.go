package play

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/binding"
	"github.com/thothcheck/thothcheck/internal/promise"
)

// answer is what an expectation on the last action sees.
type answer struct {
	ok     bool
	status int
	body   string
}

// request is an operation that is under way, or has ended.
type request struct {
	promise.Request
	call binding.Call
	// mayNotStart excuses a command that could not be started, as with an argument too long for the system.
	mayNotStart bool
	// answered, if set, hears the reply on the player's goroutine.
	answered func(binding.Reply)

	began     time.Time
	done      chan struct{}
	reply     binding.Reply
	err       error
	ended     int
	collected bool
	step      int
}

func (p *player) newRequest(action string, name op.Name, s *session, with profile.Values) *request {
	r := &request{Request: promise.Request{Action: action}, done: make(chan struct{}), step: len(p.Steps) - 1}
	r.call = binding.Call{Operation: string(name), With: s.values(with), Patient: true, AnyStepMayFail: true}
	if s != nil {
		r.Session = s.name
		r.call.Tool = func(_ context.Context, step binding.Step) (binding.Reply, error) { return p.toolStep(s, step), nil }
	}
	return r
}

// send begins a request. One that calls a tool needs the player, and so runs to its end at once.
func (p *player) send(r *request) {
	r.Sent, r.began, p.requests = p.tick(), time.Now(), append(p.requests, r)
	run := func() {
		r.reply, r.err = p.lease.Run(p.ctx, r.call)
		r.ended = p.tick()
		close(r.done)
		p.lease.Journal.Wake()
	}
	if phase, _ := r.call.With["phase"].(string); p.usesTool(r.call.Operation, phase) {
		run()
	} else {
		p.background.Go(run)
	}
}

// await sends a request, and reports whether it succeeds in time.
func (p *player) await(r *request) bool {
	p.send(r)
	p.GaveUp = !p.within(p.patience, func() bool { return r.collected || p.heldUp() }) || p.GaveUp
	return r.OK
}

// collect takes in the answers that have come.
func (p *player) collect() {
	for _, r := range p.requests {
		select {
		case <-r.done:
		default:
			continue
		}
		if r.collected {
			continue
		}
		raise(p.ctx.Err())
		// A line of the profile that does not fit ends the play. A broken connection is an observation.
		if blamed, ok := errors.AsType[*binding.Error](r.err); ok && !blamed.Hung && !r.mayNotStart {
			raise(r.err)
		} else if r.err != nil {
			r.reply = binding.Reply{Got: p.app.Trail.Clip(r.err.Error())}
			p.app.Trail.Saw("%s got no answer: %v", r.Action, r.err)
		}
		r.collected, r.Answered, r.OK = true, r.ended, r.reply.OK
		if !r.OK && r.step == len(p.Steps)-1 && !p.closing {
			p.Steps[r.step].Refusal = r.reply.Sent + " → " + r.reply.Got
		}
		if r.answered != nil {
			r.answered(r.reply)
		}
	}
}

// move makes a request a step's own.
func (p *player) move(r *request) *move {
	return &move{
		begin: func() {
			p.last = func() (answer, bool) { return answer{r.OK, r.reply.Status, r.reply.Body}, r.collected }
			p.send(r)
		},
		over: func() bool { return r.collected },
	}
}

// pending reports whether a request about the session, or with nil any request, has no answer yet.
func (p *player) pending(s *session) bool {
	return slices.ContainsFunc(p.requests, func(r *request) bool {
		return !r.collected && (s == nil || r.Session == s.name && r.Action != "prompt")
	})
}

func (p *player) usesTool(name, phase string) bool {
	operation, _ := p.app.Profile.Operation(name, phase, p.app.Storage)
	return slices.ContainsFunc(append([]profile.Step{operation.Step}, operation.Steps...), func(step profile.Step) bool {
		return step.Tool != "" || step.Use != "" && p.usesTool(step.Use, phase)
	})
}

// subject runs the steps before an operation's subject, and returns that step without running it.
func (p *player) subject(name op.Name, with profile.Values) (subject binding.Step, reached bool) {
	_, err := p.lease.Run(p.ctx, binding.Call{Operation: string(name), With: with, AnyStepMayFail: true,
		Subject: func(_ context.Context, step binding.Step) (binding.Reply, error) {
			subject, reached = step, true
			return binding.Reply{}, nil
		}})
	if _, blamed := errors.AsType[*binding.Error](err); blamed {
		raise(err)
	}
	return subject, reached
}

func (p *player) bound(name op.Name) bool { return p.app.Op(name).Bound() }
