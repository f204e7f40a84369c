package play

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/internal/promise"
	"github.com/thothcheck/thothcheck/internal/scenario"
)

// maxEnds bounds how often the close ends one agent's run, which goes on as long as prompts are queued.
const maxEnds = scenario.MaxSteps

// close lifts every fault, brings every run to its end before a new client, and reads the state back.
func (p *player) close() {
	p.closing = true
	p.noteExit()
	if crashed := slices.ContainsFunc(p.History.Exits, func(e promise.Exit) bool { return !e.Told }); !crashed {
		p.lift()
		for _, s := range p.sessions {
			p.windUp(s)
		}
		if !p.GaveUp {
			p.GaveUp = !p.within(p.patience, func() bool { return !p.pending(nil) })
		}
		p.noteExit()
	}
	if !p.GaveUp {
		p.count()
		p.readBack()
		p.noteExit()
	}
	p.record()
	p.app.Trail.Failed()
	p.compareEffects()
	p.runControls()
}

func (p *player) windUp(s *session) {
	stuck := func(fate promise.Fate) {
		p.History.Runs, p.GaveUp = append(p.History.Runs, promise.Run{Session: s.name, Fate: fate}), true
	}
	if !p.GaveUp && s.id != nil && !s.finished() && (s.started || s.disturbed) && p.find(s, (*agent).hasRun) == nil && !p.revive(s) {
		stuck(promise.NeverBegan)
		return
	}
	if p.GaveUp {
		if a := p.find(s, func(a *agent) bool { return !a.atRest() && p.overdue(a.moved) }); a != nil && !s.finished() && !p.pending(s) {
			stuck(map[bool]promise.Fate{true: promise.Stuck, false: promise.NeverBegan}[a.ran])
		}
		return
	}
	if len(p.live(s)) > 1 {
		p.count() // Ending their runs could hide that there are two.
	}
	var newcomer *client
	if s.id != nil && !s.deleted && p.bound(op.Events) && p.find(s, (*agent).hasRun) != nil {
		newcomer = p.connectAll(s)
	}
	for _, a := range p.live(s) {
		if a.ran && !p.finish(a, newcomer) && !s.finished() {
			stuck(promise.Stuck)
		}
	}
}

// revive starts a session that has lost its agent, and reports false if that is acknowledged and comes to nothing.
func (p *player) revive(s *session) bool {
	if !p.bound(op.StartRuntime) {
		return true
	}
	// The first try may come before the backend has noticed that the last Pi is gone.
	for range 2 {
		r, known := p.newRequest("start", op.StartRuntime, s, nil), len(p.agents)
		p.send(r)
		began := time.Now()
		over := p.within(p.patience, func() bool {
			return p.find(s, (*agent).hasRun) != nil || r.collected && (!r.OK || len(p.live(s)) == 0 && time.Since(began) > p.settle)
		})
		switch {
		case !r.collected && !over:
			p.GaveUp = true
			return true
		case !over:
			return false
		case !r.OK || len(p.agents) > known || len(p.live(s)) > 0:
			return true
		}
	}
	return false
}

// connectAll brings the session's clients back, and adds a new one.
func (p *player) connectAll(s *session) *client {
	newcomer := p.newClient(s, "(new)")
	own := slices.DeleteFunc(slices.Clone(p.clients), func(c *client) bool { return c.session != s })
	for _, c := range own {
		if c.stop == nil || locked(c, func() bool { return c.refused }) {
			c.disconnect()
			c.connect()
		}
	}
	p.within(p.settle, func() bool {
		return !slices.ContainsFunc(own, func(c *client) bool { return locked(c, func() bool { return !c.open && !c.refused }) })
	})
	return newcomer
}

