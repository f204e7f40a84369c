package history_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/events"
	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/probe"
)

// expectViolation wants the invariant to hold if violation is empty, and otherwise to say that.
func expectViolation[T any](t *testing.T, name string, invariant history.Invariant[T], observation T, violation string) {
	t.Helper()
	if got := invariant.Violation(observation); (got == "") != (violation == "") || !strings.Contains(got, violation) {
		t.Errorf("%s: got %q, want %q", name, got, violation)
	}
}

// stream reads "1=a 2=b" as two events, with their ids and data.
func stream(text string) (all history.Events) {
	for word := range strings.FieldsSeq(text) {
		id, data, _ := strings.Cut(word, "=")
		all = append(all, events.Event{ID: id, Data: data})
	}
	return all
}

func TestExactDelivery(t *testing.T) {
	published := stream("1=a 2=b 3=c 4=d")
	for got, violation := range map[string]string{
		"2=b 3=c 4=d":                      "",
		"4=hello 2=b 3=c 3=ping =beat 4=d": "",
		"4=d":                              `1 of the 3 arrived; the first 2 were withheld from cursor "1"`,
		"":                                 "0 of the 3 arrived",
		"2=b 4=d":                          "1 were lost",
		"1=a 2=b 3=c 4=d":                  "1 were repeated",
		"2=b 3=c 3=c 4=d":                  "1 were repeated",
		"3=c 2=b 4=d":                      "out of order",
	} {
		expectViolation(t, got, history.ExactDelivery, history.Reconnection{Cursor: "1", Got: stream(got), Published: published, Owed: published[1:]}, violation)
	}
	expectViolation(t, "refused", history.ExactDelivery, history.Reconnection{Refusal: "400"}, "refused: 400")
}

func TestPublishedIsWhatTwoConnectionsShare(t *testing.T) {
	for _, c := range []struct{ name, early, late, want string }{
		{"greetings", "2=hello 1=a 2=b 3=c", "3=hello 1=a 2=b 3=c", "1=a 2=b 3=c"},
		{"a greeting after the replay", "1=a 1=ready 2=b", "1=a 2=b 2=ready", "1=a 2=b"},
		{"heartbeats", "1=a 1=ping =beat 2=b", "1=a 1=ping =beat 2=b", "1=a 2=b"},
		{"a bounded buffer", "1=a 2=b 3=c", "2=b 3=c", "2=b 3=c"},
		{"a time of sending", `1={"t":"a","at":10}`, `1={"t":"a","at":11}`, `1={"t":"a","at":10}`},
		{"a mark on a replay", `1={"t":"a"}`, `1={"t":"a","replay":true}`, `1={"t":"a"}`},
		{"another event under the same id", `1={"t":"a"}`, `1={"t":"b"}`, ""},
	} {
		NewWithT(t).Expect(history.Published(stream(c.early), stream(c.late), nil, "")).To(ConsistOf(stream(c.want)), c.name)
	}
	fromTheStart := stream("0=hello 1=a 2=b")
	NewWithT(t).Expect(history.Published(fromTheStart, fromTheStart, stream("1=hello 2=b"), "1")).To(Equal(stream("1=a 2=b")))
	NewWithT(t).Expect(history.Published(stream("1=a 2=b"), stream("1=a 2=b"), stream("1=a 2=b"), "1")).To(Equal(stream("1=a 2=b")))
}

// Events are compared without their digits, so the agent's words must differ in their letters.
func TestNoTwoWordsOfTheAgentPassForOne(t *testing.T) {
	said := func() history.Events { return stream(`1={"text":"said` + evidence.Nonce() + `"}`) }
	for range 20_000 {
		if before, after := said(), said(); before.Equal(after) {
			t.Fatalf("%s is taken for %s", after[0].Data, before[0].Data)
		}
	}
}

// state has that many ledger entries, and artifacts written as "name=content".
func state(phase history.Phase, entries, reopenings int, artifacts string) history.State {
	s := history.State{Phase: phase, Ledger: history.Ledger{Entries: make([]string, entries), Reopenings: reopenings}, Artifacts: map[string]string{}}
	for _, artifact := range stream(artifacts) {
		s.Artifacts[artifact.ID] = artifact.Data
	}
	return s
}

