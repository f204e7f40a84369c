package browser

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

const pollEvery = 20 * time.Millisecond

// Page is a tab that shares no cache, cookie or storage with any other.
type Page struct {
	ctx     context.Context
	stop    func()
	crashed atomic.Bool

	mu      sync.Mutex
	traffic traffic
	rules   rules
}

// NewPage opens an empty tab that sends headers with each request.
func (b *Browser) NewPage(ctx context.Context, headers map[string]string) (*Page, error) {
	p := &Page{rules: rules{blocked: map[string]bool{}, held: map[string]chan struct{}{}}}
	p.ctx, p.stop = chromedp.NewContext(b.ctx, chromedp.WithNewBrowserContext(), chromedp.WithListener(p.hear))
	err := start(ctx, p.ctx, p.stop)
	if err == nil && len(headers) > 0 {
		extra := network.Headers{}
		for name, value := range headers {
			extra[name] = value
		}
		err = call(ctx, p, network.SetExtraHTTPHeaders, network.SetExtraHTTPHeadersParams{Headers: extra})
	}
	if err != nil {
		p.Close()
		return nil, fmt.Errorf("opening a tab: %w", err)
	}
	return p, nil
}

// Close closes the tab.
func (p *Page) Close() {
	p.stop()
}

// Crashed returns an error if the tab or the whole browser has gone, as when the machine runs out of memory.
func (p *Page) Crashed() error {
	if p.crashed.Load() || p.ctx.Err() != nil {
		return errors.New("the browser or its tab has crashed or was killed; run the check again")
	}
	return nil
}

// within runs do on the tab, for no longer than ctx lasts.
func (p *Page) within(ctx context.Context, do func(context.Context) error) error {
	tab, cancel := context.WithCancel(p.ctx)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	err := do(tab)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// call sends the tab a command that has no result.
func call[Params any](ctx context.Context, p *Page, command cdp.Command[Params, cdp.Empty], params Params) error {
	return p.within(ctx, func(ctx context.Context) error {
		_, err := chromedp.Call(ctx, command, params)
		return err
	})
}

// Open loads url and waits for the load event.
func (p *Page) Open(ctx context.Context, url string) error {
	err := p.within(ctx, func(ctx context.Context) error { return chromedp.Do(ctx, chromedp.Navigate(url)) })
	if err != nil {
		_ = p.Eval(ctx, "0", nil) // If a crash was the cause, word of it comes before this returns.
		return fmt.Errorf("opening %s: %w", url, err)
	}
	return nil
}

// Texts returns an attribute of each match of a CSS selector, or its textContent when attribute is empty.
func (p *Page) Texts(ctx context.Context, selector, attribute string) ([]string, error) {
	read := "e.textContent"
	if attribute != "" {
		read = "e.getAttribute(" + literal(attribute) + ")"
	}
	var texts []string
	err := p.Eval(ctx, "Array.from(document.querySelectorAll("+literal(selector)+"), e => "+read+` ?? "")`, &texts)
	return texts, err
}

// Eval runs a JavaScript expression, awaits it if it is a promise, and decodes its value into
// result, which may be nil.
func (p *Page) Eval(ctx context.Context, js string, result any) error {
	return p.within(ctx, func(ctx context.Context) error {
		if result == nil {
			return chromedp.Do(ctx, chromedp.Evaluate[chromedp.Void](js, chromedp.EvalAwaitPromise))
		}
		value, err := chromedp.Run(ctx, chromedp.Evaluate[[]byte](js, chromedp.EvalAwaitPromise))
		if err != nil || len(value) == 0 {
			return err
		}
		return json.Unmarshal(value, result)
	})
}

// literal spells text as a JavaScript string.
func literal(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(pollEvery):
		return nil
	}
}
