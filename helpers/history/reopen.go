package history

import (
	"fmt"
	"maps"
	"slices"
)

// Reopen is a reopen that nothing disturbed.
type Reopen struct {
	Before, After State
	// Earlier, Own and Later name the artifacts of the phases before, at and after the reopened one.
	Earlier, Own, Later []string
}

// SortArtifacts learns which phase each artifact of Before belongs to, from the session as it was on entering
// the reopened phase and on leaving it. A file that changed in both spans, as a log does, belongs to no phase.
func (r *Reopen) SortArtifacts(entering, leaving State) {
	names := slices.Sorted(maps.Keys(r.Before.Artifacts))
	during, since := leaving.Changed(entering, names), r.Before.Changed(leaving, names)
	for _, name := range names {
		switch {
		case len(leaving.Holds([]string{name})) == 0:
			r.Later = append(r.Later, name)
		case len(entering.Holds([]string{name})) > 0 && slices.Contains(during, name) && slices.Contains(since, name):
		case slices.Contains(during, name) || slices.Contains(since, name):
			r.Own = append(r.Own, name)
		default:
			r.Earlier = append(r.Earlier, name)
		}
	}
}

// Halfway reports whether the state has the reopening in its ledger, and later artifacts still in place.
func (r Reopen) Halfway(state State) bool {
	return state.Ledger.Reopenings > r.Before.Ledger.Reopenings && len(state.Holds(r.Later)) > 0
}

// Recovery is a session after its reopen was killed: as it was after one load, and after a second.
type Recovery struct {
	Reopen
	Loaded, Reloaded State
}

// ReopenIsAtomic is the rule of finding 5.1.
var ReopenIsAtomic = Invariant[Recovery]{
	Promise:   "it is in the old phase with all its artifacts, or reopened once with none of the later ones",
	Violation: Recovery.violation,
}

func (r Recovery) violation() string {
	now := r.Loaded
	reopenings, kept := now.Ledger.Reopenings-r.Before.Ledger.Reopenings, r.After.Holds(r.Own)
	untouched := now.Phase == r.Before.Phase && reopenings == 0
	if lost := now.Changed(r.Before, r.Earlier); len(lost) > 0 {
		return "earlier artifacts are gone or changed: " + Few(lost)
	}
	switch lost := now.Changed(r.Before, slices.Concat(r.Own, r.Later)); {
	case !now.Ledger.Extends(r.Before.Ledger):
		return "the ledger has lost entries"
	case untouched && len(lost) > 0:
		return fmt.Sprintf("still at %s, but its artifacts are gone: %s", now.Phase, Few(lost))
	case untouched:
	case now.Phase != r.After.Phase || reopenings != 1:
		return fmt.Sprintf("at %s with %d phase_reopened entries", now.Phase, reopenings)
	case len(now.Holds(r.Later)) > 0:
		return fmt.Sprintf("reopened at %s, but later artifacts remain: %s", now.Phase, Few(now.Holds(r.Later)))
	case len(now.Holds(kept)) < len(kept):
		// A reopen may drop the reopened phase's own artifacts. A repair may not drop those that it keeps.
		return fmt.Sprintf("the load deleted artifacts of %s that the reopen keeps: %s", now.Phase, Few(kept))
	}
	if !slices.Equal(r.Reloaded.Ledger.Entries, now.Ledger.Entries) || len(r.Reloaded.Changed(now, slices.Concat(r.Earlier, r.Own, r.Later))) > 0 {
		return "a second load changed the ledger or the artifacts"
	}
	return ""
}
