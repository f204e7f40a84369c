package bind

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/catalog"
)

// trial tries one binding. It asks only that the binding works, so that a defect of the target passes.
type trial struct {
	name string
	// after names the trials that must have worked.
	after []string
	// lane is shared by the trials that hand a visit on. One with none has a visit of its own.
	lane string
	// A trial either runs verbs of its own, or rehearses the scene of a check.
	run   func(context.Context, *visit)
	scene catalog.Check
	// shows is what a scene that works has shown.
	shows string
	// part is the optional part that it needs, and optional lets the profile leave the operation out.
	part     string
	optional bool
}

// visit is the state that trials hand on to each other.
type visit struct {
	*thoth.App
	booted  bool
	session *thoth.Session
	since   thoth.Mark
	// resumed is set once resume has started the session's agent.
	resumed bool
	// said is what the last trial has to add to its line.
	said  string
	warns bool
}

func inLane(lane string, trials []trial) []trial {
	for i := range trials {
		trials[i].lane = lane
	}
	return trials
}

// storedTrials start the stack, and try what depends on the storage.
func storedTrials() []trial {
	return []trial{
		{name: "stack", run: func(_ context.Context, v *visit) { v.said = "seeded, and the backend answers" }},
		{name: "isolation", run: func(ctx context.Context, v *visit) {
			cutOff, how := v.Isolation(ctx)
			v.said, v.warns = how, !cutOff
		}},
		{name: "create_session", run: func(ctx context.Context, v *visit) { v.session = v.NewSession(ctx) }},
		{name: "load_session", after: []string{"create_session"}, run: func(ctx context.Context, v *visit) { v.session.Op(op.LoadSession).Do(ctx) }},
		{name: "current_phase", after: []string{"create_session"}, run: func(ctx context.Context, v *visit) {
			phase := v.session.Phase(ctx)
			thoth.Prove(phase == thoth.FirstPhase, v.Op(op.CurrentPhase).Key(), "a new session's phase reads as %s", phase)
		}},
		{name: "status", after: []string{"create_session"}, run: func(ctx context.Context, v *visit) {
			if reply := v.session.Op(op.Status).Do(ctx); reply.Flag("finalized") || reply.Flag("archived") {
				reply.Blame("a new session reads as finalized or archived")
			}
		}},
		{name: "complete_phase", after: []string{"current_phase"}, run: func(ctx context.Context, v *visit) { v.session.Reach(ctx, thoth.LastPhase) }},
		{name: "end_of_workflow", after: []string{"complete_phase"}, run: func(ctx context.Context, v *visit) {
			atLast := v.Checkpoint(ctx)
			err := thoth.Catch(func() { v.session.Reach(ctx, thoth.Finished) })
			if atLast.Restore(ctx); err != nil {
				panic(err)
			}
			thoth.Prove(v.session.Phase(ctx) == thoth.LastPhase, "stack.state", "restoring the state folders and the database did not bring the session back to F8")
		}},
		{name: "ledger", after: []string{"complete_phase"}, run: func(ctx context.Context, v *visit) {
			entries := len(v.session.Ledger(ctx).Entries)
			thoth.Prove(entries > 0, v.Op(op.Ledger).Key(), "after seven phases the ledger reads as empty")
			v.said = fmt.Sprint(entries, " entries at F8")
		}},
		{name: "artifacts", after: []string{"complete_phase"}, run: func(ctx context.Context, v *visit) {
			artifacts := len(v.session.Artifacts(ctx))
			thoth.Prove(artifacts > 0, v.Op(op.Artifacts).Key(), "no artifact is found after seven phases; either this binding misses them, or complete_phase leaves none on %s storage", v.Storage)
			v.said = fmt.Sprint(artifacts, " artifacts at F8")
		}},
		{name: "reopen", after: []string{"complete_phase"}, run: func(ctx context.Context, v *visit) {
			to := thoth.ParsePhase(v.Profile.Reopen.To)
			if reply := v.session.Op(op.Reopen).In(to).Do(ctx); v.session.Phase(ctx) != to {
				reply.Blame("the session is not at " + to.String() + " after")
			}
		}},
		{name: "finalize", after: []string{"status", "end_of_workflow"}, run: func(ctx context.Context, v *visit) { v.NewSession(ctx).Finalize(ctx) }},
		{name: "save_setting", run: func(ctx context.Context, v *visit) {
			// The setting may be one that later trials depend on, such as the model, and the backend may keep a copy.
			before := v.Checkpoint(ctx)
			v.Op(op.SaveSetting).With("text", thoth.Marker("setting")).Do(ctx)
			before.Restore(ctx)
			v.RestartBackend(ctx)
		}},
		{name: "mark_archived", after: []string{"status"}, run: func(ctx context.Context, v *visit) {
			v.NewSession(ctx).Op(op.MarkArchived).Sets(ctx, "archived", true)
		}},
	}
}

