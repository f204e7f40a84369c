package bind

import (
	"regexp"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

// maxReaders bounds the commands that are watched for a change.
const maxReaders = 8

// setting matches the commands that may change nothing only because the session is so already.
const setting = `\b(set|update|mark|touch|unarchive|activate)\b`

// ids are the values in an answer that name what was just stored, the likeliest first.
func ids(body, stored, question string) []leaf {
	found := keep(leavesOf(body, ""), func(f leaf) bool {
		return f.value != nil && matches(`^[\w.:-]+$`, f.text()) && f.text() != question && strings.Contains(stored, f.text())
	})
	found = ranked(found, leafName, `^(session_?)?id$`, `id$`)
	return append(keep(found, func(f leaf) bool { return strings.Contains(stored, "/"+f.text()) }), found...)
}

// findCreation finds the route that starts a session, and from its tht call the command that only stores one. With a
// session to work on, it then tries every route and command, for the later searches to draw on.
func (l *learner) findCreation() {
	l.dir, l.fresh = l.Profile.Operations[string(op.CreateSession)].Dir, l.Checkpoint(l.ctx)
	var creations []profile.Step
	for _, route := range ranked(without(`^(GET|DELETE) |\{\{`, l.source.routes), itself, `^POST .*sessions?$`, `^POST`) {
		var e exchange
		if !l.works(func() { e = l.explore(route, l.sendAndUndo) }) || e.unrouted() {
			continue
		}
		if e.field != "" && !e.reply.OK {
			mended := l.standIn(e.step, func(e exchange) bool { return e.reply.OK })
			mended.field, mended.text = e.field, e.text
			e = mended
		}
		l.exchanges = append(l.exchanges, e)
		// A search may be given the question too, but only the call that stores it names the session.
		calls := keep(e.calls, func(c thoth.Call) bool { return strings.Contains(sent(c), e.text) })
		named := ids(e.reply.Body, e.stored, e.text)
		if e.field == "" || len(calls) == 0 || len(named) == 0 || !strings.HasPrefix(route, "POST") && !e.startedPi {
			continue
		}
		id := named[0]
		c := ranked(calls, func(c thoth.Call) string { return c.Stdout + sent(c) }, regexp.QuoteMeta(id.text()))[0]
		l.imitate(c)
		start := reading(e.giving("{{question}}"), "session", id.path)
		started := l.bind(op.StartSession, inTurn(start))
		if started {
			l.works(func() { l.findFailure(l.running) })
		}
		for _, f := range keep(leavesOf(c.Stdout, ""), func(f leaf) bool { return f.text() == id.text() }) {
			creations = append(creations, reading(l.step(c, e.text, "{{question}}", id.text(), "{{unique}}"), "session", f.path))
		}
		if started && !l.startsSession(e) {
			l.setCall(op.StartSession, c)
		}
		l.reset()
		if started {
			break
		}
	}
	need(l.bind(op.CreateSession, operations(creations...)...) || l.rebind(op.CreateSession, l.creationsFromHelp()...))
	l.fresh.Restore(l.ctx)
	// An id of one digit could not be told from a phase's number.
	session := l.NewSession(l.ctx)
	for tries := 0; len(session.ID) == 1 && tries < 10; tries++ {
		session = l.NewSession(l.ctx)
	}
	l.begin(session)
	l.fresh = l.reached[thoth.FirstPhase]
	l.survey()
	l.works(l.findReaders)
}

func (l *learner) creationsFromHelp() (found []profile.Operation) {
	for _, step := range l.invocations(`new|create`, theQuestion) {
		question, before := thoth.Marker("question"), l.state()
		reply := l.run(step, thoth.With{"question": question})
		for _, id := range atMost(1, ids(reply.Body, l.state().since(before), question)) {
			found = append(found, inTurn(reading(step, "session", id.path)))
		}
		l.fresh.Restore(l.ctx)
	}
	return found
}

// setCall names the tht call behind an operation, unless the profile's words fit it.
func (l *learner) setCall(name op.Name, c thoth.Call, more ...string) {
	if words := distinct(append(c.Words(), more...)); !c.Has(l.Profile.Calls[string(name)]) && len(words) > 0 {
		l.Profile.Calls[string(name)] = words
		l.record("calls."+string(name), words, "the backend made this call")
	}
}

// sessionCommands are the commands that take a session and nothing else.
func (l *learner) sessionCommands(pattern string) []profile.Step {
	return distinct(ranked(slices.Concat(keep(l.seen, func(s profile.Step) bool {
		return s.Body == "" && !slices.Contains(s.Run, "-") && !strings.Contains(stepText(s), "{{phase")
	}), l.invocations(pattern, theSession)), stepText, pattern))
}

// findReaders finds the commands that describe a session, and change nothing.
func (l *learner) findReaders() {
	before, answers := l.state(), []string{}
	for _, step := range l.sessionCommands(`show|status|current`) {
		reply := l.run(step, l.session.Values(nil))
		if l.state().since(before) != "" {
			l.fresh.Restore(l.ctx)
			continue
		}
		if _, err := jsonread.Parse(reply.Body); err != nil {
			step.Format = "yaml"
		}
		describes := slices.ContainsFunc(leavesOf(reply.Body, step.Format), func(f leaf) bool {
			return f.text() == l.session.ID || isPhase(f, thoth.FirstPhase)
		})
		if reply.OK && describes && !slices.Contains(answers, reply.Body) && !matches(setting, stepText(step)) {
			answers = append(answers, reply.Body)
			l.readers = append(l.readers, step)
			if len(l.readers) == maxReaders {
				return
			}
		}
	}
}

func isPhase(f leaf, phase thoth.Phase) bool {
	return matches(`^f?\d$`, f.text()) && thoth.ParsePhase(f.text()) == phase
}

func (l *learner) read(reader profile.Step, s *thoth.Session) []leaf {
	return leavesOf(l.run(reader, s.Values(nil)).Body, reader.Format)
}

// flag is an operation that was seen to set one of status's flags, and for each reader the condition that shows it.
type flag struct {
	operation  profile.Operation
	conditions map[int]string
}

// findFlag tries the steps on a session that has got to the phase, until a reader comes to say the word.
func (l *learner) findFlag(word string, phase thoth.Phase, steps []profile.Step) (found flag) {
	defer l.fresh.Restore(l.ctx)
	if !l.works(func() { l.at(phase) }) {
		return found
	}
	stored, before := l.state(), [][]leaf{}
	for _, reader := range l.readers {
		before = append(before, l.read(reader, l.session))
	}
	for _, step := range steps {
		l.run(step, l.session.Values(nil))
		if l.state().since(stored) == "" {
			continue
		}
		found = flag{profile.Operation{Step: step}, map[int]string{}}
		for i, reader := range l.readers {
			for _, f := range slices.Backward(newLeaves(before[i], l.read(reader, l.session))) {
				if matches("^"+word+"$", f.text()) || f.value == true && matches(word, f.name) {
					found.conditions[i] = f.holds()
				} else if _, known := found.conditions[i]; !known && isText(f.value) && matches(word, f.name) && !strings.Contains(f.path, " | ") {
					found.conditions[i] = f.subject() + " && " + f.subject() + " != null"
				}
			}
		}
		l.at(phase)
		if len(found.conditions) > 0 {
			return found
		}
	}
	return flag{}
}

// findStatus binds status, and the operations that change it.
func (l *learner) findStatus() {
	l.reset()
	finalizers := l.sessionCommands(`finali[sz]`)
	final := l.findFlag(`finali[sz]ed`, thoth.Finished, finalizers)
	if final.conditions == nil {
		// The approval of the last phase may be what finalizes a session.
		approval := profile.Step{Use: string(op.CompletePhase),
			With: map[string]any{"phase": thoth.LastPhase.String(), "phase_number": int(thoth.LastPhase)}}
		final = l.findFlag(`finali[sz]ed`, thoth.LastPhase, []profile.Step{approval})
		final.operation.Phase = thoth.LastPhase.String()
	}
	if final.conditions == nil {
		final = l.findFlag(`finali[sz]ed`, thoth.FirstPhase, finalizers)
	} else if final.operation.Phase == "" &&
		l.findFlag(`finali[sz]ed`, thoth.FirstPhase, []profile.Step{final.operation.Step}).conditions == nil {
		final.operation.Phase = "end"
	}
	archived := l.findFlag(`archived`, thoth.FirstPhase, l.sessionCommands(`\barchiv`))
	var statuses []profile.Step
	for i, reader := range l.readers {
		if final.conditions[i] != "" && archived.conditions[i] != "" {
			statuses = append(statuses, reading(reader, "finalized", final.conditions[i], "archived", archived.conditions[i]))
		}
	}
	need(len(statuses) > 0)
	// The three can only be proved together.
	follows := func() {
		defer l.assume(op.Finalize, final.operation)()
		defer l.assume(op.MarkArchived, archived.operation)()
		l.prove(op.Finalize)
		l.prove(op.MarkArchived)
	}
	need(l.works(follows) || l.takeFirst(op.Status, rowOf(op.Status).shows, follows, operations(statuses...)...))
	l.bind(op.Finalize, final.operation)
	l.bind(op.MarkArchived, archived.operation)
}

// findRemovals binds the routes that archive a session, bring it back and delete it.
func (l *learner) findRemovals() {
	defer l.reset()
	var changers []profile.Operation
	for _, e := range l.routes(`archiv|restore`, func(e exchange) bool { return !e.isGet() && onSession(e.step) && !e.startedPi }) {
		changers = append(changers, inTurn(l.judged(e.step, e.reply.Body)))
	}
	for _, name := range []op.Name{op.Archive, op.Unarchive, op.Delete} {
		l.bind(name, changers...)
	}
}

func (l *learner) findReopen() {
	steps := slices.Concat(l.invocations(`reopen`, theSession, thePhase), l.invocations(`reopen`, theSession, theNumber))
	l.bind(op.Reopen, operations(ranked(steps, stepText, `reopen`)...)...)
}

// findFailure kills a Pi, to see which call marks its session failed.
func (l *learner) findFailure(s *thoth.Session) {
	mark, before := l.Mark(l.ctx), l.state()
	start := l.Checkpoint(l.ctx)
	l.Kill(l.ctx, s.Pi)
	l.Within(l.ctx, briefly, func() bool { return l.state().since(before) != "" })
	calls := mark.Calls(l.ctx, probe.ByBackend)
	need(!l.makes("fail_session", calls))
	for _, c := range calls {
		start.Restore(l.ctx)
		l.run(l.stepOn(c, s, 0), s.Values(nil))
		if l.state().since(before) != "" {
			l.setCall("fail_session", c, keep(c.Args, func(arg string) bool { return matches(`^fail\w*$`, arg) })...)
			return
		}
	}
}
