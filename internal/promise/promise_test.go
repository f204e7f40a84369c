package promise

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/thothcheck/thothcheck/helpers/history"
)

var (
	one   = Word{Text: Text{Marker: "w1", Whole: "w1 first"}, Session: "a", At: 10}
	two   = Word{Text: Text{Marker: "w2", Whole: "w2 second"}, Session: "a", At: 20}
	odd   = Text{Marker: "w3", Whole: " w3 a\u2028b 'c' \\d\n", Awkward: "separators"}
	dense = Text{Marker: "w4", Whole: "w4" + strings.Repeat("語", 9000), Awkward: "multibyte"}
)

func quoted(text string) string {
	document, _ := json.Marshal(map[string]string{"text": text})
	return string(document)
}

func said(id, text string) Event { return Event{id, "text", quoted(text)} }

func tab(connections ...Connection) Client {
	return Client{Name: "tab", Session: "a", Connections: connections}
}

func from(opened int, events ...Event) Connection { return Connection{opened, events} }

func heard(clients ...Client) History { return History{Words: []Word{one, two}, Clients: clients} }

func streamed(text Text, got string) History {
	return History{Words: []Word{{Text: text, Session: "a", At: 5}}, Clients: []Client{tab(from(1, said("1", got)))}}
}

// inTurn gives each request its own two ticks.
func inTurn(requests ...Request) History {
	for i := range requests {
		requests[i].Sent, requests[i].Answered = 2*i+1, 2*i+2
	}
	return History{Requests: requests}
}

func acked(action string) Request { return Request{Action: action, OK: true} }

func setting(action, text string, ok bool) Request {
	return Request{Action: action, Text: text, OK: ok}
}

func entries(names ...string) history.Ledger {
	return history.Ledger{Entries: names, Decisions: len(names)}
}

func reopened(ok bool, phase history.Phase, artifacts map[string]string) History {
	before := history.State{Phase: 7, Artifacts: map[string]string{"plan": "x"}}
	return History{Reopens: []Reopen{{OK: ok, Move: history.Move{Reopened: 4, Before: before, After: history.State{Phase: phase, Artifacts: artifacts}}}}}
}

