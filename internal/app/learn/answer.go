package learn

import (
	"time"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/profile"
)

const (
	// answerTime is how long an answer is waited for, until one has been seen to take longer.
	answerTime = 20 * time.Millisecond
	// maxAnswerFields bounds the names that are tried in an answer's request.
	maxAnswerFields = 30
)

// findAnswer binds answer. reaches sends a request, and reports whether Pi got the answer and the dialog's id.
func (l *learner) findAnswer(reaches func(profile.Step, func(marker string) any) bool, takesText bool) bool {
	object := func(marker string) any { return map[string]any{"thothcheck": marker} }
	text := func(marker string) any { return marker }
	list := func(marker string) any { return []any{marker} }
	if own := l.Profile.Operations[string(op.Answer)]; !l.Profile.Inherited("operations.answer") && own.HTTP != "" &&
		(reaches(own.Step, object) || reaches(own.Step, text) || reaches(own.Step, list)) {
		return true
	}
	for _, e := range l.agentRoutes(`respon|answer|reply|gate|dialog`) {
		if l.isBound(e, op.Resume, op.Prompt) {
			continue
		}
		base := l.judged(profile.Step{HTTP: e.route()}, e.reply.Body)
		// A field that refuses any text cannot hold the id.
		plain := l.run(withFields(base, nil), l.session.Values(nil))
		fields := atMost(maxAnswerFields, ranked(without(`cancel|question|^sql$|^q(uery)?$`, l.textFields()), itself,
			`^id$|(gate|request|dialog|ui)_?id$|respon|answer|^value$|choice|confirmed|payload|result`))
		ids := keep(fields, func(field string) bool {
			reply := l.run(withFields(base, map[string]any{field: "0"}), l.session.Values(nil))
			return reply.Body == plain.Body || !matches(wrongType, reply.Body)
		})
		for _, shape := range answerShapes(fields, takesText) {
			request := func(ids []string) profile.Step { return withFields(base, shape.body(ids)) }
			for _, answer := range []func(string) any{object, text, list}[:shape.kinds] {
				if !reaches(request(ids), answer) {
					continue
				}
				// An audited backend may take an answer with no id, so one field always stays.
				needed := shrink(ids, func(rest []string) bool { return len(rest) > 0 && reaches(request(rest), answer) })
				step := request(needed)
				l.assume(op.Answer, inTurn(step))
				l.record("operations."+string(op.Answer), inTurn(step), "the answer reached Pi, with its dialog's id")
				l.reviewer.spreads = shape.spreads
				return true
			}
		}
	}
	return false
}

// answerShape is a way to lay out the dialog's id, under each of some names, and the answer.
type answerShape struct {
	body func(ids []string) map[string]any
	// kinds is how many of an object, a text and a list are worth trying as the answer.
	kinds   int
	spreads bool
}

func answerShapes(fields []string, takesText bool) (shapes []answerShape) {
	beside := func(field, template string) func([]string) map[string]any {
		return func(ids []string) map[string]any {
			return joined(each(ids, "{{gate_id}}"), map[string]any{field: template})
		}
	}
	inside := func(outer string, body func([]string) map[string]any) func([]string) map[string]any {
		return func(ids []string) map[string]any { return map[string]any{outer: body(ids)} }
	}
	// A spread answer brings fields of its own, which the id must not take the place of.
	spread := func(ids []string) map[string]any {
		return beside("...", "{{answer}}")(keep(ids, func(name string) bool { return matches(`id$`, name) }))
	}
	shapes = []answerShape{{spread, 1, true}}
	for _, field := range fields {
		shapes = append(shapes, answerShape{beside(field, "{{answer}}"), 1, false}, answerShape{inside(field, spread), 1, true})
		if takesText {
			shapes = append(shapes, answerShape{beside(field, "{{answer|json}}"), 1, false})
		}
	}
	for _, field := range fields {
		alone := func(ids []string) map[string]any {
			return beside(field, "{{answer}}")(keep(ids, func(name string) bool { return matches(`id$`, name) }))
		}
		shapes = append(shapes, answerShape{alone, 3, false})
		for _, outer := range keep(fields, func(name string) bool { return name != field && matches(`respon|answer`, name) }) {
			shapes = append(shapes, answerShape{inside(outer, alone), 3, false})
		}
	}
	return shapes
}
