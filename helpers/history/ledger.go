package history

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/op"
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

// Extends reports whether the ledger starts with all the entries of an earlier one. A line that a kill left unfinished is
// no entry, and the target may remove it.
func (l Ledger) Extends(earlier Ledger) bool {
	now, then := l.whole(), earlier.whole()
	return len(now) >= len(then) && slices.Equal(now[:len(then)], then)
}

// Since returns the entries that an earlier reading lacked, if a decision is among them.
func (l Ledger) Since(earlier Ledger) []string {
	if l.Decisions <= earlier.Decisions || len(l.Entries) < len(earlier.Entries) {
		return nil
	}
	return l.Entries[len(earlier.Entries):]
}

// repeatedSeq returns a sequence number that two entries have, if the target numbers them.
func (l Ledger) repeatedSeq() json.Number {
	taken := map[json.Number]bool{}
	for _, text := range l.Entries {
		var entry struct{ Seq json.Number }
		if json.Unmarshal([]byte(text), &entry) == nil && entry.Seq != "" && taken[entry.Seq] {
			return entry.Seq
		}
		taken[entry.Seq] = true
	}
	return ""
}

func (l Ledger) whole() []string {
	return slices.DeleteFunc(slices.Clone(l.Entries), func(entry string) bool {
		return strings.HasPrefix(entry, "{") && !json.Valid([]byte(entry))
	})
}

// State is a session as it is stored at one moment.
type State struct {
	Phase  Phase
	Ledger Ledger
	// Artifacts maps each artifact's name to its content.
	Artifacts map[string]string
}

// Names lists the artifacts.
func (s State) Names() []string { return slices.Sorted(maps.Keys(s.Artifacts)) }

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

// LedgerRead is a session's ledger, read without the target's help.
type LedgerRead struct {
	Session string
	Ledger
}

// eachPair judges each reading of a ledger against the one before it. It is given the history up to each.
func eachPair(judge func(earlier, later LedgerRead, untilEarlier, untilLater Log) []Case) func(Log) []Case {
	return each(func(log Log, later LedgerRead) []Case {
		earlier, at := Last(log, func(r LedgerRead) bool { return r.Session == later.Session })
		if at < 0 || log[at:].rewrites(later.Session) {
			return nil
		}
		return judge(earlier, later, log[:at], log)
	})
}

// LedgerOnlyGrows is guard G4's too. It is exercised by two readings of one ledger, and by a move.
var LedgerOnlyGrows = Rule{"ledger/only-grows", "a ledger keeps its entries as they were, and each move appends to it", both(
	each(func(_ Log, m Move) []Case {
		before, after := m.Before.Ledger, m.After.Ledger
		return brokenIf(!after.Extends(before) || len(after.Entries) == len(before.Entries),
			"%s did not append to the ledger: it had %d entries, and has %d", m, len(before.Entries), len(after.Entries))
	}),
	eachPair(func(earlier, later LedgerRead, _, log Log) []Case {
		if seq := later.repeatedSeq(); seq != "" && Has[Disturbance](log, nil) {
			return brokenIf(true, "two entries in the ledger of session %s have the seq %s", later.Session, seq)
		}
		return brokenIf(!later.Extends(earlier.Ledger), "the ledger of session %s no longer starts with the entries that it had", later.Session)
	}))}

// PhaseFollowsMoves is guard G4's too.
var PhaseFollowsMoves = Rule{"ledger/folds-to-phase", "an approval leads to the next phase, and a reopen to the phase that it names",
	each(func(_ Log, m Move) []Case {
		want := cmp.Or(m.Reopened, m.Before.Phase+1)
		return brokenIf(m.After.Phase != want, "after %s the session is at %s, not %s", m, m.After.Phase, want)
	})}

// FinishedIsFrozen is exercised by two readings of a finished session's ledger, unless the check went behind the
// backend's back: with a command, or by finalizing a session that had a Pi.
var FinishedIsFrozen = Rule{"ledger/finished-is-frozen", "a finished session gains no decision",
	eachPair(func(earlier, later LedgerRead, untilEarlier, log Log) []Case {
		session := later.Session
		if was := untilEarlier.Standing(session); !was.Finalized && !was.Archived || was.Doubtful {
			return nil
		}
		if _, bypassed := log[len(untilEarlier):].lastExchange(session, op.CompletePhase, op.Reopen, op.Unarchive, op.AddBatch); bypassed {
			return nil
		}
		if x, finalized := log.lastExchange(session, op.Finalize); finalized {
			if then := log[:max(x.Sent, x.Answered)]; then.Agent(session).Alive() || len(then.Unanswered()) > 1 {
				return nil
			}
		}
		return brokenIf(later.Decisions > earlier.Decisions, "session %s is finalized or archived, and its ledger gained a decision", session)
	})}
