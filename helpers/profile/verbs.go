package profile

// Verb is an operation that a profile can bind.
type Verb struct {
	Name string
	// Does says what the steps must achieve.
	Does string
	// Takes lists the template values that thothcheck supplies, beside the stack's.
	Takes []string
	// Reads lists the values that the steps must read.
	Reads []string
}

var (
	onSession = []string{"session"}
	inPhase   = []string{"session", "phase", "phase_number"}
	asReview  = []string{"session", "phase", "phase_number", "advance"}
	onRoute   = []string{"workspace"}
)

// Verbs returns every operation, each after those that it relies on.
func Verbs() []Verb {
	return []Verb{
		{"seed", "migrates and seeds the stack, once, before the backend starts (optional)", nil, nil},
		{"create_session", "stores a new session at F1 and starts no Pi", []string{"question"}, []string{"session"}},
		{"load_session", "loads the session as the target does before it works on one", onSession, nil},
		{"current_phase", "reads the phase, as F4 or 4; past F8 it reads 9 or any word, or else it also reads finished as true",
			onSession, []string{"phase"}},
		{"status", "reads whether the session is finalized or archived", onSession, []string{"finalized", "archived"}},
		{"complete_phase", "does the phase's work, leaves its artifacts and approves it", inPhase, nil},
		{"ledger", "reads the stored ledger raw, never through tht: all entries, the reviewer's decisions, and the reopenings",
			onSession, []string{"entries", "decisions", "reopenings"}},
		{"artifacts", "reads the stored artifacts raw, never through tht, without the ledger and the manifest",
			onSession, []string{"names", "contents"}},
		{"reopen", "reopens the phase with a command, which is what gets crashed", inPhase, nil},
		{"add_batch", "records two or more decisions with one command; the last is last_item", []string{"session", "last_item"}, nil},
		{"finalize", "finalizes the session without the backend's knowledge", onSession, nil},
		{"mark_archived", "archives the session without the backend's knowledge", onSession, nil},
		{"phase_meta", "reads the phases from tht", nil, []string{"ids", "names"}},
		{"workflow_meta", "reads the phases from the backend", nil, []string{"ids", "names"}},
		{"list_sessions", "calls a route whose tht call has the default limit", onRoute, nil},
		{"ping", "calls the route that pings the warehouse", onRoute, nil},
		{"preview", "calls the route that previews a query", []string{"workspace", "session"}, nil},
		{"search", "calls the route that searches the vector store", onRoute, nil},
		{"ollama", "calls the route that ensures ollama is up", nil, []string{"detail"}},
		{"save_setting", "stores the text as an application setting, through the backend", []string{"text"}, nil},
		{"save_workspace", "makes the workspace the saved default, through the backend (optional; without it, save_setting is tried with a field named workspace)", onRoute, nil},
		{"read_setting", "reads back, through the backend, the text that save_setting stored (optional; only scenarios use it)",
			nil, []string{"text"}},
		{"start_session", "creates a session through the backend and sets its agent running",
			[]string{"question", "workspace"}, []string{"session"}},
		{"resume", "calls the resume route", onSession, []string{"already_active"}},
		{"start_runtime", "starts Pi for a stored session and sets its agent running", onSession, nil},
		{"events", "is the request that opens the session's event stream", onSession, nil},
		{"prompt", "sets the agent running again after its run has ended", onSession, nil},
		{"archive", "archives the session through the backend", onSession, nil},
		{"unarchive", "makes an archived session open again", onSession, nil},
		{"delete", "deletes the session through the backend (optional; only scenarios use it)", onSession, nil},
		{"answer", "sends the reviewer's answer to a dialog; gate is the event that showed it",
			[]string{"session", "gate", "gate_id", "answer"}, nil},
		{"reviewer_select", "has the reviewer pick an option", inPhase, nil},
		{"reviewer_decide", "has the reviewer approve a substantive decision, in any phase", asReview, nil},
		{"reviewer_confirm", "has the reviewer confirm the phase", inPhase, nil},
		{"reviewer_schema_linking", "has the reviewer approve two or more tables or columns", asReview, nil},
		{"reviewer_memory_promote", "has the reviewer promote a memory", asReview, nil},
		{"rewrite_question", "stores the rewritten question", inPhase, nil},
		{"write_schema_linking", "stores the schema linking", inPhase, nil},
		{"write_cte_sql", "stores one CTE", inPhase, nil},
		{"write_final_sql", "stores the final SQL", inPhase, nil},
		{"close_empty_phase", "asks the gate extension to advance an empty F2 or a skipped F6", inPhase, nil},
	}
}

// The optional parts that a profile can list under lacks.
const (
	Postgres       = "postgres"
	ReplayServer   = "replay"
	WorkflowMeta   = "workflow_meta"
	PreCommit      = "pre_commit"
	BatchCommand   = "batch_command"
	Unarchive      = "unarchive"
	Ollama         = "ollama"
	PartialReview  = "partial_review"
	SavedWorkspace = "saved_workspace"
)

var parts = []string{Postgres, ReplayServer, WorkflowMeta, PreCommit, BatchCommand, Unarchive, Ollama, PartialReview, SavedWorkspace}
