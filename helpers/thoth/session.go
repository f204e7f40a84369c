package thoth

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
)

// Phase is a phase of the workflow, 1 to 8, or Finished.
type Phase = history.Phase

// The ends of the workflow.
const (
	FirstPhase Phase = 1
	LastPhase  Phase = 8
	Finished   Phase = 9
)

var (
	phaseID = regexp.MustCompile(`^[Ff]?(\d+)$`)
	// incidental matches the files that a program keeps beside its artifacts: logs, locks and temporary copies.
	incidental = regexp.MustCompile(`(^|/)\.[^/]|(^|[./])(log|lock|tmp|pid|bak)$`)
)

// ParsePhase reads F4, f4 or 4. Any other word means that the workflow is over.
func ParsePhase(text string) Phase {
	match := phaseID.FindStringSubmatch(text)
	if match == nil {
		return Finished
	}
	number, _ := strconv.Atoi(match[1])
	return Phase(number)
}

// Session is one of the target's sessions.
type Session struct {
	// Name is what the history calls it.
	Name string
	// ID is opaque, and empty until the target has stored the session.
	ID string
	// Question is unique to this session.
	Question string
	// Pi is the process that a verb last set running, or 0, and Dir is its working folder.
	Pi  int
	Dir string

	app *App
	// id keeps the JSON type that the target gave it.
	id any
	// located is set once the session is known to be stored where a Checkpoint looks.
	located bool
	// reviewer is the client on which a tool's dialogs are awaited.
	reviewer *Stream

	mu sync.Mutex
	// review is the last turn that may ask the reviewer, and dialogs holds all that have been shown.
	review  *Turn
	dialogs []*Dialog
}

// Session returns one that the target has not stored yet. With no name or no question, it gets one.
func (a *App) Session(name string, question history.Text) *Session {
	if question.Whole == "" {
		question.Marker = Marker("shop")
		question.Whole = "What was the revenue of " + question.Marker + " last year?"
	}
	a.mu.Lock()
	session := &Session{app: a, Name: cmp.Or(name, fmt.Sprint(len(a.sessions)+1)), Question: question.Whole}
	a.sessions = append(a.sessions, session)
	a.mu.Unlock()
	if question.Marker != "" {
		a.Record(history.Named{Session: session.Name, Text: question.Marker})
	}
	return session
}

func (a *App) tracked() []*Session {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.sessions)
}

func (a *App) newest() *Session {
	for _, session := range slices.Backward(a.tracked()) {
		if session.ID != "" {
			return session
		}
	}
	return nil
}

// Identify takes the session's id from the answer to its creation.
func (s *Session) Identify(created Reply) *Session {
	return s.IdentifyAs(created.Text("session"), created.value("session"))
}

// IdentifyAs gives the session its id, as a text and as the value that a JSON body takes.
func (s *Session) IdentifyAs(text string, value any) *Session {
	s.ID, s.id = text, value
	if len(s.ID) >= shortestID {
		s.app.Record(history.Named{Session: s.Name, Text: s.ID})
	}
	return s
}

// Called has the session's operations send an id that the target never gave out.
func (s *Session) Called(id string) *Session {
	s.id = id
	return s
}

// NewSession stores a session at the first phase, and starts no Pi.
func (a *App) NewSession(ctx context.Context) *Session {
	session := a.Session("", history.Text{})
	return session.Identify(session.Op(op.CreateSession).Do(ctx))
}

// Values are the given values, and those that name this session.
func (s *Session) Values(with With) With {
	values := With{"session": s.id, "question": s.Question}
	maps.Copy(values, with)
	return values
}

// Resume calls the resume route.
func (s *Session) Resume(ctx context.Context) Reply {
	return s.Op(op.Resume).Try(ctx)
}

// Phase asks the target which phase the session is in.
func (s *Session) Phase(ctx context.Context) Phase {
	reply := s.Op(op.CurrentPhase).Do(ctx)
	if reply.Says("finished") && (!reply.Has("phase") || ParsePhase(reply.Text("phase")) == LastPhase) {
		return Finished
	}
	return ParsePhase(reply.Text("phase"))
}