func TestReopenIsAtomic(t *testing.T) {
	reopen := history.Reopen{Before: state(7, 6, 0, "q=1 link=1 cte=1 trail=3"), After: state(4, 7, 1, "q=1 link=1 trail=4")}
	reopen.SortArtifacts(state(4, 3, 0, "q=1 trail=1"), state(5, 4, 0, "q=1 link=1 trail=2"))
	NewWithT(t).Expect([][]string{reopen.Earlier, reopen.Own, reopen.Later}).To(Equal([][]string{{"q"}, {"link"}, {"cte"}}))
	for name, c := range map[string]struct {
		loaded    history.State
		violation string
	}{
		"untouched":         {state(7, 6, 0, "q=1 link=1 cte=1 trail=9"), ""},
		"reopened":          {reopen.After, ""},
		"torn down first":   {state(7, 6, 0, "q=1 link=1"), "still at F7, but its artifacts are gone: cte"},
		"not repaired":      {state(4, 7, 1, "q=1 link=1 cte=1"), "later artifacts remain: cte"},
		"repaired greedily": {state(4, 7, 1, "q=1"), "the load deleted artifacts of F4"},
		"recorded twice":    {state(4, 8, 2, "q=1 link=1"), "with 2 phase_reopened entries"},
		"earlier work lost": {state(4, 7, 1, "q=2 link=1"), "earlier artifacts are gone or changed: q"},
		"ledger cut":        {state(4, 2, 1, "q=1 link=1"), "the ledger has lost entries"},
	} {
		expectViolation(t, name, history.ReopenIsAtomic, history.Recovery{Reopen: reopen, Loaded: c.loaded, Reloaded: c.loaded}, c.violation)
	}
	unsteady := history.Recovery{Reopen: reopen, Loaded: reopen.After, Reloaded: state(4, 8, 1, "q=1 link=1")}
	expectViolation(t, "unsteady", history.ReopenIsAtomic, unsteady, "a second load changed")
}

func TestReviewRules(t *testing.T) {
	for recorded, violations := range map[int][2]string{0: {"", "leaves 0"}, 1: {"holds 1", "leaves 1"}, 3: {"", ""}, 6: {"holds 6", "leaves 6"}} {
		review := history.Review{Size: 3, Recorded: recorded}
		expectViolation(t, "all or nothing", history.AllOrNothing, review, violations[0])
		expectViolation(t, "once", history.RecordedOnce, review, violations[1])
	}
}

func TestMoveRules(t *testing.T) {
	before, rewritten := state(3, 2, 0, ""), state(4, 3, 0, "")
	rewritten.Ledger.Entries[0] = "changed"
	for name, c := range map[string]struct {
		move          history.Move
		phase, ledger string
	}{
		"an approval":         {history.Move{After: state(4, 3, 0, "")}, "", ""},
		"a reopen":            {history.Move{Reopened: 2, After: state(2, 3, 1, "")}, "", ""},
		"a skipped phase":     {history.Move{After: state(5, 3, 0, "")}, "at F5, not F4", ""},
		"a truncating reopen": {history.Move{Reopened: 2, After: state(2, 1, 0, "")}, "", "reopen F2 did not append"},
		"a rewritten entry":   {history.Move{After: rewritten}, "", "did not append"},
	} {
		c.move.Before = before
		expectViolation(t, name, history.PhaseFollowsMoves, c.move, c.phase)
		expectViolation(t, name, history.LedgerOnlyGrows, c.move, c.ledger)
	}
}

func TestTheLogTiesThingsByIdentity(t *testing.T) {
	var log history.Log
	for _, record := range []probe.Record{
		{Kind: probe.KindCall, Program: probe.Pi, PID: 1, Args: []string{"--mode", "rpc"}, Env: []string{"SESSION=first"}},
		{Kind: probe.KindCall, Program: probe.Pi, PID: 2, Args: []string{"--mode=rpc"}},
		{Kind: probe.KindCall, Program: probe.Pi, PID: 3, Args: []string{"--mode=rpc"}},
		{Kind: probe.KindToPi, PID: 2, Text: `{"type":"prompt","id":7,"message":"second"}`},
		{Kind: probe.KindFromPi, PID: 1, Text: `{"type":"extension_ui_request","id":"s","method":"setStatus"}`},
		{Kind: probe.KindFromPi, PID: 1, Text: `{"type":"extension_ui_request","id":"d","method":"input"}`},
		{Kind: probe.KindToPi, PID: 1, Text: `{"type":"extension_ui_response","id":"s"}`},
		{Kind: probe.KindToPi, PID: 1, Text: `{"type":"extension_ui_response","id":"d"}`},
	} {
		log = append(log, history.Observe(record))
	}
	g := NewWithT(t)
	g.Expect([]bool{log.Knows(1, "first"), log.Knows(2, "second"), log.Knows(2, "first"), log.Knows(3, "first", "second")}).To(Equal([]bool{true, true, false, false}))
	g.Expect(history.Select(log, log.AnswersDialog)).To(ConsistOf(HaveField("ID", `"d"`)))
}
