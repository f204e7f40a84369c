// Package pool boots one worker's stacks, lends them to checks, and rewinds or keeps them afterwards.
package pool

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/thothcheck/thothcheck/helpers/browser"
	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/binding"
	"github.com/thothcheck/thothcheck/internal/stack"
)

// maxLosses is how many checks in a row may lose their stack before the pool starts no more on that storage.
const maxLosses = 3

// Pool holds a stack for each storage, and a browser.
type Pool struct {
	// Echo, if set, gets each line that a service prints during a check.
	Echo func(service, line string)
	// Forks lets a fork server make the tht calls of the leases that boot from now on. What fails then must be confirmed cold.
	Forks bool

	site    *stack.Site
	profile *profile.Profile
	stacks  map[string]*seeded
	// broken says, for a storage, why the pool has given up on it, so that later checks do not wait for it again.
	broken   map[string]error
	losses   map[string]int
	browser  *browser.Browser
	patience binding.Patience
	traits   Traits
}

// Traits are what a pool's checks have learnt about the target, each at the cost of a long wait.
type Traits struct {
	// HidesText is set when what the agent says is in no event that has an id.
	HidesText atomic.Bool
	// AnswersLate holds the operations whose request is answered only when the agent's run ends.
	AnswersLate sync.Map
}

// seeded is a stack, and what it takes to hand it to the next check.
type seeded struct {
	*stack.Stack
	baseline int
	// undo holds a snapshot from before each change to the target's own files.
	undo []int
	// suspect keeps the stack from being used again. A check that may have harmed it sets this, and its pass clears it.
	suspect bool
}

// New returns a pool that starts nothing until a check needs it.
func New(site *stack.Site, p *profile.Profile) *Pool {
	return &Pool{site: site, profile: p, stacks: map[string]*seeded{}, broken: map[string]error{}, losses: map[string]int{}}
}

// OneStackAtATime reports whether two stacks would want the same port of this machine.
func OneStackAtATime(site *stack.Site, p *profile.Profile) bool {
	fixed := p.Stack.Port != 0
	for _, service := range p.Services {
		fixed = fixed || service.Port != 0
	}
	return fixed && site.Driver() == "local"
}

// Lease returns one check's hold on a stack, which it has once Boot has succeeded.
func (p *Pool) Lease(storage string) *Lease {
	trail := evidence.NewTrail(slices.Concat(p.profile.Secrets(), p.site.Secrets()))
	return &Lease{pool: p, Traits: &p.traits,
		Runner: binding.Runner{Profile: p.profile, Storage: storage, Trail: trail, Patience: &p.patience}}
}

// Broken returns why the pool has given up on the storage, or nil.
func (p *Pool) Broken(storage string) error { return p.broken[storage] }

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

func (p *Pool) newPage(ctx context.Context, headers map[string]string) (*browser.Page, error) {
	if p.browser != nil {
		if page, err := p.browser.NewPage(ctx, headers); err == nil {
			return page, nil
		}
		p.closeBrowser() // It has crashed since the last page.
	}
	var err error
	if p.browser, err = browser.LaunchAny(context.WithoutCancel(ctx)); err != nil {
		return nil, err
	}
	return p.browser.NewPage(ctx, headers)
}

func (p *Pool) closeBrowser() {
	if p.browser != nil {
		p.browser.Close()
		p.browser = nil
	}
}

// rewind puts the stack back as it was seeded, with no backend.
func (s *seeded) rewind(ctx context.Context) error {
	if err := s.Probe.Reset(ctx); err != nil {
		return err
	}
	for _, snapshot := range slices.Backward(append([]int{s.baseline}, s.undo...)) {
		if err := s.Probe.Restore(ctx, snapshot); err != nil {
			return err
		}
	}
	s.undo = nil
	return s.Probe.Forget(ctx, s.baseline)
}
