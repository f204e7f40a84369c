package suites

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// This file sets the scenes of 3.1 and 3.2.

// publishing returns a running session, and a subscriber that has at least that many of its events.
func publishing(ctx context.Context, app *thoth.App, count int) (session *thoth.Session, witness *thoth.Stream) {
	Given(fmt.Sprintf("a client has seen %d or more of a running session's events", count), func() {
		session = app.RunningSession(ctx)
		witness = session.Publish(ctx, count)
	})
	return session, witness
}

// restartAndOutrun leaves a client with a cursor that one of the new backend's ids could collide with.
func restartAndOutrun(ctx context.Context, app *thoth.App, session *thoth.Session, witness *thoth.Stream) *thoth.Absence {
	client := session.AwayAfter(witness)
	Given("the backend is killed and restarted, and the session publishes more events than before", func() {
		app.RestartBackend(ctx)
		client.Outrun(ctx)
	})
	return client
}

// sampleIDs returns the first ids, and an even sample of the rest. Each cursor is replayed all that follows it.
func sampleIDs(published history.Events) (ids []string) {
	const first = 32
	for i, event := range published {
		if i < first || (len(published)-1-i)%(1+len(published)/first) == 0 {
			ids = append(ids, event.ID)
		}
	}
	return ids
}

// reconnectWhileFlowing records, as one reconnection, all that a client gets over many short connections.
func reconnectWhileFlowing(ctx context.Context, app *thoth.App, session *thoth.Session, witness *thoth.Stream) {
	got, _ := session.Replay(ctx, witness)
	cursors := []string{got.Cursor()}
	flow := app.Meanwhile(ctx, func(ctx context.Context) thoth.Reply {
		for range 15 {
			session.Chat(ctx)
		}
		return thoth.Reply{}
	})
	for !flow.Done() {
		client := session.Subscribe(ctx, got.Cursor())
		fresh := func() history.Events { return client.Numbered().Among(witness.Numbered()) }
		// Staying for two events past the replay crosses the seam between it and the live ones.
		owed := len(witness.Numbered().After(got[len(got)-1])) + 2
		app.Await(ctx, "timeouts.step", "more events", func() bool { return flow.Done() || len(fresh()) >= owed })
		client.Close()
		got = append(got, fresh()...)
		cursors = append(cursors, got.Cursor())
	}
	flow.Reply(ctx)
	last := session.Subscribe(ctx, got.Cursor())
	whole := session.Compare(ctx, witness, func() history.Events { return slices.Concat(got, last.Numbered()) })[0]
	// The cursor at fault is the last one before what the client got departs from the session's history.
	whole.Cursor, got = cursors[0], whole.Got.Among(whole.Published)
	for i := 0; i < min(len(got), len(whole.Owed)) && got[i].ID == whole.Owed[i].ID; i++ {
		if slices.Contains(cursors, got[i].ID) {
			whole.Cursor = got[i].ID
		}
	}
	app.Record(whole)
}

// quickRestarts is a client of a backend that was started as a second began, and restarted after its first event.
type quickRestarts struct {
	client *thoth.Absence
	// took is the time until the second backend was ready, and restart the time of that restart alone.
	took, restart time.Duration
	// waitedForPi is set if the first event came only once Pi had answered.
	waitedForPi bool
}

func restartTwice(ctx context.Context, app *thoth.App, session *thoth.Session) (q quickRestarts) {
	idle := session.TrySubscribe(ctx, "")
	app.Quiet(ctx, idle.Took)
	greetings := len(idle.Numbered())
	app.AwaitNewSecond(ctx)
	began := time.Now()
	app.RestartBackend(ctx)
	stream, mark := session.TrySubscribe(ctx, ""), app.Mark(ctx)
	start := session.Op(op.StartRuntime).Begin(ctx)
	if stream.Refusal() != nil {
		start.Reply(ctx).Must()
		stream = session.Subscribe(ctx, "")
	}
	published := func() bool { return len(stream.Numbered()) > greetings }
	app.Within(ctx, app.Profile.Timeouts.Step.Duration, func() bool { return published() || start.Refused(ctx) })
	if !published() {
		start.Reply(ctx).Must()
		thoth.ProveOfTarget(false, "the session was started, and the target sent no event with an id on its stream")
	}
	q.client, q.waitedForPi = session.AwayAfter(stream), history.Has[history.Response](mark.Log(ctx), nil)
	q.restart = timed(func() { app.RestartBackend(ctx) })
	q.took = time.Since(began)
	return q
}

// proveWithinASecond comes after the judgement, since a generation that is coarser still fails without it.
func (q quickRestarts) proveWithinASecond() {
	if q.took > time.Second && q.restart < time.Second && q.waitedForPi {
		NotApplicable("the backend gives out no id until Pi has started, so no second can hold two backends that have given one")
	}
	thoth.ProveOfTarget(q.took < time.Second, "the two backends could not be started within one second")
}

// reconnectWithPlainNumber is a tab that has been open since the audited build, unless ids are still plain numbers.
// A target may refuse it.
func reconnectWithPlainNumber(ctx context.Context, session *thoth.Session, witness *thoth.Stream) {
	const cursor = "3"
	look := session.TrySubscribe(ctx, cursor)
	look.Close()
	if _, err := strconv.ParseFloat(witness.Cursor(), 64); err != nil && look.Refusal() == nil {
		session.Reconnect(ctx, witness, nil, cursor)
	}
}
