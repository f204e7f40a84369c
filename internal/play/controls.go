package play

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/promise"
	"github.com/thothcheck/thothcheck/internal/scenario"
)

// Controls remembers what undisturbed runs have shown of a target and its profile.
type Controls struct {
	// runEnd is set once events.run_end has matched an event.
	runEnd atomic.Bool
	// sizes holds how many decisions each tool records.
	sizes sync.Map
	// changes holds what each call of a tool does with a plain text.
	changes sync.Map
}

// runControls keeps a wrong line of the profile from passing for a broken promise. Before a rule that relies on a
// binding counts as broken, the binding must work on a new session, under a new backend, with nothing in its way.
func (p *player) runControls() {
	restart := sync.OnceFunc(func() {
		p.app.Trail.Saw("what follows is a control, with no fault")
		p.app.RestartBackend(p.ctx)
	})
	size := func(tool op.Name) int {
		if known, ok := p.Controls.sizes.Load(tool); ok {
			return known.(int)
		}
		restart()
		s := p.app.RunningSession(p.ctx).ReadyFor(p.ctx, tool)
		before := s.Ledger(p.ctx).Decisions
		s.Op(tool).In(s.Op(tool).HomePhase()).With("advance", false).Do(p.ctx)
		recorded := s.Ledger(p.ctx).Decisions - before
		p.Controls.sizes.Store(tool, recorded)
		return recorded
	}
	for i, review := range p.History.Reviews {
		p.History.Reviews[i].Size = size(op.Name(review.Tool))
	}
	for _, violation := range promise.Judge(p.History) {
		switch _, rule, _ := strings.Cut(violation.Check, "/"); rule {
		case "run-advances", "death-seen":
			restart()
			s := p.app.RunningSession(p.ctx)
			if rule == "death-seen" {
				s.Publish(p.ctx, 1)
			}
		case "end-seen":
			if !p.Controls.runEnd.Load() {
				restart()
				s := p.app.RunningSession(p.ctx)
				s.EndRunOn(p.ctx, s.Publish(p.ctx, 1))
			}
		case "dialog-answerable":
			for _, a := range p.agents {
				for _, call := range a.calls {
					if call.result == nil && call.operation != "" {
						size(call.operation)
					}
				}
			}
		case "session-serial":
			restart()
			p.proveStatus()
		case "setting-serial":
			restart()
			text := newText(scenario.Args{}).Whole
			p.app.Op(op.SaveSetting).With("text", text).Do(p.ctx)
			if read := p.app.Op(op.ReadSetting).Do(p.ctx); read.Text("text") != text {
				read.Blame("it does not read what save_setting has just stored")
			}
		}
	}
}

// proveStatus shows that the status binding follows each change that the scenario made.
func (p *player) proveStatus() {
	made := func(action string) bool {
		return slices.ContainsFunc(p.requests, func(r *request) bool { return r.Action == action && r.OK })
	}
	s := p.app.NewSession(p.ctx)
	status := s.Op(op.Status).Do(p.ctx)
	thoth.Prove(!status.Flag("finalized") && !status.Flag("archived"), s.Op(op.Status).Key(), "a new session reads as finalized or archived")
	if made("finalize") {
		p.app.NewSession(p.ctx).Finalize(p.ctx)
	}
	if made("archive") {
		if s.Op(op.Archive).Sets(p.ctx, "archived", true); made("unarchive") {
			s.Op(op.Unarchive).Sets(p.ctx, "archived", false)
		}
	}
	if made("delete") {
		s = p.app.NewSession(p.ctx)
		if reply := s.Op(op.Delete).Do(p.ctx); len(s.ID) >= shortestID && strings.Contains(p.app.Op(op.ListSessions).Do(p.ctx).Body, s.ID) {
			reply.Blame("the session is still listed after")
		}
	}
}
