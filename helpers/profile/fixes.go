package profile

import (
	"path/filepath"
	"strings"
)

// Fix is what mended a finding.
type Fix struct {
	// Commits are git revisions, or ranges such as A..B.
	Commits []string `yaml:"commits"`
	// Patch is a file, relative to this one, such as git diff writes. Its paths start at the repository's top.
	Patch string `yaml:"patch"`
}

// Copy says that the folder Of, which holds the checkout, has been copied to At. Neither path has a link in it.
type Copy struct{ Of, At string }

// In returns the profile for a copy of its checkout. For the zero Copy that is the profile itself.
func (p *Profile) In(place Copy) *Profile {
	if place.Of == "" {
		return p
	}
	moved := *p
	checkout, _ := filepath.EvalSymlinks(p.Checkout) // Load has seen that it is there.
	moved.Checkout, moved.source.copy = filepath.Join(place.At, strings.TrimPrefix(checkout, place.Of)), place
	return &moved
}

// Copy is what In was given.
func (p *Profile) Copy() Copy { return p.source.copy }
