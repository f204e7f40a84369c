package thoth

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/thothcheck/thothcheck/helpers/browser"
	"github.com/thothcheck/thothcheck/helpers/evidence"
)

// Visit loads the page afresh and brings up the session, as a user would. With no session it only loads the page.
func (p *Page) Visit(ctx context.Context, session *Session) {
	if session == nil {
		p.Open(ctx, p.service(), "/")
		return
	}
	before := len(p.Subscriptions(ctx, session))
	p.OpenSession(ctx, session)
	p.Click(ctx)
	if len(p.app.Profile.Page.Click) == 0 && len(p.Subscriptions(ctx, session)) == before {
		p.Choose(ctx, session)
	}
}

// Press clicks what the selector names, types any text there, and waits for the page's requests to end. Its error says why
// there was nothing to click.
func (p *Page) Press(ctx context.Context, selector, text string) error {
	err := p.within(ctx, p.app.Profile.Timeouts.Settle.Duration, func(ctx context.Context) error { return p.page.Click(ctx, selector) })
	if err != nil {
		return err
	}
	p.app.log(evidence.Client, fmt.Sprintf("the browser clicks %q", selector))
	if text != "" {
		p.step(ctx, func(ctx context.Context) error { return p.page.Type(ctx, text) })
	}
	p.idle(ctx)
	return nil
}

// Reads returns what each visible element that the selector names shows. The key is blamed for one that is not valid.
func (p *Page) Reads(ctx context.Context, key, selector string) (texts []string) {
	err := p.within(ctx, p.app.Profile.Timeouts.Step.Duration, func(ctx context.Context) (err error) {
		texts, err = p.page.Reads(ctx, selector)
		return err
	})
	Prove(err == nil, key, "%v", err)
	return texts
}

// Reactions lists what shows that the page has acted: each request that is no GET, and each error in its console.
func (p *Page) Reactions(ctx context.Context) []string {
	var calls []browser.Call
	p.step(ctx, func(ctx context.Context) (err error) {
		calls, err = p.page.Calls(ctx)
		return err
	})
	reactions := p.Problems()
	for _, call := range slices.DeleteFunc(calls, func(c browser.Call) bool { return c.Method == http.MethodGet }) {
		reactions = append(reactions, fmt.Sprintf("%s %s → %d", call.Method, stackOrigin.ReplaceAllString(call.URL, ""), call.Status))
	}
	return reactions
}

// Tool is the operation that opened the dialog.
func (d *Dialog) Tool() string { return string(d.call.operation) }

// AnsweredInPage records that the dialog is being answered by other means than Answer.
func (d *Dialog) AnsweredInPage() { d.noteSent(len(d.turn.session.app.seen())) }
