package history

import (
	"time"

	"github.com/thothcheck/thothcheck/helpers/events"
	"github.com/thothcheck/thothcheck/helpers/op"
)

// The facts that verbs record. A session or a client is known by the name that its check gave it.
type (
	// Named says that a Pi which is told the text is the session's.
	Named struct{ Session, Text string }
	// Claim says that a Pi which was told no session's name is this one's.
	Claim struct {
		Session string
		Pi      int
	}
	// Request is an operation that has been sent.
	Request struct {
		ID      int
		Op      op.Name
		Session string
		// Text is the setting that it saves.
		Text string
	}
	// Reply is the answer to the request with the id To. A broken connection counts as one.
	Reply struct {
		To     int
		OK     bool
		Status int
		// Told is the whole exchange, on one line, and Read holds the values that the profile read from it.
		Told, Body string
		Read       map[string]any
	}
	// Listed says that the session was in the backend's list.
	Listed struct{ Session string }
	// Turn is a reply of the scripted model.
	Turn struct {
		Pi      int
		Session string
		// Said is its text, if that has a marker. Fails is set if it is an error.
		Said  Text
		Fails bool
	}
	// Connected is a client being answered with a stream.
	Connected struct{ Client, Session string }
	// Received is an event that a client got. Ends and Asks say whether the profile takes it for a run's end or a dialog.
	Received struct {
		Client string
		events.Event
		Ends, Asks bool
	}
	// Disconnected is the end of a client's stream.
	Disconnected struct {
		Client   string
		ByTarget bool
	}
	// Disturbance is a fault or a race being put in force. It lasts until a Lifted with its id.
	Disturbance struct {
		ID int
		// Kills is the process that it ends, and StopsBackend is set if it ends the backend.
		Kills        int
		StopsBackend bool
	}
	// Lifted is the end of a Disturbance.
	Lifted struct{ ID int }
	// Terminated is what SIGTERM did to the backend, once that had had its time. Pis counts those that still live.
	Terminated struct {
		Exited bool
		Pis    int
	}
	// Rewritten is a change that no rule can follow, such as a restore. It is to the settings, and to one session or all.
	Rewritten struct {
		Session string
		All     bool
	}
	// Deadline says that the target has had that long to keep the rule, for the session.
	Deadline struct {
		Rule, Session string
		After         time.Duration
	}
	// RowBoundary is the start or the end of a row in a check's table.
	RowBoundary struct{}
)

// Calm reports whether no disturbance is in force.
func (l Log) Calm() bool { return len(Select[Disturbance](l, nil)) == len(Select[Lifted](l, nil)) }

// rewrites reports whether the session's stored state was changed in a way that no rule can follow.
func (l Log) rewrites(session string) bool {
	return Has(l, func(r Rewritten) bool { return r.All || r.Session == session })
}
