package bind

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

const (
	// maxToolCalls and maxRestarts bound the search for one tool's arguments and answers.
	maxToolCalls = 200
	maxRestarts  = 3
	// maxRepeats is how many dialogs of one call get the same answer. A tool that asks again after that has not taken it.
	maxRepeats = 6
)

var (
	snakeWord = regexp.MustCompile(`\b[a-z]+_[a-z_]+\b`)
	// varying matches what differs from one call to the next, and remarks that a guess has filled in.
	varying = regexp.MustCompile(`[\w-]*\d[\w.:+-]*|"(note|comment|reason|rationale)":\s*("[^"]*"|null),?`)
)

// alike is what two calls that did the same have in common.
func alike(stored string) string { return varying.ReplaceAllString(stored, "") }

// outcome is what came of one call of a tool.
type outcome struct {
	reply thoth.Reply
	calls []thoth.Call
	// stored is what it added to the state folders, and request is Pi's request for its first dialog.
	stored, request string
}

// actedOnAnswer reports whether the tool went on to tht after its dialog.
func (o outcome) actedOnAnswer() bool {
	return slices.ContainsFunc(o.calls, func(c thoth.Call) bool { return c.AfterAnswer })
}

// toolSearch calls one tool over and over, from the start of a phase.
type toolSearch struct {
	*learner
	name            op.Name
	phase           thoth.Phase
	calls, restarts int
	// before are the steps that go before the tool's, and request is the last dialog's.
	before  []profile.Step
	request string
}

func (t *toolSearch) operation(step profile.Step) profile.Operation {
	operation := inTurn(append(slices.Clone(t.before), step)...)
	operation.Phase = t.phase.String()
	return operation
}

func (t *toolSearch) call(step profile.Step, advance bool) (o outcome) {
	t.calls++
	need(t.calls <= maxToolCalls && t.restarts <= maxRestarts)
	if !t.session.Idle(t.ctx) {
		t.restarts++
		t.RestartBackend(t.ctx)
		t.at(t.phase)
		t.session.Start(t.ctx)
	}
	t.at(t.phase)
	if len(step.Answers) > 0 && !t.takes(step.Answers[0]) {
		return outcome{request: t.request}
	}
	step.Answers = keep(step.Answers, t.takes)
	defer t.assume(t.name, t.operation(step))()
	mark, before := t.Mark(t.ctx), t.state()
	t.works(func() { o.reply = t.session.Op(t.name).In(t.phase).With("advance", advance).Try(t.ctx) })
	o.calls, o.stored = mark.Calls(t.ctx, probe.ByPi), t.state().since(before)
	for _, request := range atMost(1, t.dialogs(mark)) {
		o.request, t.request = request.Line, request.Line
	}
	t.note(o.calls, t.session, t.phase)
	if !t.session.Idle(t.ctx) {
		t.release(mark) // If that fails, the next call restarts the backend.
	}
	return o
}

// did reports whether the call did the operation's work, going by what it stored.
func (t *toolSearch) did(o outcome) bool {
	asked := o.reply.Tool.Dialogs > 0
	if !o.reply.OK || o.reply.Tool.Dialogs > maxRepeats || matches(`undefined|\[object Object\]`, o.stored) ||
		asked && matches(`(rejected|declined|refused|denied|excluded|dropped)"[^:]|"(accepted|approved|selected|included)":\s*false`, o.stored) {
		return false
	}
	switch t.name {
	case op.ReviewerSelect: // It may store nothing, and only tell the model which option was chosen.
		namesOne := strings.Contains(o.reply.Body, sampleTables[0]) != strings.Contains(o.reply.Body, sampleTables[1])
		return asked && (o.stored != "" || namesOne)
	case op.ReviewerConfirm, op.ReviewerMemoryPromote, op.ReviewerDecide:
		return asked && o.stored != ""
	case op.ReviewerSchemaLinking:
		return asked && o.actedOnAnswer() && slices.ContainsFunc(strings.Split(o.stored, "\n{{"), func(file string) bool {
			return strings.Contains(file, ledgerFile) && strings.Contains(file, sampleTables[0]) && strings.Contains(file, sampleTables[1])
		})
	}
	// A file's name does not count: the content must have been stored.
	return slices.ContainsFunc(strings.Split(o.stored, "\n"), func(line string) bool {
		return !strings.HasPrefix(line, "{{") && matches(`orders|select|revenue|tables`, line)
	})
}