func startTrials() []trial {
	return []trial{{name: "start_session", run: func(ctx context.Context, v *visit) { v.StartSession(ctx) }}}
}

// routeTrials try the routes that start no Pi.
func routeTrials() []trial {
	trials := []trial{{name: "phase_meta", run: func(ctx context.Context, v *visit) {
		if reply := v.Op(op.PhaseMeta).Do(ctx); len(reply.List("ids")) != int(thoth.LastPhase) || len(reply.List("names")) != int(thoth.LastPhase) {
			reply.Blame("ids and names should each read as the eight phases")
		}
	}}}
	for _, name := range []op.Name{op.ListSessions, op.Ping, op.Preview, op.Search} {
		trials = append(trials, trial{name: string(name), after: []string{"create_session"}, optional: name != op.ListSessions, run: func(ctx context.Context, v *visit) {
			v.session = v.NewSession(ctx).ReadyFor(ctx, name)
			route := v.session.Op(name)
			v.said = fmt.Sprintf("the tht shim caught %q", route.ThtWords())
			if reply := route.Answered(ctx, probe.Output{Exit: 1}); reply.OK && name == op.Search {
				v.said, v.warns = "this succeeds even when tht fails; unless the route rightly does without its search, say under ok what success is", true
			} else if reply.OK {
				reply.Blame("the profile takes this for a success though tht failed; say under ok what success is")
			}
			route.Do(ctx)
		}})
	}
	return append(trials,
		trial{name: "archive", after: []string{"status"}, run: func(ctx context.Context, v *visit) {
			v.session = v.NewSession(ctx)
			v.session.Op(op.Archive).Sets(ctx, "archived", true)
		}},
		trial{name: "unarchive", after: []string{"archive"}, part: profile.Unarchive, run: func(ctx context.Context, v *visit) {
			v.session.Op(op.Unarchive).Sets(ctx, "archived", false)
		}},
		scenarioTrial(op.Delete, "status", tryDelete),
		scenarioTrial(op.ReadSetting, "save_setting", tryReadSetting),
	)
}

// toolTrials go on with the agent that agentTrials have started.
func toolTrials() (trials []trial) {
	for _, tool := range []op.Name{
		op.ReviewerSelect, op.ReviewerDecide, op.ReviewerConfirm, op.ReviewerSchemaLinking, op.ReviewerMemoryPromote,
		op.RewriteQuestion, op.WriteSchemaLinking, op.WriteCTESQL, op.WriteFinalSQL, op.CloseEmptyPhase,
	} {
		trials = append(trials, trial{name: string(tool), after: []string{"gate"}, run: func(ctx context.Context, v *visit) { tryTool(ctx, v, tool) }})
	}
	return append(trials,
		trial{name: "events.run_end", after: []string{"events"}, run: func(ctx context.Context, v *visit) { v.session.EndRunOn(ctx, v.session.Publish(ctx, 1)) }},
		trial{name: "prompt", after: []string{"events.run_end"}, run: func(ctx context.Context, v *visit) { v.session.Prompt(ctx) }},
	)
}

