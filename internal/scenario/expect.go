package scenario

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/events"
	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

func (p *player) expect(step Step) {
	s, c, index := p.session(step.Session), p.clients[step.Client], p.now()
	switch {
	case s != nil && s.ID == "":
		p.leaveOut(index, false, "session %s was never created", step.Session)
		return
	case step.Client != "" && c == nil:
		p.leaveOut(index, false, "client %s never subscribed", step.Client)
		return
	case step.OnReply() && p.Steps[p.last.step].Idle && p.last.answer() == nil:
		p.leaveOut(index, false, "the action that it is about was never sent")
		return
	case step.Decided && s.beforeCall == nil:
		p.leaveOut(index, false, "the ledger could not be read before the session's last call")
		return
	case step.NotReceived+step.NotShows != "" || step.Closed != nil && !*step.Closed:
		// What must not be, or must not be any longer, could come about a moment later.
		p.within(p.settle/2, func() bool { return false })
	}
	var found differences
	var doubt error
	looked := p.look(index, func() {
		p.within(p.settle, func() bool {
			p.allOver(p.moves)
			found = nil
			if step.Shows+step.NotShows != "" {
				found, doubt = p.onPage(step.Args)
			}
			found = slices.Concat(found, p.inReply(step.Args), p.inSession(step.Args, s), inStream(step.Args, c), p.inCalls(step.Args))
			return len(found) == 0
		})
		if doubt != nil {
			panic(doubt)
		}
	})
	switch {
	case !looked:
	case len(found) > 0:
		p.fail(strings.TrimPrefix(step.String(), "expect: "), strings.Join(found, "; "))
	case step.Status != nil:
		p.last.expected = true
	}
}

// fail records that the present step did not find what it expects.
func (p *player) fail(expected, observed string) {
	p.app.Trail.Failed()
	p.unmet = append(p.unmet, unmet{p.now(), history.Violation{Check: p.caseName(p.now()), Expected: expected, Observed: observed}})
}

// differences say how the target differs from what a step expects.
type differences []string

func (d *differences) note(differs bool, format string, args ...any) {
	if differs {
		*d = append(*d, fmt.Sprintf(format, args...))
	}
}

func (p *player) inReply(want Args) (found differences) {
	if want.OnReply() {
		got := p.last.answer()
		found.note(got == nil, "the action has no answer")
		found.note(got != nil && !want.accepts(*got), "the answer is %s", got)
	}
	return found
}

func (a Args) accepts(reply thoth.Reply) bool {
	return (a.OK == nil || reply.OK == *a.OK) && (a.Status == nil || reply.Status == *a.Status) && strings.Contains(reply.Body, a.Contains)
}

func (p *player) inSession(want Args, s *session) (found differences) {
	if want.Phase != "" {
		phase := s.Phase(p.ctx)
		found.note(phase != thoth.ParsePhase(want.Phase), "session %s is at %s", s.Name, phase)
	}
	if want.Decisions != nil || want.Entries != nil || want.Decided {
		ledger := s.Ledger(p.ctx)
		found.note(want.Decisions != nil && ledger.Decisions != *want.Decisions, "the ledger holds %d decisions", ledger.Decisions)
		found.note(want.Entries != nil && len(ledger.Entries) != *want.Entries, "the ledger holds %d entries", len(ledger.Entries))
		found.note(want.Decided && ledger.Decisions <= s.beforeCall.Decisions, "the call added no decision to the ledger")
	}
	if want.Holds != "" {
		artifacts := s.Artifacts(p.ctx)
		names := slices.Sorted(maps.Keys(artifacts))
		if want.Artifact != "" {
			maps.DeleteFunc(artifacts, func(name, _ string) bool { return !strings.HasSuffix("/"+name, "/"+want.Artifact) })
		}
		found.note(len(artifacts) == 0, "there is no such artifact among %q", names)
		found.note(len(artifacts) > 0 && !holdsText(readings(artifacts), want.Holds), "the artifacts hold %s",
			p.app.Trail.Clip(jsonread.JSON(artifacts)))
	}
	if want.Pis != nil {
		live := len(p.history().Living(s.Name))
		found.note(live != *want.Pis, "the live Pis of session %s number %d", s.Name, live)
	}
	return found
}

func inStream(want Args, c *client) (found differences) {
	if c != nil {
		found.note(want.Closed != nil && *want.Closed && !c.Dropped(), "the target has not closed the stream of client %s", c.Name)
		found.note(want.Closed != nil && !*want.Closed && c.Dropped(), "the target has closed the stream of client %s", c.Name)
		found.note(want.Received != "" && !holds(c.All(), want.Received), "client %s got no event with %q", c.Name, want.Received)
		found.note(want.NotReceived != "" && holds(c.All(), want.NotReceived), "client %s got an event with %q", c.Name, want.NotReceived)
	}
	return found
}

// holds reports whether an event's name or data holds the text, as it is or as JSON would spell it.
func holds(all history.Events, text string) bool {
	quoted := jsonread.JSON(text)
	names := func(e events.Event) bool { return strings.Contains(e.Name, text) }
	return all.Mention(text, quoted[1:len(quoted)-1]) || slices.ContainsFunc(all, names)
}

// inCalls looks at the target's own tht calls since the last action or turn began.
func (p *player) inCalls(want Args) (found differences) {
	if want.Tht == nil {
		return nil
	}
	calls := append(p.acted.Calls(p.ctx, probe.ByBackend, want.Tht...), p.acted.Calls(p.ctx, probe.ByPi, want.Tht...)...)
	found.note(len(calls) == 0, "the target made no such tht call")
	for _, call := range calls {
		_, config := call.Flag(p.app.Profile.CLI.ConfigFlags...)
		under := p.workspaceOf(config)
		found.note(want.Workspace != "" && under != want.Workspace, "`tht %s` ran under the workspace %s", strings.Join(call.Args, " "), under)
	}
	return slices.Compact(found)
}

// workspaceOf reads a workspace's name from the path of a configuration, by the part of workspaces.file around the name.
func (p *player) workspaceOf(config string) string {
	before, after, _ := strings.Cut(p.app.Render("workspaces.file", p.app.Profile.Workspaces.File, thoth.With{"workspace": "\x00"}), "\x00")
	folder, start := path.Split(before)
	if _, rest, inFolder := strings.Cut("/"+config, "/"+path.Base(folder)+"/"+start); inFolder {
		return strings.TrimSuffix(strings.TrimSuffix(rest, path.Ext(rest)), strings.TrimSuffix(after, path.Ext(after)))
	}
	return "default"
}
