package history

import (
	"slices"

	"github.com/thothcheck/thothcheck/helpers/op"
)

// Exchange is a request and its answer, with their places in the history. Answered is 0 while there is none.
type Exchange struct {
	Request
	Reply
	Sent, Answered int
}

// Exchanges lists those of the given operations, or with none given all, in the order in which they were sent.
func (l Log) Exchanges(names ...op.Name) (all []Exchange) {
	byID := map[int]int{}
	for at, fact := range l {
		switch fact := fact.(type) {
		case Request:
			if len(names) == 0 || slices.Contains(names, fact.Op) {
				byID[fact.ID] = len(all)
				all = append(all, Exchange{Request: fact, Sent: at})
			}
		case Reply:
			if i, wanted := byID[fact.To]; wanted {
				all[i].Reply, all[i].Answered = fact, at
			}
		}
	}
	return all
}

func (l Log) lastExchange(session string, names ...op.Name) (last Exchange, found bool) {
	for _, x := range l.Exchanges(names...) {
		if x.Session == session {
			last, found = x, true
		}
	}
	return last, found
}

// Standing is what the target has acknowledged of a session.
type Standing struct {
	Finalized, Archived, Deleted bool
	// Doubtful is set once a change has failed, and so may have happened, or has been made past the rules.
	Doubtful bool
}

// Open reports whether the target must still serve the session.
func (s Standing) Open() bool { return s == Standing{} }

// Standing returns the session's.
func (l Log) Standing(session string) Standing {
	standing := Standing{Doubtful: Has(l, func(r Rewritten) bool { return r.Session == session })}
	for _, x := range l.Exchanges(op.Finalize, op.Archive, op.MarkArchived, op.Unarchive, op.Delete) {
		switch {
		case x.Session != session || x.Answered == 0:
		case !x.OK:
			standing.Doubtful = true
		case x.Op == op.Finalize:
			standing.Finalized = true
		case x.Op == op.Delete:
			standing.Deleted = true
		default:
			standing.Archived = x.Op != op.Unarchive
		}
	}
	return standing
}

// Starts lists the operations that set an agent running. A target may answer them only when the run ends.
var Starts = []op.Name{op.StartSession, op.StartRuntime, op.Resume, op.Prompt}

// Unanswered lists the requests that wait for an answer, but for those that an open run excuses.
func (l Log) Unanswered() []Exchange {
	return slices.DeleteFunc(l.Exchanges(), func(x Exchange) bool {
		return x.Answered > 0 || slices.Contains(Starts, x.Op) && l.Agent(x.Session).InRun()
	})
}
