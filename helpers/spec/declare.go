// Package spec is the vocabulary that findings are written in, on top of Ginkgo and Gomega.
//
// Only an expectation that fails inside Then makes a check fail. Anything else that stops a check
// makes it inconclusive, and so does reaching no Then at all.
package spec

import (
	"context"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/catalog"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// About describes a finding. Its Checks are filled in by Finding.
type About = catalog.Finding

// The severities.
const (
	High   = catalog.High
	Medium = catalog.Medium
	Low    = catalog.Low
)

// Check is a check and its body.
type Check struct {
	entry                     catalog.Check
	body                      func(context.Context, *thoth.App)
	offline, sharing, browser bool
}

var declared = map[string]Check{}

// Required declares a check that the audit describes or asks for.
func Required(name, title string, body func(context.Context, *thoth.App)) Check {
	return Check{entry: catalog.Check{ID: name, Tier: catalog.Required, Title: title}, body: body}
}

// Hardening declares a check of a sibling fault that the audit leaves open.
func Hardening(name, title string, body func(context.Context, *thoth.App)) Check {
	return Check{entry: catalog.Check{ID: name, Tier: catalog.Hardening, Title: title}, body: body}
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

// SharingAgent lets App.AgentAt give the check the running agent of another of its finding's that passed.
// It suits a check that starts each row from restored state, and leaves its agent waiting for the model.
func (c Check) SharingAgent() Check {
	c.sharing = true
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

// Finding registers a finding. Needs names, separated by spaces, the operations that its checks call
// and the dotted keys of the profile that they read, which is how doctor knows what a binding blocks.
func Finding(about About, needs string, checks ...Check) bool {
	var keys []string
	for _, need := range strings.Fields(needs) {
		if !strings.Contains(need, ".") {
			need = "operations." + need
		}
		keys = append(keys, need)
	}
	for _, check := range checks {
		check.entry.ID = about.ID + "/" + check.entry.ID
		check.entry.Needs = keys
		if _, taken := declared[check.entry.ID]; taken {
			panic("check " + check.entry.ID + " is declared twice")
		}
		declared[check.entry.ID] = check
		about.Checks = append(about.Checks, check.entry)
	}
	catalog.Register(about)
	return true
}
