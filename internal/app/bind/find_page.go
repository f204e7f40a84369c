package bind

import (
	_ "embed"
	"slices"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/binding"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

// maxClicks bounds the buttons that are tried for bringing up the workflow bar.
const maxClicks = 6

// pageSurvey lists the selectors that may be the bar's labels, and those of the page's buttons.
//
//go:embed find_page.js
var pageSurvey string

type pageSigns struct {
	Labels  []struct{ Selector, Attribute string }
	Buttons []string
}

// findPage finds the workflow bar. What its labels should say is for the user to write.
func (l *learner) findPage() {
	l.reset()
	settings, page, service := &l.Profile.Page, l.NewPage(l.ctx), binding.Backend
	if _, separate := l.Profile.Services["frontend"]; separate {
		service = "frontend"
	}
	open := func(template string) (signs pageSigns) {
		address, err := binding.Address(l.session.Values(nil), template)
		need(err == nil)
		page.Open(l.ctx, service, address)
		page.Eval(l.ctx, pageSurvey, &signs)
		return signs
	}
	count := func(selector string) (found int) {
		page.Eval(l.ctx, "document.querySelectorAll("+jsonread.JSON(selector)+").length", &found)
		return found
	}
	click := func(selector string) (signs pageSigns) {
		page.Eval(l.ctx, "(document.querySelector("+jsonread.JSON(selector)+")?.click(), 0)", new(int))
		l.AwaitIdle(l.ctx)
		page.Eval(l.ctx, pageSurvey, &signs)
		return signs
	}
	if l.works(func() {
		need(!l.Profile.Inherited("page.labels") || len(open(settings.Path).Labels) > 0 && count(settings.Labels) == int(thoth.LastPhase))
		page.OpenSession(l.ctx, l.session)
		page.Labels(l.ctx)
	}) {
		return
	}
	const proof = "the page then showed eight labels, one of them for schema linking"
	for _, address := range distinct([]string{settings.Path, "/sessions/{{session}}", "/#/sessions/{{session}}", "/#{{session}}"}) {
		signs, clicks := open(address), []string{}
		for _, button := range atMost(maxClicks, signs.Buttons) {
			if len(signs.Labels) == 0 {
				open(address)
				signs, clicks = click(button), []string{button}
			}
		}
		if len(signs.Labels) == 0 {
			continue
		}
		set(l, "page.path", &settings.Path, address, proof)
		set(l, "page.click", &settings.Click, clicks, proof)
		set(l, "page.labels", &settings.Labels, signs.Labels[0].Selector, proof)
		set(l, "page.label_attribute", &settings.LabelAttribute, signs.Labels[0].Attribute, proof)
		// The replay server's page is opened on no session, and must be seen to boot too.
		if _, lacks := l.Profile.Lacks[profile.ReplayServer]; !lacks {
			open(l.Profile.Replay.Path)
		}
		shows := func(selector string) bool { return selector != "" && count(selector) > 0 }
		ready := keep(slices.Concat([]string{settings.Ready}, clicks, []string{settings.Labels}), shows)
		if len(ready) > 0 {
			set(l, "page.ready", &settings.Ready, ready[0], "the page shows it once it has booted")
		}
		return
	}
}
