// Package evidence holds what a check saw: its timeline, crash sweep and screenshots.
package evidence

import "time"

// Lane says whose doing an entry is.
type Lane string

// The lanes of a timeline. Steps are the check's own narration.
const (
	Step    Lane = "step"
	Client  Lane = "client"
	Backend Lane = "backend"
	Pi      Lane = "pi"
	Tht     Lane = "tht"
	Fault   Lane = "fault"
)

// Entry is one line of a timeline. Its text may be the target's, so it is never trusted.
type Entry struct {
	At   time.Time `json:"at"`
	Lane Lane      `json:"lane"`
	Text string    `json:"text"`
	// Key marks the few entries that show the fault.
	Key bool `json:"key,omitempty"`
}

// CrashPoint is one run of a crash sweep.
type CrashPoint struct {
	// Before is the system call that the kill prevented.
	Before string `json:"before"`
	// Outcome is the state found afterwards, in a few words.
	Outcome string `json:"outcome"`
	Sound   bool   `json:"sound"`
	// Window marks a kill that fell between the ledger append and the end of teardown.
	Window bool `json:"window,omitempty"`
}

// Screenshot is a picture of the browser.
type Screenshot struct {
	Caption string `json:"caption"`
	PNG     []byte `json:"png"`
}

// Evidence is all that one run of a check leaves behind.
type Evidence struct {
	Timeline    []Entry      `json:"timeline,omitempty"`
	Sweep       []CrashPoint `json:"sweep,omitempty"`
	Screenshots []Screenshot `json:"screenshots,omitempty"`
	// Notes are facts worth reporting even when the check passes.
	Notes []string `json:"notes,omitempty"`
	// NotJudged names the optional parts of the check that the profile does not bind.
	NotJudged []string `json:"not_judged,omitempty"`
}
