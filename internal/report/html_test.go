package report

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/thothcheck/thothcheck/helpers/browser"
	"github.com/thothcheck/thothcheck/internal/catalog"
)

func TestThePageInChromium(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_ = sample(hostile, catalog.Shard{}).HTML(w)
	}))
	defer server.Close()
	ctx := t.Context()
	b, err := browser.LaunchAny(ctx)
	must(err)
	defer b.Close()
	page, err := b.NewPage(ctx, nil)
	must(err)
	must(page.Open(ctx, server.URL))

	holds := func(claim string) {
		t.Helper()
		var ok bool
		if must(page.Eval(ctx, claim, &ok)); !ok {
			t.Errorf("not true of the page: %s", claim)
		}
	}
	must(page.Eval(ctx, `window.all = s => [...document.querySelectorAll(s)]; window.left = s => all(s)[0].getBoundingClientRect().left`, nil))
	holds(`all("h1")[0].textContent == "reject sample"`)
	holds(`all(".finding").map(f => f.id).join() == "id-5.1,id-4.5"`)
	holds(`all("a").every(a => document.getElementById(a.hash.slice(1)))`)
	holds(`!window.owned && all("script, [onerror], [onload], a:not([href^='#'])").length == 0`)
	holds(`all("img").length == 1 && all("img")[0].naturalWidth == 3`)
	holds(`all(".sweep .fail.window").length == 1 && all(".sweep .pass").length == 1`)
	holds(`left(".lanes .l4") == left(".entry.l4 p") && left(".lanes .l5") == left(".entry.l5 p")`)
	holds(`all("#changes .badge")[0].textContent == "failing differently"`)
	if observed, err := page.Texts(ctx, "[id='id-5.1-fails'] [data-field=observed]", ""); err != nil || len(observed) != 1 || observed[0] != Defuse(hostile) {
		t.Errorf("observed reads %q, %v", observed, err)
	}
	holds(`!all(".whole .entry")[0].checkVisibility()`)
	must(page.Click(ctx, ".whole summary"))
	holds(`all(".whole .entry")[0].checkVisibility()`)

	must(page.Eval(ctx, `all("details").forEach(d => d.open = true)
		const html = document.documentElement.outerHTML
		window.phone = document.body.appendChild(Object.assign(document.createElement("iframe"), {width: 340})).contentDocument
		phone.write("<!doctype html>" + html)`, nil))
	holds(`phone.querySelector(".entry") != null && phone.documentElement.scrollWidth <= 340`)
	if problems := page.Problems(); len(problems) > 0 || requests.Load() != 1 {
		t.Errorf("%d requests, and problems %q", requests.Load(), problems)
	}
}
