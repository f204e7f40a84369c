package thoth

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/helpers/browser"
	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/internal/binding"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

var stackOrigin = regexp.MustCompile(`http://127\.0\.0\.1:\d+`)

// Page is a tab of a real Chromium.
type Page struct {
	app  *App
	page *browser.Page
}

// NewPage opens an empty tab that sends the profile's headers, and can reach only the stack.
func (a *App) NewPage(ctx context.Context) *Page {
	page, err := a.lease.NewPage(ctx, must(a.lease.Headers()))
	raiseBrowser(err)
	return &Page{a, page}
}

func raiseBrowser(err error) {
	if err != nil {
		panic(&StackError{Tool: "chromium", Err: err})
	}
}

// vouch stops the check if the browser has crashed or dropped a request, since the page then shows nothing about the target.
func (p *Page) vouch() {
	raise(cmp.Or(p.page.Crashed(), p.page.Dropped()))
}

func (p *Page) within(ctx context.Context, limit time.Duration, do func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := do(ctx)
	p.vouch()
	return err
}

func (p *Page) step(ctx context.Context, do func(context.Context) error) {
	raiseBrowser(p.within(ctx, p.app.Profile.Timeouts.Step.Duration, do))
}

// Open loads a path of a service, and waits for the page's requests to end.
func (p *Page) Open(ctx context.Context, service, path string) {
	target := must(p.app.lease.ServiceURL(ctx, service)) + path
	api := service
	if service == frontend {
		api = backend
	}
	p.page.PassCallsTo(p.app.lease.Stack.URL(api))
	p.app.log(evidence.Client, fmt.Sprintf("the browser opens %s on the %s", path, service))
	p.step(ctx, func(ctx context.Context) error { return p.page.Load(ctx, target, shortestQuiet) })
}

func (p *Page) idle(ctx context.Context) {
	p.step(ctx, func(ctx context.Context) error { return p.page.Idle(ctx, shortestQuiet) })
}

// OpenSession loads the target's page on the session, and proves that it boots.
func (p *Page) OpenSession(ctx context.Context, session *Session) {
	settings, service := p.app.Profile.Page, p.service()
	Prove(settings.Path != "", "page.path", "the profile does not set page.path")
	path := bound(binding.Address(p.app.lease.Values(session.Values(nil)), settings.Path))("page.path")
	if reply := p.app.Get(ctx, service, path); reply.Status/100 > 3 {
		panic(&BindingError{Key: "page.path", Problem: "the page does not load", Reply: &reply})
	}
	p.Open(ctx, service, path)
	Prove(p.Booted(ctx), "page.ready", "nothing on the page matches %q; its console says %q", settings.Ready, p.Problems())
}

// frontend is the service that serves the page, unless the backend does.
const frontend = "frontend"

func (p *Page) service() string {
	if _, separate := p.app.Profile.Services[frontend]; separate {
		return frontend
	}
	return backend
}

// RestartServer restarts the page's own server, if it has one, which ends the connections that it holds as a proxy.
func (p *Page) RestartServer(ctx context.Context) {
	if p.service() == frontend {
		p.app.log(evidence.Fault, "restart the page's server")
		raise(p.app.probe().Kill(ctx, frontend))
		raise(p.app.lease.Stack.Start(ctx, frontend))
	}
}

// Loaded tells one load of the page from another.
func (p *Page) Loaded(ctx context.Context) (at float64) {
	p.Eval(ctx, "performance.timeOrigin", &at)
	return at
}

// Booted reports whether the page comes to show what the profile says that a working one does.
func (p *Page) Booted(ctx context.Context) bool {
	ready := p.app.Profile.Page.Ready
	Prove(ready != "", "page.ready", "the profile does not set page.ready")
	return p.settles(ctx, func() bool { return len(p.texts(ctx, "page.ready", ready, "")) > 0 })
}

func (p *Page) settles(ctx context.Context, condition func() bool) bool {
	return p.app.settlesOrStills(ctx, func() (size int) {
		p.Eval(ctx, "document.documentElement.outerHTML.length", &size)
		return size
	}, condition)
}

func (p *Page) texts(ctx context.Context, key, selector, attribute string) (texts []string) {
	err := p.within(ctx, p.app.Profile.Timeouts.Step.Duration, func(ctx context.Context) (err error) {
		texts, err = p.page.Texts(ctx, selector, attribute)
		return err
	})
	Prove(err == nil, key, "%v", err)
	return texts
}

// Click makes the profile's clicks, which bring up the session.
func (p *Page) Click(ctx context.Context) {
	for i, selector := range p.app.Profile.Page.Click {
		key := fmt.Sprint("page.click.", i)
		Prove(p.app.stillTime() == 0 || p.settles(ctx, func() bool { return len(p.texts(ctx, key, selector, "")) > 0 }), key,
			"nothing on the page matches %q", selector)
		err := p.Press(ctx, selector, "")
		Prove(err == nil, key, "cannot click %q: %v", selector, err)
	}
}

