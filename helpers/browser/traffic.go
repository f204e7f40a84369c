package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// Limits on what is kept from a page that floods its console or the network.
const (
	maxProblems     = 200
	maxProblemBytes = 2 << 10
	maxRequests     = 5000
	maxBodyBytes    = 1 << 20
)

// Call is a fetch or XHR call that the page made. Status is 0 when no answer came.
type Call struct {
	Method      string
	URL         string
	Status      int
	ContentType string
	Body        string
}

type request struct {
	Call
	id     network.RequestID
	loader string
	kind   network.ResourceType
	over   bool
}

func (r *request) isStream() bool {
	return r.kind == network.ResourceTypeEventSource || r.ContentType == "text/event-stream"
}

// isFavicon recognises the request that the browser makes by itself.
func (r *request) isFavicon() bool {
	return r.kind == network.ResourceTypeOther && pathOf(r.URL) == "/favicon.ico"
}

func pathOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return parsed.Path
}

type traffic struct {
	requests []*request
	byID     map[network.RequestID]*request
	lastSeen time.Time
	problems []string
	// dropped is a request that Chromium gave up because the machine's network changed.
	dropped *request
}

// hear runs on chromedp's reader, so it must not wait for the browser.
func (p *Page) hear(event any) {
	switch event := event.(type) {
	case *fetch.EventRequestPaused:
		go p.apply(event)
	case *inspector.EventTargetCrashed:
		p.crashed.Store(true)
		go p.Close() // No call would be answered any more.
	case *page.EventJavascriptDialogOpening:
		go func() { // An open alert would block every later call.
			_, _ = chromedp.Call(p.ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{})
		}()
	default:
		p.mu.Lock()
		defer p.mu.Unlock()
		p.traffic.hearNetwork(event)
		p.traffic.hearConsole(event)
	}
}

func (t *traffic) hearNetwork(event any) {
	switch event := event.(type) {
	case *network.EventRequestWillBeSent:
		if _, redirected := t.byID[event.RequestID]; redirected || len(t.requests) >= maxRequests {
			return
		}
		r := &request{
			Call: Call{Method: event.Request.Method, URL: event.Request.URL},
			id:   event.RequestID, loader: string(event.LoaderID), kind: event.Type,
		}
		if t.byID == nil {
			t.byID = map[network.RequestID]*request{}
		}
		t.requests, t.byID[r.id] = append(t.requests, r), r
		t.touch(r)
	case *network.EventResponseReceived:
		if r := t.byID[event.RequestID]; r != nil {
			r.Status, r.ContentType = int(event.Response.Status), event.Response.MimeType
			t.touch(r)
		}
	case *network.EventLoadingFinished:
		if r := t.byID[event.RequestID]; r != nil {
			r.over = true
			t.touch(r)
		}
	case *network.EventLoadingFailed:
		if r := t.byID[event.RequestID]; r != nil {
			r.over = true
			t.touch(r)
			if event.ErrorText == "net::ERR_NETWORK_CHANGED" && !r.isFavicon() {
				t.dropped = r
			}
		}
	case *page.EventFrameNavigated:
		if event.Frame.ParentID == "" { // The old document's requests get no ending of their own.
			for _, r := range t.requests {
				r.over = r.over || r.loader != string(event.Frame.LoaderID)
			}
		}
	}
}

func (t *traffic) touch(r *request) {
	if r.kind != network.ResourceTypeEventSource {
		t.lastSeen = time.Now()
	}
}

func (t *traffic) hearConsole(event any) {
	switch event := event.(type) {
	case *runtime.EventConsoleAPICalled:
		if event.Type == "error" || event.Type == "assert" {
			words := make([]string, len(event.Args))
			for i, arg := range event.Args {
				words[i] = describe(arg)
			}
			t.complain("console.error: " + strings.Join(words, " "))
		}
	case *runtime.EventExceptionThrown:
		t.complain(strings.TrimSpace(event.ExceptionDetails.Text + " " + describe(event.ExceptionDetails.Exception)))
	case *log.EventEntryAdded:
		entry := event.Entry
		r := t.byID[entry.NetworkRequestID]
		favicon := r != nil && r.isFavicon() || r == nil && pathOf(entry.URL) == "/favicon.ico"
		if entry.Level == "error" && !favicon {
			t.complain(strings.TrimSpace(entry.Text + " " + entry.URL))
		}
	}
}

func (t *traffic) complain(text string) {
	if len(text) > maxProblemBytes {
		text = strings.ToValidUTF8(text[:maxProblemBytes], "") + "…"
	}
	if len(t.problems) < maxProblems {
		t.problems = append(t.problems, text)
	}
}

func describe(object *runtime.RemoteObject) string {
	var text string
	switch {
	case object == nil:
		return ""
	case object.Description != "":
		return object.Description
	case json.Unmarshal(object.Value, &text) == nil:
		return text
	}
	return string(object.Value)
}

// Problems lists the console errors, uncaught exceptions and rejections, and failed loads so far.
func (p *Page) Problems() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.traffic.problems)
}

// Streamed reports whether a request for urlPath has been answered with an event stream.
func (p *Page) Streamed(urlPath string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(p.traffic.requests, func(r *request) bool {
		return r.isStream() && r.Status == http.StatusOK && pathOf(r.URL) == urlPath
	})
}

// Idle waits until no request, event streams aside, has been in flight for quiet.
func (p *Page) Idle(ctx context.Context, quiet time.Duration) error {
	began := time.Now()
	for {
		waiting, lastSeen := p.inFlight()
		if len(waiting) == 0 && time.Since(lastSeen) >= quiet && time.Since(began) >= quiet {
			// A round trip shows that the page's script is not still busy, and flushes its events.
			if err := p.Eval(ctx, "0", nil); err != nil {
				return fmt.Errorf("the page does not answer: %w", err)
			}
			if _, now := p.inFlight(); now.Equal(lastSeen) {
				return nil
			}
		}
		if err := pause(ctx); err != nil {
			return fmt.Errorf("the page never went quiet (in flight: %q): %w", waiting, err)
		}
	}
}

func (p *Page) inFlight() (urls []string, lastSeen time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range p.traffic.requests {
		// Chromium reports no end for an answer whose body the page never reads.
		unread := r.kind == network.ResourceTypeFetch && r.Status != 0
		if !r.over && !r.isStream() && !unread {
			urls = append(urls, r.URL)
		}
	}
	return urls, p.traffic.lastSeen
}

// Calls lists the page's fetch and XHR calls in order. ContentType has no parameters. Body is empty
// for an event stream, and where the browser no longer has it.
func (p *Page) Calls(ctx context.Context) ([]Call, error) {
	var found []request
	p.mu.Lock()
	for _, r := range p.traffic.requests {
		if r.kind == network.ResourceTypeFetch || r.kind == network.ResourceTypeXHR {
			found = append(found, *r)
		}
	}
	p.mu.Unlock()

	calls := make([]Call, len(found))
	err := p.within(ctx, func(ctx context.Context) error {
		for i, r := range found {
			calls[i] = r.Call
			if r.Status == 0 || r.isStream() {
				continue
			}
			if answer, err := chromedp.Call(ctx, network.GetResponseBody, network.GetResponseBodyParams{RequestID: r.id}); err == nil {
				calls[i].Body = string(answer.Body[:min(len(answer.Body), maxBodyBytes)])
			}
		}
		return ctx.Err()
	})
	return calls, err
}
