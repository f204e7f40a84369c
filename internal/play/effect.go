package play

import (
	"github.com/thothcheck/thothcheck/internal/promise"
	"github.com/thothcheck/thothcheck/internal/scenario"
)

// effect is what a call with a text of the scenario's changed in a session that nothing else had touched.
type effect struct {
	step scenario.Step
	text promise.Text
	promise.Change
}

// watchChange reads the session now, and returns a function that tells what the call has changed once it has ended.
func (p *player) watchChange(s *session, call *toolCall) func() (promise.Change, bool) {
	ledger, knowsLedger := p.ledger(s)
	artifacts, knowsArtifacts := p.artifacts(s)
	return func() (change promise.Change, known bool) {
		if call.result == nil || !knowsLedger || !knowsArtifacts || !p.quiet(s) {
			return change, false
		}
		laterLedger, knowsLedger := p.ledger(s)
		laterArtifacts, knowsArtifacts := p.artifacts(s)
		change.Entries, change.Failed = len(laterLedger.Entries)-len(ledger.Entries), !call.result.ok
		for name, content := range laterArtifacts {
			if earlier, had := artifacts[name]; !had || earlier != content {
				change.Artifacts++
			}
		}
		return change, knowsLedger && knowsArtifacts
	}
}

// compareEffects puts beside each awkward text that had an effect what a plain one does in its place. That is not
// the profile's own text, since a tool may well store a text and then find that it is no SQL.
func (p *player) compareEffects() {
	for _, e := range p.effects {
		if e.step.Awkward == "" || e.Entries+e.Artifacts == 0 || p.GaveUp {
			continue
		}
		plain := e.step
		plain.Session, plain.Awkward, plain.Text = "control", "", "Some plain words"
		key := p.app.Storage + plain.String()
		if _, known := p.Controls.changes.Load(key); !known {
			p.app.Trail.Saw("what follows is a control, with a plain text")
			p.app.RestartBackend(p.ctx)
			p.sync()
			control := &player{Options: p.Options, ctx: p.ctx, app: p.app, lease: p.lease, patience: p.patience, settle: p.settle, silence: p.silence, seen: p.seen, background: p.background}
			control.play(scenario.Step{Verb: "start", Args: scenario.Args{Session: plain.Session}})
			if control.play(plain); len(control.effects) == 1 {
				p.Controls.changes.Store(key, control.effects[0].Change)
			}
		}
		if change, known := p.Controls.changes.Load(key); known {
			p.History.Effects = append(p.History.Effects, promise.Effect{Text: e.text, Tool: e.step.Called()[0], Got: e.Change, Plain: change.(promise.Change)})
		}
	}
}
