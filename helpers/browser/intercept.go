package browser

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

// rules say what happens to requests, by path.
type rules struct {
	blocked map[string]bool
	held    map[string]chan struct{}
	// origins, when there are any, are the only ones that the page may reach.
	origins []string
	// api, if set, gets the calls that the page's script makes to any other origin.
	api string
	// seen holds the requests that have been intercepted.
	seen []*http.Request
}

// Requests lists the page's requests for urlPath, with their headers, since it was first confined, blocked or held.
func (p *Page) Requests(urlPath string) []*http.Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.rules.seen), func(request *http.Request) bool { return request.URL.Path != urlPath })
}

// Confine refuses every request to another origin than these, such as a server of the user's own that
// listens on 127.0.0.1.
func (p *Page) Confine(ctx context.Context, origins []string) error {
	return p.intercept(ctx, func(r *rules) { r.origins = origins })
}

// PassCallsTo has one of the confined page's origins answer the calls that its script makes to any other, as a page does
// that was built with a fixed address for its API.
func (p *Page) PassCallsTo(origin string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rules.api = origin
}

// Block answers requests for urlPath with a 500 from now on.
func (p *Page) Block(ctx context.Context, urlPath string) error {
	return p.intercept(ctx, func(r *rules) { r.blocked[pathOf(urlPath)] = true })
}

// Hold makes new requests for urlPath wait until release is called.
func (p *Page) Hold(ctx context.Context, urlPath string) (release func(), err error) {
	released := make(chan struct{})
	err = p.intercept(ctx, func(r *rules) { r.held[pathOf(urlPath)] = released })
	return sync.OnceFunc(func() { close(released) }), err
}

// intercept changes the rules, and has them applied to every request from now on.
func (p *Page) intercept(ctx context.Context, change func(*rules)) error {
	p.mu.Lock()
	change(&p.rules)
	p.mu.Unlock()
	return call(ctx, p, fetch.Enable, fetch.EnableParams{Patterns: []*fetch.RequestPattern{{URLPattern: "*"}}})
}

// apply ignores errors: they mean that the page gave up on the request, or has closed.
func (p *Page) apply(paused *fetch.EventRequestPaused) {
	path := pathOf(paused.Request.URL)
	p.mu.Lock()
	if request, err := http.NewRequest(paused.Request.Method, paused.Request.URL, nil); err == nil && len(p.rules.seen) < maxRequests {
		for name, value := range paused.Request.Headers {
			request.Header.Set(name, fmt.Sprint(value))
		}
		p.rules.seen = append(p.rules.seen, request)
	}
	blocked, released := p.rules.blocked[path], p.rules.held[path]
	foreign := len(p.rules.origins) > 0 && !slices.ContainsFunc(p.rules.origins, func(origin string) bool {
		return strings.HasPrefix(paused.Request.URL, origin+"/")
	})
	onward := fetch.ContinueRequestParams{RequestID: paused.RequestID}
	calls := []network.ResourceType{network.ResourceTypeFetch, network.ResourceTypeXHR, network.ResourceTypeEventSource}
	address, err := url.Parse(paused.Request.URL)
	if foreign && err == nil && p.rules.api != "" && slices.Contains(calls, paused.ResourceType) {
		foreign, onward.URL = false, p.rules.api+address.RequestURI()
	}
	p.mu.Unlock()

	if foreign {
		refusal := fetch.FailRequestParams{RequestID: paused.RequestID, ErrorReason: network.ErrorReasonAddressUnreachable}
		_, _ = chromedp.Call(p.ctx, fetch.FailRequest, refusal)
		return
	}
	if released != nil {
		select {
		case <-released:
		case <-p.ctx.Done():
			return
		}
	}
	if !blocked {
		_, _ = chromedp.Call(p.ctx, fetch.ContinueRequest, onward)
		return
	}
	_, _ = chromedp.Call(p.ctx, fetch.FulfillRequest, fetch.FulfillRequestParams{
		RequestID:    paused.RequestID,
		ResponseCode: http.StatusInternalServerError,
		ResponseHeaders: []*fetch.HeaderEntry{
			{Name: "Content-Type", Value: "application/json"},
			{Name: "Access-Control-Allow-Origin", Value: "*"},
		},
		Body: []byte(`{"error":"blocked by thothcheck"}`),
	})
}
