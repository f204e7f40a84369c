package suites

import (
	"context"
	"fmt"
	"slices"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// everyCursor is how many of a history's first ids are all tried.
const everyCursor = 32

var staleCursor = Define(About{
	ID: "3.1", Severity: High, Title: "Stale Last-Event-ID is honoured after a restart",
	Harm:   "Event ids start again when the backend does. A browser that reconnects with an id from the old process is taken to have seen that many new events, and never gets them.",
	Where:  "backend/src/sse/sse-hub.ts",
	Method: "A client notes its cursor, the backend is killed and restarted, and the session publishes more events than before. What the client gets on reconnecting, at once or afterwards, is compared with the session's history: the events that two subscribers, connected at different times, both get. Then the same is done to the target's own page. Ids are opaque.",
	Blind:  "Events without an id, or that have left the hub's buffer. Past the first 32 ids, only an even sample is tried as cursors. A page that opens no stream at page.path is listed as not judged, and one that does not show the agent's words is judged by the requests that it sends.",
	Fix:    "Put the hub's generation in each id, and replay from the start for a cursor of another generation. A counter that survives restarts works too.",
}, Needs{toStream, Key("page.path"), Key("page.ready")},

	Required("stale-cursor-after-restart", "a cursor from before a restart hides none of the new events",
		func(ctx context.Context, app *thoth.App) {
			session, witness := app.RunningSession(ctx), (*thoth.Stream)(nil)
			var seen history.Events
			var client *thoth.Client
			var reconnection history.Reconnection
			Given("a client has seen some of the session's events", func() { seen = session.Publish(ctx, 4).Numbered() })
			var early func() history.Events
			Given("the backend is killed and restarted, and the session publishes more events than before", func() {
				app.RestartBackend(ctx)
				client = session.ClientThatSaw(ctx, seen)
				early = client.ReconnectNow(ctx)
				session.Start(ctx)
				witness = session.Publish(ctx, len(seen)+1)
			})
			When(fmt.Sprintf("the client reconnects with its cursor %q", seen.Cursor()), func() { reconnection = client.Reconnect(ctx, witness) })
			Then("a cursor from before the restart hides nothing", func() { Expect(reconnection).To(history.Uphold(history.ExactDelivery)) })

			Row("a client that was back before the session published again", func() {
				reconnection = client.Owed(session.Compare(ctx, witness, early)[0])
				Then("its cursor hides nothing", func() { Expect(reconnection).To(history.Uphold(history.ExactDelivery)) })
			})
			RowIfPossible("the page's own reconnect", func() { expectPageToCatchUp(ctx, app, session, witness) })
		}).InBrowser(),

	Required("every-cursor-resumes", "each id of a running backend resumes with no gap and no repeat",
		func(ctx context.Context, app *thoth.App) {
			// Twelve take a counter past one digit, where text and numbers sort differently.
			session, witness := publishing(ctx, app, 12)
			published, _ := session.Replay(ctx, witness)
			// Each cursor is replayed the rest, so a talkative target's are sampled past the first ones.
			var tried history.Events
			var cursors []string
			for i, event := range published {
				if i < everyCursor || (len(published)-1-i)%(1+len(published)/everyCursor) == 0 {
					tried, cursors = append(tried, event), append(cursors, event.ID)
				}
			}
			var reconnections []history.Reconnection
			When("a client reconnects with each id that was seen", func() { reconnections = session.Reconnect(ctx, witness, cursors...) })
			Then("each cursor resumes just after its event", func() {
				for i, reconnection := range reconnections {
					reconnection.Owed = reconnection.Published.After(tried[i])
					Expect(reconnection).To(history.Uphold(history.ExactDelivery))
				}
			})
		}),

	Hardening("garbage-cursor", "a cursor that the backend never gave out replays from the start",
		func(ctx context.Context, app *thoth.App) {
			session, witness := publishing(ctx, app, 4)
			for _, reconnection := range session.Reconnect(ctx, witness, "not-a-cursor", "x:y:z", "-3", "99999999999999999999", witness.Numbered().Cursor()+"999") {
				Row(fmt.Sprintf("cursor %q", reconnection.Cursor), func() {
					Then("an unknown cursor hides nothing", func() { Expect(reconnection).To(history.Uphold(history.ExactDelivery)) })
				})
			}
		}),

	Hardening("reconnect-while-flowing", "reconnecting while events flow loses and repeats nothing",
		func(ctx context.Context, app *thoth.App) {
			session, witness := publishing(ctx, app, 1)
			got, _ := session.Replay(ctx, witness)
			cursors := []string{got.Cursor()}
			When("a client keeps reconnecting while the agent talks", func() {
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
			})
			last := session.Subscribe(ctx, got.Cursor())
			whole := session.Compare(ctx, witness, func() history.Events { return slices.Concat(got, last.Numbered()) })[0]
			whole.Cursor = cursorAtFault(whole, cursors)
			Then("the connections together carry the whole history", func() { Expect(whole).To(history.Uphold(history.ExactDelivery)) })
		}),

	Hardening("two-quick-restarts", "two backends that start within one second do not share their ids",
		func(ctx context.Context, app *thoth.App) {
			session := app.NewSession(ctx)
			var seen history.Events
			Given("a client has an event from a backend that has only just started", func() { seen = firstEvents(ctx, app, session) })
			var reconnection history.Reconnection
			When("the backend is restarted at once, the session publishes again, and the client reconnects", func() {
				app.RestartBackend(ctx)
				client := session.ClientThatSaw(ctx, seen)
				session.Start(ctx)
				reconnection = client.Reconnect(ctx, session.Publish(ctx, len(seen)+1))
			})
			Then("a cursor from the backend before hides nothing", func() { Expect(reconnection).To(history.Uphold(history.ExactDelivery)) })
		}),

	Hardening("browser-reconnect", "a real browser's own reconnect gets every new event",
		func(ctx context.Context, app *thoth.App) {
			session, witness := publishing(ctx, app, 4)
			route, page := session.Op(op.Events).Request(ctx).URL, app.NewPage(ctx)
			received := func() (got history.Events) {
				page.Eval(ctx, "window.received", &got)
				return got
			}
			Given("an EventSource in Chromium has had the same events", func() {
				page.Open(ctx, "backend", app.Profile.Stack.Ready)
				page.Eval(ctx, fmt.Sprintf(openEventSource, route.RequestURI())+listenFor(witness.Numbered()), nil)
				compared := session.Compare(ctx, witness, received)[0]
				Prove(len(compared.Got.Among(compared.Published)) > 0, app.Op(op.Events).Key(), "the browser's EventSource gets no events from this route")
			})
			release := page.HoldStream(ctx, session)
			client, witness := restartAndOutrun(ctx, app, session, witness.Numbered())
			When("the browser's own reconnect gets through", func() {
				page.Eval(ctx, listenFor(witness.Numbered())+"; window.received = []; window.opened = false", nil)
				release()
				app.Await(ctx, app.Op(op.Events).Key(), "the browser to reconnect", func() (opened bool) {
					page.Eval(ctx, "window.opened || window.source.readyState === EventSource.CLOSED", &opened)
					return opened
				})
			})
			reconnection := client.Owed(session.Compare(ctx, witness, received)[0])
			Then("the browser's cursor hides nothing", func() { Expect(reconnection).To(history.Uphold(history.ExactDelivery)) })
		}).InBrowser(),
)
