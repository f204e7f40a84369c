package bind

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// visit is a booted stack, and the one session on it that proofs and searches share.
type visit struct {
	*thoth.App
	ctx     context.Context
	session *thoth.Session
	// reached holds the stored state at the start of each phase that the session has been to.
	reached map[thoth.Phase]thoth.Checkpoint
	// started is from before the session's agent was started, and running is the session that start_session made.
	started thoth.Mark
	running *thoth.Session
	// searching is set under --fix, where a binding that a proof leans on may not have been found yet.
	searching bool
	caveat
}

// caveat is what a proof that has passed has to add.
type caveat struct {
	said string
	// warns marks a weakness. With doubts too, the binding may well be wrong, so --fix does not take it.
	warns, doubts bool
}

func (v *visit) doubt(text string) { v.caveat = caveat{said: text, warns: true, doubts: true} }

// begin makes a new session the visit's.
func (v *visit) begin(session *thoth.Session) {
	v.reached = map[thoth.Phase]thoth.Checkpoint{thoth.FirstPhase: v.Checkpoint(v.ctx)}
	v.session = session
}

// at puts the stored state at the start of a phase, under the running backend.
func (v *visit) at(phase thoth.Phase) *thoth.Session {
	if v.reached == nil {
		v.begin(v.NewSession(v.ctx))
	}
	phase = max(phase, thoth.FirstPhase)
	for from := phase; ; from-- {
		if start, known := v.reached[from]; known {
			start.Restore(v.ctx)
			break
		}
	}
	if _, known := v.reached[phase]; !known {
		v.session.Reach(v.ctx, phase)
		v.reached[phase] = v.Checkpoint(v.ctx)
	}
	return v.session
}

// anew is at, under a new backend, which has no agent and remembers nothing.
func (v *visit) anew(phase thoth.Phase) *thoth.Session {
	v.at(phase)
	v.RestartBackend(v.ctx)
	return v.session
}

func (v *visit) provesStack(op.Name) { v.said = "seeded, and the backend answers" }

func (v *visit) provesIsolation(op.Name) {
	cutOff, how := v.Isolation(v.ctx)
	v.said, v.warns = how, !cutOff
}

func (v *visit) provesCreation(name op.Name) {
	first, second := v.NewSession(v.ctx), v.NewSession(v.ctx)
	thoth.Prove(first.ID != second.ID, v.Op(name).Key()+".read.session", "two new sessions both read as %q", first.ID)
	v.Checkpoint(v.ctx) // That proves the session to be stored.
	if v.Storage == "files" && !strings.Contains(v.state().since(nil), second.ID) {
		v.doubt("the id that it reads is nowhere in the state folders")
	}
}

func (v *visit) provesStart(op.Name) {
	mark := v.Mark(v.ctx)
	v.running = v.StartSession(v.ctx)
	if _, lacks := v.Profile.Lacks[profile.Ollama]; lacks && len(mark.Calls(v.ctx, probe.ByBackend, "ollama")) > 0 {
		v.said, v.warns = "it ensures ollama, which lacks denies, so 4.5 is skipped; bind ollama to this request instead", true
	}
}

// provesCommand and provesRoute set the scene for the proof that a scenario's control makes.
func (v *visit) provesCommand(name op.Name) { v.at(v.Op(name).HomePhase()).ProveWorks(v.ctx, name) }

func (v *visit) provesRoute(name op.Name) { v.anew(v.Op(name).HomePhase()).ProveWorks(v.ctx, name) }

func (v *visit) provesPhaseList(name op.Name) {
	reply := v.Op(name).Do(v.ctx)
	if len(reply.List("ids")) != int(thoth.LastPhase) || len(reply.List("names")) != int(thoth.LastPhase) {
		reply.Blame("ids and names should each read as the eight phases")
	}
}

// provesQuery is for the routes that pass one call on to tht.
func (v *visit) provesQuery(name op.Name) {
	route := v.anew(v.Op(name).HomePhase()).Op(name)
	v.said = fmt.Sprintf("the tht shim caught %q", route.ThtWords())
	switch failed := route.Answered(v.ctx, probe.Outage); {
	case failed.OK && name == op.Search:
		v.said = "this succeeds even when tht fails; unless the route rightly does without its search, say under ok what success is"
		v.warns = true
	case failed.OK:
		failed.Blame("the profile takes this for a success though tht failed; say under ok what success is")
	case name == op.Ollama && !failed.Has("detail"):
		v.doubt("it reads no detail from a failure")
	}
	route.Do(v.ctx)
}

// undoing takes back the settings that it saves: one may be the model, and the backend may keep a copy.
func (v *visit) undoing(saves func()) {
	defer v.RestartBackend(v.ctx)
	defer v.Checkpoint(v.ctx).Restore(v.ctx)
	saves()
}

func (v *visit) provesSetting(name op.Name) {
	v.undoing(func() {
		before := v.state()
		v.ProveWorks(v.ctx, name)
		if name == op.SaveSetting && v.Storage == "files" && len(evidence.Nonces(v.state().since(before))) == 0 {
			v.doubt("the text is then in no state folder; if the target keeps its settings elsewhere, list that under stack.state")
		}
	})
}

func (v *visit) provesResume(name op.Name) {
	session := v.anew(thoth.FirstPhase)
	mark := v.Mark(v.ctx)
	first := session.Resume(v.ctx).Must()
	session.AwaitRun(v.ctx, mark, name)
	if again := session.Resume(v.ctx); again.OK && session.Running(mark) == session.Pi {
		again.AlreadyActive(first)
	}
}

