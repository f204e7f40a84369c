package spec

import (
	"fmt"
	"slices"
)

// With adds findings to a suite that Join has made. It refuses one whose id is taken.
func (s Suite) With(other Suite) (Suite, error) {
	for _, finding := range other.findings {
		if slices.ContainsFunc(s.findings, func(own About) bool { return own.ID == finding.ID }) {
			return s, fmt.Errorf("there is already a finding %s", finding.ID)
		}
	}
	return s.and(other), nil
}