// Choose clicks the session where the page shows its question or its id, as a user picks it from a list.
func (p *Page) Choose(ctx context.Context, session *Session) {
	for _, text := range []string{session.Question, session.ID} {
		var clicked bool
		p.Eval(ctx, fmt.Sprintf(clickText, jsonread.JSON(text)), &clicked)
		if clicked {
			p.idle(ctx)
			return
		}
	}
}

// clickText clicks the innermost element that shows a text. The click bubbles up to whatever handles it.
const clickText = `(() => {
	const element = [...document.body.querySelectorAll("*")].findLast((e) => e.checkVisibility() && e.textContent.includes(%s));
	return element !== undefined && (element.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true })), true);
})()`

// Labels brings up the workflow bar and reads its eight labels.
func (p *Page) Labels(ctx context.Context) (labels []string) {
	settings := p.app.Profile.Page
	Prove(settings.Labels != "", "page.labels", "the profile does not set page.labels")
	p.Click(ctx)
	whole := p.settles(ctx, func() bool {
		labels = p.texts(ctx, "page.labels", settings.Labels, settings.LabelAttribute)
		return len(labels) == int(LastPhase)
	})
	p.app.log(evidence.Client, fmt.Sprintf("the workflow bar reads %q", labels))
	Prove(whole, "page.labels",
		"%q matches %d elements, not the %d labels: %s", settings.Labels, len(labels), LastPhase, p.app.Trail.Clip(fmt.Sprintf("%q", labels)))
	return labels
}

// Problems lists the console's errors, the uncaught exceptions and the loads that failed. Addresses
// in the stack are given as paths, so that two services' problems can be compared.
func (p *Page) Problems() (problems []string) {
	for _, problem := range p.page.Problems() {
		problems = append(problems, stackOrigin.ReplaceAllString(problem, ""))
	}
	p.vouch()
	return problems
}

// Calls lists the page's own API calls.
func (p *Page) Calls(ctx context.Context) (calls []browser.Call) {
	p.step(ctx, func(ctx context.Context) (err error) {
		calls, err = p.page.Calls(ctx)
		return err
	})
	for _, call := range calls {
		p.app.log(evidence.Client, fmt.Sprintf("the page sent %s %s → %d %s %s", call.Method, call.URL, call.Status, call.ContentType, call.Body))
	}
	return calls
}

// Block has every request for the path fail.
func (p *Page) Block(ctx context.Context, path string) {
	p.app.log(evidence.Fault, "the browser's requests for "+path+" fail")
	p.step(ctx, func(ctx context.Context) error { return p.page.Block(ctx, path) })
}

// Hold keeps new requests for the path waiting until release is called.
func (p *Page) Hold(ctx context.Context, path string) (release func()) {
	p.step(ctx, func(ctx context.Context) (err error) {
		release, err = p.page.Hold(ctx, path)
		return err
	})
	return release
}

// HoldStream is Hold for the session's event stream.
func (p *Page) HoldStream(ctx context.Context, session *Session) (release func()) {
	return p.Hold(ctx, session.streamPath(ctx))
}

// Subscriptions lists the page's requests for the session's event stream, in order, held ones included.
func (p *Page) Subscriptions(ctx context.Context, session *Session) []*http.Request {
	p.vouch()
	return p.page.Requests(session.streamPath(ctx))
}

// Follows reports whether the page comes to be answered with the session's event stream.
func (p *Page) Follows(ctx context.Context, session *Session) bool {
	path := session.streamPath(ctx)
	return p.app.Settles(ctx, func() bool { return p.page.Streamed(path) })
}

// Shows returns those of the words that are in the page's text.
func (p *Page) Shows(ctx context.Context, words []string) []string {
	text := strings.Join(p.texts(ctx, "page.path", "body", ""), " ")
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool { return !strings.Contains(text, word) })
}

// Eval runs JavaScript in the page and decodes its value.
func (p *Page) Eval(ctx context.Context, script string, result any) {
	p.step(ctx, func(ctx context.Context) error { return p.page.Eval(ctx, script, result) })
}

// Photograph adds a screenshot to the evidence.
func (p *Page) Photograph(ctx context.Context, caption string) {
	p.step(ctx, func(ctx context.Context) error {
		picture, err := p.page.Screenshot(ctx, p.app.Trail.Secrets())
		if err == nil {
			p.app.Trail.Picture(evidence.Screenshot{Caption: caption, PNG: picture})
		}
		return err
	})
}