func agentTrials() []trial {
	sent := func(key string, command func(*visit) string) trial {
		return trial{name: key, after: []string{"start_runtime"}, run: func(ctx context.Context, v *visit) {
			commands := v.since.Commands(ctx)
			thoth.Prove(slices.Contains(commands, command(v)), key, "the backend never sent Pi %s, only %q", command(v), commands)
		}}
	}
	return []trial{
		{name: "resume", after: []string{"create_session"}, run: func(ctx context.Context, v *visit) {
			session, mark := v.NewSession(ctx), v.Mark(ctx)
			first := session.Resume(ctx).Must()
			session.AwaitRun(ctx, mark, op.Resume)
			v.session, v.since, v.resumed = session, mark, true
			if again := session.Resume(ctx); again.OK && session.Running(mark) == session.Pi {
				again.AlreadyActive(first)
			}
		}},
		{name: "start_runtime", after: []string{"create_session"}, run: func(ctx context.Context, v *visit) {
			if !v.resumed || !startsByResuming(v.Profile) {
				v.session, v.since = v.NewSession(ctx), v.Mark(ctx)
				v.session.Start(ctx)
			}
			v.said = "the pi shim is in the path, and Pi " + v.PiVersion(ctx) + " asks the scripted model"
		}},
		sent("configure.model", func(v *visit) string { return v.Profile.Configure.Model }),
		sent("configure.thinking", func(v *visit) string { return v.Profile.Configure.Thinking }),
		{name: "events", after: []string{"start_runtime"}, run: func(ctx context.Context, v *visit) { v.session.Publish(ctx, 1) }},
		{name: "gate", after: []string{"events"}, run: func(ctx context.Context, v *visit) {
			own := slices.DeleteFunc(slices.Clone(v.since.Tools(ctx)), func(tool string) bool {
				return slices.Contains([]string{"read", "bash", "edit", "write", "grep", "find", "ls"}, tool)
			})
			thoth.Prove(len(own) > 0, "stack", "Pi loaded no gate extension: it offers only its own tools; it must start in the folder that holds .pi/extensions")
			v.said = fmt.Sprintf("Pi loaded it, with %d tools", len(own))
		}},
	}
}

// startsByResuming reports whether start_runtime is resume's request, so that one Pi does for both trials.
func startsByResuming(p *profile.Profile) bool {
	start, _ := p.Operation(string(op.StartRuntime), "files")
	resume, _ := p.Operation(string(op.Resume), "files")
	start.Basis, resume.Basis, resume.Read = "", "", nil
	return start.Use == string(op.Resume) || reflect.DeepEqual(start, resume)
}

// tryTool calls one of the gate extension's tools in its phase, and puts the session back.
func tryTool(ctx context.Context, v *visit, tool op.Name) {
	if !v.session.Idle(ctx) { // The tool before has killed Pi, or left it stuck.
		v.RestartBackend(ctx)
	}
	defer v.Checkpoint(ctx).Restore(ctx)
	phase := v.Op(tool).HomePhase()
	if tool == op.CloseEmptyPhase {
		phase = 2
	}
	if phase > thoth.FirstPhase {
		v.session.Reach(ctx, phase)
	}
	state := func() string { return fmt.Sprint(v.StateFiles(ctx)) }
	// A ledger binding that does not work has a trial of its own, and the rest of this one can do without it.
	var ledger thoth.Ledger
	hasLedger := thoth.Catch(func() { ledger = v.session.Ledger(ctx) }) == nil && (phase == thoth.FirstPhase || len(ledger.Entries) > 0)
	before := state()
	reply := v.session.Op(tool).In(phase).With("advance", false).Do(ctx)
	switch {
	case tool == op.CloseEmptyPhase:
		// Whether that advanced is for a check to judge.
	case reply.Tool.Dialogs == 0 && state() == before:
		reply.Blame("the tool neither asked the reviewer nor stored anything")
	case (tool == op.ReviewerDecide || tool == op.ReviewerSchemaLinking) && hasLedger && v.session.Ledger(ctx).Decisions == ledger.Decisions:
		reply.Blame("the tool recorded nothing that the ledger binding reads as a decision")
	case reply.Tool.Dialogs > 0:
		v.said = "its dialog was shown and answered"
	}
}

// sceneTrials try the rest of the profile, each part by the check that its suite has chosen for that.
func sceneTrials(suite spec.Suite) (trials []trial) {
	for _, finding := range suite.Findings() {
		for _, check := range finding.Checks {
			if own := suite.Trial(check.ID); own.Name != "" {
				trials = append(trials, trial{name: own.Name, after: own.After, scene: check, shows: own.Shows, part: check.Part})
				if suite.Cases([]catalog.Check{check}, []string{"files"}, 1)[0].Browser {
					trials[len(trials)-1].lane = "browser" // One worker, so that there is one browser.
				}
			}
		}
	}
	return trials
}
