// Package catalog describes findings and their checks, and selects among them.
package catalog

import "slices"

// Severity is the audit's grade of a finding.
type Severity string

// The severities.
const (
	High   Severity = "high"
	Medium Severity = "medium"
	Low    Severity = "low"
)

// Rank orders the severities from 0 for the lowest. An unknown one is -1.
func (s Severity) Rank() int { return slices.Index([]Severity{Low, Medium, High}, s) }

// Tier says whether a check decides the verdict by default.
type Tier string

// The tiers.
const (
	Required  Tier = "required"
	Hardening Tier = "hardening"
)

// Finding is one defect of the audit, or a guard on something that it found sound.
type Finding struct {
	ID       string   `json:"id"`
	Severity Severity `json:"severity"`
	Title    string   `json:"title"`
	// Fixed says what holds once the defect that Title names is gone. A guard's is its title, which says so already.
	Fixed string `json:"fixed,omitempty"`
	// Harm is what goes wrong for a user.
	Harm string `json:"harm"`
	// Where is the place in ThothII's source.
	Where string `json:"where"`
	// Method is how the finding is checked.
	Method string `json:"method"`
	// Blind is what the checks cannot see.
	Blind string `json:"blind"`
	Fix   string `json:"fix"`
	// Caveat is set where the audit's account did not reproduce, or its fix leaves a hole.
	Caveat string  `json:"caveat,omitempty"`
	Checks []Check `json:"checks"`
}

// IsDefect says whether the finding is known to be something that was fixed, and not a guard.
func (f Finding) IsDefect() bool { return f.Fixed != "" && f.Fixed != f.Title }

// Check is one spec.
type Check struct {
	// ID is the finding's id, a slash and a name.
	ID    string `json:"id"`
	Tier  Tier   `json:"tier"`
	Title string `json:"title"`
	// Stored marks a check of stored state, which runs on each selected repository.
	Stored bool `json:"stored,omitempty"`
	// FilesOnly marks a check that runs on file storage whichever repositories are selected.
	FilesOnly bool `json:"files_only,omitempty"`
	// Slow marks a check that mostly waits, and so runs early, beside the others.
	Slow bool `json:"slow,omitempty"`
	// Part is the optional part of a target without which the check is skipped.
	Part string `json:"part,omitempty"`
	// Circumstances names those under which it is judged, besides the plain case.
	Circumstances []string `json:"circumstances,omitempty"`
	// Needs lists the profile's bindings that the check uses, such as operations.resume.
	Needs []string `json:"needs,omitempty"`
}
