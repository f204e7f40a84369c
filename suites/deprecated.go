package suites

import (
	. "github.com/thothcheck/thothcheck/helpers/spec"
)

// Importing this package registers the audit, for programs that read catalog.Findings.
func init() { Register(Audit()) } //nolint:staticcheck // This is the forwarder.
