package runner

import (
	"context"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/stack"
)

// Standing keeps a site up from one run to the next.
type Standing struct {
	// Edited are the files that have changed since the last run.
	Edited []string

	site        *stack.Site
	profileHash string
}

// open brings the site up to date, or opens a new one if the profile has changed or the site is no longer sound.
func (s *Standing) open(ctx context.Context, p *profile.Profile, options stack.Options) (_ *stack.Site, err error) {
	if s.site != nil && s.profileHash == p.Hash() {
		if _, err := s.site.Health(ctx); err == nil {
			return s.site, s.site.Reload(ctx, s.Edited, options.Note)
		}
	}
	if err := s.Close(); err != nil {
		return nil, err
	}
	s.profileHash = p.Hash()
	s.site, err = stack.Open(ctx, p, options)
	return s.site, err
}

// Close removes the site.
func (s *Standing) Close() error {
	site := s.site
	s.site = nil
	if site == nil {
		return nil
	}
	return site.Close()
}
