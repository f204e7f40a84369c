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

// outage is what a tht call answers when it is made to fail.
var outage = probe.Output{Exit: 1, Stderr: "storage is unavailable\n"}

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

func (l *learner) learnPhaseLists() {
	const proof = "it lists the eight phases"
	lists := func(name op.Name) func() {
		return func() {
			reply := l.Op(name).Do(l.ctx)
			need(len(reply.List("ids")) == int(thoth.LastPhase) && len(reply.List("names")) == int(thoth.LastPhase))
		}
	}
	var routes, commands []profile.Step
	for _, e := range l.routes(`workflow|phase`, func(e exchange) bool { return e.isGet() && !onSession(e.step) }) {
		routes = append(routes, phaseList(l.judged(e.step, e.reply.Body), e.reply.Body)...)
	}
	l.bind(op.WorkflowMeta, proof, lists(op.WorkflowMeta), operations(routes...)...)
	meta := profile.Step{Run: []string{probe.Tht, "phase", "meta", "--json"}, Dir: l.dir}
	for _, step := range append([]profile.Step{meta}, keep(l.invocations(`meta`), func(s profile.Step) bool { return matches(`meta|workflow`, stepText(s)) })...) {
		commands = append(commands, phaseList(step, l.run(step, nil).Body)...)
	}
	l.bind(op.PhaseMeta, proof, lists(op.PhaseMeta), operations(commands...)...)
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
			*l.envelope = cmp.Or(*l.envelope, success(e, l.failing(e.step, nil, outage)))
		}
	}
	if subject, _, _ := strings.Cut(*l.envelope, " == "); subject != "" {
		if _, err := jsonread.Read(strings.Replace(subject, "@", "$", 1), jsonread.Loose(body)); err == nil {
			step.OK = *l.envelope
		}
	}
	return step
}

func saying(pattern string) func(exchange, call) bool {
	return func(_ exchange, c call) bool { return matches(pattern, strings.Join(c.words(), " ")) }
}

// learnPreview tries a session at the last phase too, since a route may preview the session's own final SQL.
func (l *learner) learnPreview() {
	if l.reset(); l.learnQuery(op.Preview, `preview`, "select 1", saying(`preview`)) {
		return
	}
	l.session.Reach(l.ctx, thoth.LastPhase)
	defer func(fresh thoth.Checkpoint) { l.fresh = fresh }(l.fresh)
	l.fresh = l.Checkpoint(l.ctx)
	known := len(l.lines)
	if l.learnQuery(op.Preview, `preview`, "select 1", saying(`preview`)) && (len(l.lines) > known || l.Op(op.Preview).HomePhase() == thoth.FirstPhase) {
		preview := l.Profile.Operations[string(op.Preview)]
		preview.Phase = thoth.LastPhase.String()
		l.rebind(op.Preview, "it made its tht call for a session at F8", func() {}, preview)
	}
}

// learnQueries binds the routes that pass one call on to tht.
func (l *learner) learnQueries() {
	for _, e := range atMost(1, l.routes("", l.startsSession)) {
		// It was bound before the envelope was known.
		if start := l.Profile.Operations[string(op.StartSession)]; start.OK == "" && l.judged(start.Step, e.reply.Body).OK != "" {
			l.rebind(op.StartSession, "it stored the question, and set an agent running", func() {}, inTurn(l.judged(start.Step, e.reply.Body)))
		}
	}
	l.learnQuery(op.ListSessions, `sessions$`, "", func(e exchange, c call) bool {
		return e.isGet() && !onSession(e.step) && strings.Contains(c.output, l.session.ID)
	})
	l.learnQuery(op.Search, `search`, "orders", saying(`search`))
	l.learnQuery(op.Ollama, `ollama`, "", saying(`ollama`))
	l.learnQuery(op.Ping, `ping|health`, "", func(e exchange, c call) bool {
		return e.field == "" && matches(`\bping\b`, strings.Join(c.words(), " ")+" "+l.about(c))
	})
}

