package suites

import (
	"context"
	"net/http"
	"slices"
	"time"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/profile"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

var transportState = Define(About{
	ID: "3.2", Severity: Medium, Title: "Events of finished sessions are never evicted",
	Harm:   "The hub keeps a buffer for every session that it has ever served, so a long-lived backend grows without bound.",
	Where:  "backend/src/sse/sse-hub.ts",
	Method: "Memory cannot be seen from outside, but replay can. Once a session is finalized and its run has ended, or it is archived, a new subscriber must get none of its events, not even the last, whether or not a client was connected at the end. Each session is looked at once, for four times as long as its replay took while it was open. An open session must still replay, and a connected client must still get the last event.",
	Blind:  "A leftover counter or empty entry for the session, since nothing of it is replayed. A hub that evicts only when the next subscriber arrives looks like one that evicted in time.",
	Fix:    "Forget a session's events after delivering the end of a finalized session's run, and on archive.",
	Caveat: "Forgetting a session also restarts its sequence within one generation. If it ever publishes again, an old cursor hides the new events, which is 3.1 over again. The hardening check cursor-after-eviction shows it.",
}, Needs{toStream, toReachAPhase, op.Status, op.Finalize, op.Archive, op.Unarchive, Key("events.run_end")},

	Required("finalized-is-evicted", "a finalized session's events are gone once its run has ended",
		func(ctx context.Context, app *thoth.App) {
			Given("a client follows another session, as on any backend in use", func() { app.NewSession(ctx).TrySubscribe(ctx, "") })
			for _, watched := range []bool{false, true} {
				expectEvicted(ctx, app, watched, "the session is finalized and its agent's run ends", func(session *thoth.Session) {
					session.Finalize(ctx)
					session.EndRun(ctx)
				})
			}
		}),

	Required("archived-is-evicted", "an archived session's events are gone",
		func(ctx context.Context, app *thoth.App) {
			Given("a client follows another session, as on any backend in use", func() { app.NewSession(ctx).TrySubscribe(ctx, "") })
			for _, watched := range []bool{false, true} {
				expectEvicted(ctx, app, watched, "the run ends, and the session is then archived", func(session *thoth.Session) { archiveAfterRun(ctx, app, session) })
			}
			Row("a session whose Pi has died", func() {
				expectEvicted(ctx, app, false, "Pi is killed, and the session is then archived", func(session *thoth.Session) {
					app.Kill(ctx, session.Pi)
					app.AwaitIdle(ctx)
					session.Op(op.Archive).Sets(ctx, "archived", true)
				})
			})
		}),

	Required("open-session-replays", "an open session still replays after its run has ended",
		func(ctx context.Context, app *thoth.App) {
			session, witness := publishing(ctx, app, 1)
			old, _ := session.Replay(ctx, witness)
			When("the agent's run ends, another session is archived, and the backend has all its time to settle", func() {
				session.EndRunOn(ctx, witness)
				witness.Close()
				app.NewSession(ctx).Op(op.Archive).Do(ctx)
				app.LetSettle(ctx)
			})
			// A bounded buffer may have let the oldest go since, so the newest stands for them all.
			client, newest := session.TrySubscribe(ctx, ""), old[len(old)-1]
			app.Settles(ctx, func() bool { return client.Ended() || client.Numbered().Index(newest) >= 0 })
			Then("a new subscriber is replayed the session's events", func() {
				got := old.Among(client.All())
				Expect(got).To(ContainElement(newest), Observed("it got %d of %d, though the session is open", len(got), len(old)))
			})
		}).Slow(),

	Required("last-event-delivered", "a connected client gets the end of a finalized session's run",
		func(ctx context.Context, app *thoth.App) {
			session, client := publishing(ctx, app, 1)
			Given("a client hears the end of a run while the session is open", func() {
				session.EndRunOn(ctx, client)
				app.AwaitIdle(ctx)
				client = session.Publish(ctx, 1)
			})
			before, earlier := app.RunEnds(client), client.Numbered()
			When("the session is finalized and its next run ends", func() {
				session.Finalize(ctx)
				session.EndRun(ctx)
			})
			if app.Settles(ctx, func() bool { return client.Ended() || app.RunEnds(client) > before }); app.RunEnds(client) == before {
				app.ProveNoOtherEnd(client, earlier)
			}
			Then("the client gets the event that ends the run", func() {
				Expect(app.RunEnds(client)).To(BeNumerically(">", before), Observed("the last event never came"))
			})
		}),

	Hardening("cursor-after-eviction", "an old cursor hides nothing when an evicted session publishes again",
		func(ctx context.Context, app *thoth.App) {
			session, witness := publishing(ctx, app, 1)
			client := session.AwayAfter(witness)
			When("the session is archived, unarchived and run again, and the client reconnects", func() {
				witness.Close()
				archiveAfterRun(ctx, app, session)
				app.AwaitIdle(ctx)
				session.Op(op.Unarchive).Sets(ctx, "archived", false)
				client.Outrun(ctx)
				client.ComeBack(ctx)
			})
			Then("a cursor from before the eviction hides nothing", upholds(ctx, app, history.ExactDelivery))
		}).Using(profile.Unarchive),
)

func archiveAfterRun(ctx context.Context, app *thoth.App, session *thoth.Session) {
	session.EndRun(ctx)
	// Were the backend still looking at the run's end, it could evict for that and not for the archiving.
	app.AwaitIdle(ctx)
	session.Op(op.Archive).Sets(ctx, "archived", true)
}

// expectEvicted finishes a session that nobody watches, or whose client stays to the end. It is looked at only once,
// since a look is itself a client that comes and goes, and a hub may evict for that.
func expectEvicted(ctx context.Context, app *thoth.App, watched bool, finishing string, finish func(*thoth.Session)) {
	finishAndLook := func(wait func()) (old, left history.Events) {
		session, witness := publishing(ctx, app, 1)
		old, replayTook := session.Replay(ctx, witness)
		if !watched {
			witness.Close()
			app.AwaitIdle(ctx)
		}
		When(finishing, func() {
			finish(session)
			app.AwaitIdle(ctx)
			witness.Close()
			old = append(old, witness.Numbered().After(old[len(old)-1])...)
			wait()
		})
		When("a new client subscribes to the finished session", func() { left = old.Among(replayedNow(ctx, app, session, old[0].ID, replayTook)) })
		app.Trail.Saw("of the session's old events, it was replayed %s", left.Span())
		return old, left
	}
	old, left := finishAndLook(func() {})
	if len(left) > 0 {
		// That look may have been too early, so a twin gets all the time that the target has to settle.
		old, left = finishAndLook(func() { app.LetSettle(ctx) })
	}
	who := map[bool]string{false: "no client was connected at the end", true: "its last client has left"}[watched]
	Then("a new subscriber gets none of the old events", func() {
		Expect(left).To(BeEmpty(), Observed("%d of %d are still replayed after %s; %s", len(left), len(old), app.Profile.Timeouts.Settle, who))
	})
}

// replayedNow is what new subscribers get, with no cursor and with an early one, in a window scaled from a replay.
func replayedNow(ctx context.Context, app *thoth.App, session *thoth.Session, cursor string, replayTook time.Duration) (got history.Events) {
	streams := []*thoth.Stream{session.TrySubscribe(ctx, ""), session.TrySubscribe(ctx, cursor)}
	app.Quiet(ctx, replayTook)
	for _, stream := range streams {
		got = append(got, stream.Numbered()...)
		if stream.ProveUnbroken(); stream.Refusal() != nil {
			thoth.ProveOfTarget(slices.Contains([]int{http.StatusNoContent, http.StatusNotFound, http.StatusConflict, http.StatusGone}, stream.Refusal().Status),
				"for a finished session the route neither opened a stream nor said that there is none: %s", stream.Refusal())
		}
		stream.Close()
	}
	return got
}
