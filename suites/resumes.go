package suites

import (
	"context"
	"time"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// finishing is a way to finish a session behind the backend's back, for 4.4.
type finishing string

const (
	finalized finishing = "finalized"
	archived  finishing = "archived"
)

func (f finishing) apply(ctx context.Context, session *thoth.Session) {
	if f == finalized {
		session.Finalize(ctx)
	} else {
		session.Op(op.MarkArchived).Sets(ctx, "archived", true)
	}
}

// resumed proves the route on an open session, and tells how long it took to give it a Pi.
func resumed(ctx context.Context, app *thoth.App) (session *thoth.Session, spawning time.Duration) {
	Given("resume starts the agent of an open session", func() {
		session = app.NewSession(ctx)
		mark, request := app.Mark(ctx), session.Op(op.Resume).Begin(ctx)
		spawning = timed(func() {
			app.Settles(ctx, func() bool {
				own, unclaimed := session.Pis(ctx, mark)
				return len(own)+len(unclaimed) > 0 || request.Refused(ctx)
			})
		})
		request.Reply(ctx).Must()
		session.AwaitRun(ctx, mark, op.Resume)
	})
	return session, spawning
}

// resumeAndWatch calls resume, and gives a Pi the time to start. One that was not told its session counts only if a second
// call brings another, since the target may have been replacing a spare.
func resumeAndWatch(ctx context.Context, app *thoth.App, session *thoth.Session, spawning time.Duration) thoth.Reply {
	resume := func() (thoth.Reply, []int) {
		mark := app.Mark(ctx)
		reply := session.Resume(ctx)
		app.Quiet(ctx, max(spawning, reply.Took))
		_, unclaimed := session.Pis(ctx, mark)
		return reply, unclaimed
	}
	reply, unclaimed := resume()
	if len(unclaimed) > 0 && session.Allow(ctx, history.FinishedNeverResumes, 0) {
		_, unclaimed = resume()
		for _, pi := range unclaimed {
			session.Claim(pi)
		}
	}
	session.Allow(ctx, history.FinishedNeverResumes, 0)
	return reply
}
