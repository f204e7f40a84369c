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
	"github.com/thothcheck/thothcheck/helpers/vary"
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
		evictedAfter("the session is finalized and its agent's run ends", func(ctx context.Context, s *vary.Scene) {
			s.Session.Finalize(ctx)
			s.Session.EndRun(ctx)
		})).Under(vary.Axis{vary.Stored, vary.Created, vary.PiReplaced}, vary.Audience, vary.Repeat),

	Required("archived-is-evicted", "an archived session's events are gone",
		evictedAfter("the session comes to rest, and is then archived", func(ctx context.Context, s *vary.Scene) {
			s.Rest(ctx)
			s.Session.Op(op.Archive).Sets(ctx, "archived", true)
		})).Under(vary.Audience, vary.Axis{vary.Idle, vary.PiDead}, vary.Company),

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
			app.Settles(ctx, func() bool { return client.Ended() || app.RunEnds(client) > before })
			if app.RunEnds(client) == before {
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
				session.EndRun(ctx)
				app.AwaitIdle(ctx)
				session.Op(op.Archive).Sets(ctx, "archived", true)
				app.AwaitIdle(ctx)
				session.Op(op.Unarchive).Sets(ctx, "archived", false)
				client.Outrun(ctx)
				client.ComeBack(ctx)
			})
			Then("a cursor from before the eviction hides nothing", upholds(ctx, app, history.ExactDelivery))
		}).Using(profile.Unarchive),
)

// evictedAfter looks at a finished session only once, since a look is itself a client that comes and goes, and a hub may
// evict for that.
func evictedAfter(finishing string, finish func(context.Context, *vary.Scene)) func(context.Context, *thoth.App) {
	finishAndLook := func(ctx context.Context, s *vary.Scene, wait func(context.Context)) (old, left history.Events) {
		var witness *thoth.Stream
		var replayTook time.Duration
		Given("a running session's events are replayed to a new subscriber", func() {
			s.Begin(ctx)
			if s.Has(vary.Again) {
				s.Session.EndRun(ctx)
				s.AwaitIdle(ctx)
			}
			witness = s.Session.Publish(ctx, 1)
			old, replayTook = s.Session.Replay(ctx, witness)
			if !s.Has(vary.Watched) {
				witness.Close()
				s.AwaitIdle(ctx)
			}
		})
		When(finishing, func() {
			finish(ctx, s)
			s.AwaitIdle(ctx)
			witness.Close()
			old = append(old, witness.Numbered().After(old[len(old)-1])...)
			wait(ctx)
		})
		When("a new client subscribes to the finished session", func() {
			left = old.Among(replayedNow(ctx, s.App, s.Session, old[0].ID, replayTook))
		})
		s.Trail.Saw("of the session's old events, it was replayed %s", left.Span())
		return old, left
	}
	return Story(func(ctx context.Context, s *vary.Scene) {
		Given("a client follows another session, as on any backend in use", func() { s.NewSession(ctx).TrySubscribe(ctx, "") })
		old, left := finishAndLook(ctx, s, func(context.Context) {})
		if len(left) > 0 {
			// That look may have been too early, so a twin gets all the time that the target has to settle.
			old, left = finishAndLook(ctx, s, s.LetSettle)
		}
		Then("a new subscriber gets none of the old events", func() {
			Expect(left).To(BeEmpty(), Observed("%d of %d are still replayed after %s", len(left), len(old), s.Profile.Timeouts.Settle))
		})
		expectNeighbourSpared(ctx, s)
	})
}

// replayedNow is what new subscribers get, with no cursor and with an early one, in a window scaled from a replay.
func replayedNow(ctx context.Context, app *thoth.App, session *thoth.Session, cursor string,
	replayTook time.Duration) (got history.Events) {
	streams := []*thoth.Stream{session.TrySubscribe(ctx, ""), session.TrySubscribe(ctx, cursor)}
	app.Quiet(ctx, replayTook)
	for _, stream := range streams {
		got = append(got, stream.Numbered()...)
		stream.ProveUnbroken()
		if stream.Refusal() != nil {
			noStream := []int{http.StatusNoContent, http.StatusNotFound, http.StatusConflict, http.StatusGone}
			thoth.ProveOfTarget(slices.Contains(noStream, stream.Refusal().Status),
				"for a finished session the route neither opened a stream nor said that there is none: %s", stream.Refusal())
		}
		stream.Close()
	}
	return got
}
