package history

import (
	"fmt"
	"slices"
)

// Phase is a phase of the workflow, 1 to 8, or 9 for its end.
type Phase int

const finished Phase = 9

func (p Phase) String() string {
	if p == finished {
		return "the end of the workflow"
	}
	return fmt.Sprint("F", int(p))
}

// Ledger is a session's ledger as it is stored. Each entry is JSON.
type Ledger struct {
	Entries               []string
	Decisions, Reopenings int
}

// Extends reports whether the ledger starts with all the entries of an earlier one.
func (l Ledger) Extends(earlier Ledger) bool {
	return len(l.Entries) >= len(earlier.Entries) && slices.Equal(l.Entries[:len(earlier.Entries)], earlier.Entries)
}

// State is a session as it is stored at one moment.
type State struct {
	Phase  Phase
	Ledger Ledger
	// Artifacts maps each artifact's name to its content.
	Artifacts map[string]string
}

// Holds returns those of the named artifacts that are there.
func (s State) Holds(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, there := s.Artifacts[name]
		return !there
	})
}

// Changed returns those of the named artifacts that have come, gone or changed since an earlier state.
func (s State) Changed(earlier State, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		now, there := s.Artifacts[name]
		then, wasThere := earlier.Artifacts[name]
		return there == wasThere && now == then
	})
}

// Move is the approval of a phase, or the reopening of an earlier one, and the session on either side of it.
type Move struct {
	// Reopened is 0 for an approval.
	Reopened      Phase
	Before, After State
}

func (m Move) String() string {
	if m.Reopened != 0 {
		return fmt.Sprint("reopen ", m.Reopened)
	}
	return fmt.Sprint("complete_phase ", m.Before.Phase)
}

// PhaseFollowsMoves is the first rule of guard G4.
var PhaseFollowsMoves = Invariant[Move]{
	Promise: "an approval leads to the next phase, and a reopen to the phase that it names",
	Violation: func(m Move) string {
		want := m.Reopened
		if want == 0 {
			want = m.Before.Phase + 1
		}
		if m.After.Phase == want {
			return ""
		}
		return fmt.Sprintf("after %s the session is at %s, not %s", m, m.After.Phase, want)
	},
}

// LedgerOnlyGrows is the second rule of guard G4.
var LedgerOnlyGrows = Invariant[Move]{
	Promise: "each move appends to the ledger, and leaves its earlier entries as they were",
	Violation: func(m Move) string {
		before, after := m.Before.Ledger, m.After.Ledger
		if after.Extends(before) && len(after.Entries) > len(before.Entries) {
			return ""
		}
		return fmt.Sprintf("%s did not append to the ledger: it had %d entries, and has %d", m, len(before.Entries), len(after.Entries))
	},
}

// Review is an attempt to record a review of several decisions.
type Review struct {
	// Size is how many decisions the review has, and Recorded how many the ledger has gained.
	Size, Recorded int
	// Fault says what went wrong under it, as in "`tht decision add` failed".
	Fault string
}

// AllOrNothing is the first rule of finding 5.2.
var AllOrNothing = Invariant[Review]{
	Promise: "the ledger holds none of the review's decisions, or all of them",
	Violation: func(r Review) string {
		if r.Recorded == 0 || r.Recorded == r.Size {
			return ""
		}
		return fmt.Sprintf("it holds %d after %s, and the review has %d decisions", r.Recorded, r.Fault, r.Size)
	},
}

// RecordedOnce is the second rule of finding 5.2. It judges the ledger after a retry.
var RecordedOnce = Invariant[Review]{
	Promise: "the ledger holds each of the review's decisions once",
	Violation: func(r Review) string {
		if r.Recorded == r.Size {
			return ""
		}
		return fmt.Sprintf("it leaves %d after %s, and the review has %d decisions", r.Recorded, r.Fault, r.Size)
	},
}
