package stack

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/platform/hide"
)

// hidePatterns maps each entry of stack.hide to what it reads as on either storage, before there is a stack.
// One that cannot be rendered is left for NewStack to report.
func (s *Site) hidePatterns(place layout) map[string][]string {
	place.services, place.target.Model = map[string]*service{}, scripted(0)
	for name := range described(s.profile) {
		place.services[name] = &service{}
	}
	rendered := map[string][]string{}
	for _, storage := range []string{"files", "postgres"} {
		values := (&Stack{site: s, storage: storage, layout: place}).renderer(place.services[backend]).values
		for _, template := range s.profile.Stack.Hide {
			pattern, err := values.Text(template)
			if err == nil && hide.Check([]string{pattern}) == nil && !slices.Contains(rendered[template], pattern) {
				rendered[template] = append(rendered[template], pattern)
			}
		}
	}
	return rendered
}

// findHidden searches the checkout for what any stack hides. It also returns the hidePatterns.
func (s *Site) findHidden(ctx context.Context, place layout) (hide.Found, map[string][]string, error) {
	rendered := s.hidePatterns(place)
	found, err := hide.Find(ctx, s.profile.Checkout, slices.Concat(slices.Collect(maps.Values(rendered))...), s.facts.Dir)
	if err != nil {
		return found, nil, &Error{Key: "checkout", Err: err}
	}
	return found, rendered, nil
}

// warnOfUnmatched tells of each of the user's patterns that no search has matched, which is often a typing mistake.
// The base's are guesses, also where init has copied them.
func (s *Site) warnOfUnmatched(note func(string), rendered map[string][]string, searches ...map[string]bool) {
	var base struct{ Stack struct{ Hide []string } }
	if s.profile.Extends != "" {
		_ = yaml.Unmarshal(profile.Base(), &base)
	}
	for i, template := range s.profile.Stack.Hide {
		matches := slices.ContainsFunc(searches, func(matched map[string]bool) bool {
			return slices.ContainsFunc(rendered[template], func(pattern string) bool { return matched[pattern] })
		})
		if !matches && !slices.Contains(base.Stack.Hide, template) {
			note(fmt.Sprintf("%s: the stack.hide pattern %q matches nothing, so it hides nothing.",
				s.profile.Where(fmt.Sprint("stack.hide.", i)), template))
		}
	}
}
