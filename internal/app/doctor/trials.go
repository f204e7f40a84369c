package doctor

import (
	"context"
	"fmt"
	"slices"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// trial tries one binding. It asks only that the binding works, so that a defect of the target passes.
type trial struct {
	name string
	// after names the trials that must have worked.
	after string
	// A trial either runs verbs of its own, or rehearses the scene of a check.
	run   func(context.Context, *visit)
	scene string
	// shows is what a scene that works has shown.
	shows string
	// part is the optional part that it needs, and optional lets the profile leave the operation out.
	part     string
	optional bool
}

// visit is the state that trials hand on to each other.
type visit struct {
	*thoth.App
	session *thoth.Session
	since   thoth.Mark
	// said is what the last trial has to add to its line.
	said  string
	warns bool
}

// storedTrials start the stack, and try what depends on the storage.
func storedTrials() []trial {
	return []trial{
		{name: "stack", run: func(ctx context.Context, v *visit) {
			v.Boot(ctx)
			v.said = "seeded, and the backend answers"
		}},
		{name: "isolation", run: func(ctx context.Context, v *visit) {
			cutOff, how := v.Isolation(ctx)
			v.said, v.warns = how, !cutOff
		}},
		{name: "create_session", run: func(ctx context.Context, v *visit) { v.session = v.NewSession(ctx) }},
		{name: "load_session", after: "create_session", run: func(ctx context.Context, v *visit) { v.session.Do(ctx, "load_session", nil) }},
		{name: "current_phase", after: "create_session", run: func(ctx context.Context, v *visit) {
			phase := v.session.Phase(ctx)
			thoth.Prove(phase == thoth.FirstPhase, v.Key("current_phase"), "a new session's phase reads as %s", phase)
		}},
		{name: "status", after: "create_session", run: func(ctx context.Context, v *visit) {
			if reply := v.session.Do(ctx, "status", nil); reply.Flag("finalized") || reply.Flag("archived") {
				reply.Blame("a new session reads as finalized or archived")
			}
		}},
		{name: "complete_phase", after: "current_phase", run: func(ctx context.Context, v *visit) { v.session.Reach(ctx, thoth.LastPhase) }},
		{name: "end_of_workflow", after: "complete_phase", run: func(ctx context.Context, v *visit) { v.NewSession(ctx).Reach(ctx, thoth.Finished) }},
		{name: "ledger", after: "complete_phase", run: func(ctx context.Context, v *visit) {
			entries := len(v.session.Ledger(ctx).Entries)
			thoth.Prove(entries > 0, v.Key("ledger"), "after seven phases the ledger reads as empty")
			v.said = fmt.Sprint(entries, " entries at F8")
		}},
		{name: "artifacts", after: "complete_phase", run: func(ctx context.Context, v *visit) {
			artifacts := len(v.session.Artifacts(ctx))
			thoth.Prove(artifacts > 0, v.Key("artifacts"), "no artifact is found after seven phases; either this binding misses them, or complete_phase leaves none on %s storage", v.Storage)
			v.said = fmt.Sprint(artifacts, " artifacts at F8")
		}},
		{name: "reopen", after: "complete_phase", run: func(ctx context.Context, v *visit) {
			to := thoth.ParsePhase(v.Profile.Reopen.To)
			if reply := v.session.Do(ctx, "reopen", thoth.In(to)); v.session.Phase(ctx) != to {
				reply.Blame("the session is not at " + to.String() + " after")
			}
		}},
		{name: "finalize", after: "status end_of_workflow", run: func(ctx context.Context, v *visit) { v.NewSession(ctx).Finalize(ctx) }},
		{name: "save_setting", run: func(ctx context.Context, v *visit) {
			// The setting may be one that later trials depend on, such as the model, and the backend may keep a copy.
			before := v.Checkpoint(ctx)
			v.Do(ctx, "save_setting", thoth.With{"text": thoth.Marker("setting")})
			before.Restore(ctx)
			v.RestartBackend(ctx)
		}},
		{name: "mark_archived", after: "status", run: func(ctx context.Context, v *visit) {
			v.NewSession(ctx).Change(ctx, "mark_archived", "archived", true)
		}},
	}
}

// liveTrials try the backend's routes, Pi and the gate.
func liveTrials() []trial {
	trials := []trial{{name: "phase_meta", run: func(ctx context.Context, v *visit) {
		if reply := v.Do(ctx, "phase_meta", nil); len(reply.List("ids")) != int(thoth.LastPhase) || len(reply.List("names")) != int(thoth.LastPhase) {
			reply.Blame("ids and names should each read as the eight phases")
		}
	}}}
	for _, route := range []string{"list_sessions", "ping", "preview", "search"} {
		trials = append(trials, trial{name: route, after: "create_session", optional: route != "list_sessions", run: func(ctx context.Context, v *visit) {
			v.session = v.SessionFor(ctx, route)
			if reply := v.TryAnswered(ctx, route, v.session.Values(nil), probe.Output{Exit: 1}); reply.OK {
				reply.Blame("the profile takes this for a success though tht failed; say under ok what success is")
			}
			v.session.Do(ctx, route, nil)
			v.said = fmt.Sprintf("the tht shim caught %q", v.CallOf(route))
		}})
	}
	trials = append(trials, agentTrials()...)
	for _, tool := range []string{
		"reviewer_select", "reviewer_decide", "reviewer_confirm", "reviewer_schema_linking", "reviewer_memory_promote",
		"rewrite_question", "write_schema_linking", "write_cte_sql", "write_final_sql", "close_empty_phase",
	} {
		after := "gate complete_phase ledger artifacts"
		if tool == "reviewer_memory_promote" {
			after += " end_of_workflow"
		}
		trials = append(trials, trial{name: tool, after: after, run: func(ctx context.Context, v *visit) { tryTool(ctx, v, tool) }})
	}
	return append(trials,
		trial{name: "events.run_end", after: "events", run: func(ctx context.Context, v *visit) { v.session.EndRunOn(ctx, v.session.Publish(ctx, 1)) }},
		trial{name: "prompt", after: "events.run_end", run: func(ctx context.Context, v *visit) { v.session.Prompt(ctx) }},
		trial{name: "archive", after: "status", run: func(ctx context.Context, v *visit) {
			v.session = v.NewSession(ctx)
			v.session.Change(ctx, "archive", "archived", true)
		}},
		trial{name: "unarchive", after: "archive", part: profile.Unarchive, run: func(ctx context.Context, v *visit) {
			v.session.Change(ctx, "unarchive", "archived", false)
		}},
	)
}

func agentTrials() []trial {
	sent := func(key string, command func(*visit) string) trial {
		return trial{name: key, after: "start_runtime", run: func(ctx context.Context, v *visit) {
			commands := v.since.Commands(ctx)
			thoth.Prove(slices.Contains(commands, command(v)), key, "the backend never sent Pi %s, only %q", command(v), commands)
		}}
	}
	return []trial{
		{name: "start_session", run: func(ctx context.Context, v *visit) { v.StartSession(ctx) }},
		{name: "resume", after: "create_session", run: func(ctx context.Context, v *visit) {
			session, mark := v.NewSession(ctx), v.Mark(ctx)
			first := session.Resume(ctx).Must()
			session.AwaitAgent(ctx, mark, "resume")
			if again := session.Resume(ctx); again.OK && len(mark.StartedPis(ctx)) == 1 {
				again.AlreadyActive(first)
			}
		}},
		{name: "start_runtime", after: "create_session", run: func(ctx context.Context, v *visit) {
			v.session, v.since = v.NewSession(ctx), v.Mark(ctx)
			v.session.Start(ctx)
			v.said = "the pi shim is in the path, and Pi " + v.PiVersion(ctx) + " asks the scripted model"
		}},
		sent("configure.model", func(v *visit) string { return v.Profile.Configure.Model }),
		sent("configure.thinking", func(v *visit) string { return v.Profile.Configure.Thinking }),
		{name: "events", after: "start_runtime", run: func(ctx context.Context, v *visit) { v.session.Publish(ctx, 1) }},
		{name: "gate", after: "events", run: func(ctx context.Context, v *visit) {
			own := slices.DeleteFunc(slices.Clone(v.since.Tools(ctx)), func(tool string) bool {
				return slices.Contains([]string{"read", "bash", "edit", "write", "grep", "find", "ls"}, tool)
			})
			thoth.Prove(len(own) > 0, "stack", "Pi loaded no gate: it offers only its own tools; it must start in the folder that holds .pi/extensions")
			v.said = fmt.Sprintf("Pi loaded it, with %d tools", len(own))
		}},
	}
}

// tryTool calls a gate tool in its phase, and puts the session back.
func tryTool(ctx context.Context, v *visit, tool string) {
	defer v.Checkpoint(ctx).Restore(ctx)
	phase := v.HomePhase(tool)
	if tool == "close_empty_phase" {
		phase = 2
	}
	v.session.Reach(ctx, phase)
	state := func() string { return fmt.Sprint(v.session.Ledger(ctx), v.session.Artifacts(ctx)) }
	before, decisions := state(), v.session.Ledger(ctx).Decisions
	reply := v.session.Do(ctx, tool, thoth.In(phase).With("advance", false))
	switch {
	case tool == "close_empty_phase":
		// Whether that advanced is for 2.2 to judge.
	case reply.Tool.Gates == 0 && state() == before:
		reply.Blame("the tool neither asked the reviewer nor stored anything")
	case (tool == "reviewer_decide" || tool == "reviewer_schema_linking") && v.session.Ledger(ctx).Decisions == decisions:
		reply.Blame("the tool recorded nothing that the ledger binding reads as a decision")
	case reply.Tool.Gates > 0:
		v.said = "its gate was shown and answered"
	}
}

// storedSceneTrials rehearse the checks whose scenes depend on the storage.
func storedSceneTrials() []trial {
	return []trial{
		{name: "tracing", after: "reopen ledger artifacts load_session", scene: "5.1/crash-at-every-write", shows: "ptrace works, and a reopen was killed before each of its writes"},
		{name: "add_batch", after: "ledger", part: profile.BatchCommand, scene: "5.2/bad-last-item"},
		{name: "docs", after: "create_session save_setting", scene: "6.1/obsolete-claims-gone"},
	}
}

// sceneTrials try the rest of the profile, each part by the check that leans on it most.
func sceneTrials() []trial {
	return append(storedSceneTrials(), []trial{
		{name: "ollama", part: profile.Ollama, scene: "4.5/valid-json-is-ok"},
		{name: "workspaces", after: "start_session list_sessions ping preview search", scene: "4.3/valid-workspaces-work"},
		{name: "cli", after: "list_sessions ping preview archive", scene: "G2/json-is-alone"},
		{name: "calls.fail_session", after: "start_session", scene: "6.4/no-password-in-log"},
		{name: "protected", after: "start_runtime complete_phase", scene: "5.3/reads-allowed"},
		{name: "workflow", scene: "2.2/skill-names-the-gates"},
		{name: "workflow.revoke", after: "workflow reviewer_schema_linking", scene: "2.2/allowlist-drives-gate"},
		{name: "page", after: "create_session phase_meta", scene: "2.1/labels-name-the-phases"},
		{name: "workflow_meta", after: "page", part: profile.WorkflowMeta, scene: "2.1/route-agrees-with-tht"},
		{name: "replay", after: "page", part: profile.ReplayServer, scene: "6.3/api-calls-get-json"},
		{name: "lint", scene: "6.2/tests-are-clean"},
		{name: "lint.pre_commit", after: "lint", part: profile.PreCommit, scene: "6.2/pre-commit-refuses"},
	}...)
}
