package bind

import (
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/internal/catalog"
)

// row is all that is known of one binding. Its name is that of doctor's line, and mostly of an operation.
type row struct {
	name op.Name
	// needs names the rows that must have worked. They come earlier in the table.
	needs []op.Name
	// proof raises an error unless the binding works. It asks no more than that, so that a defect of the target passes.
	// Doctor runs it on the profile's binding, and --fix on each candidate. Shows says what it has then shown.
	proof func(*visit, op.Name)
	shows string
	// find comes up with candidates. Those of a row without it are a by-product of another row's search.
	find func(*learner)
	// route is how the operation's route tends to look, as "METHODS path" with each parameter a colon. Init goes by it.
	route string

	// lane is shared by the rows that doctor proves in turn, on one stack. A row without one has no line of its own,
	// since a tool's call or a check's scene covers it.
	lane string
	// scene is the check that doctor rehearses in place of a proof.
	scene catalog.Check
	// part is the optional part that the row needs, and optional lets the profile leave the operation out.
	part     string
	optional bool
}

// The lanes. The rows of stored state are proved on Postgres too.
const (
	storedLane = "stored"
	routeLane  = "routes"
	agentLane  = "agent"
	sceneLane  = "scenes"
)

func after(names ...op.Name) []op.Name { return names }

