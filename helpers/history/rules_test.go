package history

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/events"
	"github.com/thothcheck/thothcheck/helpers/op"
)

// story joins facts and lists of facts, and numbers each request and its reply.
func story(parts ...any) (log Log) {
	for _, part := range parts {
		if facts, isList := part.(Log); isList {
			log = append(log, facts...)
		} else {
			log = append(log, part)
		}
	}
	for at, fact := range log {
		switch fact := fact.(type) {
		case Request:
			fact.ID = at
			log[at] = fact
		case Reply:
			_, fact.To = Last[Request](log[:at], nil)
			log[at] = fact
		}
	}
	return log
}

func answered(name op.Name, reply Reply) Log { return Log{Request{Op: name, Session: "a"}, reply} }
func acked(name op.Name) Log                 { return answered(name, Reply{OK: true, Status: 200}) }
func refused(name op.Name, status int) Log   { return answered(name, Reply{Status: status}) }

func status(finalized, archived bool) Log {
	return answered(op.Status, Reply{OK: true, Read: map[string]any{"finalized": finalized, "archived": archived}})
}

func saved(text string, ok bool) Log {
	return Log{Request{Op: op.SaveSetting, Text: text}, Reply{OK: ok}}
}
func reads(text string) Log {
	return answered(op.ReadSetting, Reply{OK: true, Read: map[string]any{"text": text}})
}

func pi(pid int) Log {
	return Log{Named{"a", "session-a"}, PiStart{Pi: pid, Env: []string{"S=session-a"}}}
}
func running(pid int) Log { return append(pi(pid), ModelRequest{Pi: pid}) }
func due(r Rule) Deadline { return Deadline{Rule: r.ID, Session: "a"} }

func ledger(entries ...string) LedgerRead {
	return LedgerRead{"a", Ledger{Entries: entries, Decisions: len(entries)}}
}

func quoted(text string) string {
	document, _ := json.Marshal(map[string]string{"text": text})
	return string(document)
}

func says(text Text) Turn { return Turn{Pi: 1, Session: "a", Said: text} }

func hears(client, id, text string) Received {
	return Received{Client: client, Event: events.Event{ID: id, Name: "text", Data: quoted(text)}}
}

var (
	one   = Text{Marker: "w1", Whole: "w1 first"}
	two   = Text{Marker: "w2", Whole: "w2 second"}
	odd   = Text{Marker: "w3", Whole: " w3 a\u2028b 'c' \\d\n", Awkward: "separators"}
	dense = Text{Marker: "w4", Whole: "w4" + strings.Repeat("語", 9000), Awkward: "multibyte"}

	tab, newcomer = Connected{"tab", "a"}, Connected{"new", "a"}
	first, second = hears("tab", "1", one.Whole), hears("tab", "2", two.Whole)
	twoTexts      = Log{tab, says(one), says(two)}
	fault, lifted = Disturbance{ID: 1}, Lifted{ID: 1}
	killed        = Log{Disturbance{ID: 1, Kills: 1}, Exit{1}, lifted}
	ended         = story(running(1), tab, Turn{Pi: 1, Session: "a"}, RunEnd{Pi: 1})
	asking        = story(running(1), Turn{Pi: 1}, UIRequest{Pi: 1, ID: "d", Dialog: true})
	answer        = Command{Pi: 1, ID: "d", Type: uiResponse}
	failedStart   = story(fault, Request{Op: op.StartRuntime, Session: "a"}, PiStart{Pi: 1}, Fault{PID: 1})
	plan          = map[string]string{"plan": "x"}
	atF7          = Reopen{To: 4, Before: State{Phase: 7, Artifacts: plan}, Unsorted: []string{"plan"}}
	published     = Events{{ID: "1", Data: "a"}, {ID: "2", Data: "b"}}
)

func twin(mayFail bool, answer, phase, resumes string) Log {
	return Log{Twin{Plain: Account{"call": Served, "phase": "F2", Resumes: "yes"}, Got: Account{"call": answer, "phase": phase, Resumes: resumes},
		Answers: []Answer{{Key: "call", MayFail: mayFail}}}}
}

