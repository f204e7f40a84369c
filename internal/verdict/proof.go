package verdict

import "slices"

// Standing is what has been shown of a finding's fix.
type Standing string

// The standings.
const (
	Proved       Standing = "fixed and proved"
	StillFailing Standing = "still failing"
	NotProved    Standing = "not proved"
)

// Proof compares a finding's required checks on the present tree with their runs on another, which lacks its fix.
// Judge sets all of it but Tree.
type Proof struct {
	// Tree says which the other tree is, as in "at 1a2b3c4" or "without 1a2b3c4".
	Tree     string   `json:"tree"`
	Standing Standing `json:"standing"`
	// Check is the one whose runs are the evidence, and Reason says why the finding is not proved.
	Check  string `json:"check,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Fails says whether any run of the check failed, waived or not.
func (c Check) Fails() bool {
	return slices.ContainsFunc(c.Runs, func(run Result) bool { return run.Status == Fail })
}

// OnOtherTree is the check as it went without its finding's fix. No waiver applies there.
func (c Check) OnOtherTree() Check {
	c.Runs, c.Without, c.Planned, c.Rejects = c.Without, nil, 0, false
	c.fold(nil)
	return c
}

// Proves says whether the check passes now, as a whole or in a case, where it failed without the fix.
func (c Check) Proves() bool {
	return Earlier{Status: c.Status, Passed: c.places(Pass)}.BrokenIn(c.OnOtherTree())
}

// prove goes through the standings from the worst, and takes the first that some required check shows.
func (f Finding) prove() *Proof {
	proof := &Proof{Tree: f.Proof.Tree, Standing: NotProved}
	var shown Check
	some := func(shows func(Check) bool) bool {
		for _, shown = range f.Required() {
			if shown.inShard() && shows(shown) {
				proof.Check = shown.ID
				return true
			}
		}
		return false
	}
	switch {
	case some(Check.Fails):
		proof.Standing = StillFailing
	case some(func(c Check) bool { return c.Status == Inconclusive || c.Status == NotRun }):
		proof.Reason = "the present tree could not be judged: " + shown.Message
	case some(Check.Proves):
		proof.Standing = Proved
	case some(func(c Check) bool { return c.Status == Pass && c.OnOtherTree().Status == Inconclusive }):
		proof.Reason = "the tree without its fix could not be built or bound: " + shown.OnOtherTree().Message
	case some(func(c Check) bool { return c.Status == Pass && len(c.Without) == 0 }):
		proof.Reason = "the run ended before it was tried without its fix"
	case some(func(c Check) bool { return c.Status == Pass }):
		proof.Reason = "it passed without its fix"
	default:
		proof.Reason = "none of its required checks was judged"
	}
	return proof
}
