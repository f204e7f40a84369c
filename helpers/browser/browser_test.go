package browser_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/thothcheck/thothcheck/helpers/browser"
)

var pages = map[string]string{
	"/clean": `<p hidden>go</p><button onclick="out.innerHTML = '<i title=one>1</i><i>2</i>'">go</button><p id=out></p>
		<details>folded</details><input><script>
		new EventSource("/stream"); fetch("/unread"); fetch("/me").then(r => r.json()).then(me => window.me = me)</script>`,
	"/noisy": `<img src=/missing><script>alert("hi"); console.error("logged", 7); Promise.reject(new Error("rejected"))</script>
		<script>throw new Error("thrown")</script>`,
}

func site(w http.ResponseWriter, r *http.Request) {
	switch path := r.URL.Path; {
	case pages[path] != "":
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, pages[path])
	case path == "/me" || path == "/unread":
		w.Header().Set("Content-Type", "application/json; charset=utf-8")
		_, _ = fmt.Fprintf(w, `{"user":%q}`, r.Header.Get("X-User"))
	case path == "/stream":
		w.Header().Set("Content-Type", "text/event-stream")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	default:
		http.NotFound(w, r)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestBrowser(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(site))
	defer server.Close()
	launch, cancel := context.WithCancel(t.Context())
	b, err := browser.LaunchAny(launch)
	cancel() // The browser must outlive the context that launched it.
	must(t, err)
	defer b.Close()

	for name, test := range map[string]func(*testing.T, *browser.Page, string){
		"reads a page": readsAPage, "hears problems": hearsProblems, "blocks and holds": blocksAndHolds,
		"reaches only 127.0.0.1": reachesOnlyOneHost, "says what it waited for": saysWhatItWaitedFor,
		"can be confined to its origin": staysConfined, "masks secrets in a screenshot": masksSecrets,
	} {
		t.Run(name, func(t *testing.T) {
			page, err := b.NewPage(t.Context(), map[string]string{"X-User": "ann"})
			must(t, err)
			defer page.Close()
			must(t, page.Open(t.Context(), server.URL+"/clean"))
			var seen bool
			must(t, page.Eval(t.Context(), `{ const seen = "seen" in localStorage; localStorage.seen = 1; seen }`, &seen))
			if seen {
				t.Error("the page shares storage with an earlier one")
			}
			test(t, page, server.URL)
		})
	}
}

func readsAPage(t *testing.T, page *browser.Page, url string) {
	ctx := t.Context()
	must(t, page.Click(ctx, "input"))
	must(t, page.Type(ctx, "typed"))
	must(t, page.Click(ctx, "text=go"))
	if got, err := page.Reads(ctx, "body"); err != nil || strings.Join(strings.Fields(got[0]), " ") != "go 12 folded typed" {
		t.Errorf("the page reads %q, %v", got, err)
	}
	must(t, page.Idle(ctx, 200*time.Millisecond))
	for attribute, want := range map[string][]string{"": {"1", "2"}, "title": {"one", ""}} {
		if got, err := page.Texts(ctx, `#out i:not([x="'"])`, attribute); err != nil || !slices.Equal(got, want) {
			t.Errorf("attribute %q: got %q, %v", attribute, got, err)
		}
	}
	calls, err := page.Calls(ctx)
	must(t, err)
	want := browser.Call{Method: "GET", URL: url + "/me", Status: 200, ContentType: "application/json", Body: `{"user":"ann"}`}
	if len(calls) != 2 || calls[1] != want {
		t.Errorf("calls: %+v", calls)
	}
	if problems := page.Problems(); len(problems) > 0 {
		t.Errorf("a clean page has problems: %q", problems)
	}
	if png, err := page.Screenshot(ctx, nil); err != nil || !bytes.HasPrefix(png, []byte("\x89PNG")) {
		t.Errorf("no screenshot: %v", err)
	}
}

func hearsProblems(t *testing.T, page *browser.Page, url string) {
	must(t, page.Open(t.Context(), url+"/noisy"))
	must(t, page.Idle(t.Context(), 200*time.Millisecond))
	problems := page.Problems()
	for _, want := range []string{"logged 7", "Error: rejected", "Error: thrown", "/missing"} {
		if len(problems) != 4 || !strings.Contains(strings.Join(problems, "\n"), want) {
			t.Errorf("want 4 problems, one with %q: %q", want, problems)
		}
	}
}