func failsAgain(phase string) Log {
	again := twin(true, "refused", phase, "yes")[0].(Twin)
	again.FailedAgain = &again.Answers[0]
	return Log{again}
}

func modelFails(end string) Log {
	ends := func(data string) Received { return Received{Client: "tab", Event: Events{{Data: data}}[0], Ends: true} }
	return Log{Connected{"tab", "a"}, ends(`{"failed":false,"at":1700000001}`), Turn{Session: "a", Fails: true}, ends(end), Twin{}}
}

func recovered(state State) Recovery { return Recovery{atF7, state, state} }

// histories holds, for each rule, some that exercise it and keep it, some that break it, and some that say nothing of it.
var histories = map[string]struct{ kept, broken, idle []Log }{
	StaysUp.ID: {
		kept:   []Log{{BackendStart{}}, {BackendStart{}, Disturbance{StopsBackend: true}, BackendStop{}, BackendStart{}}},
		broken: []Log{{BackendStart{}, BackendStop{}}, {Disturbance{StopsBackend: true}, BackendStop{}, BackendStart{}, BackendStop{}}},
	},
	ExitsWhenTold.ID: {kept: []Log{{Terminated{Exited: true}}}, broken: []Log{{Terminated{}}, {Terminated{Exited: true, Pis: 1}}}},
	OnePi.ID: {
		kept:   []Log{story(pi(1), PiStart{Pi: 2}, due(OnePi)), story(pi(1), pi(2), Exit{1}, due(OnePi))},
		broken: []Log{story(pi(1), pi(2), due(OnePi)), story(pi(1), PiStart{Pi: 2}, Claim{"a", 2}, due(OnePi))},
		idle:   []Log{story(pi(1), pi(2)), story(pi(1), pi(2), due(NoOrphan))},
	},
	NoOrphan.ID: {
		kept:   []Log{story(pi(1), acked(op.Delete), Exit{1}, due(NoOrphan))},
		broken: []Log{story(pi(1), acked(op.Delete), due(NoOrphan))},
		idle:   []Log{story(pi(1), acked(op.Archive), due(NoOrphan)), story(pi(1), refused(op.Delete, 404), due(NoOrphan))},
	},
	RequestAnswered.ID: {
		kept: []Log{story(refused(op.Resume, 500), due(RequestAnswered)),
			story(Request{Op: op.Prompt, Session: "a"}, running(1), due(RequestAnswered))},
		broken: []Log{story(Request{Op: op.Resume, Session: "a"}, due(RequestAnswered))},
	},
	RunAdvances.ID: {
		kept: []Log{story(running(1), due(RunAdvances)), story(asking, due(RunAdvances))},
		broken: []Log{story(running(1), Turn{Pi: 1}, due(RunAdvances)), story(acked(op.Resume), due(RunAdvances)),
			story(acked(op.Resume), pi(1), due(RunAdvances))},
		idle: []Log{story(refused(op.Resume, 500), due(RunAdvances)), story(fault, acked(op.Resume), lifted, due(RunAdvances))},
	},
	EndSeen.ID: {
		kept:   []Log{story(ended, Received{Client: "tab", Ends: true}, due(EndSeen)), story(ended, Disconnected{"tab", true}, due(EndSeen))},
		broken: []Log{story(ended, first, due(EndSeen))},
		idle:   []Log{story(running(1), Turn{Pi: 1, Session: "a"}, RunEnd{Pi: 1}, tab, due(EndSeen))},
	},
	DeathSeen.ID: {
		kept: []Log{story(running(1), tab, killed, first, due(DeathSeen)), story(running(1), tab, killed, Disconnected{"tab", true}, due(DeathSeen)),
			story(running(1), tab, killed, pi(2), due(DeathSeen))},
		broken: []Log{story(running(1), tab, killed, due(DeathSeen)), story(running(1), tab, killed, hears("tab", "", "ping"), due(DeathSeen))},
		idle:   []Log{story(running(1), killed, due(DeathSeen)), story(ended, killed, due(DeathSeen))},
	},
	DialogAnswerable.ID: {
		kept: []Log{story(asking, newcomer, Received{Client: "new", Asks: true}, answer, due(DialogAnswerable))},
		broken: []Log{story(asking, newcomer, due(DialogAnswerable)),
			story(asking, newcomer, Received{Client: "new", Asks: true}, due(DialogAnswerable))},
		idle: []Log{story(running(1), newcomer, due(DialogAnswerable))},
	},
	SessionSerial.ID: {
		kept: []Log{
			story(refused(op.Archive, 500), status(false, true)),
			story(refused(op.Delete, 500), status(false, false), Listed{"a"}),
			story(acked(op.Finalize), acked(op.Archive), status(false, true)),
			story(acked(op.Archive), acked(op.Unarchive), acked(op.Resume), status(false, false)),
			append(Log{Request{ID: 7, Op: op.Archive, Session: "a"}, Request{ID: 8, Op: op.Resume, Session: "a"}, Reply{To: 7, OK: true}, Reply{To: 8, OK: true}},
				story(status(false, true))...),
		},
		broken: []Log{story(acked(op.Archive), status(false, false)), story(acked(op.Finalize), acked(op.Resume)),
			story(acked(op.Delete), Listed{"a"}), story(refused(op.Status, 0))},
		idle: []Log{story(acked(op.Archive)), story(acked(op.Archive), Rewritten{All: true}, status(false, false))},
	},
	SettingSerial.ID: {
		kept:   []Log{story(saved(" x\n", true), reads("x")), story(saved("x", false), saved("y", true), reads("x"))},
		broken: []Log{story(saved("x", true), saved("y", true), reads("x"))},
		idle: []Log{story(saved("x", true)), story(saved("x", true), refused(op.ReadSetting, 404)), story(saved("x", true), fault, reads("")),
			story(saved("x", true), Rewritten{}, reads(""))},
	},
	AllOrNothing.ID: {kept: []Log{{Review{Size: 3}}, {Review{Size: 3, Recorded: 3}}}, broken: []Log{{Review{Size: 123, Recorded: 100}}}},
	RefusalCounts.ID: {
		kept:   []Log{{Refusal{Approved: []string{"a"}}}, {Refusal{Refused: []string{`{"kept": 0}`}, Approved: []string{`{"kept": 1}`}}}},
		broken: []Log{{Refusal{Refused: []string{"kept at 10:15:01"}, Approved: []string{"kept at 10:15:09"}}}},
		idle:   []Log{{Refusal{}}},
	},
	RecordedOnce.ID: {
		kept: []Log{story(asking, answer), {Review{Size: 3, Recorded: 3, Retried: true}}},
		broken: []Log{story(asking, answer, answer), story(asking, answer, Command{Pi: 1, ID: "null", Type: uiResponse}),
			{Review{Size: 1, Recorded: 2}}, {Review{Size: 1, Retried: true}}},
		idle: []Log{asking},
	},
	ReopenIsAtomic.ID: {
		kept:   []Log{{recovered(State{Phase: 7, Artifacts: plan})}, {recovered(State{Phase: 4, Ledger: Ledger{Reopenings: 1}})}},
		broken: []Log{{recovered(State{Phase: 7})}, {recovered(State{Phase: 4, Ledger: Ledger{Reopenings: 2}})}},
	},
	LedgerOnlyGrows.ID: {
		kept: []Log{{ledger("a"), ledger("a", "b")}, {ledger("a", `{"torn`), ledger("a", "b")}},
		broken: []Log{{ledger("a"), ledger("b", "c")}, {ledger(), Disturbance{}, ledger(`{"seq": 1}`, `{"seq": 1}`)},
			{Move{Before: State{Phase: 1}, After: State{Phase: 2}}}},
		idle: []Log{{ledger("a")}, {ledger("a"), Rewritten{All: true}, ledger()}},
	},
	PhaseFollowsMoves.ID: {
		kept:   []Log{{Move{Reopened: 2, After: State{Phase: 2, Ledger: ledger("a").Ledger}}}},
		broken: []Log{{Move{Before: State{Phase: 3}, After: State{Phase: 5, Ledger: ledger("a").Ledger}}}},
	},
	FinishedIsFrozen.ID: {
		kept:   []Log{story(acked(op.Archive), ledger("a"), ledger("a"))},
		broken: []Log{story(running(1), acked(op.Archive), ledger(), ledger("a"))},
		idle: []Log{story(running(1), acked(op.Finalize), ledger(), ledger("a")),
			story(acked(op.Archive), ledger(), acked(op.CompletePhase), ledger("a"))},
	},
	OwnSession.ID: {
		kept:   []Log{{Connected{"tab", "b"}, says(one)}},
		broken: []Log{{Connected{"tab", "b"}, says(one), first}},
		idle:   []Log{story(twoTexts, first)},
	},
	Unchanged.ID: {
		kept: []Log{story(twoTexts, hears("tab", "1", one.Whole+two.Whole)), story(twoTexts, hears("tab", "1", "w"), hears("tab", "2", "1 first")),
			story(twoTexts, hears("tab", "1", quoted(one.Whole)))},
		broken: []Log{story(twoTexts, hears("tab", "1", "w1 fist"))},
		idle:   []Log{twoTexts, {tab, fault, says(one), hears("tab", "1", "w1 fi")}},
	},
	DeliveredOnce.ID: {
		kept: []Log{story(twoTexts, first, hears("tab", "", one.Whole), tab, hears("tab", "", one.Whole)),
			{says(one), tab, first, tab, first}},
		broken: []Log{story(twoTexts, first, tab, first), story(twoTexts, first, hears("tab", "9", one.Whole))},
	},
	InOrder.ID: {kept: []Log{story(twoTexts, first, second)}, broken: []Log{story(twoTexts, second, first)}, idle: []Log{story(twoTexts, first)}},
	NothingLost.ID: {
		kept: []Log{story(twoTexts, first, second), {tab, says(one), tab, says(two), second, newcomer, hears("new", "2", two.Whole)}},
		broken: []Log{story(twoTexts, second),
			{tab, says(one), tab, says(two), second, newcomer, hears("new", "1", one.Whole), hears("new", "2", two.Whole)}},
		idle: []Log{{says(one), tab, says(two), second}},
	},
	StreamedIntact.ID: {
		kept: []Log{{tab, says(odd), hears("tab", "1", strings.TrimSpace(odd.Whole))}, {tab, says(dense), hears("tab", "1", dense.Whole[:1001]+"…")}},
		broken: []Log{{tab, says(odd), hears("tab", "1", "w3 a b c d")},
			{tab, says(dense), hears("tab", "1", strings.Replace(dense.Whole, "語語", "語\uFFFD\uFFFD", 1))}},
	},
	StoredIntact.ID: {
		kept: []Log{{Copy{Text: odd, Found: []string{quoted("Asked: w3 a...")}}}, {Copy{Text: dense, Refused: true, Found: []string{"[]"}}},
			{Copy{Text: odd, Exact: true, Found: []string{quoted(strings.TrimSpace(odd.Whole))}}}},
		broken: []Log{{Copy{Text: dense, Exact: true, Found: []string{dense.Whole[:2000]}}}, {Copy{Text: odd, Refused: true, Found: []string{odd.Whole}}}},
	},
	WholeEffect.ID: {
		kept: []Log{{Effect{Got: Change{Failed: true}, Plain: Change{1, 1, false}}}, {Effect{Got: Change{1, 2, true}, Plain: Change{1, 1, true}}}},
		broken: []Log{{Effect{Got: Change{Artifacts: 1}, Plain: Change{1, 1, false}}},
			{Effect{Got: Change{Artifacts: 1, Failed: true}, Plain: Change{Artifacts: 1}}}},
	},
	ExactDelivery.ID: {
		kept:   []Log{{Reconnection{Got: published, Published: published, Owed: published}}},
		broken: []Log{{Reconnection{Got: published[1:], Published: published, Owed: published}}, {Reconnection{Refusal: "400"}}},
		idle:   []Log{{Reconnection{Published: published}}},
	},
	RequestInPlace.ID: {
		kept:   []Log{{Placed{Workspace: "sales", Own: []string{"tht.yaml", "w/sales.yaml"}}}},
		broken: []Log{{Placed{Workspace: "sales", Own: []string{"presales/tht.yaml"}}}},
		idle:   []Log{{Placed{Workspace: "sales"}}},
	},
	AgentInPlace.ID: {
		kept:   []Log{{Placed{Workspace: "sales", Own: []string{"sales.yaml"}, Agent: []string{"/w/sales/tht.yaml"}}}},
		broken: []Log{{Placed{Workspace: "sales", Own: []string{"sales.yaml"}, Agent: []string{"tht.yaml"}}}},
		idle:   []Log{{Placed{Workspace: "sales", Agent: []string{"tht.yaml"}}}},
	},
	SecretsStay.ID: {
		kept: []Log{story(Canary{Text: "hunter2"}, answered(op.Ping, Reply{Status: 503, Body: "u:***@db"}))},
		broken: []Log{story(Canary{Text: "hunter2"}, answered(op.Ping, Reply{Status: 503, Body: "u:hunter2@db"})),
			story(Canary{Text: "hunter2"}, tab, hears("tab", "1", "hunter2"))},
		idle: []Log{story(Canary{Text: "hunter2"}, answered(op.LoadSession, Reply{Body: "a command of ours printed hunter2"}))},
	},
	LevelsOff.ID: {
		kept: []Log{{Usage{20, 1, 50}, Usage{21, 2, 60}, Usage{22, 3, 70}, Usage{22, 3, 80}}},
		broken: []Log{
			{Usage{20, 1, 50}, Usage{21, 1, 50}, Usage{22, 1, 50}, Usage{23, 1, 50}},
			{Usage{20, 1, 50}, Usage{20, 2, 50}, Usage{20, 3, 50}, Usage{20, 4, 50}},
			{Usage{20, 1, 50}, Usage{20, 1, 100}, Usage{20, 1, 150}, Usage{20, 1, 200}}},
		idle: []Log{{Usage{20, 1, 50}, Usage{21, 2, 50}}},
	},
	SameOutcome.ID: {
		kept: []Log{twin(false, Served, "F2", "yes"), twin(true, "refused", "F1", "yes"), twin(true, Served+": it failed", "F1", "yes"),
			failsAgain("F2"), modelFails(`{"failed":true,"at":1700000002}`)},
		broken: []Log{twin(false, "refused", "F2", "yes"), twin(true, Served, "F1", "yes"), twin(true, "refused", "F1", "no"),
			twin(false, Served+": other words", "F1", "yes"), failsAgain("F1"), modelFails(`{"failed":false,"at":1700000002}`)},
	},
	FailedStartEndsPi.ID: {
		kept:   []Log{story(failedStart, Reply{}, Exit{1}, PiStart{Pi: 2}, due(FailedStartEndsPi))},
		broken: []Log{story(failedStart, Reply{}, due(FailedStartEndsPi)), story(failedStart, Exit{1}, due(FailedStartEndsPi))},
		idle:   []Log{story(refused(op.StartRuntime, 404), due(FailedStartEndsPi))},
	},
	NextStartWorks.ID: {
		kept: []Log{story(fault, lifted, acked(op.StartRuntime), pi(2), due(NextStartWorks))},
		broken: []Log{story(fault, lifted, refused(op.StartRuntime, 500), due(NextStartWorks)),
			story(fault, pi(1), lifted, acked(op.StartRuntime), due(NextStartWorks))},
		idle: []Log{story(fault, refused(op.StartRuntime, 500), lifted, due(NextStartWorks))},
	},
	FinishedNeverResumes.ID: {
		kept: []Log{story(running(1), acked(op.Finalize), status(true, false), refused(op.Resume, 409), due(FinishedNeverResumes)),
			story(running(1), acked(op.Archive), Exit{1}, status(false, true), refused(op.Resume, 409), PiStart{Pi: 2}, due(FinishedNeverResumes))},
		broken: []Log{story(acked(op.Archive), status(false, true), refused(op.Resume, 404), due(FinishedNeverResumes)),
			story(acked(op.Archive), status(false, true), refused(op.Resume, 409), pi(1), Exit{1}, due(FinishedNeverResumes))},
		idle: []Log{story(status(false, false), acked(op.Resume), due(FinishedNeverResumes))},
	},
}

