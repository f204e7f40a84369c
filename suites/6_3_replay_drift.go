package suites

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/browser"
	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/profile"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

const replay = "replay"

var replayDrift = Define(About{
	ID: "6.3", Severity: Low, Title: "The replay server has drifted from the backend",
	Harm:   "The replay server answers routes that it does not know with the page's HTML. The page then fails to parse them, and a replay no longer shows what the real application would.",
	Where:  "tools/replay/server.mjs",
	Method: "Chromium boots the page against the replay server. The console must stay clean, and the identity route and every API call that the page made must get JSON.",
	Blind:  "Routes that the page calls only after the reviewer does something, and console errors that the page has on the real backend too.",
	Fix:    "Answer the identity route, and every other that the page calls, with JSON of the backend's shape.",
}, Needs{op.CreateSession, op.Resume, Key("services.replay"), Key("replay"), Key("page.path"), Key("page.ready")},

	Required("page-boots-clean", "the page boots against the replay server with a clean console",
		func(ctx context.Context, app *thoth.App) {
			_, live := livePage(ctx, app)
			page := replayedPage(ctx, app)
			// What goes wrong on the real backend too, such as a web font that a closed stack cannot load, is not drift.
			problems := slices.DeleteFunc(page.Problems(), func(problem string) bool {
				shared := slices.Contains(live.Problems(), problem)
				if shared {
					app.Trail.Note("on the real backend too, the console says: %s", problem)
				}
				return shared
			})
			Then("the console is clean and the page is up", func() {
				Expect(problems).To(BeEmpty(), Observed("the console says: %s", history.Few(problems)))
				Expect(page.Booted(ctx)).To(BeTrue(), Observed("nothing matches %q", app.Profile.Page.Ready))
			})
		}).Using(profile.ReplayServer).InBrowser(),

	Required("api-calls-get-json", "the identity route and each of the page's API calls get JSON",
		func(ctx context.Context, app *thoth.App) {
			identity := app.Render("replay.identity", app.Profile.Replay.Identity, nil)
			Given("the real backend answers the identity route", func() {
				reply := app.Get(ctx, "backend", identity)
				Prove(reply.OK && isJSON(reply.Body), "replay.identity", "the backend does not answer it with JSON: %s", reply)
			})
			page := replayedPage(ctx, app)
			calls := apiCalls(ctx, page)
			if !slices.ContainsFunc(calls, func(call browser.Call) bool { return call.URL == identity }) {
				reply := app.Get(ctx, replay, identity)
				calls = append(calls, browser.Call{Method: http.MethodGet, URL: identity, Status: reply.Status, Body: reply.Body})
			}
			for _, call := range calls {
				Row(call.Method+" "+call.URL, func() {
					Then("each API call gets JSON", func() {
						answered := call.Status == http.StatusNoContent || (call.Status/100 == 2 && isJSON(call.Body))
						Expect(answered).To(BeTrue(), Observed("it got %d %.60q", call.Status, call.Body))
					})
				})
			}
		}).Using(profile.ReplayServer).InBrowser().TriedByDoctor(Trial{Name: "replay", After: []string{"page"}}),

	Hardening("shapes-match-backend", "the replay server's answers, resume's included, have the real backend's shape",
		func(ctx context.Context, app *thoth.App) {
			session, _ := livePage(ctx, app)
			recorded := app.Render("replay.session", app.Profile.Replay.Session, nil)
			for _, call := range apiCalls(ctx, replayedPage(ctx, app)) {
				if call.Method == http.MethodGet {
					Row(call.URL, func() {
						expectShape(app.Get(ctx, "backend", strings.ReplaceAll(call.URL, recorded, session.ID)), call.Body)
					})
				}
			}
			Row("resume", func() {
				expectShape(session.Resume(ctx), app.Op(op.Resume).With("session", recorded).TryOn(ctx, replay).Must().Body)
			})
		}).Using(profile.ReplayServer).InBrowser(),
)

func livePage(ctx context.Context, app *thoth.App) (session *thoth.Session, page *thoth.Page) {
	Given("the page boots against the real backend", func() {
		session, page = app.NewSession(ctx), app.NewPage(ctx)
		page.OpenSession(ctx, session)
	})
	return session, page
}

func replayedPage(ctx context.Context, app *thoth.App) (page *thoth.Page) {
	When("a browser opens the page on the replay server", func() {
		path := app.Render("replay.path", app.Profile.Replay.Path, nil)
		reply := app.Get(ctx, replay, path)
		Prove(reply.Status/100 == 3 || (reply.OK && !isJSON(reply.Body)), "replay.path", "this is not the page: %s", reply)
		page = app.NewPage(ctx)
		page.Open(ctx, replay, path)
		page.Photograph(ctx, "The page on the replay server")
		app.Trail.Saw("the page's console says %q", page.Problems())
	})
	return page
}

// apiCalls lists the page's calls, each once and by its path, but for event streams and calls to other sites.
func apiCalls(ctx context.Context, page *thoth.Page) (calls []browser.Call) {
	for _, call := range page.Calls(ctx) {
		address, err := url.Parse(call.URL)
		if err != nil || address.Hostname() != "127.0.0.1" {
			continue
		}
		call.URL = address.RequestURI()
		if call.ContentType != "text/event-stream" && !slices.Contains(calls, call) {
			calls = append(calls, call)
		}
	}
	return calls
}

// decoded is the text's JSON value, or the text itself when it is not JSON.
func decoded(text string) (value any) {
	if json.Unmarshal([]byte(text), &value) != nil {
		return text
	}
	return value
}

func encoded(value any) string {
	if text, isText := value.(string); isText {
		return fmt.Sprintf("%q", text)
	}
	text, _ := json.Marshal(value)
	return string(text)
}

func expectShape(live thoth.Reply, replayed string) {
	drifts := drift("$", decoded(live.Must().Body), decoded(replayed))
	Then("the replay server's answer has the backend's shape", func() { Expect(drifts).To(BeEmpty(), Observed("%s", history.Few(drifts))) })
}

// drift lists where the replayed value lacks a field of the live one, or has another type. A null or an
// empty list fits anything, and further fields are allowed, since a recorded session has more to say than a new one.
func drift(at string, live, replayed any) (drifts []string) {
	if live == nil || replayed == nil {
		return nil
	}
	if fmt.Sprintf("%T", live) != fmt.Sprintf("%T", replayed) {
		return []string{fmt.Sprintf("%s is %.40s where the backend has %.40s", at, encoded(replayed), encoded(live))}
	}
	switch live := live.(type) {
	case []any:
		if items := replayed.([]any); len(live) > 0 && len(items) > 0 {
			return drift(at+"[0]", live[0], items[0])
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(live)) {
			field, there := replayed.(map[string]any)[name]
			if !there {
				drifts = append(drifts, at+"."+name+" is missing")
			}
			drifts = append(drifts, drift(at+"."+name, live[name], field)...)
		}
	}
	return drifts
}
