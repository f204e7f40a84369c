package browser

import (
	"context"
	"fmt"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
)

// shown is a JavaScript expression for the visible elements that a selector names. That is CSS, or text=WORDS for the
// innermost elements whose whole text is WORDS.
func shown(selector string) string {
	return `((selector) => {
		const visible = (css) => [...document.querySelectorAll(css)].filter((e) => e.checkVisibility());
		if (!selector.startsWith("text=")) return visible(selector);
		const named = visible("body *").filter((e) => e.textContent.trim() === selector.slice("text=".length).trim());
		return named.filter((e) => !named.some((inner) => inner !== e && e.contains(inner)));
	})(` + literal(selector) + `)`
}

// Reads returns the text of each visible element that the selector names. A folded <details> counts as unfolded.
func (p *Page) Reads(ctx context.Context, selector string) (texts []string, err error) {
	const read = `.map((e) => [e, ...e.querySelectorAll("details, input, textarea")]
		.map((part) => part.matches("details") ? part.textContent : part.matches("input, textarea") ? part.value : part.innerText ?? "")
		.join(" "))`
	err = p.Eval(ctx, shown(selector)+read, &texts)
	return texts, err
}

// Click waits for an element that the selector names to be visible and enabled, and clicks the first with the mouse.
func (p *Page) Click(ctx context.Context, selector string) error {
	script := `(() => {
		let found;
		try { found = ` + shown(selector) + `.find((e) => !e.closest(":disabled")) } catch { return { invalid: true } }
		found?.scrollIntoView({ block: "center", behavior: "instant" });
		const box = found?.getClientRects()[0];
		return box ? { found: true, x: box.x + box.width / 2, y: box.y + box.height / 2 } : {};
	})()`
	for {
		var spot struct {
			Found, Invalid bool
			X, Y           float64
		}
		// An error here means that the page is between two documents, unless the tab has gone.
		switch err := p.Eval(ctx, script, &spot); {
		case err != nil && p.ctx.Err() != nil:
			return fmt.Errorf("waiting for %q: the tab has closed: %w", selector, err)
		case spot.Invalid:
			return fmt.Errorf("%q is not a valid CSS selector", selector)
		case spot.Found:
			return p.within(ctx, func(ctx context.Context) error { return chromedp.Do(ctx, chromedp.MouseClickXY(spot.X, spot.Y)) })
		}
		if err := pause(ctx); err != nil {
			return fmt.Errorf("nothing on the page matches %q: %w", selector, err)
		}
	}
}

// Type enters text where the focus is.
func (p *Page) Type(ctx context.Context, text string) error {
	return call(ctx, p, input.InsertText, input.InsertTextParams{Text: text})
}
