package browser

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

const pollEvery = 20 * time.Millisecond

// Page is a tab that shares no cache, cookie or storage with any other.
type Page struct {
	ctx     context.Context
	stop    func()
	traffic traffic
	rules   rules
	crashed atomic.Bool
}

// NewPage opens an empty tab that sends headers with each request.
func (b *Browser) NewPage(ctx context.Context, headers map[string]string) (*Page, error) {
	p := &Page{}
	p.ctx, p.stop = chromedp.NewContext(b.ctx, chromedp.WithNewBrowserContext(), chromedp.WithListener(p.hear))
	err := start(ctx, p.ctx, p.stop)
	if err == nil && len(headers) > 0 {
		extra := network.Headers{}
		for name, value := range headers {
			extra[name] = value
		}
		err = p.within(ctx, func(ctx context.Context) error {
			_, err := chromedp.Call(ctx, network.SetExtraHTTPHeaders, network.SetExtraHTTPHeadersParams{Headers: extra})
			return err
		})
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

// Open loads url and waits for the load event.
func (p *Page) Open(ctx context.Context, url string) error {
	err := p.within(ctx, func(ctx context.Context) error { return chromedp.Do(ctx, chromedp.Navigate(url)) })
	if err != nil {
		_ = p.Eval(ctx, "0", nil) // If a crash was the cause, word of it comes before this returns.
		return fmt.Errorf("opening %s: %w", url, err)
	}
	return nil
}

// Click waits for the first match of a CSS selector to show, and clicks it with the mouse.
func (p *Page) Click(ctx context.Context, selector string) error {
	if err := p.WaitFor(ctx, selector); err != nil {
		return err
	}
	err := p.within(ctx, func(ctx context.Context) error { return chromedp.Do(ctx, chromedp.Click(chromedp.CSS(selector))) })
	if err != nil {
		return fmt.Errorf("clicking %q: %w", selector, err)
	}
	return nil
}

// WaitFor waits until a CSS selector matches. One that is not valid CSS is an error at once.
func (p *Page) WaitFor(ctx context.Context, selector string) error {
	script := `(() => { try { return document.querySelector(` + literal(selector) + `) ? "found" : "" } catch { return "invalid" } })()`
	for {
		// An error here means that the page is between two documents, unless the tab has gone.
		var state string
		if err := p.Eval(ctx, script, &state); err != nil && p.ctx.Err() != nil {
			return fmt.Errorf("waiting for %q: the tab has closed: %w", selector, err)
		}
		switch state {
		case "found":
			return nil
		case "invalid":
			return fmt.Errorf("%q is not a valid CSS selector", selector)
		}
		if err := pause(ctx); err != nil {
			return fmt.Errorf("nothing on the page matches %q: %w", selector, err)
		}
	}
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

// Window sets the window's size in CSS pixels, and whether it prefers a dark colour scheme.
func (p *Page) Window(ctx context.Context, width, height int, dark bool) error {
	scheme := &emulation.MediaFeature{Name: "prefers-color-scheme", Value: "light"}
	if dark {
		scheme.Value = "dark"
	}
	return p.within(ctx, func(ctx context.Context) error {
		if err := chromedp.Do(ctx, chromedp.EmulateViewport(int64(width), int64(height))); err != nil {
			return err
		}
		_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{scheme}})
		return err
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