func (l *learner) learnSettings() {
	var savers []profile.Step
	for _, e := range l.routes(`setting|pref`, func(e exchange) bool {
		return e.field != "" && !onSession(e.step) && !e.startedPi && strings.Contains(e.stored, e.text) && !l.startsSession(e)
	}) {
		savers = append(savers, l.judged(e.giving("{{text}}"), e.reply.Body))
	}
	defer l.reset()
	var text string
	need(l.bind(op.SaveSetting, "the text was then in the stored state", func() {
		text = thoth.Marker("setting")
		l.Op(op.SaveSetting).With("text", text).Do(l.ctx)
		need(strings.Contains(l.state().since(nil), text))
	}, operations(savers...)...))
	var readers []profile.Step
	for _, e := range l.routes(`setting|pref`, func(e exchange) bool { return e.isGet() && !e.stream && !onSession(e.step) }) {
		for _, f := range keep(leavesOf(l.run(e.step, nil).Body, ""), func(f leaf) bool { return f.value == text }) {
			readers = append(readers, reading(l.judged(e.step, e.reply.Body), "text", f.path))
		}
	}
	l.bind(op.ReadSetting, "it read what had just been saved", func() { need(l.Op(op.ReadSetting).Do(l.ctx).Text("text") == text) }, operations(readers...)...)
}

func (l *learner) startsSession(e exchange) bool {
	return slices.ContainsFunc(e.calls, func(c call) bool { return c.has(l.Profile.Calls[string(op.StartSession)]) })
}

func (l *learner) learnQuery(name op.Name, pattern, text string, fits func(exchange, call) bool) bool {
	own := l.Profile.Operations[string(name)]
	exchanges := l.routes(pattern, func(e exchange) bool { return !e.startedPi && e.stored == "" })
	if own.HTTP != "" && !l.Profile.Inherited("operations."+string(name)) {
		exchanges = append(exchanges, l.sendAndUndo(own.Step))
	}
	for _, e := range exchanges {
		at := slices.IndexFunc(e.calls, func(c call) bool { return fits(e, c) })
		if at < 0 {
			continue
		}
		c, step := e.calls[at], e.giving(text)
		failed := l.failing(step, c.words(), outage)
		healthy, lift := l.standIn(name, c, step, failed)
		step.OK = cmp.Or(success(healthy, failed), l.judged(step, healthy.reply.Body).OK)
		if name == op.Ollama {
			for _, f := range atMost(1, ranked(keep(newLeaves(leavesOf(healthy.reply.Body, ""), leavesOf(failed.reply.Body, "")),
				func(f leaf) bool { return isText(f.value) }), leafName, `^detail$`)) {
				step = reading(step, "detail", f.path)
			}
		}
		bound := l.bind(name, "it made the call `tht "+strings.Join(c.words(), " ")+"`, and fails when that does", func() {
			l.reset() // A backend may remember an answer.
			mark := l.Mark(l.ctx)
			l.session.Op(name).Do(l.ctx)
			need(len(mark.Calls(l.ctx, probe.ByBackend, c.words()...)) > 0)
			l.reset()
			defer l.Inject(l.ctx, probe.Rule{Caller: probe.ByBackend, Args: c.words(), Reply: &outage}).Lift(l.ctx)
			reply := l.session.Op(name).Try(l.ctx)
			need(!reply.OK && (name != op.Ollama || reply.Has("detail")) || name == op.Search)
		}, operations(step)...)
		if lift(); bound {
			l.setCall(name, c)
			return true
		}
	}
	return false
}

// standIn returns a healthy exchange. If the standing reply is not in the form that the backend wants, it finds one
// that is, in the envelope of tht's real answers, and has that answer until lift is called.
func (l *learner) standIn(name op.Name, c call, step profile.Step, failed exchange) (healthy exchange, lift func()) {
	healthy = l.sendAndUndo(step)
	served := func(e exchange) bool { return e.reply.OK && (!failed.reply.OK || success(e, failed) != "") }
	if served(healthy) || name != op.Search && name != op.Ollama {
		return healthy, func() {}
	}
	texts := []string{`{"ok":true,"results":[]}`}
	for _, reader := range atMost(1, l.readers) {
		if whole, _ := jsonread.Loose(l.run(reader, l.session.Values(nil)).Body).(map[string]any); len(whole) > 0 {
			for field, value := range whole {
				if _, wraps := value.(map[string]any); wraps {
					whole[field] = jsonread.Loose(texts[0])
				}
			}
			texts = append(texts, jsonread.JSON(whole))
		}
	}
	for _, text := range without(l.session.ID, texts) {
		if e := l.failing(step, c.words(), probe.Output{Stdout: text}); served(e) {
			l.record("replies."+string(name), profile.Reply{Call: c.words(), Stdout: text}, "the backend took this for a healthy answer")
			rule := l.Inject(l.ctx, probe.Rule{Caller: probe.ByBackend, Args: c.words(), Reply: &probe.Output{Stdout: text}})
			return e, func() { rule.Lift(l.ctx) }
		}
	}
	return healthy, func() {}
}
