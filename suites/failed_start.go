package suites

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// configureFault is a rule on one of Pi's configure commands, for 4.1, and the profile's key that names the command.
type configureFault struct {
	probe.Rule
	key string
	// Twice has the same session's start fail once more.
	Twice bool
}

func refusal(app *thoth.App, key string) configureFault {
	settings := app.Profile.Configure
	command := map[string]string{"configure.model": settings.Model, "configure.thinking": settings.Thinking}[key]
	return configureFault{Rule: probe.Rule{RPC: command, Silence: settings.Fault == "silence"}, key: key}
}

func stubbornRefusal(app *thoth.App) configureFault {
	fault := refusal(app, "configure.model")
	fault.Freeze = true
	return fault
}

// failedStart is a start whose configure has just gone wrong.
type failedStart struct {
	app     *thoth.App
	session *thoth.Session
	since   thoth.Mark
	request *thoth.Pending
	fault   *thoth.Fault
	// limit is how long the target has to clear up.
	limit time.Duration
}

func failStart(ctx context.Context, app *thoth.App, fault configureFault, way op.Name) failedStart {
	failed, how := failedStart{app: app, limit: app.Profile.Timeouts.Settle.Duration}, "refuses"
	if fault.Silence {
		how = "never answers"
		failed.limit += app.Profile.Timeouts.Configure.Duration
	}
	Given("the backend starts with the fault in force, so that it has no Pi configured in advance", func() {
		if way == op.StartRuntime {
			failed.session = app.NewSession(ctx)
		}
		failed.fault = app.Inject(ctx, fault.Rule)
		app.RestartBackend(ctx)
		failed.since = app.Mark(ctx)
	})
	When(fmt.Sprintf("a session is started, and Pi %s %s", how, fault.RPC), func() {
		if way == op.StartRuntime {
			failed.request = failed.session.Op(way).AnyStepMayFail().Begin(ctx)
		} else {
			failed.session, failed.request = app.BeginSession(ctx)
		}
		app.Await(ctx, fault.key, "the backend to send Pi "+fault.RPC, func() bool {
			return failed.fault.Fired(ctx) || failed.request.Refused(ctx) || failed.session.Running(failed.since) != 0
		})
		// With several steps, an impatient one may be refused before Pi is up.
		if !failed.fault.Fired(ctx) && (len(failed.since.LivePis(ctx)) == 0 || !app.Settles(ctx, func() bool { return failed.fault.Fired(ctx) })) {
			failed.request.Reply(ctx).Must()
			Prove(false, fault.key, "the backend never sent Pi %s, only %q", fault.RPC, failed.since.Commands(ctx))
		}
	})
	return failed
}

// left lists the live Pis that met the fault, or that are the session's.
func (f failedStart) left(ctx context.Context) []int {
	own, _ := f.session.Pis(ctx, f.since)
	return f.app.Living(ctx, append(own, f.fault.Victims(ctx)...))
}

// carriedOn reports whether the target took no notice of the fault.
func (f failedStart) carriedOn(ctx context.Context) bool {
	return !f.request.Refused(ctx) && (f.session.Running(f.since) != 0 || len(prompted(ctx, f.since, f.fault.Victims(ctx))) > 0)
}

// prompted returns those of the Pis that have been sent a prompt.
func prompted(ctx context.Context, since thoth.Mark, pis []int) []int {
	log := since.Log(ctx)
	return slices.DeleteFunc(pis, func(pi int) bool {
		return len(history.Select(log, func(c history.Command) bool { return c.Pi == pi && c.Type == "prompt" })) == 0
	})
}

// workingPis lists the Pis that have been put to work for the session, but for the given ones.
func workingPis(ctx context.Context, session *thoth.Session, since thoth.Mark, except []int) []int {
	own, unclaimed := session.Pis(ctx, since)
	return slices.DeleteFunc(append(own, prompted(ctx, since, unclaimed)...), func(pi int) bool { return slices.Contains(except, pi) })
}
