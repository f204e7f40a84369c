package bind

import (
	"slices"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/helpers/events"
	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

// briefly is how long a backend gets to pass on what it has accepted.
const briefly = 3 * time.Second

// agentRoutes are those that may act on a session's agent.
func (l *learner) agentRoutes(pattern string) []exchange {
	saysClosed := func(f leaf) bool { return f.value == true && matches(`archiv|finali`, f.name) }
	return l.routes(pattern, func(e exchange) bool {
		return !e.isGet() && onSession(e.step) && !matches(`^DELETE|archiv|final|abort|stop|cancel|close|preview|reopen`, e.route()) &&
			!slices.ContainsFunc(leavesOf(e.reply.Body, ""), saysClosed)
	})
}

func (l *learner) isBound(e exchange, names ...op.Name) bool {
	return slices.ContainsFunc(names, func(name op.Name) bool { return l.Profile.Operations[string(name)].HTTP == e.route() })
}

// findResume binds resume, and load_session to the calls that resume makes on the stored session.
func (l *learner) findResume() {
	for _, e := range l.agentRoutes(`resume`) {
		step := l.judged(e.step, e.reply.Body)
		l.reset()
		mark := l.Mark(l.ctx)
		first := l.run(step, l.session.Values(nil))
		if !first.OK || !l.Within(l.ctx, briefly, func() bool { return len(mark.StartedPis(l.ctx)) > 0 || mark.AgentRan(l.ctx) }) {
			continue
		}
		loads := keep(l.note(mark.Calls(l.ctx, probe.ByBackend), l.session, 0), func(step profile.Step) bool {
			return !matches(setting, stepText(step)) && l.onlyReads(step)
		})
		l.Settles(l.ctx, func() bool { return mark.AgentRan(l.ctx) })
		again := l.run(step, l.session.Values(nil))
		var candidates []profile.Step
		for _, f := range ranked(newLeaves(leavesOf(first.Body, ""), leavesOf(again.Body, "")), leafName, `active`) {
			if f.value == true || matches(`active|running`, f.text()) {
				candidates = append(candidates, reading(step, "already_active", f.holds()))
			}
		}
		if !l.bind(op.Resume, operations(candidates...)...) {
			continue
		}
		if !l.Op(op.StartRuntime).Bound() {
			l.rebind(op.StartRuntime, inTurn(profile.Step{Use: string(op.Resume)}))
		}
		// Another command may not repair what this one does, so the backend's own call goes before a guess that works.
		if len(loads) > 0 && l.Profile.Inherited(l.Op(op.LoadSession).Key()) {
			l.rebind(op.LoadSession, inTurn(distinct(loads)...))
		} else if len(loads) > 0 {
			l.bind(op.LoadSession, inTurn(distinct(loads)...))
		}
		return
	}
}

func (l *learner) onlyReads(step profile.Step) bool {
	defer l.Checkpoint(l.ctx).Restore(l.ctx)
	l.fresh.Restore(l.ctx)
	before := l.state()
	return l.run(step, l.session.Values(nil)).OK && l.state().since(before) == ""
}

// startAgent leaves the fresh session with an agent that waits for the model.
func (l *learner) startAgent() {
	if l.session.Pi == 0 || !l.session.Idle(l.ctx) {
		l.reset()
		l.session.Start(l.ctx)
	}
}

// sign is the condition that tells an event from all the others.
func sign(event events.Event, others []events.Event, pattern string) []string {
	var seen []leaf
	for _, other := range others {
		seen = append(seen, leaves(thoth.Document(other))...)
	}
	own := keep(newLeaves(seen, leaves(thoth.Document(event))), func(f leaf) bool {
		return isText(f.value) && matches(`^[a-z][a-z_./:-]+$`, f.text()) && f.name != "id"
	})
	return mapped(ranked(own, leaf.text, pattern), leaf.holds)
}

func (l *learner) findEvents() {
	l.startAgent()
	var streams []profile.Step
	mayStream := func(e exchange) bool { return e.isGet() && (e.stream || len(e.calls) > 0 || !e.reply.OK) }
	for _, e := range l.routes(`events|stream|sse`, mayStream) {
		named := func(fields []string) profile.Step {
			return withQuery(profile.Step{HTTP: e.route()}, each(fields, "{{session}}"))
		}
		fields := append([]string{"session", "sessionId", "session_id"}, without(aboutWorkspace, l.source.fields)...)
		if e.stream && onSession(e.step) {
			streams = append(streams, e.step)
		} else if !onSession(e.step) && l.opensStream(named(fields)) {
			streams = append(streams, named(shrink(fields, func(rest []string) bool { return l.opensStream(named(rest)) })), named(fields[:3]))
		}
	}
	l.bind(op.Events, operations(streams...)...)
}

func (l *learner) findRunEnd() {
	stream := l.session.Publish(l.ctx, 1)
	l.AwaitIdle(l.ctx)
	during := stream.All()
	l.session.EndRun(l.ctx)
	l.AwaitIdle(l.ctx)
	after := stream.All()[len(during):]
	holds := func(e events.Event) bool { return jsonread.Holds(l.Profile.Events.RunEnd, thoth.Document(e)) }
	if slices.ContainsFunc(after, holds) && !slices.ContainsFunc(during, holds) {
		return
	}
	saysEnd := func(condition string) bool { return matches(`== .*(end|settled|done|idle|finish|complete)`, condition) }
	for _, event := range slices.Backward(after) {
		for _, condition := range keep(sign(event, during, ""), saysEnd) {
			set(l, "events.run_end", &l.Profile.Events.RunEnd, condition, "it came when the agent's run ended, and not before")
			return
		}
	}
}

// findPrompt goes on from findRunEnd, where the agent's run has ended.
func (l *learner) findPrompt() {
	if l.bind(op.Prompt) {
		return
	}
	for _, known := range l.agentRoutes(`prompt|steer|message`) {
		if l.isBound(known, op.Resume) {
			continue
		}
		e := l.explore(known.route(), func(step profile.Step) exchange {
			mark := l.Mark(l.ctx)
			e := l.send(step, l.session)
			e.startedPi = false // A backend may start one for each run, and the text still has to be found.
			if strings.Contains(e.told, `"prompt"`) {
				l.Settles(l.ctx, func() bool { return mark.AgentRan(l.ctx) })
				l.endRuns(mark)
			}
			return e
		})
		if e.field != "" && strings.Contains(e.told, e.text) &&
			l.rebind(op.Prompt, inTurn(l.judged(e.giving("Go on."), e.reply.Body))) {
			return
		}
	}
}

// endRuns ends the run that has begun since the mark.
func (l *learner) endRuns(since thoth.Mark) {
	ended := func() bool {
		return len(history.Select(since.Log(l.ctx), func(e history.RunEnd) bool { return e.Settled })) > 0
	}
	if !l.Within(l.ctx, briefly/6, ended) {
		_ = l.Lease().Stack.Probe.Say(l.ctx, l.session.Pi, probe.Turn{Text: "That is all."}) // If that Pi has gone, so has its run.
		l.Within(l.ctx, briefly, ended)
	}
}

// openDialog has the model call a tool that asks the reviewer, and leaves the dialog open. It returns Pi's request.
func (l *learner) openDialog() history.UIRequest {
	for _, name := range []op.Name{op.ReviewerConfirm, op.ReviewerDecide, op.ReviewerSelect} {
		tool := string(name)
		for _, args := range l.arguments(tool, l.decisionTypes()[0]) {
			mark := l.Mark(l.ctx)
			filledIn := l.RenderValue("operations."+tool, args, inPhase(l.session, thoth.FirstPhase).With("advance", false))
			turn := probe.Turn{Calls: []probe.ToolCall{{ID: thoth.Marker("call"), Name: tool, Args: filledIn}}}
			need(l.Lease().Stack.Probe.Say(l.ctx, l.session.Pi, turn) == nil)
			if dialog := l.awaitDialog(mark); dialog != nil {
				return *dialog
			}
		}
	}
	panic(errNoEffect)
}

// findDialog finds the event that shows a dialog, and the request that answers it.
func (l *learner) findDialog() {
	defer l.reset() // A dialog is left open.
	l.startAgent()
	l.reviewer.noteSchemas(l.Lease().Journal.Log())
	stream := l.session.Publish(l.ctx, 1)
	var event events.Event
	var id leaf
	var request history.UIRequest
	// open returns the values of an answer to a new dialog.
	open := func() thoth.With {
		from := len(stream.All())
		request = l.openDialog()
		asked := ranked(keep(leavesOf(request.Line, ""), func(f leaf) bool { return matches(`id$`, f.name) && !index.MatchString(f.path) }),
			func(f leaf) string { return f.path }, ` \| `) // The gate extension's own id goes before Pi's.
		need(l.Settles(l.ctx, func() bool {
			for _, wanted := range asked {
				for _, event = range stream.All()[from:] {
					for _, id = range leaves(thoth.Document(event)) {
						if id.text() == wanted.text() && id.path != "$.id" {
							l.reviewer.idPath = wanted.path
							return true
						}
					}
				}
			}
			return false
		}))
		return l.session.Values(thoth.With{"gate_id": id.value, "gate": thoth.Document(event)})
	}
	with, settings := open(), &l.Profile.Events
	others := keep(stream.All(), func(e events.Event) bool { return !strings.Contains(e.Data, id.text()) })
	shows := func(e events.Event) bool { return jsonread.Holds(settings.Gate, thoth.Document(e)) }
	conditions := sign(event, others, `request|dialog|gate|ask`)
	if (!shows(event) || slices.ContainsFunc(others, shows)) && len(conditions) > 0 {
		set(l, "events.gate", &settings.Gate, conditions[0], "only the event that showed Pi's dialog met it")
	}
	if read, err := jsonread.Read(settings.GateID, thoth.Document(event)); err != nil || jsonread.Text(read) != id.text() {
		set(l, "events.gate_id", &settings.GateID, id.path, "it is the id that the dialog was opened with")
	}

	mark, patient := l.Mark(l.ctx), false
	// reaches sends an answer, and reports whether that got to Pi whole, with the dialog's id.
	reaches := func(step profile.Step, answer func(marker string) any) bool {
		marker, earlier := thoth.Marker("answer"), len(mark.Answers(l.ctx)) // A backend may pass on requests that were no answer.
		if l.run(step, with.With("answer", answer(marker))).OK {
			arrived := func() bool { return len(mark.Answers(l.ctx)) > earlier }
			time.Sleep(answerTime)
			if !arrived() && patient {
				l.Within(l.ctx, briefly/3, arrived)
			}
		}
		if len(mark.Answers(l.ctx)) == 0 {
			return false
		}
		patient = true // The search is near its end, and must not take a late answer for a lost one.
		defer func() { mark = l.Mark(l.ctx) }()
		line, dialog := strings.Join(mark.Answers(l.ctx), ""), id.text()
		// The answer has used up the dialog, unless the gate extension asks again.
		l.Settles(l.ctx, func() bool { return mark.AgentRan(l.ctx) || len(l.dialogs(mark)) >= len(mark.Answers(l.ctx)) })
		if mark.AgentRan(l.ctx) {
			l.fresh.Restore(l.ctx)
			with = open()
		}
		whole := strings.Contains(line, marker) || !strings.Contains(jsonread.JSON(answer(marker)), marker)
		return whole && strings.Contains(line, dialog)
	}
	need(l.findAnswer(reaches, request.Line) || patient && l.findAnswer(reaches, request.Line))
}
