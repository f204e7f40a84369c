// Package promise holds what every scenario is judged by: six promises, each a few named rules over a recorded
// history. It does no I/O, so each rule can be tried on a history that is written by hand.
package promise

import "github.com/thothcheck/thothcheck/helpers/history"

// History is what was observed during one scenario. Sessions and clients have the scenario's names. Moments are
// ticks of one counter.
type History struct {
	Requests []Request
	Runs     []Run
	Dialogs  []Dialog
	Words    []Word
	Clients  []Client
	Reviews  []Review
	Reopens  []Reopen
	Ledgers  []Snapshot
	Exits    []Exit
	Counts   []Count
	Copies   []Copy
	Effects  []Effect
}

// Request is an action that was sent to the target, or a reading of the stored state.
type Request struct {
	// Action is a step's name, or Status or Listed.
	Action, Session string
	// Answered is 0 if no answer had come by the end. A broken connection counts as one.
	Sent, Answered int
	OK             bool
	// Text is the setting that was saved or read.
	Text string
	// Finalized and Archived are what a Status read.
	Finalized, Archived bool
}

// The readings among the requests. A Status that is not OK could not find the session.
const (
	Status = "status"
	Listed = "listed"
)

// Fate is what became of a run.
type Fate int

// The fates of a run.
const (
	// Ended is Pi's own word that the run is over.
	Ended Fate = iota
	Died
	// Stuck is a live Pi that neither asks the model, nor asks the reviewer, nor ends its run.
	Stuck
	// NeverBegan is a start that was acknowledged with no fault in force, and that set no agent running.
	NeverBegan
)

// Run is how an agent's run came out, and what one connected client saw of that.
type Run struct {
	Session, Client string
	Fate            Fate
	// SawEnd is the event for a run's end, and SawEvent is any event but a heartbeat.
	SawEnd, SawEvent, StreamClosed, Respawned bool
}

// Dialog is a question of Pi's to the reviewer.
type Dialog struct {
	Session string
	// Waiting is set if it was still open after the close had tried to answer it. Shown says whether the close's new
	// client was shown any dialog.
	Waiting, Shown bool
	// Answers counts the answers to it that reached Pi.
	Answers int
}

// Text is something that a scenario wrote. No other text holds its Marker.
type Text struct {
	Marker, Whole string
	// Awkward names its kind, and is empty for plain text.
	Awkward string
}

// Word is a text that the model said.
type Word struct {
	Text
	Session string
	At      int
	// Disturbed is set if a fault, or the end of its session or its Pi, may have kept it from being published.
	Disturbed bool
}

// Client is one reader of a session's events. Each connection but the first sent the cursor of the one before.
type Client struct {
	Name, Session string
	Connections   []Connection
	// New marks the client that the close connects, which shows what the target still replays.
	New bool
}

// Connection is one event stream.
type Connection struct {
	Opened int
	Events []Event
}

// Event is one frame of a stream.
type Event struct{ ID, Name, Data string }

// Review is a call of a tool, and how many decisions the ledger gained by it.
type Review struct {
	Session, Tool string
	// Size is what the same call records when nothing disturbs it.
	Size, Recorded int
}

// Reopen is a return to an earlier phase. After was read once the target had loaded the session again.
type Reopen struct {
	Session string
	history.Move
	OK bool
}

// Snapshot is a session's ledger at a moment when nothing was writing it.
type Snapshot struct {
	Session string
	Ledger  history.Ledger
	// Phase is 0 if it was not read.
	Phase history.Phase
	// Finished is set on a finalized or archived session. Bypassed is set if, since the last snapshot, the scenario
	// has gone behind the backend's back: with a command, or with an agent whose session it finalized that way.
	Finished, Bypassed bool
}

// Exit is the backend being told to exit, or exiting, or both.
type Exit struct {
	Told, Exited bool
	// Pis counts those still alive once they have had their time to end.
	Pis int
	// Said is the error that it printed as it crashed, if any.
	Said string
}

// Count is how many live Pis a session has, once the surplus has had its time to end. A spare Pi is no session's.
type Count struct {
	Session string
	Pis     int
	Deleted bool
}

// Copy is what became of a text that was sent with no fault in force.
type Copy struct {
	Text
	// Place says where it was looked for, as in "the artifacts", and Found is all that was there.
	Place string
	Found []string
	// Exact is set where a shortened copy is a damaged one, as in an artifact.
	Exact   bool
	Refused bool
}

// Effect is what a tool did with an awkward text, and what it does in the same state with a plain one.
type Effect struct {
	Text
	Tool       string
	Got, Plain Change
}

// Change counts the ledger's new entries and the artifacts that were written.
type Change struct {
	Entries, Artifacts int
	// Failed is set if the tool ended with an error.
	Failed bool
}
