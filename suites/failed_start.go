package suites

import (
	"context"
	"slices"
	"time"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/helpers/vary"
)

// configureFault is a rule on one of Pi's configure commands, for 4.1, and the profile's key that names the command.
type configureFault struct {
	probe.Rule
	key string
}

func refusal(key string) configureFault { return configureFault{key: key} }

var stubbornRefusal = configureFault{key: "configure.model", Rule: probe.Rule{Freeze: true}}

// failingStarts is a session whose starts meet a fault.
type failingStarts struct {
	configureFault
	app   *thoth.App
	scene *vary.Scene
	way   op.Name
	// warm is set if the backend has run without the fault, and so may have a Pi that is configured already.
	warm    bool
	session *thoth.Session
	fault   *thoth.Fault
	// since and request are those of the last start.
	since   thoth.Mark
	request *thoth.Pending
	// limit is how long the target has to clear up.
	limit time.Duration
}

func failStarts(ctx context.Context, s *vary.Scene, fault configureFault) *failingStarts {
	settings := s.Profile.Configure
	fault.RPC = map[string]string{"configure.model": settings.Model, "configure.thinking": settings.Thinking}[fault.key]
	fault.Silence = fault.Silence || settings.Fault == "silence"
	fault.Rule = s.Fault(fault.Rule)
	f := &failingStarts{configureFault: fault, app: s.App, scene: s, way: op.StartRuntime, limit: s.Profile.Timeouts.Settle.Duration}
	if fault.Silence && !s.Has(vary.Crashing) {
		f.limit += s.Profile.Timeouts.Configure.Duration
	}
	Given("a session has no Pi, and the fault is in force", func() {
		switch {
		case s.Has(vary.Created):
			s.Session, f.way = s.App.Session("", history.Text{}), op.StartSession
		case s.Has(vary.PiReplaced):
			s.Open(ctx)
			f.warm = s.Interrupt(ctx)
		default:
			s.Store(ctx)
		}
		s.Join(ctx)
		f.session, f.warm, f.fault = s.Session, f.warm || s.Neighbour != nil, s.Inject(ctx, fault.Rule)
		if !f.warm {
			s.RestartBackend(ctx)
		}
	})
	return f
}

// fail starts the session, and returns once a Pi has met the fault. A target may hold a second start back.
func (f *failingStarts) fail(ctx context.Context) {
	app, again, earlier := f.app, f.request != nil, 0
	if again {
		app.AwaitIdle(ctx)
		earlier = len(f.fault.Victims(ctx))
	}
	f.since = app.Mark(ctx)
	f.request = f.session.Op(f.way).AnyStepMayFail().Begin(ctx)
	fired := func() bool { return len(f.fault.Victims(ctx)) > earlier }
	// With several steps, an impatient one may be refused before Pi is up.
	overWithNoPi := func() bool {
		return len(f.since.LivePis(ctx)) == 0 && (f.request.Refused(ctx) || again && f.request.Done())
	}
	app.Await(ctx, f.key, "the backend to send Pi "+f.RPC, func() bool { return fired() || overWithNoPi() || f.session.Running(f.since) != 0 })
	if !fired() && !again {
		f.request.Reply(ctx).Must()
		if f.warm {
			NotApplicable("the target has a Pi configured in advance")
		}
		Prove(false, f.key, "the backend never sent Pi %s, only %q", f.RPC, f.since.Commands(ctx))
	}
	if !app.Settles(ctx, fired) {
		app.Trail.Note("a second start of the session configured no Pi")
	}
	if f.scene.Has(vary.Crashing) {
		for _, pi := range f.fault.Victims(ctx) {
			app.Kill(ctx, pi)
		}
	}
}

// awaitCleanUp gives the target its time, and proves that the start has failed.
func (f *failingStarts) awaitCleanUp(ctx context.Context) {
	clean := f.session.Allow(ctx, history.FailedStartEndsPi, f.limit)
	if (f.scene.Has(vary.Hanging) || f.scene.Has(vary.Crashing)) && !f.request.Refused(ctx) {
		NotApplicable("no start fails for that: the target waits for Pi's answer, or does without it")
	}
	carriedOn := f.session.Running(f.since) != 0 || len(prompted(ctx, f.since, f.fault.Victims(ctx))) > 0
	Prove(f.request.Refused(ctx) || !carriedOn, "configure.fault", "the target carried on after the fault, so no start failed")
	if !f.request.Done() {
		return
	}
	reply := f.request.Reply(ctx)
	if f.session.ID == "" && reply.Has("session") {
		f.session.Identify(reply)
	}
	if !clean && reply.OK {
		f.fault.Lift(ctx)
		Given("a healthy start sets an agent running, so this one has failed", func() { f.app.RunningSession(ctx) })
	}
}

// succeed lifts the fault, and starts the session.
func (f *failingStarts) succeed(ctx context.Context) {
	f.since = f.app.Mark(ctx)
	f.fault.Lift(ctx)
	f.app.AwaitIdle(ctx)
	f.session.Op(op.StartRuntime).AnyStepMayFail().Try(ctx)
	if !f.session.Allow(ctx, history.NextStartWorks, f.app.Profile.Timeouts.Settle.Duration) {
		Given("another session starts, so the route works", func() { f.app.NewSession(ctx).Start(ctx) })
	}
}

// overlap lifts the fault, starts the session again, and only then kills the Pis that met the fault. It returns a function
// that lists the Pis which have been put to work for the session since.
func (f *failingStarts) overlap(ctx context.Context) (successors func() []int) {
	app, start := f.app, f.session.Op(op.StartRuntime).AnyStepMayFail()
	app.Within(ctx, f.limit, f.request.Done)
	f.fault.Lift(ctx)
	app.AwaitIdle(ctx)
	old, mark := f.fault.Victims(ctx), app.Mark(ctx)
	successors = func() []int {
		own, unclaimed := f.session.Pis(ctx, mark)
		return slices.DeleteFunc(append(own, prompted(ctx, mark, unclaimed)...), func(pi int) bool { return slices.Contains(old, pi) })
	}
	next := start.Begin(ctx)
	app.Settles(ctx, func() bool { return len(successors()) > 0 || next.Refused(ctx) })
	overlapped := len(successors()) > 0
	for _, pi := range old {
		app.Kill(ctx, pi)
	}
	next.Reply(ctx)
	if !overlapped {
		app.Trail.Note("the target starts no successor while the old Pi lives")
		app.AwaitIdle(ctx)
		start.Do(ctx)
		if !app.Settles(ctx, func() bool { return len(successors())+len(mark.StartedPis(ctx)) > 0 }) {
			NotApplicable("the session gets no other Pi after a failed start, which is for 4.1/model-refused to judge")
		}
	}
	app.Await(ctx, start.Key(), "the next Pi to run or go", func() bool {
		return f.session.Running(mark) != 0 || len(successors()) > 0 && len(app.Living(ctx, successors())) == 0
	})
	return successors
}

// prompted returns those of the Pis that have been sent a prompt.
func prompted(ctx context.Context, since thoth.Mark, pis []int) []int {
	log := since.Log(ctx)
	return slices.DeleteFunc(pis, func(pi int) bool {
		return !history.Has(log, func(c history.Command) bool { return c.Pi == pi && c.Type == "prompt" })
	})
}
