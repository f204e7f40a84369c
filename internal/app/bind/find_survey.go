package bind

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/binding"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

const (
	// requestTime bounds a request to a route whose purpose is unknown.
	requestTime = 20 * time.Second
	// maxTaken bounds how many of the fields that a route took are tried alone.
	maxTaken = 12
	// aboutWorkspace matches the fields that a route would refuse any made-up value of.
	aboutWorkspace = `workspace|^ws$`
	// wrongType matches the usual complaints about a text where something else belongs.
	wrongType = `cannot unmarshal string|(must be|expected) (an? )?(object|array|bool|number|integer)`
)

// exchange is a request, and all that came of it.
type exchange struct {
	step  profile.Step
	reply binding.Reply
	calls []thoth.Call
	// stored is what it added to the state folders, and told is what the backend sent to a Pi.
	stored, told string
	startedPi    bool
	// field took a text, which the request gave as text.
	field, text string
	// stream is set for a route that opened an event stream, and nothing else is known of it.
	stream bool
}

func (e exchange) isGet() bool { return strings.HasPrefix(e.step.HTTP, "GET ") }

func (e exchange) route() string { return e.step.HTTP }

func (e exchange) traces() (text string) {
	for _, c := range e.calls {
		text += sent(c)
	}
	return text + e.stored + e.told
}

func (e exchange) unrouted() bool {
	missing := e.reply.Status == http.StatusNotFound || e.reply.Status == http.StatusMethodNotAllowed || e.reply.Status/100 == 3
	return len(e.calls) == 0 && (missing || strings.HasPrefix(strings.TrimSpace(e.reply.Body), "<"))
}

// withFields adds fields to a request: to its body, or for a GET to its query.
func withFields(step profile.Step, fields map[string]any) profile.Step {
	if strings.HasPrefix(step.HTTP, "GET ") {
		return withQuery(step, fields)
	}
	body, _ := step.JSON.(map[string]any)
	step.JSON = joined(body, fields)
	return step
}

func withQuery(step profile.Step, fields map[string]any) profile.Step {
	if len(fields) > 0 {
		step.Query = filled(maps.Clone(step.Query))
	}
	for name, value := range fields {
		step.Query[name] = jsonread.Text(value)
	}
	return step
}

// giving is the request with a template in the field that takes text.
func (e exchange) giving(template string) profile.Step {
	if e.field == "" {
		return e.step
	}
	return withFields(e.step, map[string]any{e.field: template})
}

// send makes a request on the session, if there is one, and leaves the stack as that left it.
func (l *learner) send(step profile.Step, s *thoth.Session) exchange {
	e, mark, before := exchange{step: step}, l.Mark(l.ctx), l.state()
	var with thoth.With
	if s != nil {
		with = s.Values(nil)
	}
	ctx, cancel := context.WithTimeout(l.ctx, requestTime)
	defer cancel()
	done := make(chan binding.Reply, 1)
	go func() {
		done <- l.runIn(ctx, step, with)
		l.Lease().Journal.Wake()
	}()
	// A request may be answered only when the run that it began has ended.
	l.Within(l.ctx, requestTime, func() bool { return len(done) > 0 || mark.AgentRan(l.ctx) })
	for _, asked := range history.Select[history.ModelRequest](mark.Log(l.ctx), nil) {
		_ = l.Lease().Stack.Probe.Say(ctx, asked.Pi, probe.Turn{Text: "That is all."}) // If that Pi has gone, so has the wait.
	}
	e.reply = <-done
	e.calls, e.stored, e.startedPi = mark.Calls(l.ctx, probe.ByBackend), l.state().since(before), len(mark.StartedPis(l.ctx)) > 0
	for _, command := range history.Select[history.Command](mark.Log(l.ctx), nil) {
		e.told += command.Line
	}
	return e
}

// sendAndUndo is send on the fresh session.
func (l *learner) sendAndUndo(step profile.Step) exchange {
	e := l.send(step, l.session)
	if e.stored != "" || e.startedPi || e.reply.Crashed || !e.isGet() && len(e.calls) > 0 {
		l.reset()
	}
	return e
}

// textFields are the fields that some route may take a text in.
func (l *learner) textFields() []string {
	return keep(without(aboutWorkspace, l.source.fields), func(field string) bool { return !slices.Contains(l.notText, field) })
}

// explore finds out what a route does, and which of its fields takes a text.
func (l *learner) explore(route string, send func(profile.Step) exchange) exchange {
	bare := send(withFields(profile.Step{HTTP: route}, nil))
	if bare.unrouted() || bare.startedPi && onSession(bare.step) || bare.isGet() && bare.reply.OK && len(bare.calls) == 0 {
		return bare
	}
	// Each field gets a text of its own, which does for a question and for a query.
	marker := thoth.Marker("field")
	text := func(field string) string {
		return fmt.Sprintf("select 1 as %s_%d_", marker, slices.Index(l.source.fields, field))
	}
	var last exchange
	taken := func(fields []string) []string {
		values := map[string]any{}
		for _, field := range fields {
			values[field] = text(field)
		}
		last = send(withFields(bare.step, values))
		return keep(fields, func(field string) bool { return strings.Contains(last.traces(), text(field)) })
	}
	var took []string
	group := seek(l.textFields(), func(fields []string) (bool, bool) {
		took = taken(fields)
		status, mistyped := last.reply.Status, matches(wrongType, last.reply.Body)
		if mistyped && len(fields) == 1 && !matches(wrongType, bare.reply.Body) {
			l.notText = append(l.notText, fields[0])
		}
		differs, malformed := last.reply.Body != bare.reply.Body, status == http.StatusBadRequest || status == http.StatusUnprocessableEntity
		refused := mistyped || len(last.calls) < len(bare.calls) || malformed && (differs || len(fields) > maxTaken)
		return len(took) > 0, refused || len(last.calls) == 0 && differs
	})
	// A made-up model would spoil whatever runs next.
	took = slices.Concat(without(`model|provider|think`, took), took)
	for _, field := range atMost(maxTaken, distinct(took)) {
		if len(taken([]string{field})) > 0 && last.reply.OK {
			last.field, last.text = field, text(field)
			return last
		}
	}
	if len(took) == 0 {
		return bare
	}
	worked := func(fields []string) bool { return slices.Contains(taken(fields), took[0]) && last.reply.OK }
	if worked(group) {
		taken(shrink(group, worked))
	} else if taken(took[:1]); !strings.Contains(last.traces(), text(took[0])) {
		return bare
	}
	last.field, last.text = took[0], text(took[0])
	return last
}

// survey tries every route that the source suggests.
func (l *learner) survey() {
	for _, route := range l.source.routes {
		l.works(func() {
			if slices.ContainsFunc(l.exchanges, func(e exchange) bool { return e.route() == route }) {
				return
			}
			e := exchange{step: profile.Step{HTTP: route}}
			e.stream = e.isGet() && l.opensStream(e.step)
			if !e.stream {
				e = l.explore(route, l.sendAndUndo)
			}
			if !e.unrouted() {
				l.exchanges = append(l.exchanges, e)
				l.note(e.calls, l.session, 0)
			}
		})
	}
}

func (l *learner) opensStream(step profile.Step) bool {
	defer l.assume(op.Events, profile.Operation{Step: step})()
	stream := l.session.TrySubscribe(l.ctx, "")
	defer stream.Close()
	return stream.Refusal() == nil
}

// routes returns the surveyed routes that fit, those whose path matches the pattern first.
func (l *learner) routes(pattern string, fits func(exchange) bool) []exchange {
	return ranked(keep(l.exchanges, fits), exchange.route, pattern)
}