// table lists the bindings in the order in which they are searched for, and shown.
func table() []row {
	const passesOn = "it made its tht call, and fails when that does"
	session := after(op.CreateSession)
	rows := []row{
		{name: "stack", lane: storedLane, proof: (*visit).provesStack},
		{name: "isolation", lane: storedLane, proof: (*visit).provesIsolation},
		{name: op.CreateSession, lane: storedLane, find: (*learner).findCreation,
			proof: (*visit).provesCreation, shows: "it stored two sessions, with an id each"},
		{name: op.StartSession, lane: routeLane, route: `POST /sessions?(/new|/start)?`, find: (*learner).findStartSuccess,
			proof: (*visit).provesStart, shows: "it stored the question, and set an agent running"},
		{name: op.WorkflowMeta, route: `GET /(workflow|phases?)(/meta)?`, find: (*learner).findWorkflowMeta,
			proof: (*visit).provesPhaseList, shows: "it lists the eight phases"},
		{name: op.PhaseMeta, lane: routeLane, find: (*learner).findPhaseMeta,
			proof: (*visit).provesPhaseList, shows: "it lists the eight phases"},
		{name: op.ListSessions, needs: session, lane: routeLane, route: `GET /sessions`,
			find: (*learner).findList, proof: (*visit).provesQuery, shows: passesOn},
		{name: op.Search, needs: session, lane: routeLane, optional: true, route: `GET|POST /search([/-]pack)?`,
			find: (*learner).findSearch, proof: (*visit).provesQuery, shows: "it made its tht call"},
		{name: op.Ollama, route: `GET|POST /ollama([/-]ensure)?`,
			find: (*learner).findOllama, proof: (*visit).provesQuery, shows: passesOn},
		{name: op.Ping, needs: session, lane: routeLane, optional: true,
			route: `GET|POST /((db|dwh|warehouse)[/-](ping|health)|(health|ping)/(db|dwh|warehouse))`,
			find:  (*learner).findPing, proof: (*visit).provesQuery, shows: passesOn},
		{name: op.SaveSetting, lane: storedLane, route: `PUT|POST|PATCH /(settings|preferences)`,
			find: (*learner).findSaveSetting, proof: (*visit).provesSetting, shows: "the text was then in the stored state"},
		{name: op.ReadSetting, needs: after(op.SaveSetting), lane: routeLane, optional: true, find: (*learner).findReadSetting,
			proof: (*visit).provesSetting, shows: "it read what had just been saved"},

		{name: op.Resume, needs: session, lane: agentLane, route: `POST|PUT /sessions?/:/resume`, find: (*learner).findResume,
			proof: (*visit).provesResume, shows: "it started a Pi, and said the second time that one was active"},
		{name: op.LoadSession, needs: session, lane: storedLane,
			proof: (*visit).provesCommand, shows: "the backend makes this call when it resumes a session"},
		{name: op.StartRuntime, needs: session, lane: agentLane, proof: (*visit).provesRuntime, shows: "the agent then asked the model"},
		{name: "configure.model", needs: after(op.StartRuntime), lane: agentLane, proof: (*visit).provesConfigure},
		{name: "configure.thinking", needs: after(op.StartRuntime), lane: agentLane, proof: (*visit).provesConfigure},
		{name: op.Events, needs: after(op.StartRuntime), lane: agentLane, find: (*learner).findEvents,
			route: `GET /sessions?/:/(events|stream|sse)`,
			proof: (*visit).provesEvents, shows: "what the agent said arrived on it"},
		{name: "gate", needs: after(op.Events), lane: agentLane, proof: (*visit).provesGate},
		{name: "events.run_end", needs: after(op.Events), lane: agentLane, find: (*learner).findRunEnd, proof: (*visit).provesRunEnd},
		{name: op.Prompt, needs: after("events.run_end"), lane: agentLane, route: `POST /sessions?/:/(steer|prompt|messages?|input)`,
			find: (*learner).findPrompt, proof: (*visit).provesPrompt, shows: "the agent then asked the model again"},
		{name: op.Answer, route: `POST /sessions?/:/(ui[-_]?)?(responses?|respond|answers?|reply)`, find: (*learner).findDialog},

		{name: op.CurrentPhase, needs: session, lane: storedLane, proof: (*visit).provesFirstPhase},
		{name: op.CompletePhase, needs: after(op.CurrentPhase), lane: storedLane, find: (*learner).findWorkflow,
			proof: (*visit).provesCompletion},
		{name: "end_of_workflow", needs: after(op.CompletePhase), lane: storedLane, proof: (*visit).provesEnd},
	}
	for _, tool := range []op.Name{
		op.ReviewerSelect, op.ReviewerDecide, op.ReviewerConfirm, op.ReviewerSchemaLinking, op.ReviewerMemoryPromote,
		op.RewriteQuestion, op.WriteSchemaLinking, op.WriteCTESQL, op.WriteFinalSQL, op.CloseEmptyPhase,
	} {
		rows = append(rows, row{name: tool, needs: after("gate"), lane: agentLane, proof: (*visit).provesTool, shows: "the tool did its work"})
	}
	return append(rows, []row{
		{name: op.Status, needs: session, lane: storedLane, find: (*learner).findStatus,
			proof: (*visit).provesCommand, shows: "it changed when the session was finalized, and when it was archived"},
		{name: op.Finalize, needs: after(op.Status, "end_of_workflow"), lane: storedLane,
			proof: (*visit).provesCommand, shows: "the session then read as finalized"},
		{name: op.MarkArchived, needs: after(op.Status), lane: storedLane,
			proof: (*visit).provesCommand, shows: "the session then read as archived"},
		{name: op.Archive, needs: after(op.Status), lane: routeLane, route: `POST|PUT|PATCH /sessions?/:/archive`,
			find: (*learner).findRemovals, proof: (*visit).provesRoute, shows: "the session then read as archived"},
		{name: op.Unarchive, needs: after(op.Archive), lane: routeLane, part: profile.Unarchive,
			route: `POST|PUT|PATCH /sessions?/:/unarchive`,
			proof: (*visit).provesRoute, shows: "an archived session then read as open"},
		{name: op.Delete, needs: after(op.Status, op.ListSessions), lane: routeLane, optional: true,
			proof: (*visit).provesDelete, shows: "the session was then gone"},
		{name: op.Reopen, needs: after(op.CompletePhase), lane: storedLane, find: (*learner).findReopen,
			proof: (*visit).provesReopen, shows: "it took a session back to an earlier phase"},
		{name: op.Artifacts, needs: after(op.CompletePhase), lane: storedLane, find: (*learner).findArtifacts,
			proof: (*visit).provesArtifacts, shows: "it reads what the phases stored, and not the ledger"},
		{name: op.Ledger, needs: after(op.CompletePhase), lane: storedLane, find: (*learner).findLedger,
			proof: (*visit).provesLedger, shows: "it reads the approvals of seven phases, and one reopening"},
		{name: op.Preview, needs: session, lane: routeLane, optional: true, route: `POST (/sessions?/:)?/((sql|query)[/-])?preview`,
			find: (*learner).findPreview, proof: (*visit).provesQuery, shows: passesOn},
		{name: "workspaces", find: (*learner).findWorkspaces},
		{name: "page", find: (*learner).findPage},
	}...)
}

func rowOf(name op.Name) row {
	return first(keep(table(), func(r row) bool { return r.name == name }))
}

func verbOf(name op.Name) profile.Verb {
	return first(keep(profile.Verbs(), func(v profile.Verb) bool { return v.Name == string(name) }))
}

// doctorRows are doctor's lines: the table's, and then one for each check that its suite has chosen to try a part of the profile.
func doctorRows(suite spec.Suite) []row {
	rows := keep(table(), func(r row) bool { return r.lane != "" })
	for _, finding := range suite.Findings() {
		for _, check := range finding.Checks {
			if trial := suite.Trial(check.ID); trial.Name != "" {
				rows = append(rows, row{name: op.Name(trial.Name), lane: sceneLane, scene: check, shows: trial.Shows, part: check.Part,
					needs: mapped(trial.After, func(name string) op.Name { return op.Name(name) })})
			}
		}
	}
	return rows
}

// Names lists doctor's lines, in their order.
func Names(suite spec.Suite) []string {
	return mapped(doctorRows(suite), func(r row) string { return string(r.name) })
}
