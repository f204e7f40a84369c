package promise

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/anishathalye/porcupine"

	"github.com/thothcheck/thothcheck/helpers/history"
)

var acknowledgement = []Rule{
	spotted("session-serial", "a session's status, and whether it can be resumed, follow from what was acknowledged", func(h History) (string, string) {
		return serial(h.Requests, "archive", "unarchive", "finalize", "delete", "resume", Status, Listed)
	}),
	rule("setting-serial", "a setting reads as what was last saved", func(h History) string {
		observed, _ := serial(h.Requests, "save_setting", "read_setting")
		return observed
	}),
	rule("review-whole", "a review is recorded whole, or not at all", func(h History) string {
		return first(h.Reviews, func(r Review) string {
			return when(r.Recorded > 0 && r.Recorded < r.Size, "%s recorded %d of its %d decisions", r.Tool, r.Recorded, r.Size)
		})
	}),
	rule("review-once", "a review, and each answer in it, is acted on once", func(h History) string {
		if twice := first(h.Dialogs, func(d Dialog) string {
			return when(d.Answers > 1, "%d answers to one dialog of session %s reached Pi", d.Answers, d.Session)
		}); twice != "" {
			return twice
		}
		return first(h.Reviews, func(r Review) string {
			return when(r.Recorded > r.Size, "%s recorded %d decisions, and has %d", r.Tool, r.Recorded, r.Size)
		})
	}),
	rule("reopen-whole", "a reopen takes effect whole, or not at all", func(h History) string {
		return first(h.Reopens, func(r Reopen) string {
			lost := slices.DeleteFunc(slices.Sorted(maps.Keys(r.Before.Artifacts)), func(name string) bool { return len(r.After.Holds([]string{name})) > 0 })
			return when(r.Reopened < r.Before.Phase && r.After.Phase == r.Before.Phase && len(lost) > 0,
				"after %s session %s is still at %s, and has lost %s", r.Move, r.Session, r.After.Phase, history.Few(lost))
		})
	}),
}

var ledger = []Rule{
	rule("only-grows", "a ledger keeps its entries as they were", func(h History) string {
		return successive(h.Ledgers, func(before, after Snapshot) string {
			return when(!after.Ledger.Extends(before.Ledger), "the ledger of session %s no longer starts with the entries that it had", after.Session)
		})
	}),
	rule("folds-to-phase", "the phase follows from the ledger", func(h History) string {
		if wrong := first(h.Reopens, func(r Reopen) string {
			if !r.OK {
				return ""
			}
			return history.PhaseFollowsMoves.Violation(r.Move)
		}); wrong != "" {
			return wrong
		}
		read := slices.DeleteFunc(slices.Clone(h.Ledgers), func(s Snapshot) bool { return s.Phase == 0 || s.Finished })
		return successive(read, func(before, after Snapshot) string {
			return when(slices.Equal(before.Ledger.Entries, after.Ledger.Entries) && before.Phase != after.Phase,
				"session %s went from %s to %s, and its ledger did not change", after.Session, before.Phase, after.Phase)
		})
	}),
	rule("finished-is-frozen", "a finished session gains no decision", func(h History) string {
		return successive(h.Ledgers, func(before, after Snapshot) string {
			return when(before.Finished && after.Finished && !after.Bypassed && after.Ledger.Decisions > before.Ledger.Decisions,
				"session %s is finalized or archived, and its ledger gained a decision", after.Session)
		})
	}),
}

// successive judges each snapshot against the one before it of the same session.
func successive(snapshots []Snapshot, violation func(before, after Snapshot) string) string {
	last := map[string]Snapshot{}
	return first(snapshots, func(after Snapshot) string {
		before, known := last[after.Session]
		if last[after.Session] = after; !known {
			return ""
		}
		return violation(before, after)
	})
}

// stored is a session's flags, or the setting. A target may keep one status for both flags, so everFinalized says
// what an unarchive may bring back.
type stored struct {
	finalized, everFinalized, archived, deleted bool
	setting                                     string
	saved                                       bool
}

// next lists the states that an acknowledged request may leave. There are none if it could not have been acknowledged.
func (s stored) next(r Request) []any {
	other, possible := s, true
	switch r.Action {
	case "archive":
		s.archived, other.archived, other.finalized = true, true, false
	case "unarchive":
		s.archived, other.archived, other.finalized = false, false, s.everFinalized
	case "finalize":
		s.finalized, s.everFinalized = true, true
		other = s
		other.archived = false
	case "delete":
		s.deleted, other.deleted = true, true
	case "save_setting":
		s.setting, s.saved = r.Text, true
		other = s
	case "read_setting":
		possible = !s.saved || squeeze(r.Text) == squeeze(s.setting) || len(s.setting) > long && shortened(r.Text, s.setting)
	case "resume":
		possible = !s.finalized && !s.archived && !s.deleted
	case Listed:
		possible = !s.deleted
	case Status:
		possible = s.deleted || r.OK && r.Finalized == s.finalized && r.Archived == s.archived
	}
	if !possible {
		return nil
	}
	return []any{s, other}
}

var storedModel = (&porcupine.NondeterministicModel{
	Init: func() []any { return []any{stored{}} },
	Step: func(state, input, _ any) []any {
		request := input.(Request)
		next := state.(stored).next(request)
		if request.OK || request.Action == Status {
			return next
		}
		return append(next, state) // A call that failed may have committed, or not.
	},
	Equal: func(a, b any) bool { return a == b },
}).ToModel()

// serial looks for an order of each session's requests that explains their answers. With none, it tells them up
// to the first that cannot be explained. The spot is that one's action, and for a reading the last change before it.
func serial(requests []Request, actions ...string) (observed, spot string) {
	operations, told := map[string][]porcupine.Operation{}, map[string][]string{}
	for _, r := range requests {
		if !slices.Contains(actions, r.Action) || !r.OK && (r.Action == "resume" || r.Action == "read_setting") {
			continue
		}
		operation := porcupine.Operation{Input: r, Call: int64(r.Sent), Return: int64(r.Answered)}
		if !r.OK && r.Action != Status {
			operation.Return = math.MaxInt32 // It may commit at any later time.
		}
		operations[r.Session], told[r.Session] = append(operations[r.Session], operation), append(told[r.Session], r.outcome())
	}
	for _, session := range slices.Sorted(maps.Keys(operations)) {
		all := operations[session]
		if porcupine.CheckOperations(storedModel, all) {
			continue
		}
		for !porcupine.CheckOperations(storedModel, all[:len(all)-1]) {
			all = all[:len(all)-1]
		}
		for _, operation := range slices.Backward(all) {
			action := operation.Input.(Request).Action
			if reading := action == Status || action == Listed; spot == "" || !reading && action != "resume" {
				if spot += action + " "; !reading {
					break
				}
			}
		}
		return "no order explains this: " + strings.Join(told[session][:len(all)], "; "), spot
	}
	return "", ""
}

func (r Request) outcome() string {
	switch {
	case r.Action == Listed:
		return fmt.Sprintf("session %s is listed", r.Session)
	case r.Action == Status && r.OK:
		return fmt.Sprintf("session %s reads as finalized %t, archived %t", r.Session, r.Finalized, r.Archived)
	case r.Action == Status:
		return fmt.Sprintf("session %s cannot be read", r.Session)
	case r.Action == "read_setting":
		return fmt.Sprintf("the setting reads as %.40q", r.Text)
	case r.OK:
		return r.Action + " was acknowledged"
	}
	return r.Action + " failed"
}
