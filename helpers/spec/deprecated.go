package spec

import (
	"context"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/catalog"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/helpers/verdict"
)

// registered holds every finding that this file's functions know, and loose those that are in no other suite.
var registered, loose Suite

// Register makes a suite known to catalog.Findings, and to the functions of this file.
//
// Deprecated: pass the suite to thothcheck.Main or thothcheck.Test.
func Register(suite Suite) {
	registered = registered.and(suite)
	for _, finding := range suite.findings {
		catalog.Register(finding)
	}
}

// Finding registers a finding. Needs names operations and dotted keys of the profile, separated by spaces.
//
// Deprecated: use Define and NewSuite.
func Finding(about About, needs string, checks ...Check) bool {
	var typed Needs
	for _, need := range strings.Fields(needs) {
		if strings.Contains(need, ".") {
			typed = append(typed, Key(need))
		} else {
			typed = append(typed, op.Name(need))
		}
	}
	suite := NewSuite("", Define(about, typed, checks...))
	loose = loose.and(suite)
	Register(suite)
	return true
}

// Cases spells registered checks out over storages and repeats.
//
// Deprecated: use Suite.Cases.
func Cases(checks []catalog.Check, storages []string, repeats int) []Case {
	return registered.Cases(checks, storages, repeats)
}

// Declare makes a Ginkgo spec of each case of a registered check.
//
// Deprecated: use Suite.Declare, or thothcheck.Test.
func Declare(cases []Case, host Host) bool { return registered.Declare(cases, host) }

// Rehearse runs a registered check outside Ginkgo, and reports whether it failed or what kept it from being judged.
//
// Deprecated: use Suite.Rehearse.
func Rehearse(ctx context.Context, id string, app *thoth.App) (failed bool, err error) {
	result, err := registered.Rehearse(ctx, id, app)
	return result.Status == verdict.Fail, err
}