func blocksAndHolds(t *testing.T, page *browser.Page, _ string) {
	ctx := t.Context()
	must(t, page.Block(ctx, "/unread"))
	release, err := page.Hold(ctx, "/me")
	must(t, err)
	var statuses []int
	must(t, page.Eval(ctx, `window.held = fetch("/me?x=1").then(r => r.json()).then(me => window.user = me.user);
		Promise.all(["/unread?y", "/clean"].map(async path => (await fetch(path)).status))`, &statuses))
	if !slices.Equal(statuses, []int{500, 200}) {
		t.Errorf("the blocked and the free path answered %v", statuses)
	}
	var user string
	if must(t, page.Eval(ctx, `window.user`, &user)); user != "" {
		t.Error("the held request went through")
	}
	release()
	if must(t, page.Eval(ctx, `held`, &user)); user != "ann" {
		t.Errorf("the released request gave %q", user)
	}
}

func staysConfined(t *testing.T, page *browser.Page, url string) {
	var reached atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer other.Close()
	must(t, page.Confine(t.Context(), []string{url}))
	var outcomes []string
	must(t, page.Eval(t.Context(), `Promise.allSettled([fetch("/me"), fetch("`+other.URL+`/", {mode: "no-cors"})]).then(all => all.map(one => one.status))`, &outcomes))
	if reached.Load() || !slices.Equal(outcomes, []string{"fulfilled", "rejected"}) {
		t.Errorf("its own origin and another gave %v, and the other was reached: %v", outcomes, reached.Load())
	}

	private := filepath.Join(t.TempDir(), "private")
	must(t, os.WriteFile(private, []byte("private"), 0o600))
	var read string
	must(t, page.Eval(t.Context(), `new Promise(done => {
		const request = Object.assign(new XMLHttpRequest(), {onloadend: () => done(request.responseText)});
		request.open("GET", "file://`+private+`");
		request.send() })`, &read))
	if read != "" {
		t.Error("the page read a file of this machine")
	}

	// This API allows no other origin, and the page knows it by an address that leads nowhere.
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = w.Write([]byte("data: " + r.Method + " " + r.URL.RequestURI() + "\n\n"))
	}))
	defer api.Close()
	must(t, page.Confine(t.Context(), []string{url, api.URL}))
	page.PassCallsTo(api.URL)
	must(t, page.Eval(t.Context(), `Promise.all([
		fetch("`+other.URL+`/a?b", {method: "PUT", headers: {"X-Key": "k"}, body: "{}"}).then(answer => answer.text()),
		new Promise((got, failed) => Object.assign(new EventSource("`+other.URL+`/c"),
			{onmessage: e => got(e.data), onerror: failed}))])`, &outcomes))
	if reached.Load() || !slices.Equal(outcomes, []string{"data: PUT /a?b\n\n", "GET /c"}) {
		t.Errorf("calls to a fixed address gave %q, and that address was reached: %v", outcomes, reached.Load())
	}
}

// The other hosts are this test's own listeners on the loopback interface.
func reachesOnlyOneHost(t *testing.T, page *browser.Page, _ string) {
	for _, c := range []struct {
		listen, host string
		reached      bool
	}{{"127.0.0.1", "127.0.0.1", true}, {"127.0.0.1", "localhost", false}, {"127.0.0.2", "127.0.0.2", false}} {
		listener, err := net.Listen("tcp", c.listen+":0")
		if err != nil && c.listen == "127.0.0.2" {
			continue // macOS has only the one loopback address.
		}
		must(t, err)
		var reached atomic.Bool
		other := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
		must(t, other.Listener.Close())
		other.Listener = listener
		other.Start()
		script := fmt.Sprintf(`fetch("http://%s:%d/", {mode: "no-cors"}).then(() => 0, () => 0)`, c.host, listener.Addr().(*net.TCPAddr).Port)
		must(t, page.Eval(t.Context(), script, nil))
		other.Close()
		if reached.Load() != c.reached {
			t.Errorf("%s: reached is %v", c.host, reached.Load())
		}
	}
}

func saysWhatItWaitedFor(t *testing.T, page *browser.Page, _ string) {
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if err := page.Click(ctx, "#never"); err == nil || !strings.Contains(err.Error(), `"#never"`) {
		t.Errorf("got %v", err)
	}
	if err := page.Click(t.Context(), "a[["); err == nil || !strings.Contains(err.Error(), "not a valid CSS selector") {
		t.Errorf("got %v", err)
	}
}

func TestAMissingBrowserIsNamed(t *testing.T) {
	if _, err := browser.Launch(t.Context(), "/no/such/chromium"); err == nil || !strings.Contains(err.Error(), "/no/such/chromium") {
		t.Errorf("got %v", err)
	}
}
