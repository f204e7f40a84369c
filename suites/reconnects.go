package suites

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"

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
func restartAndOutrun(ctx context.Context, app *thoth.App, session *thoth.Session, seen history.Events) (client *thoth.Client, witness *thoth.Stream) {
	Given("the backend is killed and restarted, and the session publishes more events than before", func() {
		app.RestartBackend(ctx)
		client = session.ClientThatSaw(ctx, seen)
		session.Start(ctx)
		witness = session.Publish(ctx, len(seen)+1)
	})
	return client, witness
}

// expectPageToCatchUp restarts the backend under the target's own page, which may keep a cursor of its own making.
func expectPageToCatchUp(ctx context.Context, app *thoth.App, session *thoth.Session, witness *thoth.Stream) {
	page, showsWords := app.NewPage(ctx), false
	wordsIn := func(sent history.Events) []string {
		return slices.DeleteFunc(slices.Clone(session.Said()), func(word string) bool { return !sent.Mention(word) })
	}
	Given("the target's page follows the session", func() {
		page.OpenSession(ctx, session)
		thoth.ProveOfTarget(len(page.Subscriptions(ctx, session)) > 0, "the page at page.path opens no event stream")
		follows := page.Follows(ctx, session)
		published, took := session.Replay(ctx, witness)
		app.Quiet(ctx, took)
		words := wordsIn(published)
		showsWords = len(words) > 1 && len(page.Shows(ctx, words)) == len(words)
		// A page that has had no event has no cursor, and would be replayed everything.
		thoth.ProveOfTarget(follows || showsWords, "the page at page.path asks for the session's event stream, and gets none")
	})
	release := page.HoldStream(ctx, session)
	earlier := len(page.Subscriptions(ctx, session))
	client, witness := restartAndOutrun(ctx, app, session, witness.Numbered())
	var requests []*http.Request
	var published history.Events
	When("the page's own reconnect gets through", func() {
		thoth.ProveOfTarget(app.Settles(ctx, func() bool { return len(page.Subscriptions(ctx, session)) > earlier }), "the page does not reconnect by itself")
		release()
		var took time.Duration
		published, took = session.Replay(ctx, witness)
		app.Quiet(ctx, took)
		requests = page.Subscriptions(ctx, session)[earlier:]
	})
	how := strings.TrimSpace(requests[0].URL.RequestURI() + " " + requests[0].Header.Get("Last-Event-ID"))
	if words := wordsIn(published); showsWords {
		app.Settles(ctx, func() bool { return len(page.Shows(ctx, words)) == len(words) })
		page.Photograph(ctx, "The page after its reconnect")
		Then("the page shows all that the agent has said since the restart", func() {
			shown := page.Shows(ctx, words)
			Expect(shown).To(Equal(words), Observed("it shows %d of the %d messages, after reconnecting with %s", len(shown), len(words), how))
		})
		return
	}
	var streams []*thoth.Stream
	for _, request := range requests {
		streams = append(streams, session.SubscribeWith(ctx, request))
	}
	reconnection := client.Owed(session.Compare(ctx, witness, func() (got history.Events) {
		for _, stream := range streams {
			got = append(got, stream.All()...)
		}
		return got
	})[0])
	// A page may drop repeats, so only a gap counts against it.
	reconnection.Cursor, reconnection.Got = how, reconnection.Owed.Among(reconnection.Got)
	Then("the page's requests hide nothing", func() { Expect(reconnection).To(history.Uphold(history.ExactDelivery)) })
}

// firstEvents starts a backend as a second begins, and returns the session's first events as soon as there are any.
func firstEvents(ctx context.Context, app *thoth.App, session *thoth.Session) history.Events {
	idle := session.TrySubscribe(ctx, "")
	app.Quiet(ctx, idle.Took)
	greetings := len(idle.Numbered())
	app.AwaitNewSecond(ctx)
	began := time.Now()
	app.RestartBackend(ctx)
	stream := session.TrySubscribe(ctx, "")
	start := session.Op(op.StartRuntime).Begin(ctx)
	if stream.Refusal != nil {
		start.Reply(ctx).Must()
		stream = session.Subscribe(ctx, "")
	}
	published := func() bool { return len(stream.Numbered()) > greetings }
	if app.Within(ctx, app.Profile.Timeouts.Step.Duration, func() bool { return published() || start.Refused(ctx) }); !published() {
		start.Reply(ctx).Must()
		thoth.ProveOfTarget(false, "the session was started, and the target sent no event with an id on its stream")
	}
	if time.Since(began) > time.Second {
		app.Trail.Note("the backend took more than a second to publish, so two of its generations cannot share one")
	}
	return stream.Numbered()
}

// cursorAtFault returns the last of a client's cursors before what it got first departs from the session's history.
func cursorAtFault(whole history.Reconnection, cursors []string) string {
	cursor, got := cursors[0], whole.Got.Among(whole.Published)
	for i := 0; i < min(len(got), len(whole.Owed)) && got[i].ID == whole.Owed[i].ID; i++ {
		if slices.Contains(cursors, got[i].ID) {
			cursor = got[i].ID
		}
	}
	return cursor
}

const openEventSource = `window.received = [];
window.keep = (event) => { if (event instanceof MessageEvent) window.received.push({ID: event.lastEventId, Name: event.type, Data: event.data}) };
window.source = new EventSource(%q);
window.source.onopen = () => { window.opened = true };
window.listen = (names) => names.forEach((name) => window.source.addEventListener(name, window.keep));
`

func listenFor(seen history.Events) string {
	var names []string
	for _, event := range seen {
		names = append(names, event.Name)
	}
	list, _ := json.Marshal(names)
	return fmt.Sprintf("window.listen(%s); true", list)
}
