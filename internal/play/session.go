package play

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/binding"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
	"github.com/thothcheck/thothcheck/internal/promise"
	"github.com/thothcheck/thothcheck/internal/scenario"
)

// session is one of the scenario's, and what has been acknowledged of it.
type session struct {
	name     string
	question promise.Text
	// id is nil until the target has given one.
	id                                    any
	started, finalized, archived, deleted bool
	// doubtful is set once a change of its status has failed, and so may have happened. unknown is set by a do.
	doubtful, unknown bool
	// disturbed is set once a fault may have hit a start of it, or its Pi.
	disturbed bool
	// outrun is set if it was finalized, without the backend's knowledge, while it had a Pi.
	outrun bool
	// bypassed is set by a command that wrote its ledger since the last snapshot.
	bypassed      bool
	checkQuestion bool
	// heldPi is a Pi that hold_pi caught during a step on it. That may not have been told its session yet.
	heldPi *agent
	// touched is set once anything may have changed its ledger or its artifacts.
	touched bool
	// review is the last call of a tool, until the ledger has been read after it.
	review *toolCall
}

func (p *player) session(name string) *session {
	if at := slices.IndexFunc(p.sessions, func(s *session) bool { return s.name == name }); at >= 0 {
		return p.sessions[at]
	}
	return nil
}

func (s *session) values(with profile.Values) profile.Values {
	values := profile.Values{}
	if s != nil {
		values["session"], values["question"] = s.id, s.question.Whole
	}
	maps.Copy(values, with)
	return values
}

// text is the session's id, or nothing.
func (s *session) text() string {
	if s.id == nil {
		return ""
	}
	return jsonread.Text(s.id)
}

func (s *session) namedIn(text string) bool {
	return len(s.text()) >= shortestID && strings.Contains(text, s.text()) || s.question.Marker != "" && strings.Contains(text, s.question.Marker)
}

// finished reports whether the target may have stopped serving the session.
func (s *session) finished() bool {
	return s.finalized || s.archived || s.deleted || s.doubtful || s.unknown
}

// read runs an operation that only reads. It gives up at once under a fault that could hold it up.
func (p *player) read(name op.Name, s *session) (reply binding.Reply, ok bool) {
	if s != nil && s.id == nil || !p.bound(name) || p.heldUp() {
		return reply, false
	}
	reply, err := p.lease.Run(p.ctx, binding.Call{Operation: string(name), With: s.values(nil), Reading: true, AnyStepMayFail: true})
	raise(p.ctx.Err())
	return reply, err == nil && reply.OK
}

func list(reply binding.Reply, name string) (texts []string) {
	items, _ := reply.Values[name].([]any)
	for _, item := range items {
		texts = append(texts, jsonread.Text(item))
	}
	return texts
}

func (p *player) ledger(s *session) (history.Ledger, bool) {
	reply, ok := p.read(op.Ledger, s)
	// A line that a kill left unfinished is no entry, and the target may remove it.
	entries := slices.DeleteFunc(list(reply, "entries"), func(entry string) bool { return !json.Valid([]byte(entry)) })
	return history.Ledger{Entries: entries, Decisions: len(list(reply, "decisions"))}, ok
}

// phase is 0 if it cannot be read.
func (p *player) phase(s *session) thoth.Phase {
	reply, ok := p.read(op.CurrentPhase, s)
	if _, failed := reply.Values["phase"].(error); !ok || failed {
		return 0
	}
	return thoth.ParsePhase(jsonread.Text(reply.Values["phase"]))
}

func (p *player) artifacts(s *session) (artifacts map[string]string, ok bool) {
	return artifacts, thoth.Catch(func() { artifacts = p.app.Stored(s.id).Artifacts(p.ctx) }) == nil
}

// reach completes phases until the session is in the goal or past it, and reports whether it is.
func (p *player) reach(s *session, goal thoth.Phase) bool {
	if goal <= thoth.FirstPhase {
		return true
	}
	for phase := p.phase(s); phase < goal; phase++ {
		p.closeReview(s)
		s.bypassed, s.touched = true, true
		if phase == 0 || !p.await(p.newRequest("reach", op.CompletePhase, s, inPhase(phase))) {
			return false
		}
	}
	return true
}

func (p *player) reopen(s *session, step scenario.Step) *move {
	to := thoth.ParsePhase(step.Phase)
	if step.Phase == "" {
		to = thoth.ParsePhase(p.app.Profile.Reopen.To)
		p.reach(s, thoth.ParsePhase(p.app.Profile.Reopen.From))
	}
	p.closeReview(s)
	s.bypassed, s.touched = true, true
	state := func() (history.State, bool) {
		_, loaded := p.read(op.LoadSession, s)
		phase := p.phase(s)
		artifacts, read := p.artifacts(s)
		return history.State{Phase: history.Phase(phase), Artifacts: artifacts}, loaded && read && phase != 0 && p.quiet(s) && !p.crowded && !p.lasting()
	}
	r := p.newRequest("reopen", op.Reopen, s, inPhase(to))
	before, known := state()
	m, steps := p.move(r), len(p.Steps)
	m.then = func() {
		if after, alsoKnown := state(); known && alsoKnown && len(p.Steps) == steps && !s.finished() {
			p.History.Reopens = append(p.History.Reopens, promise.Reopen{Session: s.name, OK: r.OK, Move: history.Move{Reopened: history.Phase(to), Before: before, After: after}})
		}
	}
	return m
}

// quiet reports whether nothing that the scenario began can be writing the session.
func (p *player) quiet(s *session) bool {
	return !p.pending(s) && !p.heldUp() && len(p.released)+len(p.toolRuns) == 0 && p.find(s, func(a *agent) bool { return a.ran && !a.atRest() }) == nil
}

// snapshot records each quiet session's ledger. Asking for the phase may repair things, so only the close does.
func (p *player) snapshot(withPhase bool) {
	for _, s := range p.sessions {
		if s.deleted || s.unknown || !p.quiet(s) {
			continue
		}
		if ledger, ok := p.ledger(s); ok && !s.doubtful {
			shot := promise.Snapshot{Session: s.name, Ledger: ledger, Finished: s.finalized || s.archived, Bypassed: s.bypassed || s.outrun}
			if withPhase {
				shot.Phase = history.Phase(p.phase(s))
			}
			p.History.Ledgers, s.bypassed = append(p.History.Ledgers, shot), false
		}
	}
}