func TestGoodHistoriesBreakNothing(t *testing.T) {
	e1, e2, dialog := said("1", one.Whole), said("2", two.Whole), Event{"3", "dialog", `{"id":"d"}`}
	transcript := Event{"", "hello", quoted(one.Whole)}
	for name, h := range map[string]History{
		"nothing":                             {},
		"a death shown by an event":           {Runs: []Run{{Fate: Died, SawEvent: true}}},
		"a death that closes a stream":        {Runs: []Run{{Fate: Died, StreamClosed: true}}},
		"a respawn":                           {Runs: []Run{{Fate: Died, Respawned: true}}},
		"an end that closes a stream":         {Runs: []Run{{StreamClosed: true}, {SawEnd: true}}},
		"a refusal":                           inTurn(Request{Action: "start"}),
		"merged deltas":                       heard(tab(from(1, said("1", one.Whole+two.Whole)))),
		"split deltas":                        heard(tab(from(1, said("1", "w"), said("2", "1 first"), said("3", two.Whole)))),
		"JSON inside a string":                heard(tab(from(1, said("1", quoted(one.Whole)), said("2", quoted(two.Whole))))),
		"a target that hides text":            heard(tab(from(1, dialog))),
		"an evicted buffer":                   heard(tab(from(1), from(15, e2)), Client{Session: "a", New: true, Connections: []Connection{from(30, e2)}}),
		"a late subscriber":                   heard(tab(from(15, e2))),
		"a dialog that is sent again":         heard(tab(from(1, e1, dialog), from(15, dialog, e2))),
		"per-connection events":               heard(tab(from(1, e1, transcript), from(15, transcript, e2))),
		"a numbered snapshot, twice":          heard(tab(from(12, Event{"1", "hello", transcript.Data}), from(15, Event{"1", "hello", transcript.Data}, e2))),
		"a labelled short form":               {Copies: []Copy{{Text: odd, Found: []string{quoted("Asked: w3 a...")}}}},
		"a tool that refuses, or does it all": {Effects: []Effect{{Got: Change{Failed: true}, Plain: Change{1, 1, false}}, {Got: Change{1, 2, true}, Plain: Change{1, 1, true}}}},
		"a text, then its summary":            heard(tab(from(1, e1, Event{"9", "end", quoted(one.Whole)}, e2))),
		"a failed call that committed":        inTurn(Request{Action: "archive"}, Request{Action: Status, OK: true, Archived: true}),
		"a failed call that did not":          inTurn(Request{Action: "delete"}, acked(Status), acked(Listed)),
		"a timed-out call that committed late": inTurn(setting("save_setting", "x", false), setting("save_setting", "y", true),
			setting("read_setting", "x", true)),
		"a resume beside an archive": {Requests: []Request{
			{Action: "archive", OK: true, Sent: 1, Answered: 3}, {Action: "resume", OK: true, Sent: 2, Answered: 4}}},
		"one status for both flags":      inTurn(acked("finalize"), acked("archive"), Request{Action: Status, OK: true, Archived: true}),
		"a resume after an unarchive":    inTurn(acked("archive"), acked("unarchive"), acked("resume")),
		"a 2xx for a dropped answer":     {Requests: inTurn(acked("answer"), acked("answer")).Requests, Dialogs: []Dialog{{Answers: 1}}},
		"a review, whole or absent":      {Reviews: []Review{{Size: 3, Recorded: 3}, {Size: 3}}},
		"a killed reopen that committed": reopened(false, 4, nil),
		"a killed reopen that did not":   reopened(false, 7, map[string]string{"plan": "x"}),
		"a growing ledger":               {Ledgers: []Snapshot{{Ledger: entries("a"), Phase: 1}, {Session: "b"}, {Ledger: entries("a", "b"), Phase: 2}}},
		"a spare Pi":                     {Counts: []Count{{Session: "a", Pis: 1}, {Session: "b", Deleted: true}}},
		"a drain within settle":          {Exits: []Exit{{Told: true, Exited: true}}},
		"a Pi that outlives an archive":  {Requests: inTurn(acked("archive")).Requests, Counts: []Count{{Pis: 1}}},
		"trimming in a stream":           streamed(odd, strings.TrimSpace(odd.Whole)),
		"trimming in storage":            {Copies: []Copy{{Text: odd, Exact: true, Found: []string{quoted(strings.TrimSpace(odd.Whole))}}}},
		"trimming of a setting":          inTurn(setting("save_setting", " x\n", true), setting("read_setting", "x", true)),
		"a size limit on a stream":       streamed(dense, dense.Whole[:1000]+"…"),
		"a size limit that refuses":      {Copies: []Copy{{Text: dense, Refused: true, Found: []string{"[]"}}}},
		"a shortened title":              {Copies: []Copy{{Text: odd, Found: []string{quoted("w3 a…")}}}},
	} {
		if broken := Judge(h); broken != nil {
			t.Errorf("%s: %v", name, broken)
		}
	}
}

