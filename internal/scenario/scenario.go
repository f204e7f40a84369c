// Package scenario reads, writes and plays scenario files. Teams keep these for ever, so a step or a key of version 1 is
// never removed and never changes its meaning.
package scenario

import (
	_ "embed"
	"reflect"
	"slices"
	"strings"
)

// Version is the only version of the format.
const Version = 1

// The limits of one scenario. A file is at most 1 MiB.
const (
	MaxSteps    = 200
	maxSessions = 8
	maxClients  = 16
	maxTogether = 4
	maxTools    = 8
	maxMore     = 10_000
)

// Scenario is one file.
type Scenario struct {
	// ID is a check's id: a group, a slash and a name.
	ID, Title, Severity, About string
	Steps                      []Step
	// File is where it was read from.
	File string
}

// Step is one of Verbs, with its arguments.
type Step struct {
	Verb string
	Args
	// Steps are those of "together".
	Steps []Step
	// Origin is the step's file and line.
	Origin string
}

// Args holds the arguments of every verb.
type Args struct {
	Session   string         `yaml:"session,omitempty" is:"a name of your own for a session"`
	Client    string         `yaml:"client,omitempty" is:"a name of your own for a client"`
	Operation string         `yaml:"operation,omitempty" is:"an operation or a recipe of the profile"`
	With      map[string]any `yaml:"with,omitempty" is:"values for an operation's templates; or a twin's account, as explore writes it"`
	Tool      string         `yaml:"tool,omitempty" is:"an operation that calls a tool, such as reviewer_decide"`
	Tools     []string       `yaml:"tools,omitempty" is:"several of those, called in one message"`
	Phase     string         `yaml:"phase,omitempty" is:"F1 to F8, or end"`
	Text      string         `yaml:"text,omitempty" is:"the text; in a prompt or a call it replaces the longest text in the binding"`
	Awkward   string         `yaml:"awkward,omitempty" is:"or a kind: separators, syntax, multibyte (100 KB, or 300 from the model), long (800 KB), large (2 MiB)"`
	Answer    bool           `yaml:"answer,omitempty" is:"also answer the tool's dialogs, and wait for its end"`
	Refuse    bool           `yaml:"refuse,omitempty" is:"send the profile's refusal"`
	Secret    bool           `yaml:"secret,omitempty" is:"have the error quote an API key, as some providers' do"`
	Words     []string       `yaml:"words,omitempty" is:"words that the call's arguments contain, in this order; the default is any call"`
	Skip      int            `yaml:"skip,omitempty" is:"how many such calls to let through first"`
	After     bool           `yaml:"after,omitempty" is:"let the call do its work before it fails"`
	Write     int            `yaml:"write,omitempty" is:"which of the call's writes to files or to Postgres, counting from 1"`
	Command   string         `yaml:"command,omitempty" is:"the RPC command; the default is the profile's configure.model"`
	Named     bool           `yaml:"named,omitempty" is:"name the profile's workspaces.named in the request"`
	More      int            `yaml:"more,omitempty" is:"how many items to add to a review"`
	Workspace string         `yaml:"workspace,omitempty" is:"the workspace that each of those calls ran under: its name, or default"`
	Widget    string         `yaml:"widget,omitempty" is:"a part of the page, by its name in the profile's page.widgets"`
	Selector  string         `yaml:"selector,omitempty" is:"a part of the page, by CSS, or by text=WORDS for the element that says just that"`

	OK          *bool    `yaml:"ok,omitempty" is:"whether the last action succeeded"`
	Status      *int     `yaml:"status,omitempty" is:"the last action's HTTP status"`
	Contains    string   `yaml:"contains,omitempty" is:"a text in the last action's answer"`
	Decisions   *int     `yaml:"decisions,omitempty" is:"how many decisions the session's ledger holds"`
	Entries     *int     `yaml:"entries,omitempty" is:"how many entries the session's ledger holds"`
	Pis         *int     `yaml:"pis,omitempty" is:"how many live Pis the session has"`
	Closed      *bool    `yaml:"closed,omitempty" is:"whether the target has closed the client's stream"`
	Received    string   `yaml:"received,omitempty" is:"a text in the name or the data of an event that the client has got"`
	NotReceived string   `yaml:"not_received,omitempty" is:"a text in none of them"`
	Decided     bool     `yaml:"decided,omitempty" is:"true: the session's last call has added a decision to its ledger"`
	Artifact    string   `yaml:"artifact,omitempty" is:"an artifact's name; the default is any of the session's"`
	Holds       string   `yaml:"holds,omitempty" is:"a text in that artifact"`
	Shows       string   `yaml:"shows,omitempty" is:"a text that the page, or that part of it, shows"`
	NotShows    string   `yaml:"not_shows,omitempty" is:"a text that it does not"`
	Tht         []string `yaml:"tht,omitempty" is:"the words, in order, of a tht call that the target has made since the last action or turn"`
}

