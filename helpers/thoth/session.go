package thoth

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/thothcheck/thothcheck/helpers/probe"
)

// Phase is a phase of the workflow, 1 to 8, or Finished.
type Phase int

// The ends of the workflow.
const (
	FirstPhase Phase = 1
	LastPhase  Phase = 8
	Finished   Phase = 9
)

var phaseID = regexp.MustCompile(`^[Ff]?(\d+)$`)

// ParsePhase reads F4, f4 or 4. Any other word means that the workflow is over.
func ParsePhase(text string) Phase {
	match := phaseID.FindStringSubmatch(text)
	if match == nil {
		return Finished
	}
	number, _ := strconv.Atoi(match[1])
	return Phase(number)
}

func (p Phase) String() string {
	if p == Finished {
		return "the end of the workflow"
	}
	return fmt.Sprint("F", int(p))
}

// In returns the values of a call that is made in the phase.
func In(phase Phase) With {
	return With{"phase": phase.String(), "phase_number": int(phase)}
}

// Session is one of the target's sessions.
type Session struct {
	// ID is opaque.
	ID string
	// Question is unique to this session.
	Question string

	app *App
	// id keeps the JSON type that the target gave it.
	id any
	// located is set once the session is known to be stored where a Checkpoint looks.
	located     bool
	subscribers int
	agent
}

func newQuestion() string {
	return "What was the revenue of " + Marker("shop") + " last year?"
}

func (a *App) adopt(reply Reply, question string) *Session {
	session := &Session{ID: reply.Text("session"), Question: question, app: a, id: reply.value("session")}
	a.session = session
	return session
}

// NewSession stores a session at the first phase, and starts no Pi.
func (a *App) NewSession(ctx context.Context) *Session {
	question := newQuestion()
	return a.adopt(a.Do(ctx, "create_session", With{"question": question}), question)
}

// SessionFor stores a session in the phase where the profile says that the operation works.
func (a *App) SessionFor(ctx context.Context, operation string) *Session {
	session := a.NewSession(ctx)
	session.reachHome(ctx, operation)
	return session
}

func (s *Session) reachHome(ctx context.Context, operation string) {
	if home := s.app.HomePhase(operation); home > FirstPhase {
		s.Reach(ctx, home)
	}
}

// StartSession creates a session through the backend, and returns once its agent waits for the model.
func (a *App) StartSession(ctx context.Context) *Session {
	question, mark := newQuestion(), a.Mark(ctx)
	session := a.adopt(a.Do(ctx, "start_session", With{"question": question}), question)
	session.AwaitAgent(ctx, mark, "start_session")
	return session
}

// Values are the given values, and those that name this session.
func (s *Session) Values(with With) With {
	values := With{"session": s.id, "question": s.Question}
	maps.Copy(values, with)
	return values
}

// Try runs an operation on the session, and returns its reply whether or not that is a success.
func (s *Session) Try(ctx context.Context, operation string, with With) Reply {
	return s.app.perform(ctx, operation, invocation{with: s.Values(with), session: s})
}

// Do runs an operation on the session that must succeed.
func (s *Session) Do(ctx context.Context, operation string, with With) Reply {
	return s.Try(ctx, operation, with).Must()
}

// Resume calls the resume route.
func (s *Session) Resume(ctx context.Context) Reply {
	return s.Try(ctx, "resume", nil)
}

// Phase asks the target which phase the session is in.
func (s *Session) Phase(ctx context.Context) Phase {
	return ParsePhase(s.Do(ctx, "current_phase", nil).Text("phase"))
}

