package suites

import (
	"context"
	"net/http"
	"slices"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/profile"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

var _ = Finding(About{
	ID: "3.2", Severity: Medium, Title: "Events of finished sessions are never evicted",
	Harm:   "The hub keeps a buffer for every session that it has ever served, so a long-lived backend grows without bound.",
	Where:  "backend/src/sse/sse-hub.ts",
	Method: "Memory cannot be seen from outside, but replay can. Once a session is finalized and its run has ended, or it is archived, a new subscriber must get none of its old events. An open session must still replay, and a connected client must still get the last event.",
	Blind:  "A leftover counter or empty entry for the session, since nothing of it is replayed.",
	Fix:    "Forget a session's events after delivering the end of a finalized session's run, and on archive.",
	Caveat: "Forgetting a session also restarts its sequence within one generation. If it ever publishes again, an old cursor hides the new events, which is 3.1 over again. The hardening check cursor-after-eviction shows it.",
}, toStream+toReachAPhase+"status finalize archive unarchive prompt events.run_end",

	Required("finalized-is-evicted", "a finalized session's events are gone once its run has ended",
		func(ctx context.Context, app *thoth.App) {
			session, witness := publishing(ctx, app, 1)
			old := witness.Events()
			When("the session is finalized and its agent's run ends", func() {
				session.Finalize(ctx)
				session.EndRun(ctx)
				witness.Close()
			})
			expectEvicted(ctx, app, session, old)
		}),

	Required("archived-is-evicted", "an archived session's events are gone",
		func(ctx context.Context, app *thoth.App) {
			session, old := archivedAfterARun(ctx, app)
			expectEvicted(ctx, app, session, old)
		}),

	Required("open-session-replays", "an open session still replays after its run has ended",
		func(ctx context.Context, app *thoth.App) {
			session, witness := publishing(ctx, app, 1)
			old := witness.Events()
			When("the agent's run ends, and the backend has all its time to settle", func() {
				session.EndRunOn(ctx, witness)
				witness.Close()
				app.LetSettle(ctx)
			})
			client := session.TrySubscribe(ctx, "")
			app.Settles(ctx, func() bool { return client.Ended() || len(old.Among(client.Events())) == len(old) })
			Then("a new subscriber is replayed the session's events", func() {
				got := old.Among(client.Events())
				Expect(got).To(HaveLen(len(old)), Observed("it got %d of %d, though the session is open", len(got), len(old)))
			})
		}).Slow(),

	Required("last-event-delivered", "a connected client gets the end of a finalized session's run",
		func(ctx context.Context, app *thoth.App) {
			session, client := publishing(ctx, app, 1)
			Given("a client hears the end of a run while the session is open", func() {
				session.EndRunOn(ctx, client)
				app.AwaitIdle(ctx, 0)
				session.Prompt(ctx)
				client = session.Publish(ctx, 1)
			})
			before := app.RunEnds(client)
			When("the session is finalized and its next run ends", func() {
				session.Finalize(ctx)
				session.EndRun(ctx)
			})
			app.Settles(ctx, func() bool { return client.Ended() || app.RunEnds(client) > before })
			Then("the client gets the event that ends the run", func() {
				Expect(app.RunEnds(client)).To(BeNumerically(">", before), Observed("the last event never came"))
			})
		}),

	Hardening("cursor-after-eviction", "an old cursor hides nothing when an evicted session publishes again",
		func(ctx context.Context, app *thoth.App) {
			session, old := archivedAfterARun(ctx, app)
			var client *oldCursor
			When("the session is unarchived and runs again", func() {
				app.AwaitIdle(ctx, 0)
				client = awayFrom(ctx, app, session, old)
				session.Change(ctx, "unarchive", "archived", false)
				session.Wake(ctx)
			})
			client.expectNothingHidden(ctx, "the eviction")
		}).Using(profile.Unarchive),
)

func archivedAfterARun(ctx context.Context, app *thoth.App) (*thoth.Session, thoth.History) {
	session, witness := publishing(ctx, app, 1)
	old := witness.Events()
	When("the run ends, and the session is then archived", func() {
		session.EndRunOn(ctx, witness)
		witness.Close()
		// Were the backend still looking at the run's end, it could evict for that and not for the archiving.
		app.AwaitIdle(ctx, 0)
		session.Change(ctx, "archive", "archived", true)
	})
	return session, old
}

func expectEvicted(ctx context.Context, app *thoth.App, session *thoth.Session, old thoth.History) {
	stillReplayed := func() thoth.History {
		got, refusal := replayed(ctx, app, session)
		if refusal != nil && !slices.Contains([]int{http.StatusNoContent, http.StatusNotFound, http.StatusConflict, http.StatusGone}, refusal.Status) {
			refusal.Blame("the route neither opened a stream nor said that there is none")
		}
		return got.Among(old)
	}
	app.AwaitIdle(ctx, 0)
	left := stillReplayed()
	if len(left) > 0 {
		// Nobody subscribes meanwhile, since a hub may rightly keep what is being listened to.
		app.LetSettle(ctx)
		left = stillReplayed()
	}
	Then("a new subscriber gets none of the old events", func() {
		Expect(left).To(BeEmpty(), Observed("%d of %d are still replayed after %s", len(left), len(old), app.Profile.Timeouts.Settle))
	})
}