// Kind sorts the verbs.
type Kind int

// The kinds of verb.
const (
	Action Kind = iota
	// Turn is a reply of the scripted model.
	Turn
	// Fault happens at once. If it lasts, it does so until lift or the close.
	Fault
	// Trap is a fault that is set for the next action or turn, and ends with it.
	Trap
	Control
)

// Verb is something that a step can do.
type Verb struct {
	Name string
	Kind Kind
	// Keys lists its arguments. A star marks one that it needs.
	Keys, Does string
}

// Verbs lists every verb.
var Verbs = []Verb{
	{"create", Action, "session* text awkward", "stores a new session, with the text as its question, and starts no Pi"},
	{"start", Action, "session* text awkward named", "creates a session through the backend, or starts Pi for one that exists"},
	{"list", Action, "named", "lists the sessions"},
	{"read", Action, "session*", "loads the session"},
	{"prompt", Action, "session* text awkward", "sends the agent a prompt"},
	{"answer", Action, "session* refuse", "answers the dialog that waits"},
	{"resume", Action, "session*", "resumes the session"},
	{"reach", Action, "session* phase*", "completes phases until the session is in that one"},
	{"reopen", Action, "session* phase", "reopens the phase; with none, it reaches the profile's reopen.from and reopens reopen.to"},
	{"finalize", Action, "session*", "takes the session to where it can be finalized, and finalizes it"},
	{"archive", Action, "session*", "archives the session"},
	{"unarchive", Action, "session*", "makes an archived session open again"},
	{"delete", Action, "session*", "deletes the session"},
	{"save_setting", Action, "text awkward", "saves the text as a setting"},
	{"read_setting", Action, "", "reads that setting"},
	{"subscribe", Action, "session* client*", "connects a new client, which reconnects by itself as a browser does"},
	{"disconnect", Action, "client*", "closes the client's stream"},
	{"reconnect", Action, "client*", "connects the client again, with its cursor"},
	{"do", Action, "operation* session with", "runs any operation or recipe of the profile"},
	{"open", Action, "session", "loads the page afresh in a browser, and brings up the session; with none it loads /"},
	{"click", Action, "widget selector", "clicks in the page"},
	{"type", Action, "widget selector text*", "clicks a field of the page, and types the text"},

	{"say", Turn, "session* text awkward", "has the model say the text, followed by a unique word, and carry on"},
	{"call", Turn, "session* tool tools phase with text awkward more answer",
		"takes the session to the phase, by default the tool's, and has the model call the tool"},
	{"end_run", Turn, "session* text awkward", "has the model say the text and end its run"},
	{"model_error", Turn, "session* secret", "has the model answer with an error"},

	{"kill_pi", Fault, "session*", "kills the session's Pi"},
	{"pause_pi", Fault, "session*", "stops the session's Pi until lift"},
	{"restart_pi", Fault, "session*", "kills the session's Pi, and starts the session again"},
	{"kill_backend", Fault, "", "kills the backend and its children; lift starts it again"},
	{"pause_backend", Fault, "", "stops the backend until lift"},
	{"restart_backend", Fault, "", "kills the backend and its children, and starts it again"},
	{"sigterm", Fault, "", "lifts every fault, and sends the backend SIGTERM; lift starts it again"},
	{"refuse_writes", Fault, "", "makes the state folders, or the database's tables, refuse writes until lift"},
	{"drop_connections", Fault, "", "has Postgres drop the target's connections"},
	{"refuse_connections", Fault, "", "has Postgres, which is also the warehouse, refuse the target until lift"},
	{"damage", Fault, "session*", "cuts the session's manifest short until lift; for file storage"},
	{"stall", Fault, "client*", "has the client stop reading until lift"},
	{"stray", Fault, "text*", "subscribes, resumes, prompts, archives and deletes with the text in place of a session's id"},
	{"noisy_stderr", Trap, "", "has each Pi and tht that the next step starts print 384 KiB on stderr"},
	{"noisy_stdout", Trap, "", "has each Pi and tht that the next step starts print a line on stdout that is no JSON"},
	{"fail_tht", Trap, "words skip after", "fails a tht call of the next step, and its retries"},
	{"kill_tht", Trap, "words skip write*", "kills a tht call of the next step just before a write"},
	{"hold_tht", Trap, "words skip write", "holds a tht call of the next step until lift, at its start or just before a write"},
	{"hold_pi", Trap, "", "holds the first Pi that the next step starts until lift, before it reads a command"},
	{"refuse_command", Trap, "command", "has Pi refuse an RPC command during the next step"},

	{"approve", Control, "session* phase*", "has the reviewer close the phase with reviewer_confirm, unless a tool has closed it"},
	{"lift", Control, "", "ends every fault, and waits for the steps that they held up"},
	{"together", Control, "", "begins a list of two to four actions or turns at once"},
	{"measure", Control, "", "ends a cycle, and counts what the backend holds; four must not each find more"},
	{"compare", Control, "with*", "has the close compare the play with its plain twin, whose account is given"},
	{"expect", Control, "ok status contains session phase decisions entries decided artifact holds pis client closed received not_received " +
		"widget selector shows not_shows tht workspace", "states what must be true now, or within the profile's timeouts.settle"},
}