// Reach completes phases until the session is in the given one.
func (s *Session) Reach(ctx context.Context, goal Phase) {
	from, key := s.Phase(ctx), s.Op(op.CurrentPhase).Key()
	Prove(from >= FirstPhase && from <= goal, key, "the session should be at or before %s, but its phase reads as %s", goal, from)
	if goal-from > 1 && s.hurry(ctx, from, goal) {
		return
	}
	for phase := from; phase < goal; phase++ {
		reply := s.Op(op.CompletePhase).In(phase).Try(ctx)
		if phase > FirstPhase && !strings.Contains(reply.key, "@F") {
			// The same step has closed the phases before, so what is missing is this one's own work.
			reply.key = "operations." + string(op.CompletePhase) + "@" + phase.String()
		}
		reply.Must()
		now := s.Phase(ctx)
		Prove(phase < LastPhase || now != LastPhase, key, "after completing F8 the phase still reads as F8; "+
			"read a field that goes on to 9, or read finished too, by a condition that holds only then")
		if now != phase+1 {
			reply.Blame(fmt.Sprintf("after completing %s the session is at %s", phase, now))
		}
	}
}

// hurry completes the phases and asks only once where that has led. If that is not the goal it undoes its work, so
// that Reach can find the step at fault.
func (s *Session) hurry(ctx context.Context, from, goal Phase) bool {
	start := s.app.snapshot(ctx)
	done := true
	for phase := from; phase < goal && done; phase++ {
		done = s.Op(op.CompletePhase).In(phase).AnyStepMayFail().Try(ctx).OK
	}
	done = done && s.Phase(ctx) == goal
	if !done {
		start.Restore(ctx)
		Prove(s.Phase(ctx) == from, "stack.state",
			"the session did not reach %s, and restoring the state folders and the database did not bring it back to %s", goal, from)
	}
	return done
}

// ReadyFor takes the session to the phase where the profile says that the operation works, and returns it.
func (s *Session) ReadyFor(ctx context.Context, name op.Name) *Session {
	if home := s.Op(name).HomePhase(); home > FirstPhase {
		s.Reach(ctx, home)
	}
	return s
}

// Finalize finalizes the session behind the backend's back, and proves that it took.
func (s *Session) Finalize(ctx context.Context) {
	s.ReadyFor(ctx, op.Finalize).Op(op.Finalize).Sets(ctx, "finalized", true)
}

// Sets runs an operation on a session, and proves that it turned a flag of the session's status to the given value.
func (o Operation) Sets(ctx context.Context, flag string, to bool) {
	status := o.session.Op(op.Status)
	before := status.Do(ctx)
	if before.Flag(flag) == to {
		before.misread(flag, fmt.Sprintf("it is %t before %s has run", to, o.Name))
	}
	reply := o.Do(ctx)
	if after := status.Do(ctx); after.Flag(flag) != to {
		if after.Body != before.Body {
			after.misread(flag, fmt.Sprintf("it is still %t though %s changed the answer", !to, o.Name))
		}
		reply.Blame(fmt.Sprintf("it left the session's status as it was (%s)", after.Got))
	}
}

// Ledger reads the ledger without the target's help, so that reading repairs nothing.
func (s *Session) Ledger(ctx context.Context) history.Ledger {
	reply := s.Op(op.Ledger).Do(ctx)
	ledger := history.Ledger{Entries: reply.List("entries"), Decisions: len(reply.List("decisions")),
		Reopenings: len(reply.List("reopenings"))}
	s.app.Record(history.LedgerRead{Session: s.Name, Ledger: ledger})
	return ledger
}

// Artifacts reads the content of each artifact, by its name, without the target's help. Logs, locks and
// temporary files are no artifacts.
func (s *Session) Artifacts(ctx context.Context) map[string]string {
	reply := s.Op(op.Artifacts).Do(ctx)
	names, contents := reply.List("names"), reply.List("contents")
	if len(names) != len(contents) {
		reply.Blame(fmt.Sprintf("it reads %d names but %d contents", len(names), len(contents)))
	}
	artifacts := map[string]string{}
	for i, name := range names {
		if !incidental.MatchString(name) {
			artifacts[name] = contents[i]
		}
	}
	return artifacts
}

// Stored reads the ledger and the artifacts. It leaves the phase unset, since asking for that may repair them.
func (s *Session) Stored(ctx context.Context) history.State {
	return history.State{Ledger: s.Ledger(ctx), Artifacts: s.Artifacts(ctx)}
}

// State is Stored, and then the phase.
func (s *Session) State(ctx context.Context) history.State {
	state := s.Stored(ctx)
	state.Phase = s.Phase(ctx)
	return state
}
