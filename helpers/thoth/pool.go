package thoth

import (
	"errors"
	"slices"

	"github.com/thothcheck/thothcheck/helpers/browser"
	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/stack"
)

// Pool holds one worker's stacks, one for each storage, and its browser.
type Pool struct {
	site    *stack.Site
	profile *profile.Profile
	stacks  map[string]*seeded
	// broken remembers a stack that never came up, so that later checks do not wait for it again.
	broken map[string]error
	// ailments are the site's failures since it was last sound.
	ailments []error
	mishaps  int
	browser  *browser.Browser
	vitals
}

// NewPool returns a pool that starts nothing until a check needs it.
func NewPool(site *stack.Site, p *profile.Profile) *Pool {
	return &Pool{site: site, profile: p, stacks: map[string]*seeded{}, broken: map[string]error{}}
}

// OneStackAtATime reports whether two stacks would want the same port of this machine.
func OneStackAtATime(site *stack.Site, p *profile.Profile) bool {
	fixed := p.Stack.Port != 0
	for _, service := range p.Services {
		fixed = fixed || service.Port != 0
	}
	return fixed && site.Driver() == "local"
}

// App returns the target as one check sees it. Boot gives it a stack.
func (p *Pool) App(storage string, seed int64) *App {
	return &App{
		Profile: p.profile,
		Storage: storage,
		Seed:    seed,
		Trail:   evidence.NewTrail(slices.Concat(p.profile.Secrets(), p.site.Secrets())),
		pool:    p,
	}
}

// Close removes the stacks and ends the browser.
func (p *Pool) Close() error {
	var failures []error
	for _, held := range p.stacks {
		failures = append(failures, held.Close())
	}
	clear(p.stacks)
	p.closeBrowser()
	return errors.Join(failures...)
}

// Leave is Close for a run's last moments. The site then removes all the stacks at once.
func (p *Pool) Leave() {
	for _, held := range p.stacks {
		held.Leave()
	}
	clear(p.stacks)
	p.closeBrowser()
}

func (p *Pool) closeBrowser() {
	if p.browser != nil {
		p.browser.Close()
		p.browser = nil
	}
}