// AwkwardKinds are the values of the key awkward.
var AwkwardKinds = []string{"separators", "syntax", "multibyte", "long", "large"}

var (
	phases     = []string{"F1", "F2", "F3", "F4", "F5", "F6", "F7", "F8", "end"}
	severities = []string{"high", "medium", "low"}
)

// keys maps each argument to its meaning.
var keys = func() map[string]string {
	meanings := map[string]string{}
	for field := range reflect.TypeFor[Args]().Fields() {
		meanings[strings.TrimSuffix(field.Tag.Get("yaml"), ",omitempty")] = field.Tag.Get("is")
	}
	return meanings
}()

// Kind is that of the step's verb.
func (s Step) Kind() Kind {
	verb, _ := lookup(s.Verb)
	return verb.Kind
}

// Parts returns the steps of a "together", and any other step alone.
func (s Step) Parts() []Step {
	if s.Verb == "together" {
		return s.Steps
	}
	return []Step{s}
}

// onPage reports whether the step needs a browser.
func (s Step) onPage() bool {
	return s.Verb == "open" || s.Verb == "click" || s.Verb == "type" || s.Shows+s.NotShows != ""
}

// Called lists the tools of a call.
func (a Args) Called() []string {
	if a.Tool != "" {
		return []string{a.Tool}
	}
	return a.Tools
}

func lookup(name string) (Verb, bool) {
	if at := slices.IndexFunc(Verbs, func(v Verb) bool { return v.Name == name }); at >= 0 {
		return Verbs[at], true
	}
	return Verb{}, false
}

// arguments lists the verb's keys, and those of them that it needs.
func (v Verb) arguments() (all, needed []string) {
	for key := range strings.FieldsSeq(v.Keys) {
		name, starred := strings.CutSuffix(key, "*")
		all = append(all, name)
		if starred {
			needed = append(needed, name)
		}
	}
	return all, needed
}

// Journey is the scenario that init writes.
//
//go:embed journey.yaml
var Journey []byte
