package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

// phaseList reads the eight phases from an answer.
func phaseList(step profile.Step, body string) (candidates []profile.Step) {
	found := leavesOf(body, step.Format)
	for _, name := range keep(found, func(f leaf) bool { return f.value == "schema_linking" && index.MatchString(f.path) }) {
		item := name.path[:strings.LastIndex(name.path, "]")]
		for _, id := range keep(found, func(f leaf) bool { return strings.HasPrefix(f.path, item) && isPhase(f, 4) }) {
			candidates = append(candidates, reading(step, "ids", id.everywhere(), "names", name.everywhere()))
		}
	}
	return candidates
}

func (l *learner) findWorkflowMeta() {
	var routes []profile.Step
	for _, e := range l.routes(`workflow|phase`, func(e exchange) bool { return e.isGet() && !onSession(e.step) }) {
		routes = append(routes, phaseList(l.judged(e.step, e.reply.Body), e.reply.Body)...)
	}
	l.bind(op.WorkflowMeta, operations(routes...)...)
}

func (l *learner) findPhaseMeta() {
	usual := profile.Step{Run: []string{probe.Tht, "phase", "meta", "--json"}, Dir: l.dir}
	others := keep(l.invocations(`meta`), func(s profile.Step) bool { return matches(`meta|workflow`, stepText(s)) })
	var commands []profile.Step
	for _, step := range append([]profile.Step{usual}, others...) {
		commands = append(commands, phaseList(step, l.run(step, nil).Body)...)
	}
	l.bind(op.PhaseMeta, operations(commands...)...)
}

// failing sends a request while the tht call with those words gets the answer.
func (l *learner) failing(step profile.Step, words []string, answer probe.Output) exchange {
	defer l.Inject(l.ctx, probe.Rule{Caller: probe.ByBackend, Args: words, Reply: &answer}).Lift(l.ctx)
	return l.sendAndUndo(step)
}

// success is the condition that tells a healthy answer from a failure inside a 2xx, if it takes one.
func success(healthy, failed exchange) string {
	if failed.reply.OK {
		for _, f := range ranked(newLeaves(leavesOf(failed.reply.Body, ""), leavesOf(healthy.reply.Body, "")), leaf.text, `^true$`) {
			if f.value == true || matches(`^(ok|up|ready|success)$`, f.text()) {
				return f.holds()
			}
		}
	}
	return ""
}

// judged gives a request the condition for success of the backend's envelope, if its answers have one.
func (l *learner) judged(step profile.Step, body string) profile.Step {
	if l.envelope == nil {
		l.envelope = new(string)
		for _, e := range atMost(maxReaders, l.routes(`\{\{`, func(e exchange) bool { return e.isGet() && len(e.calls) > 0 && e.reply.OK })) {
			*l.envelope = cmp.Or(*l.envelope, success(e, l.failing(e.step, nil, probe.Outage)))
		}
	}
	if subject, _, _ := strings.Cut(*l.envelope, " == "); subject != "" {
		if _, err := jsonread.Read(strings.Replace(subject, "@", "$", 1), jsonread.Loose(body)); err == nil {
			step.OK = *l.envelope
		}
	}
	return step
}

func saying(pattern string) func(exchange, thoth.Call) bool {
	return func(_ exchange, c thoth.Call) bool { return matches(pattern, strings.Join(c.Words(), " ")) }
}

// findPreview tries a session at the last phase too, since a route may preview the session's own final SQL.
func (l *learner) findPreview() {
	if l.findQuery(op.Preview, "", `preview`, "select 1", saying(`preview`)) {
		return
	}
	l.at(thoth.LastPhase)
	defer func(fresh thoth.Checkpoint) { l.fresh = fresh }(l.fresh)
	l.fresh = l.reached[thoth.LastPhase]
	l.findQuery(op.Preview, thoth.LastPhase.String(), `preview`, "select 1", saying(`preview`))
}

// findStartSuccess adds the condition for success to start_session, which was bound before the envelope was known.
func (l *learner) findStartSuccess() {
	start := l.Profile.Operations[string(op.StartSession)].Step
	for _, e := range atMost(1, l.routes("", l.startsSession)) {
		if judged := l.judged(start, e.reply.Body); start.OK == "" && judged.OK != "" {
			l.adopt(op.StartSession, rowOf(op.StartSession).shows, inTurn(judged))
		}
	}
}

func (l *learner) findList() {
	l.findQuery(op.ListSessions, "", `sessions$`, "", func(e exchange, c thoth.Call) bool {
		return e.isGet() && !onSession(e.step) && strings.Contains(c.Stdout, l.session.ID)
	})
}

func (l *learner) findSearch() { l.findQuery(op.Search, "", `search`, "orders", saying(`search`)) }

func (l *learner) findOllama() {
	l.findQuery(op.Ollama, "", `ollama`, "Is ollama up?", saying(`ollama`))
}

func (l *learner) findPing() {
	l.findQuery(op.Ping, "", `ping|health`, "", func(e exchange, c thoth.Call) bool {
		return e.field == "" && matches(`\bping\b`, strings.Join(c.Words(), " ")+" "+l.about(c))
	})
}

func (l *learner) findSaveSetting() {
	var savers []profile.Step
	for _, e := range l.routes(`setting|pref`, func(e exchange) bool {
		return e.field != "" && !onSession(e.step) && !e.startedPi && strings.Contains(e.stored, e.text) && !l.startsSession(e)
	}) {
		savers = append(savers, l.judged(e.giving("{{text}}"), e.reply.Body))
	}
	l.bind(op.SaveSetting, operations(savers...)...)
}

