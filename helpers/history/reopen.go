package history

import (
	"fmt"
	"slices"

	"github.com/thothcheck/thothcheck/helpers/op"
)

// Reopen is a return to an earlier phase.
type Reopen struct {
	To Phase
	// After is what the reopen leaves when nothing disturbs it, if that is known.
	Before, After State
	// Earlier, Own and Later name the artifacts of the phases before, at and after the reopened one. Unsorted names those
	// whose phase is not known.
	Earlier, Own, Later, Unsorted []string
}

// Entered holds a session's artifacts as it came into a phase.
type Entered struct {
	Session   string
	Phase     Phase
	Artifacts map[string]string
}

// Reopen describes a reopen from the given state. The history tells which phase each artifact belongs to, if the session
// was walked through the reopened phase, and neither a tool nor another reopen has touched it since.
func (l Log) Reopen(session string, to Phase, before State) Reopen {
	r := Reopen{To: to, Before: before}
	entered := func(phase Phase) (State, int) {
		fact, at := Last(l, func(e Entered) bool { return e.Session == session && e.Phase == phase })
		return State{Artifacts: fact.Artifacts}, at
	}
	entering, from := entered(to)
	leaving, until := entered(to + 1)
	earlier, _ := l.lastExchange(session, op.Reopen)
	if from < earlier.Sent || until < from || Has[ToolEnd](l[from:], nil) {
		r.Unsorted = before.Names()
	} else {
		r.sortArtifacts(entering, leaving)
	}
	return r
}

// sortArtifacts takes the session as it was on entering the reopened phase and on leaving it. A file that changed in
// both spans, as a log does, belongs to no phase.
func (r *Reopen) sortArtifacts(entering, leaving State) {
	names := r.Before.Names()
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

// Recovery is a session after a reopen, which may have been killed: as it was after one load, and after a second.
type Recovery struct {
	Reopen
	Loaded, Reloaded State
}

// ReopenIsAtomic is finding 5.1's too.
var ReopenIsAtomic = Rule{"acknowledgement/reopen-whole",
	"a session is in the old phase with all its artifacts, or reopened once with none of the later ones",
	each(func(_ Log, r Recovery) []Case { return []Case{{Violation: r.Violation()}} })}

// Violation says how the session is not whole, or is empty.
func (r Recovery) Violation() string {
	now := r.Loaded
	reopenings, kept := now.Ledger.Reopenings-r.Before.Ledger.Reopenings, r.After.Holds(r.Own)
	untouched := now.Phase == r.Before.Phase && reopenings == 0
	if lost := now.Changed(r.Before, r.Earlier); len(lost) > 0 {
		return "earlier artifacts are gone or changed: " + Few(lost)
	}
	gone := slices.DeleteFunc(slices.Clone(r.Unsorted), func(name string) bool { return slices.Contains(now.Names(), name) })
	switch lost := append(now.Changed(r.Before, slices.Concat(r.Own, r.Later)), gone...); {
	case !now.Ledger.Extends(r.Before.Ledger):
		return "the ledger has lost entries"
	case untouched && len(lost) > 0:
		return fmt.Sprintf("still at %s, but its artifacts are gone: %s", now.Phase, Few(lost))
	case untouched:
	case now.Phase != r.To || reopenings != 1:
		return fmt.Sprintf("at %s with %d phase_reopened entries", now.Phase, reopenings)
	case len(now.Holds(r.Later)) > 0:
		return fmt.Sprintf("reopened at %s, but later artifacts remain: %s", now.Phase, Few(now.Holds(r.Later)))
	case len(now.Holds(kept)) < len(kept):
		// A reopen may drop the reopened phase's own artifacts. A repair may not drop those that it keeps.
		return fmt.Sprintf("the load deleted artifacts of %s that the reopen keeps: %s", now.Phase, Few(kept))
	}
	if !slices.Equal(r.Reloaded.Ledger.Entries, now.Ledger.Entries) ||
		len(r.Reloaded.Changed(now, slices.Concat(r.Earlier, r.Own, r.Later))) > 0 {
		return "a second load changed the ledger or the artifacts"
	}
	return ""
}