// Reach completes phases until the session is in the given one.
func (s *Session) Reach(ctx context.Context, goal Phase) {
	from := s.Phase(ctx)
	Prove(from >= FirstPhase && from <= goal, s.app.Key("current_phase"), "the session should be at or before %s, but its phase reads as %s", goal, from)
	for phase := from; phase < goal; phase++ {
		reply := s.Do(ctx, "complete_phase", In(phase))
		now := s.Phase(ctx)
		Prove(phase < LastPhase || now != LastPhase, s.app.Key("current_phase"), "after completing F8 the phase still reads as F8; read one that goes on to 9, or to a word such as done")
		if now != phase+1 {
			reply.Blame(fmt.Sprintf("after completing %s the session is at %s", phase, now))
		}
	}
}

// Finalize finalizes the session behind the backend's back, and proves that it took.
func (s *Session) Finalize(ctx context.Context) {
	s.reachHome(ctx, "finalize")
	s.Change(ctx, "finalize", "finalized", true)
}

// Change runs an operation, and proves that it turned a flag of the session's status to the given value.
func (s *Session) Change(ctx context.Context, operation, flag string, to bool) {
	before := s.Do(ctx, "status", nil)
	if before.Flag(flag) == to {
		before.misread(flag, fmt.Sprintf("it is %t before %s has run", to, operation))
	}
	reply := s.Do(ctx, operation, nil)
	if after := s.Do(ctx, "status", nil); after.Flag(flag) != to {
		if after.Body != before.Body {
			after.misread(flag, fmt.Sprintf("it is still %t though %s changed the answer", !to, operation))
		}
		reply.Blame(fmt.Sprintf("it left the session's status as it was (%s)", after.Got))
	}
}

// Ledger is a session's ledger as it is stored. Each entry is JSON.
type Ledger struct {
	Entries               []string
	Decisions, Reopenings int
}

// Extends reports whether the ledger starts with all the entries of an earlier one.
func (l Ledger) Extends(earlier Ledger) bool {
	return len(l.Entries) >= len(earlier.Entries) && slices.Equal(l.Entries[:len(earlier.Entries)], earlier.Entries)
}

// Ledger reads the ledger without the target's help, so that reading repairs nothing.
func (s *Session) Ledger(ctx context.Context) Ledger {
	reply := s.Do(ctx, "ledger", nil)
	return Ledger{Entries: reply.List("entries"), Decisions: len(reply.List("decisions")), Reopenings: len(reply.List("reopenings"))}
}

// Artifacts reads the content of each artifact, by its name, without the target's help.
func (s *Session) Artifacts(ctx context.Context) map[string]string {
	reply := s.Do(ctx, "artifacts", nil)
	names, contents := reply.List("names"), reply.List("contents")
	if len(names) != len(contents) {
		reply.Blame(fmt.Sprintf("it reads %d names but %d contents", len(names), len(contents)))
	}
	artifacts := map[string]string{}
	for i, name := range names {
		artifacts[name] = contents[i]
	}
	return artifacts
}

// Sweep is a command whose writes are known, so that it can be killed before any of them.
type Sweep struct {
	// Points describes each state-changing system call, in order.
	Points []string

	session   *Session
	operation string
	with      With
	dry       []probe.Point
}

// DryRun runs an operation to its end under the tracer.
func (s *Session) DryRun(ctx context.Context, operation string, with With) Sweep {
	sweep := Sweep{session: s, operation: operation, with: s.Values(with)}
	sweep.dry = sweep.run(ctx, 0).Must().trace.Points
	for _, point := range sweep.dry {
		sweep.Points = append(sweep.Points, describePoint(point))
	}
	return sweep
}

// KillBefore runs the operation again, and kills it just before the point with that index.
func (w Sweep) KillBefore(ctx context.Context, index int) {
	if reply := w.run(ctx, index+1); !reply.trace.Killed {
		reply.Blame(fmt.Sprintf("the command ended before %s, which its dry run reached", w.Points[index]))
	}
}

func (w Sweep) run(ctx context.Context, killAt int) Reply {
	app := w.session.app
	return app.perform(ctx, w.operation, invocation{with: w.with, session: w.session, subject: app.crash(killAt, w.dry)})
}