func TestEachRuleHasBadHistories(t *testing.T) {
	e1, e2 := said("1", one.Whole), said("2", two.Whole)
	bad := map[string][]History{
		"ownership/stays-up":         {{Exits: []Exit{{Exited: true}}}},
		"ownership/exits-when-told":  {{Exits: []Exit{{Told: true}}}, {Exits: []Exit{{Told: true, Exited: true, Pis: 1}}}},
		"ownership/one-pi":           {{Counts: []Count{{Pis: 2}}}},
		"ownership/no-orphan":        {{Counts: []Count{{Pis: 1, Deleted: true}}}},
		"progress/request-answered":  {{Requests: []Request{{Action: "start", Sent: 1}}}},
		"progress/run-advances":      {{Runs: []Run{{Fate: Stuck}}}, {Runs: []Run{{Fate: NeverBegan}}}},
		"progress/end-seen":          {{Runs: []Run{{Fate: Ended, SawEvent: true}}}},
		"progress/death-seen":        {{Runs: []Run{{Fate: Died}}}},
		"progress/dialog-answerable": {{Dialogs: []Dialog{{Waiting: true}}}, {Dialogs: []Dialog{{Waiting: true, Shown: true}}}},
		"acknowledgement/session-serial": {
			inTurn(acked("archive"), acked(Status)), inTurn(acked("finalize"), acked("resume")),
			inTurn(acked("delete"), acked(Listed)), inTurn(Request{Action: Status}),
		},
		"acknowledgement/setting-serial": {inTurn(setting("save_setting", "x", true), setting("save_setting", "y", true), setting("read_setting", "x", true))},
		"acknowledgement/review-whole":   {{Reviews: []Review{{Size: 3, Recorded: 1}}}},
		"acknowledgement/review-once":    {{Reviews: []Review{{Size: 1, Recorded: 2}}}, {Dialogs: []Dialog{{Answers: 2}}}},
		"acknowledgement/reopen-whole":   {reopened(false, 7, nil)},
		"ledger/only-grows":              {{Ledgers: []Snapshot{{Ledger: entries("a")}, {Ledger: entries("b", "c")}}}},
		"ledger/folds-to-phase":          {{Ledgers: []Snapshot{{Phase: 1}, {Phase: 2}}}, reopened(true, 5, nil)},
		"ledger/finished-is-frozen":      {{Ledgers: []Snapshot{{Finished: true}, {Finished: true, Ledger: entries("a")}}}},
		"delivery/own-session":           {heard(Client{Session: "b", Connections: []Connection{from(1, e1)}})},
		"delivery/unchanged":             {heard(tab(from(1, said("1", "w1 fist"), e2)))},
		"delivery/once":                  {heard(tab(from(1, e1), from(15, e1, e2))), heard(tab(from(1, e1, said("9", one.Whole), e2)))},
		"delivery/in-order":              {heard(tab(from(1, e2, e1)))},
		"delivery/nothing-lost": {
			heard(tab(from(1, e2))),
			heard(tab(from(1), from(15, e2)), Client{Session: "a", New: true, Connections: []Connection{from(30, e1, e2)}}),
		},
		"content/streamed-intact": {streamed(odd, "w3 a b c d"), streamed(dense, strings.Replace(dense.Whole, "語語", "語\uFFFD\uFFFD", 1))},
		"content/whole-effect": {
			{Effects: []Effect{{Got: Change{Artifacts: 1}, Plain: Change{Artifacts: 1, Entries: 1}}}},
			{Effects: []Effect{{Got: Change{Artifacts: 1, Failed: true}, Plain: Change{Artifacts: 1}}}},
		},
		"content/stored-intact": {
			{Copies: []Copy{{Text: dense, Exact: true, Found: []string{dense.Whole[:2000]}}}},
			{Copies: []Copy{{Text: odd, Refused: true, Found: []string{odd.Whole}}}},
		},
	}
	for _, promise := range All {
		for _, r := range promise.Rules {
			check := promise.Name + "/" + r.Name
			if len(bad[check]) == 0 {
				t.Errorf("no history breaks %s", check)
			}
			for i, h := range bad[check] {
				if broken := Judge(h); !slices.EqualFunc(broken, []string{check}, func(v Violation, want string) bool { return v.Check == want }) {
					t.Errorf("history %d of %s breaks %v", i, check, broken)
				}
			}
		}
	}
}

func TestSpotsTellFaultsApart(t *testing.T) {
	for want, histories := range map[string][]History{
		"resume ":            {inTurn(acked("finalize"), acked("resume"), acked(Listed)), inTurn(acked("resume"), acked("archive"), acked("resume"))},
		"status archive ":    {inTurn(acked("archive"), acked(Listed), acked(Status)), inTurn(acked("finalize"), acked("archive"), acked(Status))},
		"listed delete ":     {inTurn(acked("delete"), acked(Listed), acked(Status))},
		"Error: write EPIPE": {{Exits: []Exit{{Exited: true, Said: "Error: write EPIPE"}}}},
		"the ledger":         {{Copies: []Copy{{Text: odd, Place: "the artifacts"}, {Text: odd, Place: "the ledger", Found: []string{"w3 changed"}}}}},
	} {
		for _, h := range histories {
			if broken := Judge(h); len(broken) != 1 || broken[0].Spot != want {
				t.Errorf("got %+v, want the spot %q", broken, want)
			}
		}
	}
}
