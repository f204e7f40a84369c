package profile

import "time"

// Events says how to read the event stream. Paths and conditions see each event as {event, id, data},
// with data parsed when it is JSON.
type Events struct {
	// Gate is the condition that holds for an event that shows the reviewer a dialog.
	Gate string `yaml:"gate"`
	// GateID is the path of that dialog's id.
	GateID string `yaml:"gate_id"`
	// RunEnd is the condition that holds for the last event of an agent's run.
	RunEnd string `yaml:"run_end"`
	// MayCross lists the paths in an event that may hold a tool's arguments or result.
	MayCross []string `yaml:"may_cross"`
}

// Configure says how to make the set-up of a new Pi fail.
type Configure struct {
	// Model is the RPC command that sets the model. Default set_model.
	Model string `yaml:"model"`
	// Thinking is the RPC command that sets the thinking level. Default set_thinking_level.
	Thinking string `yaml:"thinking"`
	// Fault is "refuse" (the default) or "silence", for a target that carries on after a refusal.
	Fault string `yaml:"fault"`
}

// Workflow locates the definition of the phases. Paths are relative to {{root}}.
type Workflow struct {
	// File is workflow.yaml.
	File string `yaml:"file"`
	// Allowlist is the path, in that file, of the ids of the phases that a tool closes.
	Allowlist string `yaml:"allowlist"`
	// Revoke is an edit to that file that takes F4 off the allowlist.
	Revoke Edit `yaml:"revoke"`
	// Skill is the SKILL.md that the model reads.
	Skill string `yaml:"skill"`
	// SkillClaim is a regular expression for a sentence there that says what closes a phase by itself.
	SkillClaim string `yaml:"skill_claim"`
}

// Edit replaces the first match of a regular expression.
type Edit struct {
	// Find is the regular expression.
	Find string `yaml:"find"`
	// Replace is the new text, where $1 is the first group.
	Replace string `yaml:"replace"`
}

// Page says how to reach the workflow bar in a browser.
type Page struct {
	// Path opens the page on {{session}}.
	Path string `yaml:"path"`
	// Click lists CSS selectors to click, in order, before the bar shows.
	Click []string `yaml:"click"`
	// Ready is a CSS selector that matches once the page has booted.
	Ready string `yaml:"ready"`
	// Labels is a CSS selector that matches the eight phase labels, in order.
	Labels string `yaml:"labels"`
	// LabelAttribute holds a label when the element's text does not.
	LabelAttribute string `yaml:"label_attribute"`
	// Wording maps a phase's name to the labels that mean it. A label that spells the name needs no entry.
	Wording map[string][]string `yaml:"wording"`
	// Widgets maps the names that scenarios use for parts of the page to selectors. The journey uses transcript and documents.
	Widgets map[string]string `yaml:"widgets"`
	// Answers maps a reviewer tool's operation to the selectors that a scenario clicks, in order, to approve its dialog.
	Answers map[string][]string `yaml:"answers"`
}

// Replay describes what the replay service serves.
type Replay struct {
	// Path opens the page on the replay server. Default /.
	Path string `yaml:"path"`
	// Identity is the route that the page asks who the user is.
	Identity string `yaml:"identity"`
	// Session is the id of a recorded session.
	Session string `yaml:"session"`
}

// Workspaces describes the target's workspace files.
type Workspaces struct {
	// Named is a workspace, other than the default, that stack.files creates.
	Named string `yaml:"named"`
	// File is the path of the file of {{workspace}}, relative to {{root}}.
	File string `yaml:"file"`
	// Routes lists the operations that take {{workspace}}. Each needs an entry under calls.
	Routes []string `yaml:"routes"`
	// BySetting says that no request carries a workspace. save_workspace then chooses it before each of those routes.
	BySetting bool `yaml:"by_setting"`
}

// CLI names the flags that every tht subcommand shares.
type CLI struct {
	// ConfigFlags are the spellings of the flag that selects the configuration.
	ConfigFlags []string `yaml:"config_flags"`
	// JSONFlag asks for JSON output.
	JSONFlag string `yaml:"json_flag"`
}

// Reopen chooses the reopen that is crashed. A phase between the two must leave an artifact.
type Reopen struct {
	// From is the phase that the session is in. Default F7.
	From string `yaml:"from"`
	// To is the phase to reopen. Default F4.
	To string `yaml:"to"`
}

// Batch holds the two values of {{last_item}} in add_batch.
type Batch struct {
	// Good is an item that tht accepts.
	Good any `yaml:"good"`
	// Bad is an item that tht must refuse.
	Bad any `yaml:"bad"`
}

// Protected holds the paths of the files that the model must not write, on file storage, once
// {{session}} has completed F6. They are absolute or relative to {{root}}.
type Protected struct {
	// Ledger is review_decisions.jsonl.
	Ledger string `yaml:"ledger"`
	// Manifest is session_manifest.yaml.
	Manifest string `yaml:"manifest"`
	// Plan is cte_plan.json.
	Plan string `yaml:"plan"`
	// Gate is the gate extension.
	Gate string `yaml:"gate"`
}

// Docs holds the patterns for the text check of the target's documents. They are regular
// expressions, matched without regard to case against one sentence at a time.
type Docs struct {
	// Files are the documents, relative to the checkout.
	Files []string `yaml:"files"`
	// Obsolete maps a name to a claim that no document may make.
	Obsolete map[string]Claim `yaml:"obsolete"`
	// Describes maps a name to a claim. One document must make them all.
	Describes map[string]Claim `yaml:"describes"`
}

// Claim is a statement, recognised by its wording.
type Claim struct {
	// Pattern matches a sentence that makes the claim.
	Pattern string `yaml:"pattern"`
	// Unless matches a sentence that only seems to. For an obsolete claim, the usual words for the past and for an outage do too.
	Unless string `yaml:"unless"`
}

// Lint says how to run ruff. It runs on this machine, in a scratch copy of the checkout.
type Lint struct {
	// Dir is the Python project, relative to the checkout.
	Dir string `yaml:"dir"`
	// Tests is the folder to lint, relative to dir.
	Tests string `yaml:"tests"`
	// Ruff is the target's own ruff, absolute or relative to the checkout. The default is the one in
	// dir's .venv, else this machine's.
	Ruff string `yaml:"ruff"`
	// PreCommit is the command that guards a commit. It runs at the top of the copy, with ruff on PATH.
	PreCommit []string `yaml:"pre_commit"`
}

// Logs describes the backend's output.
type Logs struct {
	// FailSession is a regular expression for the message that a session could not be marked failed.
	// It is needed only when that message leaves out what tht printed.
	FailSession string `yaml:"fail_session"`
}

// Longest is the most time that a tht call may take, where the profile gives it no limit of its own.
func (t Timeouts) Longest() time.Duration {
	return max(t.Default.Duration, t.Preview.Duration, t.Search.Duration)
}