func TestEachRuleIsKeptAndBroken(t *testing.T) {
	for _, rule := range Rules() {
		t.Run(rule.ID, func(t *testing.T) {
			g, own := NewWithT(t), histories[rule.ID]
			g.Expect(own.kept).NotTo(BeEmpty())
			g.Expect(own.broken).NotTo(BeEmpty())
			for i, log := range own.kept {
				g.Expect(rule.Cases(log)).NotTo(BeEmpty(), "kept history %d", i)
				g.Expect(Judge(log)).To(BeEmpty(), "kept history %d", i)
			}
			for i, log := range own.broken {
				g.Expect(Judge(log)).To(ConsistOf(HaveField("Check", rule.ID)), "broken history %d", i)
			}
			for i, log := range slices.Concat(own.idle, []Log{nil}) {
				g.Expect(rule.Cases(log)).To(BeEmpty(), "idle history %d", i)
			}
		})
	}
}

func TestSpotsTellFaultsApart(t *testing.T) {
	for want, log := range map[string]Log{
		"resume":               story(acked(op.Finalize), acked(op.Resume), Listed{"a"}),
		"status after archive": story(acked(op.Finalize), acked(op.Archive), Listed{"a"}, status(false, false)),
		"listed after delete":  story(acked(op.Delete), Listed{"a"}),
		"Error: write EPIPE":   {BackendStop{}, Output{backend, "Error: write EPIPE"}},
		"the ledger":           {Copy{Text: odd, Place: "the artifacts"}, Copy{Text: odd, Place: "the ledger", Found: []string{"w3 changed"}}},
	} {
		NewWithT(t).Expect(Judge(log)).To(ConsistOf(HaveField("Spot", want)))
	}
}

