// Package spec is the vocabulary that findings are written in, on top of Ginkgo and Gomega.
//
// Only an expectation that fails inside Then makes a check fail. Anything else that stops a check
// makes it inconclusive, and so does reaching no Then at all.
package spec

import (
	"context"

	"github.com/onsi/ginkgo/v2/types"

	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/helpers/vary"
	"github.com/thothcheck/thothcheck/internal/catalog"
)

// About describes a finding. Its Checks are filled in by Define.
type About = catalog.Finding

// The severities.
const (
	High   = catalog.High
	Medium = catalog.Medium
	Low    = catalog.Low
)

// Check is a check and its body.
type Check struct {
	entry            catalog.Check
	body             func(context.Context, *thoth.App)
	offline, browser bool
	trial            Trial
	axes             []vary.Axis
	location         types.CodeLocation
}

// Required declares a check that the audit describes or asks for.
func Required(name, title string, body func(context.Context, *thoth.App)) Check {
	return Check{entry: catalog.Check{ID: name, Tier: catalog.Required, Title: title}, body: body, location: types.NewCodeLocation(1)}
}

// Hardening declares a check of a sibling fault that the audit leaves open.
func Hardening(name, title string, body func(context.Context, *thoth.App)) Check {
	return Check{entry: catalog.Check{ID: name, Tier: catalog.Hardening, Title: title}, body: body, location: types.NewCodeLocation(1)}
}

// OnEachStorage runs the check on files and on Postgres.
func (c Check) OnEachStorage() Check {
	c.entry.Stored = true
	return c
}

// OnFiles runs the check on file storage only.
func (c Check) OnFiles() Check {
	c.entry.FilesOnly = true
	return c
}

// Slow runs the check early, on a worker that is kept for long waits.
func (c Check) Slow() Check {
	c.entry.Slow = true
	return c
}

// Offline gives the check no stack, since it reads only the checkout.
func (c Check) Offline() Check {
	c.offline = true
	return c
}

// InBrowser has the check run beside the others that use Chromium, so that one browser serves them all.
func (c Check) InBrowser() Check {
	c.browser = true
	return c
}

// Using skips the check when the profile lacks that optional part.
func (c Check) Using(part string) Check {
	c.entry.Part = part
	return c
}

// Trial says how `thothcheck doctor` uses a check's scene to try a part of the profile.
type Trial struct {
	// Name is the line in doctor's output, and After names the lines that must have worked first.
	Name  string
	After []string
	// Shows is what a scene that works has shown.
	Shows string
	// Rows, if set, names rows of the check. Doctor then only sets their scenes, up to the first When or Then.
	Rows []string
}

// TriedByDoctor has doctor rehearse the check. A defect of the target passes there, and a wrong binding does not.
func (c Check) TriedByDoctor(trial Trial) Check {
	c.trial = trial
	return c
}

// Need is something in the profile that a finding relies on: an op.Name, a Key, or several in Needs.
// It is how doctor knows which findings a wrong binding blocks.
type Need interface {
	// Keys returns dotted keys of the profile.
	Keys() []string
}

// Key is a dotted key of the profile, such as events.run_end.
type Key string

// Keys returns the key.
func (k Key) Keys() []string { return []string{string(k)} }

// Needs is a list of needs, and itself one.
type Needs []Need

// Keys returns the keys of them all.
func (n Needs) Keys() (keys []string) {
	for _, need := range n {
		keys = append(keys, need.Keys()...)
	}
	return keys
}
