// Package verdict turns the results of checks into statuses and an exit code. It does no I/O.
package verdict

import "github.com/thothcheck/thothcheck/helpers/evidence"

// Status is the outcome of a check or a finding.
type Status string

// The statuses.
const (
	Pass         Status = "pass"
	Fail         Status = "fail"
	Inconclusive Status = "inconclusive"
	Waived       Status = "waived"
	Skipped      Status = "skipped"
	NotRun       Status = "not-run"
)

// Result is one run of one check, on one storage.
type Result struct {
	Check   string `json:"check"`
	Storage string `json:"storage"`
	// Repeat counts from 1.
	Repeat int    `json:"repeat"`
	Status Status `json:"status"`
	// Expected and Observed are set on a fail. Observed has a line for each failed row of a table.
	Expected string `json:"expected,omitempty"`
	Observed string `json:"observed,omitempty"`
	// Reason says why the result is inconclusive or skipped.
	Reason string `json:"reason,omitempty"`
	// LookAt is the profile line or the tool behind an inconclusive result.
	LookAt  string  `json:"look_at,omitempty"`
	Seconds float64 `json:"seconds"`
	evidence.Evidence
}