func (l *learner) findReadSetting() {
	var readers []profile.Step
	l.undoing(func() {
		text := thoth.Marker("setting")
		l.Op(op.SaveSetting).With("text", text).Do(l.ctx)
		// A setting that is kept outside the state folders could not be taken back.
		need(strings.Contains(l.state().since(nil), text))
		for _, e := range l.routes(`setting|pref`, func(e exchange) bool { return e.isGet() && !e.stream && !onSession(e.step) }) {
			for _, f := range keep(leavesOf(l.run(e.step, nil).Body, ""), func(f leaf) bool { return f.value == text }) {
				readers = append(readers, reading(l.judged(e.step, e.reply.Body), "text", f.path))
			}
		}
	})
	l.bind(op.ReadSetting, operations(readers...)...)
}

func (l *learner) startsSession(e exchange) bool { return l.makes(op.StartSession, e.calls) }

// makes reports whether one of the calls is the one that the profile names for the operation.
func (l *learner) makes(name op.Name, calls []thoth.Call) bool {
	return slices.ContainsFunc(calls, func(c thoth.Call) bool { return c.Has(l.Profile.Calls[string(name)]) })
}

// findQuery binds a route that passes one call on to tht. The phase is where it works, if that is not the first.
func (l *learner) findQuery(name op.Name, phase, pattern, text string, fits func(exchange, thoth.Call) bool) bool {
	defer l.reset()
	if l.bind(name) {
		return true
	}
	l.reset()
	own, words := l.Profile.Operations[string(name)], l.Profile.Calls[string(name)]
	exchanges := l.routes(pattern, func(e exchange) bool { return !e.startedPi && e.stored == "" })
	if own.HTTP != "" && !l.Profile.Inherited("operations."+string(name)) {
		exchanges = append(exchanges, l.sendAndUndo(own.Step))
	}
	if name == op.Ollama { // Many backends ensure it only as they start a session.
		exchanges = append(exchanges, l.routes("", l.startsSession)...)
	}
	// Words that the backend has been seen to use are right, and no other call takes their place.
	wordsAreRight := slices.ContainsFunc(l.exchanges, func(e exchange) bool { return l.makes(name, e.calls) })
	for _, e := range exchanges {
		at := slices.IndexFunc(e.calls, func(c thoth.Call) bool { return fits(e, c) && (!wordsAreRight || c.Has(words)) })
		if at < 0 {
			continue
		}
		c, step := e.calls[at], e.giving(text)
		failed := l.failing(step, c.Words(), probe.Outage)
		healthy := l.standIn(step, func(e exchange) bool { return e.reply.OK && (!failed.reply.OK || success(e, failed) != "") })
		step.OK = cmp.Or(success(healthy, failed), l.judged(step, healthy.reply.Body).OK)
		differing := newLeaves(leavesOf(healthy.reply.Body, ""), leavesOf(failed.reply.Body, ""))
		details := keep(differing, func(f leaf) bool { return isText(f.value) })
		if name == op.Ollama && len(details) > 0 {
			step = reading(step, "detail", ranked(details, leafName, `^detail$`)[0].path)
		}
		if !c.Has(words) {
			l.Profile.Calls[string(name)] = c.Words()
		}
		bound := l.bind(name, profile.Operation{Step: step, Phase: phase})
		l.Profile.Calls[string(name)] = words
		if bound {
			l.setCall(name, c)
			return true
		}
		l.reset()
	}
	return false
}

// standIn sends a request that should be served. If it is not, and made a call that a standing reply answers, the reply may
// lack a field that the backend reads, or the envelope of tht's real answers. standIn then puts one that works in its place.
func (l *learner) standIn(step profile.Step, served func(exchange) bool) exchange {
	e := l.sendAndUndo(step)
	for _, name := range sortedKeys(l.Profile.Replies) {
		words := l.Profile.Replies[name].Call
		if served(e) || !slices.ContainsFunc(e.calls, func(c thoth.Call) bool { return c.Has(words) }) {
			continue
		}
		for _, wrap := range l.envelopes() {
			answer := func(lists []string) *probe.Output {
				return &probe.Output{Stdout: jsonread.JSON(wrap(joined(each(lists, []any{}), map[string]any{"ok": true})))}
			}
			works := func(lists []string) bool { return served(l.failing(step, words, *answer(lists))) }
			if lists := without(`^(error|detail)$`, l.source.fields); works(lists) {
				reply := answer(shrink(lists, works))
				l.record("replies."+name, profile.Reply{Call: words, Stdout: reply.Stdout}, "the backend took this for a healthy answer")
				l.Inject(l.ctx, probe.Rule{Caller: probe.ByBackend, Args: words, Reply: reply})
				e = l.sendAndUndo(step)
				break
			}
		}
	}
	return e
}

// envelopes lists the ways in which tht may wrap an answer: not at all, or as it wraps a session.
func (l *learner) envelopes() []func(any) any {
	ways := []func(any) any{func(answer any) any { return answer }}
	for _, reader := range atMost(1, l.readers) {
		whole, _ := jsonread.Loose(l.run(reader, l.session.Values(nil)).Body).(map[string]any)
		holdsSession := func(field string) bool { return strings.Contains(jsonread.JSON(whole[field]), l.session.ID) }
		for _, field := range keep(sortedKeys(whole), holdsSession) {
			ways = append(ways, func(answer any) any { return joined(whole, map[string]any{field: answer}) })
		}
	}
	return ways
}
