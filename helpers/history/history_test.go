package history_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/events"
	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/probe"
)

// expectViolation wants the fact to keep the rule if violation is empty, and otherwise the rule to say that.
func expectViolation(t *testing.T, name string, rule history.Rule, fact history.Fact, violation string) {
	t.Helper()
	if got := rule.Cases(history.Log{fact})[0].Violation; (got == "") != (violation == "") || !strings.Contains(got, violation) {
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
		{"a time of sending", `1={"at":1798700000123}`, `1={"at":1798700000456}`, `1={"at":1798700000123}`},
		{"another number under the same id", `1={"phase":1}`, `1={"phase":2}`, ""},
		{"a stamp on one of the agent's words", `1={"t":"x9bbbbbbbbbb","n":1}`, `1={"t":"x9bbbbbbbbbb","n":2}`, `1={"t":"x9bbbbbbbbbb","n":1}`},
		{"a mark on a replay", `1={"t":"a"}`, `1={"t":"a","replay":true}`, `1={"t":"a"}`},
		{"another event under the same id", `1={"t":"a"}`, `1={"t":"b"}`, ""},
	} {
		NewWithT(t).Expect(history.Published(stream(c.early), stream(c.late), nil, "")).To(ConsistOf(stream(c.want)), c.name)
	}
	fromTheStart := stream("0=hello 1=a 2=b")
	NewWithT(t).Expect(history.Published(fromTheStart, fromTheStart, stream("1=hello 2=b"), "1")).To(Equal(stream("1=a 2=b")))
	placed := stream(`0={"resumed":false,"at":"0"} 1={"n":1} 2={"n":2}`)
	NewWithT(t).Expect(history.Published(placed, placed, stream(`1={"resumed":true,"at":"1"} 2={"n":2}`), "1")).To(Equal(placed[1:]))
	NewWithT(t).Expect(history.Published(stream("1=a 2=b"), stream("1=a 2=b"), stream("1=a 2=b"), "1")).To(Equal(stream("1=a 2=b")))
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
	walk := history.Log{history.Entered{Phase: 4, Artifacts: state(4, 3, 0, "q=1 trail=1").Artifacts},
		history.Entered{Phase: 5, Artifacts: state(5, 4, 0, "q=1 link=1 trail=2").Artifacts}}
	reopen := walk.Reopen("", 4, state(7, 6, 0, "q=1 link=1 cte=1 trail=3"))
	reopen.After = state(4, 7, 1, "q=1 link=1 trail=4")
	NewWithT(t).Expect(append(walk, history.ToolEnd{}).Reopen("", 4, reopen.Before).Unsorted).To(HaveLen(4), "a tool may have written any of them")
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

func TestTheLogTiesThingsByIdentity(t *testing.T) {
	log := history.Log{history.Named{Session: "a", Text: "first"}, history.Named{Session: "b", Text: "second"}}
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
	g.Expect(log.Agents()).To(HaveExactElements(HaveField("Session", "a"), HaveField("Session", "b"), HaveField("Session", "")))
	g.Expect(history.Select(log, log.AnswersDialog)).To(ConsistOf(HaveField("ID", `"d"`)))
}
