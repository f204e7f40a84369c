package history

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/anishathalye/porcupine"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

// listed stands, among the operations, for a session being in the backend's list.
const listed op.Name = "listed"

// SessionSerial is exercised by each session whose status was read, up to a change that no rule can follow.
var SessionSerial = Rule{"acknowledgement/session-serial",
	"a session's status, and whether it can be resumed, follow from what was acknowledged", func(log Log) (cases []Case) {
		all := log.Exchanges(op.Archive, op.Unarchive, op.MarkArchived, op.Finalize, op.Delete, op.Resume, op.Status)
		for at, fact := range log {
			if seen, ok := fact.(Listed); ok {
				all = append(all, Exchange{Request{Op: listed, Session: seen.Session}, Reply{OK: true}, at, at})
			}
		}
		all = append(all, log.mayFinalize()...)
		slices.SortFunc(all, func(a, b Exchange) int { return a.Sent - b.Sent })
		bySession := map[string][]Exchange{}
		for _, x := range all {
			unread := x.Op == op.Status && x.OK && (!isFlag(x.Read["finalized"]) || !isFlag(x.Read["archived"]))
			if !unread && (x.OK || x.Op != op.Resume) && !log[:x.Sent].rewrites(x.Session) {
				bySession[x.Session] = append(bySession[x.Session], x)
			}
		}
		for _, session := range slices.Sorted(maps.Keys(bySession)) {
			cases = append(cases, log.serial(bySession[session], op.Status)...)
		}
		return cases
	}}

// mayFinalize stands for the work that may end a workflow, as its last review does on some targets: a finalize that
// may or may not have happened.
func (l Log) mayFinalize() (all []Exchange) {
	for at, fact := range l {
		if fact, ok := fact.(LastPhaseWork); ok {
			all = append(all, Exchange{Request: Request{Op: op.Finalize, Session: fact.Session}, Sent: at})
		}
	}
	return all
}

// LastPhaseWork says that the last phase's approval, or one of its tools, is about to run.
type LastPhaseWork struct{ Session string }

func isFlag(value any) bool { return value == true || value == false }

// SettingSerial is exercised by a reading of the setting after a save. Under a fault a target may fall back on its defaults.
var SettingSerial = Rule{"acknowledgement/setting-serial", "a setting reads as what was last saved", func(log Log) (cases []Case) {
	var span []Exchange
	for _, x := range log.Exchanges(op.SaveSetting, op.ReadSetting) {
		if len(span) > 0 && Has[Rewritten](log[span[0].Sent:x.Sent], nil) {
			cases, span = append(cases, log.serial(span, op.ReadSetting)...), nil
		}
		_, read := x.Read["text"]
		if x.Op == op.SaveSetting || len(span) > 0 && x.OK && read && log[:x.Sent].Calm() {
			span = append(span, x)
		}
	}
	cases = append(cases, log.serial(span, op.ReadSetting)...)
	for i := range cases {
		cases[i].Spot = ""
	}
	return cases
}}

// stored is a session's flags, or the setting. A target may keep one status for both flags, so everFinalized says
// what an unarchive may bring back.
type stored struct {
	finalized, everFinalized, archived, deleted bool
	setting                                     string
	saved                                       bool
}

// next lists the states that an acknowledged request may leave. There are none if it could not have been acknowledged.
func (s stored) next(x Exchange) []any {
	other, possible := s, true
	switch x.Op {
	case op.Archive, op.MarkArchived:
		s.archived, other.archived, other.finalized = true, true, false
	case op.Unarchive:
		s.archived, other.archived, other.finalized = false, false, s.everFinalized
	case op.Finalize:
		s.finalized, s.everFinalized = true, true
		other = s
		other.archived = false
	case op.Delete:
		s.deleted, other.deleted = true, true
	case op.SaveSetting:
		s.setting, s.saved = x.Text, true
		other = s
	case op.ReadSetting:
		read := jsonread.Text(x.Read["text"])
		possible = !s.saved || squeeze(read) == squeeze(s.setting) || len(s.setting) > long && shortened(read, s.setting)
	case op.Resume:
		possible = !s.finalized && !s.archived && !s.deleted
	case listed:
		possible = !s.deleted
	case op.Status:
		possible = s.deleted || x.OK && x.Read["finalized"] == s.finalized && x.Read["archived"] == s.archived
	}
	if !possible {
		return nil
	}
	return []any{s, other}
}

// mayCommitLate reports whether the request is a change that was not acknowledged, and so may happen at any time, or never.
func (x Exchange) mayCommitLate() bool { return !x.OK && (x.Op != op.Status || x.Answered == 0) }

var storedModel = (&porcupine.NondeterministicModel{
	Init: func() []any { return []any{stored{}} },
	Step: func(state, input, _ any) []any {
		x := input.(Exchange)
		if x.mayCommitLate() {
			return append(state.(stored).next(x), state)
		}
		return state.(stored).next(x)
	},
	Equal: func(a, b any) bool { return a == b },
}).ToModel()

// serial looks for an order of the requests that explains their answers. With none, it tells of the first that
// cannot be explained, and of the change before it. They exercise a rule only if the reading is among them.
func (l Log) serial(exchanges []Exchange, reading op.Name) []Case {
	var all []porcupine.Operation
	for _, x := range exchanges {
		operation := porcupine.Operation{Input: x, Call: int64(x.Sent), Return: int64(x.Answered)}
		if x.mayCommitLate() {
			operation.Return = math.MaxInt32
		}
		all = append(all, operation)
	}
	if porcupine.CheckOperations(storedModel, all) {
		if slices.ContainsFunc(exchanges, func(x Exchange) bool { return x.Op == reading }) {
			return []Case{{}}
		}
		return nil
	}
	for !porcupine.CheckOperations(storedModel, all[:len(all)-1]) {
		all = all[:len(all)-1]
	}
	last := exchanges[len(all)-1]
	broken := Case{Violation: l.stepAt(last.Sent) + last.outcome(), Spot: string(last.Op)}
	for _, x := range slices.Backward(exchanges[:len(all)-1]) {
		if !slices.Contains([]op.Name{op.Status, listed, op.Resume, op.ReadSetting}, x.Op) && x.Answered > 0 {
			broken.Violation = l.stepAt(x.Sent) + x.outcome() + ", but then " + last.outcome()
			if last.Op == op.Status || last.Op == listed {
				broken.Spot += " after " + string(x.Op)
			}
			break
		}
	}
	return []Case{broken}
}

// opening quotes a text's start. The size of a longer one tells it from another that starts alike.
func opening(text string) string {
	if utf8.RuneCountInString(text) <= 40 {
		return strconv.Quote(text)
	}
	return fmt.Sprintf("%.40q… (%d bytes)", text, len(text))
}

func (x Exchange) outcome() string {
	switch {
	case x.Op == listed:
		return fmt.Sprintf("session %s is listed", x.Session)
	case x.Op == op.Status && x.OK:
		return fmt.Sprintf("session %s reads as finalized %t, archived %t", x.Session, x.Read["finalized"], x.Read["archived"])
	case x.Op == op.Status:
		return fmt.Sprintf("session %s cannot be read", x.Session)
	case x.Op == op.ReadSetting:
		return "the setting reads as " + opening(jsonread.Text(x.Read["text"]))
	case x.OK && x.Op == op.SaveSetting:
		return opening(x.Text) + " was saved"
	case x.OK:
		return fmt.Sprint(x.Op, " was acknowledged")
	}
	return fmt.Sprint(x.Op, " failed")
}