func (v *visit) provesRuntime(op.Name) {
	session := v.anew(thoth.FirstPhase)
	v.started = v.Mark(v.ctx)
	session.Start(v.ctx)
	v.said = "the pi shim is in the path, and Pi " + v.PiVersion(v.ctx) + " asks the scripted model"
}

func (v *visit) provesConfigure(key op.Name) {
	command, sent := v.Profile.Configure.Model, v.started.Commands(v.ctx)
	if key == "configure.thinking" {
		command = v.Profile.Configure.Thinking
	}
	thoth.Prove(slices.Contains(sent, command), string(key), "the backend never sent Pi %s, only %q", command, sent)
}

func (v *visit) provesEvents(op.Name) { v.session.Publish(v.ctx, 1) }

func (v *visit) provesGate(op.Name) {
	own := without(`^(read|bash|edit|write|grep|find|ls)$`, v.started.Tools(v.ctx))
	thoth.Prove(len(own) > 0, "stack",
		"Pi loaded no gate extension: it offers only its own tools; it must start in the folder that holds .pi/extensions")
	v.said = fmt.Sprintf("Pi loaded it, with %d tools", len(own))
}

func (v *visit) provesRunEnd(op.Name) { v.session.EndRunOn(v.ctx, v.session.Publish(v.ctx, 1)) }

func (v *visit) provesPrompt(op.Name) { v.session.Prompt(v.ctx) }

func (v *visit) provesFirstPhase(name op.Name) {
	phase := v.at(thoth.FirstPhase).Phase(v.ctx)
	thoth.Prove(phase == thoth.FirstPhase, v.Op(name).Key(), "a new session's phase reads as %s", phase)
}

func (v *visit) provesCompletion(op.Name) { v.at(thoth.LastPhase) }

func (v *visit) provesEnd(op.Name) {
	v.at(thoth.Finished)
	thoth.Prove(v.at(thoth.LastPhase).Phase(v.ctx) == thoth.LastPhase, "stack.state",
		"restoring the state folders and the database did not bring the session back to F8")
}

// provesTool calls one of the gate extension's tools in its phase.
func (v *visit) provesTool(tool op.Name) {
	if !v.session.Idle(v.ctx) { // The tool before has killed Pi, or left it stuck.
		v.RestartBackend(v.ctx)
	}
	if tool == op.CloseEmptyPhase {
		v.at(emptyPhase).Op(tool).In(emptyPhase).With("advance", true).Do(v.ctx)
		if v.session.Phase(v.ctx) == emptyPhase { // Whether it should have moved on is for a check to judge.
			v.doubt("the session is still at F2")
		}
		return
	}
	phase := v.Op(tool).HomePhase()
	session, before := v.at(phase), fmt.Sprint(v.StateFiles(v.ctx))
	// A ledger binding that does not work has a line of its own, and the rest of this proof can do without it.
	var ledger history.Ledger
	decides := (tool == op.ReviewerDecide || tool == op.ReviewerSchemaLinking) && !v.searching &&
		thoth.Catch(func() { ledger = session.Ledger(v.ctx) }) == nil && (phase == thoth.FirstPhase || len(ledger.Entries) > 0)
	switch reply := session.Op(tool).In(phase).With("advance", false).Do(v.ctx); {
	case reply.Tool.Dialogs == 0 && fmt.Sprint(v.StateFiles(v.ctx)) == before:
		reply.Blame("the tool neither asked the reviewer nor stored anything")
	case decides && session.Ledger(v.ctx).Decisions == ledger.Decisions:
		reply.Blame("the tool recorded nothing that the ledger binding reads as a decision")
	case reply.Tool.Dialogs > 0:
		v.said = "its dialog was shown and answered"
	}
}

func (v *visit) provesDelete(name op.Name) {
	v.provesRoute(name)
	if v.session.Op(op.Status).Try(v.ctx).OK && strings.Contains(v.state().since(nil), v.session.Question) {
		v.doubt("the session is still there")
	}
}

func (v *visit) provesReopen(name op.Name) {
	v.at(thoth.ParsePhase(v.Profile.Reopen.To)+2).ProveWorks(v.ctx, name)
}

func (v *visit) provesArtifacts(name op.Name) {
	artifacts := v.at(thoth.LastPhase).Artifacts(v.ctx)
	thoth.Prove(len(artifacts) > 0, v.Op(name).Key(),
		"no artifact is found after seven phases; either this binding misses them, or complete_phase leaves none on %s storage", v.Storage)
	v.said = fmt.Sprint(len(artifacts), " artifacts at F8")
	if strings.Contains(fmt.Sprint(artifacts), "phase_approved") {
		v.doubt("it seems to read the ledger too, which is no artifact")
	}
}

// reopened takes the session to the last phase and reopens the one before, which leaves the ledger with one reopening.
func (v *visit) reopened() { v.at(thoth.LastPhase).Op(op.Reopen).In(thoth.LastPhase - 1).Do(v.ctx) }

func (v *visit) provesLedger(name op.Name) {
	entries := len(v.at(thoth.LastPhase).Ledger(v.ctx).Entries)
	thoth.Prove(entries > 0, v.Op(name).Key(), "after seven phases the ledger reads as empty")
	v.said = fmt.Sprint(entries, " entries at F8")
	if thoth.Catch(v.reopened) != nil {
		return // Reopen has a line of its own.
	}
	if ledger := v.session.Ledger(v.ctx); ledger.Reopenings != 1 || len(ledger.Entries)-ledger.Decisions < int(thoth.LastPhase) {
		v.doubt(fmt.Sprintf("after seven approvals and one reopening it reads %d entries, %d decisions and %d reopenings",
			len(ledger.Entries), ledger.Decisions, ledger.Reopenings))
	}
}
