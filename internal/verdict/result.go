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
	LookAt string `json:"look_at,omitempty"`
	// Obstacle is set on an inconclusive result.
	Obstacle Obstacle `json:"obstacle,omitempty"`
	// Rows holds the outcome of every row of the check's tables. Whatever stopped such a check outside
	// its rows is a row with no name.
	Rows []Row `json:"rows,omitempty"`
	// Scenes holds the outcome under each set of circumstances that was tried after the plain case.
	Scenes  []Scene `json:"scenes,omitempty"`
	Seconds float64 `json:"seconds"`
	evidence.Evidence
}

// Scene is a check's outcome under some circumstances. For a fail they are the fewest that show it.
type Scene struct {
	Under  []string `json:"under"`
	Status Status   `json:"status"`
}

// Row is the outcome of one case of a check: pass, fail, inconclusive, skipped if it does not apply to the target,
// or not-run if the table was abandoned before it.
type Row struct {
	Name     string   `json:"name"`
	Status   Status   `json:"status"`
	Expected string   `json:"expected,omitempty"`
	Observed string   `json:"observed,omitempty"`
	Reason   string   `json:"reason,omitempty"`
	LookAt   string   `json:"look_at,omitempty"`
	Obstacle Obstacle `json:"obstacle,omitempty"`
}

// Obstacle is what kept a check or a row from being judged.
type Obstacle string

// The obstacles.
const (
	// InBinding is a line of the profile that is missing, or does not fit the target.
	InBinding Obstacle = "binding"
	// InTarget is something that a running target did, or lacks, which left nothing to judge.
	InTarget Obstacle = "target"
	// InStack is a stack that did not start or did not last, or a tool or the machine under it.
	InStack Obstacle = "stack"
	// InHarness is a fault of thothcheck's, or of the check's own code.
	InHarness Obstacle = "harness"
)
