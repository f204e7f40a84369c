package report

import (
	"github.com/thothcheck/thothcheck/helpers/catalog"
	"github.com/thothcheck/thothcheck/helpers/verdict"
)

// Lay is the earlier name of SetResults.
//
// Deprecated: use SetResults.
func (r *Report) Lay(findings []catalog.Finding, planned map[string]int, results []verdict.Result) {
	r.SetResults(findings, planned, results)
}
