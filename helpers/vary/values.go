// Package vary holds the circumstances that findings share. A wrong fix holds in the usual case and fails in another, so a
// check tells its story once, and names the axes that bear on it.
package vary

// Value is one circumstance.
type Value struct {
	// Name is its Ginkgo label, its column in a report's grid, and what repro's --under takes.
	Name string
	// Title names the case in a message.
	Title string

	// alone is set on one that the gate mixes with no other, since it is slow or would hide what they show.
	alone bool
	// stored is set on one that bears on what is stored, and so is tried on each storage.
	stored bool
}

// Axis lists circumstances that exclude one another. The first is that of the plain case.
type Axis []Value

// A session's past.
var (
	Stored         = Value{Name: "stored", Title: "a stored session that was resumed"}
	Created        = Value{Name: "created", Title: "a session that the backend created"}
	PiReplaced     = Value{Name: "pi-replaced", Title: "after a crash of Pi"}
	BackendKilled  = Value{Name: "backend-killed", Title: "after the backend was killed"}
	BackendStopped = Value{Name: "backend-stopped", Title: "after a clean stop of the backend"}
	CutShort       = Value{Name: "cut-short", Title: "after a review that ended early"}
	Reopened       = Value{Name: "reopened", Title: "after an earlier reopen", stored: true}
)

// What the session is doing.
var (
	Running  = Value{Name: "running", Title: "in the middle of a run"}
	Idle     = Value{Name: "idle", Title: "after the agent's run has ended"}
	AtDialog = Value{Name: "at-dialog", Title: "while a dialog waits"}
	PiDead   = Value{Name: "pi-dead", Title: "with its Pi dead"}
)

// The data that is sent.
var (
	Small   = Value{Name: "small", Title: "with plain data"}
	Large   = Value{Name: "large", Title: "with much data", stored: true}
	Awkward = Value{Name: "awkward", Title: "with an awkward name", stored: true}
	Mixed   = Value{Name: "mixed", Title: "with one item turned down", stored: true}
	Alike   = Value{Name: "alike", Title: "with two items named alike", stored: true}
)

// How a fault behaves.
var (
	Lasting  = Value{Name: "lasting", Title: "under a lasting fault"}
	Once     = Value{Name: "once", Title: "under a fault that strikes once", alone: true}
	Garbled  = Value{Name: "garbled", Title: "when tht succeeds and prints garbage", alone: true}
	Crashing = Value{Name: "crashing", Title: "when Pi dies in place of answering", alone: true}
	Hanging  = Value{Name: "hanging", Title: "under a fault that hangs", alone: true}
)

// The second value of each axis that has only two.
var (
	Again    = Value{Name: "again", Title: "the second time"}
	Beside   = Value{Name: "beside", Title: "beside another live session"}
	Upgraded = Value{Name: "upgraded", Title: "with a client from before the fix"}
	SamePID  = Value{Name: "same-pid", Title: "when the new backend has the old one's process id, as in a container"}
	Watched  = Value{Name: "watched", Title: "with a client connected"}
	Saved    = Value{Name: "saved", Title: "with a workspace from the saved settings"}
)

// The axes that checks take whole.
var (
	Repeat    = Axis{{Name: "first", Title: "the first time"}, Again}
	Company   = Axis{{Name: "alone", Title: "alone"}, Beside}
	Client    = Axis{{Name: "current", Title: "with a current client"}, Upgraded}
	ProcessID = Axis{{Name: "new-pid", Title: "when the new backend has a new process id"}, SamePID}
	Audience  = Axis{{Name: "unwatched", Title: "with no client connected"}, Watched}
	Workspace = Axis{{Name: "requested", Title: "with a workspace in the request"}, Saved}
	Data      = Axis{Small, Mixed, Awkward, Large, Alike}
)
