package suites

import (
	"context"
	"fmt"
	"slices"
	"time"

	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

// everyCursor is how many of a history's first ids are all tried.
const everyCursor = 32

var _ = Finding(About{
	ID: "3.1", Severity: High, Title: "Stale Last-Event-ID is honoured after a restart",
	Harm:   "Event ids start again when the backend does. A browser that reconnects with an id from the old process is taken to have seen that many new events, and never gets them.",
	Where:  "backend/src/sse/sse-hub.ts",
	Method: "A client notes its cursor, the backend is killed and restarted, and the session publishes more events than before. What the client gets on reconnecting is compared with what a new subscriber gets. Ids are opaque.",
	Blind:  "Events without an id, and histories longer than the hub's buffer. Past the first 32 ids, only an even sample is tried as cursors.",
	Fix:    "Put the hub's generation in each id, and replay from the start for a cursor of another generation. A counter that survives restarts works too.",
}, toStream,

	Required("stale-cursor-after-restart", "a cursor from before a restart hides none of the new events",
		func(ctx context.Context, app *thoth.App) {
			session, witness := publishing(ctx, app, 4)
			client := restartBehind(ctx, app, session, witness.Events())
			client.expectNothingHidden(ctx, "the restart")
		}),

	Required("every-cursor-resumes", "each id of a running backend resumes with no gap and no repeat",
		func(ctx context.Context, app *thoth.App) {
			// Twelve take a counter past one digit, where text and numbers sort differently.
			session, witness := publishing(ctx, app, 12)
			seen := witness.Events()
			// Each cursor is replayed the rest, so a talkative target's are sampled past the first ones.
			var cursors []int
			for i := range seen {
				if i < everyCursor || (len(seen)-1-i)%(1+len(seen)/everyCursor) == 0 {
					cursors = append(cursors, i)
				}
			}
			var streams []*thoth.Stream
			var clients []func() thoth.History
			When("a client reconnects with each id that was seen", func() {
				for _, i := range cursors {
					stream := session.TrySubscribe(ctx, seen[i].ID)
					streams, clients = append(streams, stream), append(clients, stream.Events)
				}
			})
			histories := session.CatchUp(ctx, witness, clients...)
			for client, i := range cursors {
				expectEvents(streams[client].Refusal, histories[client+1], histories[0][i+1:], seen[i].ID, fmt.Sprintf("after %q", seen[i].ID))
			}
		}),

	Hardening("garbage-cursor", "a cursor that the backend never gave out replays from the start",
		func(ctx context.Context, app *thoth.App) {
			session, witness := publishing(ctx, app, 4)
			for _, cursor := range []string{"not-a-cursor", "x:y:z", "-3", "99999999999999999999", witness.Events().Cursor() + "999"} {
				Row(fmt.Sprintf("cursor %q", cursor), func() {
					client := session.TrySubscribe(ctx, cursor)
					histories := session.CatchUp(ctx, witness, client.Events)
					expectEvents(client.Refusal, histories[1], histories[0], cursor, "of the session")
				})
			}
		}),

	Hardening("reconnect-while-flowing", "reconnecting while events flow loses and repeats nothing",
		func(ctx context.Context, app *thoth.App) {
			session, witness := publishing(ctx, app, 1)
			got := witness.Events()
			flow := app.Meanwhile(ctx, func(ctx context.Context) thoth.Reply {
				for range 15 {
					session.Chat(ctx)
				}
				return thoth.Reply{}
			})
			When("a client keeps reconnecting while the agent talks", func() {
				for !flow.Done() {
					client := session.Subscribe(ctx, got.Cursor())
					// Staying for two events past the replay crosses the seam between it and the live ones.
					owed := max(len(witness.Events())-len(got), 0) + 2
					app.Await(ctx, app.Key("events"), "more events", func() bool { return flow.Done() || len(client.Events()) >= owed })
					client.Close()
					got = append(got, client.Events()...)
				}
				flow.Reply(ctx)
			})
			last := session.Subscribe(ctx, got.Cursor())
			histories := session.CatchUp(ctx, witness, func() thoth.History { return slices.Concat(got, last.Events()) })
			expectEvents(nil, histories[1], histories[0], "of each reconnection", "of the session")
		}),

	Hardening("two-quick-restarts", "two backends that start within one second do not share their ids",
		func(ctx context.Context, app *thoth.App) {
			session := app.NewSession(ctx)
			var seen thoth.History
			var began time.Time
			Given("a client has an event from a backend that has only just started", func() {
				app.AwaitNewSecond(ctx)
				began = time.Now()
				app.RestartBackend(ctx)
				start := app.Begin(ctx, "start_runtime", session.Values(nil))
				stream := session.TrySubscribe(ctx, "")
				if stream.Refusal != nil {
					start.Reply(ctx).Must()
					stream = session.Subscribe(ctx, "")
				}
				app.Await(ctx, app.Key("events"), "an event with an id", func() bool { return len(stream.Events()) > 0 || start.Refused(ctx) })
				if seen = stream.Events(); len(seen) == 0 {
					start.Reply(ctx).Must()
				}
			})
			if time.Since(began) > time.Second {
				app.Trail.Note("the backend took more than a second to publish, so two of its generations cannot share one")
			}
			restartBehind(ctx, app, session, seen).expectNothingHidden(ctx, "the second restart")
		}),

	Hardening("browser-reconnect", "a real browser's own reconnect gets every new event",
		func(ctx context.Context, app *thoth.App) {
			session, witness := publishing(ctx, app, 4)
			route, page := app.RequestOf(ctx, "events", session.Values(nil)).URL, app.NewPage(ctx)
			received := func() (history thoth.History) {
				page.Eval(ctx, "window.received", &history)
				return history
			}
			Given("an EventSource in Chromium has had the same events", func() {
				page.Open(ctx, "backend", app.Profile.Stack.Ready)
				page.Eval(ctx, fmt.Sprintf(openEventSource, jsonread.JSON(route.RequestURI()))+listenFor(witness.Events()), nil)
				session.CatchUp(ctx, witness, received)
				Prove(len(received().Among(witness.Events())) > 0, app.Key("events"), "the browser's EventSource gets no events from this route")
			})
			release := page.Hold(ctx, route.Path)
			client := restartBehind(ctx, app, session, witness.Events())
			witness = client.outrun(ctx)
			When("the browser's own reconnect gets through", func() {
				page.Eval(ctx, listenFor(witness.Events())+"; window.received = []; window.opened = false", nil)
				release()
				app.Await(ctx, app.Key("events"), "the browser to reconnect", func() (opened bool) {
					page.Eval(ctx, "window.opened || window.source.readyState === EventSource.CLOSED", &opened)
					return opened
				})
			})
			histories := session.CatchUp(ctx, witness, func() thoth.History { return received().Among(witness.Events()) })
			expectEvents(nil, histories[1], client.news(histories[0]), client.seen.Cursor(), "published since the restart")
		}).InBrowser(),
)

const openEventSource = `window.received = [];
window.keep = (event) => { if (event instanceof MessageEvent) window.received.push({ID: event.lastEventId, Data: event.data}) };
window.source = new EventSource(%s);
window.source.onopen = () => { window.opened = true };
window.listen = (names) => names.forEach((name) => window.source.addEventListener(name, window.keep));
`

func listenFor(history thoth.History) string {
	var names []string
	for _, event := range history {
		names = append(names, event.Name)
	}
	return fmt.Sprintf("window.listen(%s); true", jsonread.JSON(names))
}

// publishing returns a running session, and a subscriber that has at least that many of its events.
func publishing(ctx context.Context, app *thoth.App, count int) (session *thoth.Session, witness *thoth.Stream) {
	Given(fmt.Sprintf("a client has seen %d or more of a running session's events", count), func() {
		session = app.NewSession(ctx)
		session.Start(ctx)
		witness = session.Publish(ctx, count)
	})
	return session, witness
}

func restartBehind(ctx context.Context, app *thoth.App, session *thoth.Session, seen thoth.History) (client *oldCursor) {
	When("the backend is killed and restarted, and the session is resumed", func() {
		app.RestartBackend(ctx)
		client = awayFrom(ctx, app, session, seen)
		session.Start(ctx)
	})
	return client
}
