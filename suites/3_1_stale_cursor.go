package suites

import (
	"context"

	"github.com/thothcheck/thothcheck/helpers/history"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/helpers/vary"
)

const pagesReconnect = "the page's own reconnect"

var staleCursor = Define(About{
	ID: "3.1", Severity: High, Title: "Stale Last-Event-ID is honoured after a restart",
	Harm:   "Event ids start again when the backend does. A browser that reconnects with an id from the old process is taken to have seen that many new events, and never gets them.",
	Where:  "backend/src/sse/sse-hub.ts",
	Method: "A client notes its cursor, the backend is restarted, and the session publishes more events than before. What the client gets on reconnecting, at once or afterwards, is compared with the session's history: the events that two subscribers, connected at different times, both get. Then the same is done to the target's own page. Ids are opaque, but for a process id in them.",
	Blind:  "A generation that hides the process id in a hash. Events without an id, or that have left the hub's buffer. Past the first 32 ids, only an even sample is tried as cursors. A page that does not show the agent's words is judged by the requests that it sends.",
	Fix:    "Put the hub's generation in each id, and replay from the start for a cursor of another generation. A counter that survives restarts works too.",
}, Needs{toStream, Key("page.path"), Key("page.ready")},

	Required("stale-cursor-after-restart", "a cursor from before a restart hides none of the new events",
		Story(func(ctx context.Context, s *vary.Scene) {
			var client *thoth.Absence
			oldPIDs := s.BackendProcesses(ctx)
			Given("a client has seen some of a running session's events", func() {
				s.Open(ctx)
				client = s.Session.AwayAfter(s.Session.Publish(ctx, 4))
			})
			Given("the backend is restarted, and the session publishes more events than before", func() {
				for range s.Times() {
					s.Interrupt(ctx)
				}
				client.ComeBackEarly(ctx)
				s.Join(ctx)
				client.Outrun(ctx)
			})
			When("the client reconnects with its cursor", func() {
				client.ComeBack(ctx)
				if s.Has(vary.Upgraded) {
					reconnectWithPlainNumber(ctx, s.Session, client.Witness)
				}
				if s.Has(vary.SamePID) {
					reconnectAsInContainer(ctx, client, oldPIDs, s.BackendProcesses(ctx))
				}
			})
			Then("a cursor from before the restart hides nothing", upholds(ctx, s.App, history.ExactDelivery))
			if s.Plain() {
				Row(pagesReconnect, func() { expectPageToCatchUp(ctx, s.App, s.Session, client.Witness) })
			}
		})).Under(vary.Axis{vary.BackendKilled, vary.BackendStopped}, vary.Company, vary.Repeat, vary.Client, vary.ProcessID).
		InBrowser().TriedByDoctor(Trial{Name: "page.stream", After: []string{"page", "events"}, Rows: []string{pagesReconnect}}),

	Required("every-cursor-resumes", "each id of a running backend resumes with no gap and no repeat",
		func(ctx context.Context, app *thoth.App) {
			// Twelve take a counter past one digit, where text and numbers sort differently.
			session, witness := publishing(ctx, app, 12)
			published, _ := session.Replay(ctx, witness)
			When("a client reconnects with each id that was seen", func() { session.Reconnect(ctx, witness, published, sampleIDs(published)...) })
			Then("each cursor resumes just after its event", upholds(ctx, app, history.ExactDelivery))
		}),

	Hardening("garbage-cursor", "a cursor that the backend never gave out replays from the start",
		func(ctx context.Context, app *thoth.App) {
			session, witness := publishing(ctx, app, 4)
			When("clients reconnect with cursors that were never given out", func() {
				session.Reconnect(ctx, witness, nil, "not-a-cursor", "x:y:z", "-3", "99999999999999999999", witness.Cursor()+"999")
			})
			Then("an unknown cursor hides nothing", upholds(ctx, app, history.ExactDelivery))
		}),

	Hardening("reconnect-while-flowing", "reconnecting while events flow loses and repeats nothing",
		func(ctx context.Context, app *thoth.App) {
			session, witness := publishing(ctx, app, 1)
			When("a client keeps reconnecting while the agent talks", func() { reconnectWhileFlowing(ctx, app, session, witness) })
			Then("the connections together carry the whole history", upholds(ctx, app, history.ExactDelivery))
		}),

	Hardening("two-quick-restarts", "two backends that start within one second do not share their ids",
		func(ctx context.Context, app *thoth.App) {
			session := app.NewSession(ctx)
			var restarts quickRestarts
			Given("a backend is restarted as soon as a client has an event from it", func() { restarts = restartTwice(ctx, app, session) })
			When("the session publishes again, and the client reconnects", func() {
				restarts.client.Outrun(ctx)
				restarts.client.ComeBack(ctx)
			})
			Then("a cursor from the backend before hides nothing", upholds(ctx, app, history.ExactDelivery))
			restarts.proveWithinASecond()
		}),

	Hardening("browser-reconnect", "a real browser's own reconnect gets every new event",
		func(ctx context.Context, app *thoth.App) {
			session, witness := publishing(ctx, app, 4)
			source := openEventSource(ctx, app, session, witness)
			release := source.HoldStream(ctx, session)
			client := restartAndOutrun(ctx, app, session, witness)
			When("the browser's own reconnect gets through", func() {
				source.reconnect(ctx, app, client.Witness, release)
				app.Record(client.CameBack(ctx, source.received))
			})
			Then("the browser's cursor hides nothing", upholds(ctx, app, history.ExactDelivery))
		}).InBrowser(),
)
