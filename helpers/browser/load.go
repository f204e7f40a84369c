package browser

import (
	"context"
	"fmt"
	"time"
)

// maxLoads is how often a page is loaded while the machine's network keeps changing.
const maxLoads = 5

// Dropped returns an error if the browser has given up a request through no fault of the page or its server. Whenever an
// interface gains or loses an address, as when any container starts, Chromium drops each request that has no connection
// yet, even to 127.0.0.1. No switch turns that off.
func (p *Page) Dropped() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.traffic.dropped == nil {
		return nil
	}
	return fmt.Errorf("the browser dropped its request for %s because this machine's network changed, "+
		"as it does when a container starts or stops; run the check again", pathOf(p.traffic.dropped.URL))
}

// Load is Open and then Idle. A load that lost a request to the machine's network is forgotten, and made again.
func (p *Page) Load(ctx context.Context, url string, quiet time.Duration) error {
	for loads := 1; ; loads++ {
		err := p.Open(ctx, url)
		if err == nil {
			err = p.Idle(ctx, quiet)
		}
		dropped := p.Dropped()
		if dropped == nil {
			return err
		}
		if loads == maxLoads || p.Open(ctx, "about:blank") != nil {
			return dropped
		}
		p.mu.Lock()
		p.traffic, p.rules.seen = traffic{}, nil
		p.mu.Unlock()
	}
}