func TestUpholdNeedsACaseInThePresentRow(t *testing.T) {
	g, earlier := NewWithT(t), Log{RowBoundary{}, Review{Size: 3, Recorded: 1}, RowBoundary{}}
	g.Expect(earlier[:2]).NotTo(Uphold(AllOrNothing))
	g.Expect(append(earlier, Review{Size: 3})).To(Uphold(AllOrNothing))
	g.Expect(func() { _, _ = Uphold(AllOrNothing).Match(earlier) }).To(PanicWith(BeAssignableToTypeOf(Unexercised{})))
}

func TestTheLastReviewMayFinalizeItsSession(t *testing.T) {
	g := NewWithT(t)
	g.Expect(Judge(story(LastPhaseWork{"a"}, status(true, false)))).To(BeEmpty())
	g.Expect(Judge(story(LastPhaseWork{"a"}, status(false, false)))).To(BeEmpty())
	g.Expect(Judge(story(LastPhaseWork{"b"}, status(true, false)))).NotTo(BeEmpty())
}

func TestALostSettingNamesItsStepAndBothValues(t *testing.T) {
	NewWithT(t).Expect(Judge(story(StepBegan{2}, saved("abc", true), reads("")))).To(
		ConsistOf(HaveField("Observed", `in step 2, "abc" was saved, but then the setting reads as ""`)))
}
