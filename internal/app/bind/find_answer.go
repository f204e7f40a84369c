package bind

import (
	"net/http"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

const (
	// answerTime is how long an answer is waited for, until one has been seen to reach Pi.
	answerTime = 20 * time.Millisecond
	// maxAnswerFields bounds the names that are tried in an answer's request.
	maxAnswerFields = 30
)

// findAnswer binds answer. reaches sends a request, and reports whether Pi got the answer and the dialog's id.
func (l *learner) findAnswer(reaches func(profile.Step, func(marker string) any) bool, request string) bool {
	takesText := !matches(`"method":\s*"(select|confirm)"`, request)
	object := func(marker string) any { return map[string]any{"thothcheck": marker} }
	text := func(marker string) any { return marker }
	list := func(marker string) any { return []any{marker} }
	// A route that checks the fields of an answer may check them against the dialog's options too.
	named, options := without(declining+`|id$`, l.source.fields), optionsOf(request)
	form := func(marker string) any { return fitting(named, "approve", marker, nil) }
	chosen := func(string) any { return fitting(named, "approve", append(options, "approve")[0], atMost(1, options)) }
	if own := l.Profile.Operations[string(op.Answer)]; !l.Profile.Inherited("operations.answer.json") && own.HTTP != "" {
		for _, answer := range []func(string) any{object, text, list, form, chosen} {
			if reaches(own.Step, answer) {
				l.reviewer.spreads, l.reviewer.valid = strings.Contains(jsonread.JSON(own.JSON), `"...":`), answer("orders")
				return true
			}
		}
	}
	for _, e := range l.agentRoutes(`respon|answer|reply|gate|dialog`) {
		if l.isBound(e, op.Resume, op.Prompt) {
			continue
		}
		base := l.judged(profile.Step{HTTP: e.route()}, e.reply.Body)
		// A field that refuses any text cannot hold the id.
		plain := l.run(withFields(base, nil), l.session.Values(nil))
		fields := atMost(maxAnswerFields, ranked(without(`cancel|question|^sql$|^q(uery)?$|`+aboutWorkspace, l.source.fields), itself,
			`^id$|(gate|request|dialog|ui)_?id$|respon|answer|^value$|choice|confirmed|payload|result`))
		ids := keep(fields, func(field string) bool {
			reply := l.run(withFields(base, map[string]any{field: "0"}), l.session.Values(nil))
			return reply.Body == plain.Body || !matches(wrongType, reply.Body)
		})
		for _, shape := range answerShapes(fields, takesText) {
			sending := func(ids []string) profile.Step { return withFields(base, shape.body(ids)) }
			kinds := []func(string) any{object, text, list}
			if shape.spreads {
				kinds = []func(string) any{object, form, chosen}
			}
			for _, answer := range atMost(shape.kinds, kinds) {
				if !reaches(sending(ids), answer) {
					continue
				}
				// An audited backend may take an answer with no id, so one field always stays.
				needed := shrink(ids, func(rest []string) bool { return len(rest) > 0 && reaches(sending(rest), answer) })
				l.adopt(op.Answer, "the answer reached Pi, with its dialog's id", inTurn(sending(needed)))
				l.reviewer.spreads, l.reviewer.valid = shape.spreads, answer("orders")
				return true
			}
		}
	}
	return false
}

// takes reports whether the answer route finds nothing wrong with an answer's form. It asks while no dialog is open,
// which is much quicker than a call of a tool.
func (l *learner) takes(answer any) bool {
	malformed := func(answer any) bool {
		with := l.session.Values(thoth.With{"gate_id": "00000000-0000-4000-8000-000000000000"})
		answer, _ = with.Tree(answer)
		status := l.run(l.Profile.Operations[string(op.Answer)].Step, with.With("answer", answer)).Status
		return status == http.StatusBadRequest || status == http.StatusUnprocessableEntity
	}
	key := jsonread.JSON(answer)
	if _, known := l.reviewer.checked[key]; !known {
		l.reviewer.checked = filled(l.reviewer.checked)
		l.reviewer.checked[key] = !malformed(answer) || malformed(l.reviewer.valid)
	}
	return l.reviewer.checked[key]
}

// release answers the dialogs that a refused answer has left open, and reports whether the agent is then free.
func (l *learner) release(since thoth.Mark) bool {
	return l.works(func() {
		for range maxRepeats {
			dialogs := l.dialogs(since)
			need(len(dialogs) > 0)
			id, _ := jsonread.Read(l.reviewer.idPath, jsonread.Loose(dialogs[len(dialogs)-1].Line))
			since = l.Mark(l.ctx)
			l.session.Op(op.Answer).With("gate_id", id).With("answer", l.reviewer.valid).Do(l.ctx)
			if l.awaitDialog(since) == nil {
				l.session.AwaitRun(l.ctx, since, op.Answer)
				return
			}
		}
		need(false)
	})
}

func (l *learner) dialogs(since thoth.Mark) []history.UIRequest {
	return history.Select(since.Log(l.ctx), func(u history.UIRequest) bool { return u.Dialog })
}

// awaitDialog returns the first dialog that opens after the mark, or nil if the tool ends first.
func (l *learner) awaitDialog(since thoth.Mark) *history.UIRequest {
	var dialogs []history.UIRequest
	need(l.Settles(l.ctx, func() bool {
		dialogs = l.dialogs(since)
		return len(dialogs) > 0 || since.AgentRan(l.ctx)
	}))
	if len(dialogs) == 0 {
		return nil
	}
	return &dialogs[0]
}

// answerShape is a way to lay out the dialog's id, under each of some names, and the answer.
type answerShape struct {
	body func(ids []string) map[string]any
	// kinds is how many kinds of answer are worth trying, the most general first.
	kinds   int
	spreads bool
}

func answerShapes(fields []string, takesText bool) (shapes []answerShape) {
	// A backend that checks nothing would pass on an answer in the place of the id.
	fields = without(`id$`, fields)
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
	// A route that passes on only the fields that it knows would also take one of them for the whole answer.
	shapes = []answerShape{{spread, 1, true}}
	for _, field := range fields {
		shapes = append(shapes, answerShape{beside(field, "{{answer}}"), 1, false}, answerShape{inside(field, spread), 1, true})
		if takesText {
			shapes = append(shapes, answerShape{beside(field, "{{answer|json}}"), 1, false})
		}
	}
	shapes = append(shapes, answerShape{spread, 3, true})
	for _, outer := range keep(fields, func(name string) bool { return matches(`respon|answer`, name) }) {
		shapes = append(shapes, answerShape{inside(outer, spread), 3, true})
	}
	for _, field := range fields {
		alone := func(ids []string) map[string]any {
			return beside(field, "{{answer}}")(keep(ids, func(name string) bool { return matches(`id$`, name) }))
		}
		shapes = append(shapes, answerShape{alone, 3, false})
	}
	return shapes
}