// findTool binds a tool in the phase that the session is at, and returns a call of it that worked.
func (l *learner) findTool(name op.Name, phase thoth.Phase) (worked outcome, bound bool) {
	if l.reviewer.valid == nil && name != writers[phase] {
		return worked, false // Its dialog could not be answered.
	}
	t := &toolSearch{learner: l, name: name, phase: phase}
	own := l.Profile.Operations[string(name)]
	bound = l.works(func() {
		// The base's answers are not tried: a tool that does not take them may ask for ever.
		if last := len(own.Steps) - 1; last >= 0 {
			t.before, own.Step = own.Steps[:last], own.Steps[last]
		}
		if l.reviewer.schemas[own.Tool] != nil && l.Op(name).HomePhase() == phase &&
			(!l.Profile.Inherited("operations."+string(name)+".args") ||
				len(own.Answers) == 0 && l.reviewer.schemas[own.Tool].describes(own.Args)) {
			worked = t.call(own.Step, false)
			if t.did(worked) {
				if len(own.Answers) > 0 {
					l.reviewer.approvals = distinct(append(l.reviewer.approvals, own.Answers[0]))
				}
				return
			}
		}
		// A review may be of what the phase's other tool has stored.
		preludes := [][]profile.Step{nil}
		if writer := writers[phase]; writer != "" && writer != name {
			preludes = append(preludes, []profile.Step{{Use: string(writer)}})
		}
		for _, t.before = range preludes {
			for _, tool := range l.toolsFor(name) {
				if step, found := t.search(tool); found {
					step = t.refine(step)
					worked = t.call(step, false)
					need(t.did(worked) && l.rebind(name, t.operation(step)))
					return
				}
			}
		}
		need(false)
	})
	return worked, bound
}

// toolsFor is the operation's own tool, or if Pi offers none of that name, those that no other operation has.
func (l *learner) toolsFor(name op.Name) []string {
	for _, tool := range []string{l.Profile.Operations[string(name)].Tool, string(name)} {
		if l.reviewer.schemas[tool] != nil {
			return []string{tool}
		}
	}
	family, _, _ := strings.Cut(string(name), "_")
	return keep(sortedKeys(l.reviewer.schemas), func(tool string) bool {
		return strings.HasPrefix(tool, family+"_") && !slices.ContainsFunc(profile.Verbs(), func(v profile.Verb) bool { return v.Name == tool })
	})
}

// answering gives a step one answer. Others follow it, to get the session back from a tool that asks until it is content.
func answering(step profile.Step, answer any, others []any) profile.Step {
	step.Answers = append(slices.Repeat([]any{answer}, maxRepeats), others...)
	return step
}

// search tries samples of the arguments, and for each that opens a dialog the answers that its options suggest.
func (t *toolSearch) search(tool string) (step profile.Step, found bool) {
	var accepted []any
	types := t.decisionTypes()[:1]
	var tried []string
	for i := 0; i < len(types) && i < maxReaders; i++ {
		for _, args := range t.arguments(tool, types[i]) {
			if slices.Contains(tried, jsonread.JSON(args)) {
				continue
			}
			tried, step = append(tried, jsonread.JSON(args)), profile.Step{Tool: tool, Args: args}
			answers := accepted
			if len(answers) == 0 {
				answers = append(keep(t.reviewer.approvals, t.takes), atMost(1, keep(append(t.approvals(""), t.reviewer.valid), t.takes))...)
			}
			known := len(answers)
			for j := 0; j < len(answers); j++ {
				o := t.call(answering(step, answers[j], slices.Concat(t.reviewer.approvals, answers[j+1:], t.approvals(jsonread.JSON(args)))), false)
				if t.did(o) {
					if o.request != "" {
						step.Answers = []any{answers[j]}
					}
					return step, true
				}
				if o.request == "" || o.actedOnAnswer() {
					// tht may have named the types of decision that it takes.
					types = distinct(slices.Concat(types, without(declining+`|^phase_`, snakeWord.FindAllString(o.reply.Body, -1)), t.decisionTypes()))
				}
				if o.request == "" {
					break
				}
				if o.actedOnAnswer() && o.stored == "" && o.reply.Tool.Dialogs <= maxRepeats {
					accepted = distinct(append(accepted, answers[j]))
					break
				}
				if j == 0 && len(accepted) == 0 {
					answers = distinct(slices.Concat(answers[:known], t.approvals(o.request)))
				}
			}
		}
	}
	return step, false
}