// finish answers the agent's dialogs and ends its run. It reports false if the agent is stuck.
func (p *player) finish(a *agent, newcomer *client) bool {
	s := a.session
	for range maxEnds {
		if !p.within(p.patience, a.atRest) {
			return false
		}
		switch {
		case a.exited || a.idle || a.asks() && (newcomer == nil || s.finished()):
			return true
		case a.asks():
			// Any dialog that still waits gets another answer, even if it has had one.
			a.tried = nil
			answers := p.newReviewer(a, newcomer)
			answers.shownWithin = p.patience
			if p.within(2*p.patience, func() bool { return !answers.advance() }); a.asks() {
				p.History.Dialogs = append(p.History.Dialogs, promise.Dialog{Session: s.name, Waiting: true, Shown: len(newcomer.dialogs()) > 0})
				p.GaveUp = true
				return true
			}
			continue
		}
		before := p.tallies(s)
		word := p.say(a, newText(scenario.Args{}), false)
		if !p.within(p.patience, a.atRest) {
			return false
		}
		if a.idle && !s.finished() && p.app.Profile.Events.RunEnd != "" {
			// The end comes behind whatever else is on its way, which may be much.
			p.GaveUp = !p.watch(s, promise.Ended, before, p.patience, func(run *promise.Run) bool { return run.SawEnd || run.StreamClosed }) || p.GaveUp
			p.within(gap, func() bool {
				return !slices.ContainsFunc(p.listeners(s), func(c *client) bool { return !c.got(word.Marker) })
			})
		}
	}
	return true
}

func (p *player) count() {
	var counts []promise.Count
	p.within(p.settle, func() bool {
		counts = nil
		for _, s := range p.sessions {
			counts = append(counts, promise.Count{Session: s.name, Pis: len(p.live(s)), Deleted: s.deleted})
		}
		return !slices.ContainsFunc(counts, func(c promise.Count) bool { return c.Pis > 1 || c.Deleted && c.Pis > 0 })
	})
	p.History.Counts = append(p.History.Counts, counts...)
}

func (p *player) readBack() {
	observe := func(r promise.Request, s *session) {
		r.Session, r.Sent, r.Answered = s.name, p.tick(), p.tick()
		p.History.Requests = append(p.History.Requests, r)
	}
	listing, _ := p.read(op.ListSessions, nil)
	for _, s := range p.sessions {
		if s.checkQuestion {
			// An answer that is meant for people may quote or wrap a text as it likes.
			loaded, _ := p.read(op.LoadSession, s)
			found := slices.DeleteFunc([]string{loaded.Body, listing.Body}, func(body string) bool { return !json.Valid([]byte(body)) })
			p.History.Copies = append(p.History.Copies,
				promise.Copy{Text: s.question, Place: "the stored sessions", Found: found, Refused: s.id == nil})
		}
		if s.id == nil || s.unknown {
			continue
		}
		p.closeReview(s)
		if len(s.text()) >= shortestID && strings.Contains(listing.Body, s.text()) {
			observe(promise.Request{Action: promise.Listed, OK: true}, s)
		}
		status, ok := p.read(op.Status, s)
		finalized, readable := status.Values["finalized"].(bool)
		archived, alsoReadable := status.Values["archived"].(bool)
		if p.bound(op.Status) && (!ok || readable && alsoReadable) {
			observe(promise.Request{Action: promise.Status, OK: ok, Finalized: finalized, Archived: archived}, s)
		}
	}
	p.snapshot(true)
	if p.bound(op.ReadSetting) && slices.ContainsFunc(p.requests, func(r *request) bool { return r.Action == "save_setting" }) {
		p.await(p.readSetting())
	}
}

// record moves what the requests, the agents and the clients have seen into the history.
func (p *player) record() {
	p.sync()
	for _, r := range p.requests {
		s := p.session(r.Session)
		// An open run excuses a request whose answer may wait for its end.
		excused := !r.collected && s != nil && slices.Contains([]string{"prompt", "start", "resume"}, r.Action) &&
			p.find(s, func(a *agent) bool { return a.ran && !a.idle }) != nil
		if !r.collected && !p.overdue(r.began) {
			r.Answered, excused = p.tick(), false // The play ended before it had had its time, so it counts as one that failed.
		}
		unjudged := r.collected && (s != nil && s.unknown || p.settingUnknown && r.Action == "read_setting")
		if !excused && !unjudged {
			p.History.Requests = append(p.History.Requests, r.Request)
		}
	}
	slices.SortFunc(p.History.Requests, func(a, b promise.Request) int { return a.Sent - b.Sent })
	for _, a := range p.agents {
		for _, answers := range a.answers {
			if a.session != nil {
				p.History.Dialogs = append(p.History.Dialogs, promise.Dialog{Session: a.session.name, Answers: answers})
			}
		}
	}
	for _, c := range p.clients {
		c.disconnect()
		p.History.Clients = append(p.History.Clients, promise.Client{Name: c.name, Session: c.session.name, Connections: c.connections, New: c.name == "(new)"})
	}
}
