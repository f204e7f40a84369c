package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// maxPictures keeps a report small when one fault makes many steps fail.
const maxPictures = 3

// tab is the scenario's page, once a step has opened it.
type tab struct {
	*thoth.Page
	// session is the one that it shows, if any.
	session *session
	// proven holds the profile's keys whose selectors have worked, so that they are not to blame when they no longer do.
	proven   map[string]bool
	pictures int
}

// browse is an open, a click or a type. The steps after one that cannot be done would only mislead, and are left out.
func (p *player) browse(s *session, step Step) *move {
	return atOnce(func() {
		p.halted = !p.look(p.now(), func() {
			if step.Verb == "open" {
				p.open(s)
			} else if key, selector := p.selector(step.Args); selector != "" {
				err := p.tab.Press(p.ctx, selector, step.Text)
				thoth.Prove(err == nil, key, "%v", err)
			}
		})
	})
}

func (p *player) open(s *session) {
	if p.tab == nil {
		p.tab = &tab{Page: p.app.NewPage(p.ctx), proven: map[string]bool{}}
	}
	p.tab.session = s
	if s == nil {
		p.tab.Visit(p.ctx, nil)
	} else {
		p.tab.Visit(p.ctx, s.Session)
	}
}

// selector is the one that a step gives or names, with its key in the profile. It is empty for a widget that is not bound.
func (p *player) selector(args Args) (key, selector string) {
	if args.Widget == "" {
		return "page", cmp.Or(args.Selector, "body")
	}
	key, selector = "page.widgets."+args.Widget, p.app.Profile.Page.Widgets[args.Widget]
	if selector == "" {
		p.app.Trail.NotJudged("A scenario's steps on a widget were left out; set %s.", key)
	}
	return key, selector
}

// onPage lists how the page differs from what a step expects. doubt is set if a wrong selector could be the cause.
func (p *player) onPage(want Args) (differences []string, doubt error) {
	key, selector := p.selector(want)
	if selector == "" {
		return nil, nil
	}
	texts := p.tab.Reads(p.ctx, key, selector)
	p.tab.proven[key] = p.tab.proven[key] || len(texts) > 0
	if want.Widget != "" && !p.tab.proven[key] {
		doubt = &thoth.BindingError{Key: key, Problem: fmt.Sprintf("nothing on the page matches %q", selector)}
	}
	if want.Shows != "" && !holdsText(texts, want.Shows) || want.NotShows != "" && holdsText(texts, want.NotShows) || doubt != nil {
		differences = []string{fmt.Sprintf("%s shows %q", cmp.Or(want.Widget, want.Selector, "the page"), p.app.Trail.Clip(folded(texts...)))}
	}
	return differences, doubt
}

func folded(texts ...string) string {
	return strings.Join(strings.Fields(strings.Join(texts, " ")), " ")
}

// holdsText reports whether one of the texts holds the wanted one, whatever the white space in either.
func holdsText(texts []string, wanted string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(folded(text), folded(wanted)) })
}

// approving answers a dialog: in the page if that shows the session and the profile says how, and otherwise by the backend's route.
func (p *player) approving(s *session, dialog *thoth.Dialog) *move {
	if p.tab == nil || p.tab.session != s || p.closing || p.byRoute {
		return p.answering(s, dialog, dialog.Answer())
	}
	key, clicks := "page.answers."+dialog.Tool(), p.app.Profile.Page.Answers[dialog.Tool()]
	if len(clicks) == 0 {
		p.app.Trail.NotJudged("A dialog was answered by the backend's route, and not in the page; set %s.", key)
		return p.answering(s, dialog, dialog.Answer())
	}
	m := atOnce(nil)
	m.begin = func() {
		m.reply, p.clicked = &thoth.Reply{Got: "an answer in the page"}, true
		p.look(p.now(), func() { m.reply.OK = p.clickThrough(key, clicks, dialog) })
		p.halted = !m.reply.OK
	}
	return m
}

// clickThrough reports whether the clicks get an answer to Pi. If they do not, the page is at fault once they have worked
// before, or have made it act. Until then the profile may be.
func (p *player) clickThrough(key string, clicks []string, dialog *thoth.Dialog) bool {
	dialog.AnsweredInPage()
	before := p.tab.Reactions(p.ctx)
	var problem error
	for _, selector := range clicks {
		problem = p.tab.Press(p.ctx, selector, "")
		if problem != nil {
			problem = fmt.Errorf("the page shows no %q to click", selector)
			break
		}
	}
	if problem == nil && p.within(p.settle, dialog.Reached) {
		p.tab.proven[key] = true
		// Were the widget still there for the next dialog, that one's click could go to it.
		p.within(p.settle/4, func() bool { return len(p.tab.Reads(p.ctx, key, clicks[len(clicks)-1])) == 0 })
		return true
	}
	reactions := p.tab.Reactions(p.ctx)
	for _, earlier := range before {
		if at := slices.Index(reactions, earlier); at >= 0 {
			reactions = slices.Delete(reactions, at, at+1)
		}
	}
	problem = cmp.Or(problem, fmt.Errorf("after the clicks no answer reached Pi, and the page did this: %q", reactions))
	thoth.Prove(p.tab.proven[key] || len(reactions) > 0, key, "%v", problem)
	p.fail("the reviewer can answer "+dialog.Tool()+" in the page", problem.Error())
	return false
}

// photograph shows the page beside a step that went wrong.
func (p *player) photograph(caption string) {
	if p.tab != nil && p.tab.pictures < maxPictures {
		p.tab.pictures++
		_ = thoth.Catch(func() { p.tab.Photograph(p.ctx, caption) }) // The step's own failure says more than a lost picture.
	}
}