// refine leaves out the guesses that the step works without, and adds the answer that turns the review down.
func (t *toolSearch) refine(step profile.Step) profile.Step {
	t.calls = 0
	whole := t.call(step, false)
	works := func(changed profile.Step) bool {
		if len(step.Answers) > 0 {
			changed = answering(changed, changed.Answers[0], step.Answers)
		}
		o := t.call(changed, false)
		return t.did(o) && o.reply.Tool.Dialogs == whole.reply.Tool.Dialogs && alike(o.stored) == alike(whole.stored)
	}
	step.Args = trimmed(step.Args, func(args any) bool { return works(profile.Step{Tool: step.Tool, Args: args, Answers: step.Answers}) })
	if len(step.Answers) == 0 {
		return step
	}
	answers := func(answer any) bool {
		return works(profile.Step{Tool: step.Tool, Args: step.Args, Answers: []any{answer}})
	}
	answer := trimmed(step.Answers[0], answers)
	if object, isObject := answer.(map[string]any); isObject {
		for name, value := range object {
			if list, isList := value.([]any); isList {
				with := func(items []any) map[string]any { return joined(object, map[string]any{name: items}) }
				object = with(shrink(list, func(items []any) bool { return len(items) > 0 && answers(with(items)) }))
			}
		}
		answer = object
	}
	step.Answers = []any{answer}
	t.reviewer.approvals = distinct(append([]any{answer}, t.reviewer.approvals...))
	no := refusal(answer)
	o := t.call(answering(step, no, step.Answers), true)
	if o.reply.OK && o.reply.Tool.Dialogs <= maxRepeats && !strings.Contains(o.stored, "phase_approved") && !t.did(o) {
		step.Refusal = no
	}
	return step
}

// findEmptyClose binds close_empty_phase to reviewer_decide with nothing to decide.
func (l *learner) findEmptyClose() {
	decide := l.Profile.Operations[string(op.ReviewerDecide)].Step
	args, _ := decide.Args.(map[string]any)
	empty := map[string]any{}
	for name, value := range args {
		if _, isList := value.([]any); isList {
			value = []any{}
		}
		empty[name] = value
	}
	empty["advance"] = true
	l.bind(op.CloseEmptyPhase, inTurn(profile.Step{Tool: decide.Tool, Args: empty, Answers: decide.Answers}))
}

// findBatch binds add_batch to the one call with which the gate extension recorded a review.
func (l *learner) findBatch(review outcome, phase thoth.Phase) {
	for _, c := range keep(review.calls, func(c thoth.Call) bool { return c.AfterAnswer && matches(`batch`, sent(c)) }) {
		step := l.stepOn(c, l.session, 0) // add_batch is given no phase.
		var document any
		if json.Unmarshal([]byte(step.Body), &document) != nil {
			continue
		}
		items, _ := document.([]any)
		object, _ := document.(map[string]any)
		for _, name := range sortedKeys(object) {
			if list, _ := object[name].([]any); len(list) > len(items) {
				items = list
			}
		}
		if len(items) < 2 {
			continue
		}
		good := items[len(items)-1]
		bads := []any{"no_such_type"}
		if fields, isObject := good.(map[string]any); isObject {
			types := each(keep(slices.Collect(maps.Keys(fields)), func(name string) bool { return matches(`type|kind`, name) }), bads[0])
			bads = []any{joined(fields, types), types}
		}
		items[len(items)-1], step.Body, step.JSON = "{{last_item}}", "", document
		takes := func(item any) bool {
			l.at(phase)
			before := l.state()
			item = l.RenderValue("batch", item, l.session.Values(nil))
			return l.session.Op(op.AddBatch).With("last_item", item).Try(l.ctx).OK && l.state().since(before) != ""
		}
		settings := &l.Profile.Batch
		if l.works(func() { need(takes(settings.Good) && !takes(settings.Bad)) }) {
			return
		}
		var bad any
		if l.takeFirst(op.AddBatch, "the gate extension records a review with this call", func() {
			refused := keep(bads, func(item any) bool { return !takes(item) })
			need(takes(good) && len(refused) > 0)
			bad = refused[0]
		}, profile.Operation{Step: step, Phase: phase.String()}) {
			set(l, "batch.good", &settings.Good, good, "tht took a batch that ended with it")
			set(l, "batch.bad", &settings.Bad, bad, "tht refused a batch that ended with it")
			return
		}
	}
}
