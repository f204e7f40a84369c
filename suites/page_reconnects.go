package suites

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// expectPageToCatchUp restarts the backend under the target's own page, which may keep a cursor of its own making.
func expectPageToCatchUp(ctx context.Context, app *thoth.App, session *thoth.Session, witness *thoth.Stream) {
	page, showsWords := app.NewPage(ctx), false
	wordsIn := func(sent history.Events) []string {
		return slices.DeleteFunc(session.Said(), func(word string) bool { return !sent.Mention(word) })
	}
	Given("the target's page follows the session", func() {
		page.OpenSession(ctx, session)
		if len(page.Subscriptions(ctx, session)) == 0 {
			page.Click(ctx)
		}
		if len(page.Subscriptions(ctx, session)) == 0 {
			page.Choose(ctx, session)
		}
		Prove(len(page.Subscriptions(ctx, session)) > 0, "page.click",
			"the page opens no event stream for the session, also after these clicks and one on its question")
		follows := page.Follows(ctx, session)
		published, took := session.Replay(ctx, witness)
		app.Quiet(ctx, took)
		words := wordsIn(published)
		showsWords = len(words) > 1 && len(page.Shows(ctx, words)) == len(words)
		// A page that has had no event has no cursor, and would be replayed everything.
		thoth.ProveOfTarget(follows || showsWords, "the page asks for the session's event stream, and gets none")
	})
	release, earlier := page.HoldStream(ctx, session), len(page.Subscriptions(ctx, session))
	client := restartAndOutrun(ctx, app, session, witness)
	var requests []*http.Request
	var words []string
	When("the page's own reconnect gets through", func() {
		reconnects, loaded := func() bool { return len(page.Subscriptions(ctx, session)) > earlier }, page.Loaded(ctx)
		// A proxy may keep the page's stream open when the backend behind it has gone.
		if !app.Settles(ctx, reconnects) {
			page.RestartServer(ctx)
			thoth.ProveOfTarget(app.Settles(ctx, reconnects), "the page did not reconnect within timeouts.settle")
			thoth.ProveOfTarget(page.Loaded(ctx) == loaded, "the page loaded afresh when its server was restarted, so it has no old cursor")
		}
		release()
		published, took := session.Replay(ctx, client.Witness)
		app.Quiet(ctx, took)
		requests, words = page.Subscriptions(ctx, session)[earlier:], wordsIn(published)
	})
	how := strings.TrimSpace(requests[0].URL.RequestURI() + " " + requests[0].Header.Get("Last-Event-ID"))
	if showsWords {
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
	reconnection := client.CameBack(ctx, func() (got history.Events) {
		for _, stream := range streams {
			got = append(got, stream.All()...)
		}
		return got
	})
	// A page may drop repeats, so only a gap counts against it.
	reconnection.Cursor, reconnection.Got = how, reconnection.Owed.Among(reconnection.Got)
	app.Record(reconnection)
	Then("the page's requests hide nothing", upholds(ctx, app, history.ExactDelivery))
}

// eventSource is a page with nothing on it but Chromium's own EventSource.
type eventSource struct {
	*thoth.Page
	received func() history.Events
}

const eventSourceScript = `window.received = [];
window.keep = (event) => { if (event instanceof MessageEvent) window.received.push({ID: event.lastEventId, Name: event.type, Data: event.data}) };
window.source = new EventSource(%q);
window.source.onopen = () => { window.opened = true };
window.listen = (names) => names.forEach((name) => window.source.addEventListener(name, window.keep));
`

func openEventSource(ctx context.Context, app *thoth.App, session *thoth.Session, witness *thoth.Stream) eventSource {
	page := app.NewPage(ctx)
	source := eventSource{page, func() (got history.Events) {
		page.Eval(ctx, "window.received", &got)
		return got
	}}
	Given("an EventSource in Chromium has had the same events", func() {
		page.Open(ctx, "backend", app.Profile.Stack.Ready)
		page.Eval(ctx, fmt.Sprintf(eventSourceScript, session.Op(op.Events).Request(ctx).URL.RequestURI())+listenFor(witness), nil)
		compared := session.Compare(ctx, witness, source.received)[0]
		Prove(len(compared.Got.Among(compared.Published)) > 0, app.Op(op.Events).Key(),
			"the browser's EventSource gets no events from this route")
	})
	return source
}

// reconnect forgets what was received, releases the held request, and waits for its answer.
func (s eventSource) reconnect(ctx context.Context, app *thoth.App, witness *thoth.Stream, release func()) {
	s.Eval(ctx, listenFor(witness)+"; window.received = []; window.opened = false", nil)
	release()
	app.Await(ctx, app.Op(op.Events).Key(), "the browser to reconnect", func() (opened bool) {
		s.Eval(ctx, "window.opened || window.source.readyState === EventSource.CLOSED", &opened)
		return opened
	})
}

func listenFor(witness *thoth.Stream) string {
	var names []string
	for _, event := range witness.Numbered() {
		names = append(names, event.Name)
	}
	return fmt.Sprintf("window.listen(%s); true", encoded(names))
}
