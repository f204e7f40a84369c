package scenario

import (
	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// inWorkspace has the operation name the profile's named workspace if the step says so.
func (p *player) inWorkspace(operation thoth.Operation, step Step) thoth.Operation {
	settings := p.app.Profile.Workspaces
	if !step.Named {
		return operation
	}
	thoth.Prove(settings.Named != "", "workspaces.named", "the profile names no workspace")
	if settings.BySetting {
		p.app.SaveWorkspace(p.ctx, settings.Named).Must()
	}
	p.placed = append(p.placed, placed{p.now(), operation.ThtWords(), len(p.history())})
	return operation.With("workspace", settings.Named)
}

// placed is a step that named a workspace, the words of its own tht call, and its place in the history.
type placed struct {
	step  int
	words []string
	at    int
}

// recordPlaces tells under which configurations those steps ran. An agent's calls count while it is the only one.
func (p *player) recordPlaces() {
	log := p.history()
	for _, named := range p.placed {
		fact := history.Placed{Step: named.step + 1, Workspace: p.app.Profile.Workspaces.Named}
		during, pis := true, len(history.Select[history.PiStart](log[:named.at], nil))
		for _, next := range log[named.at:] {
			switch next := next.(type) {
			case history.StepBegan:
				during = false
			case history.PiStart:
				pis++
			case history.ThtCall:
				call := thoth.Call{Args: next.Args}
				switch _, config := call.Flag(p.app.Profile.CLI.ConfigFlags...); {
				case config == "":
				case during && next.Caller == probe.ByBackend && call.Has(named.words):
					fact.Own = append(fact.Own, config)
				case pis == 1 && next.Caller == probe.ByPi && p.steps[named.step].Verb == "start":
					fact.Agent = append(fact.Agent, config)
				}
			}
		}
		p.app.Record(fact)
	}
}

// measure records what the backend holds, once that has had its time to fall to what it was.
func (p *player) measure() {
	before, at := history.Last[history.Usage](p.history(), nil)
	p.app.AwaitIdle(p.ctx)
	var now history.Usage
	p.within(p.settle, func() bool {
		now = p.app.Usage(p.ctx)
		return at < 0 || now.Descriptors <= before.Descriptors && now.Processes <= before.Processes
	})
	p.app.Trail.Saw("the backend has %d descriptors and %d MiB, and the stack has %d processes", now.Descriptors, now.MiB, now.Processes)
	p.app.Record(now)
}
