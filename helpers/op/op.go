// Package op names the operations that a profile binds. docs/profile.md says what each must do.
package op

// Name is an operation. Convert a recipe's name to it to call the recipe.
type Name string

// Keys is the operation's key in a profile, which makes a Name a spec.Need.
func (n Name) Keys() []string { return []string{"operations." + string(n)} }

// The operations.
const (
	Seed                  Name = "seed"
	CreateSession         Name = "create_session"
	LoadSession           Name = "load_session"
	CurrentPhase          Name = "current_phase"
	Status                Name = "status"
	CompletePhase         Name = "complete_phase"
	Ledger                Name = "ledger"
	Artifacts             Name = "artifacts"
	Reopen                Name = "reopen"
	AddBatch              Name = "add_batch"
	Finalize              Name = "finalize"
	MarkArchived          Name = "mark_archived"
	PhaseMeta             Name = "phase_meta"
	WorkflowMeta          Name = "workflow_meta"
	ListSessions          Name = "list_sessions"
	Ping                  Name = "ping"
	Preview               Name = "preview"
	Search                Name = "search"
	Ollama                Name = "ollama"
	SaveSetting           Name = "save_setting"
	SaveWorkspace         Name = "save_workspace"
	ReadSetting           Name = "read_setting"
	StartSession          Name = "start_session"
	Resume                Name = "resume"
	StartRuntime          Name = "start_runtime"
	Events                Name = "events"
	Prompt                Name = "prompt"
	Archive               Name = "archive"
	Unarchive             Name = "unarchive"
	Delete                Name = "delete"
	Answer                Name = "answer"
	ReviewerSelect        Name = "reviewer_select"
	ReviewerDecide        Name = "reviewer_decide"
	ReviewerConfirm       Name = "reviewer_confirm"
	ReviewerSchemaLinking Name = "reviewer_schema_linking"
	ReviewerMemoryPromote Name = "reviewer_memory_promote"
	RewriteQuestion       Name = "rewrite_question"
	WriteSchemaLinking    Name = "write_schema_linking"
	WriteCTESQL           Name = "write_cte_sql"
	WriteFinalSQL         Name = "write_final_sql"
	CloseEmptyPhase       Name = "close_empty_phase"
)
