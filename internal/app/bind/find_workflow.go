package bind

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

// The audit's names for the files of a session.
const (
	ledgerFile   = "review_decisions.jsonl"
	manifestFile = "session_manifest.yaml"
	planFile     = "cte_plan.json"
)

const (
	approveRecipe = "approve"
	emptyPhase    = 2
	planPhase     = 6
)

// The tools that write each phase's artifact, and those that review it.
var (
	writers = map[thoth.Phase]op.Name{3: op.RewriteQuestion, 4: op.WriteSchemaLinking, planPhase: op.WriteCTESQL, 7: op.WriteFinalSQL}
	reviews = map[thoth.Phase][]op.Name{1: {op.ReviewerDecide, op.ReviewerSelect}, 4: {op.ReviewerSchemaLinking},
		8: {op.ReviewerMemoryPromote}}
)

// gauge is a value in a reader's answer that has so far always been the session's phase.
type gauge struct {
	reader int
	path   string
}

// walk takes one session through the workflow. In each phase it binds that phase's tools, and then the steps that complete it.
type walk struct {
	*learner
	gauges []gauge
	// approvals are ways to close a phase, the proved ones first. decision records one.
	approvals [][]profile.Step
	decision  []profile.Step
	confirmed bool
}

func (l *learner) findWorkflow() {
	w := &walk{learner: l}
	hasAgent := l.reviewer.schemas != nil && l.works(l.startAgent)
	l.fresh.Restore(l.ctx)
	for i, reader := range l.readers {
		for _, f := range l.read(reader, l.session) {
			if isPhase(f, thoth.FirstPhase) && !index.MatchString(f.path) {
				w.gauges = append(w.gauges, gauge{i, f.path})
			}
		}
	}
	w.gauges = ranked(w.gauges, func(g gauge) string { return g.path }, `phase$`, `phase`)
	// The base's variants only guess where the artifacts go.
	for name := range l.Profile.Operations {
		if strings.HasPrefix(name, string(op.CompletePhase)+"@") && l.Profile.Inherited("operations."+name) {
			delete(l.Profile.Operations, name)
		}
	}
	for phase := thoth.FirstPhase; phase <= thoth.LastPhase; phase++ {
		l.reached[phase] = l.Checkpoint(l.ctx)
		var written, reviewed []profile.Step
		if hasAgent {
			written, reviewed = w.findTools(phase)
		}
		w.complete(phase, written, reviewed)
	}
}

// findTools returns the tht calls with which the phase's tools stored its artifacts, and its review.
func (w *walk) findTools(phase thoth.Phase) (written, reviewed []profile.Step) {
	if name, has := writers[phase]; has {
		if o, bound := w.findTool(name, phase); bound {
			written = w.withPlan(phase, w.changes(o, phase))
		}
	}
	for _, name := range reviews[phase] {
		o, bound := w.findTool(name, phase)
		if bound && name != op.ReviewerSelect {
			reviewed = w.changes(o, phase)
		}
		if name == op.ReviewerDecide {
			w.decision = reviewed
		} else if bound && name == op.ReviewerSchemaLinking {
			w.findBatch(o, phase)
		}
	}
	if own := w.Op(op.ReviewerConfirm); !w.confirmed && (w.Profile.Inherited(own.Key()+".args") || own.HomePhase() == phase) {
		var o outcome
		if o, w.confirmed = w.findTool(op.ReviewerConfirm, phase); w.confirmed {
			steps := w.changes(o, phase)
			w.approvals = append(w.approvals, steps[max(0, len(steps)-1):], steps)
		}
	}
	if phase == emptyPhase {
		w.findEmptyClose()
	}
	return written, reviewed
}

// changes makes a tool's calls again, and keeps those that store something.
func (w *walk) changes(o outcome, phase thoth.Phase) []profile.Step {
	w.at(phase)
	return keep(w.note(o.calls, w.session, phase), func(step profile.Step) bool {
		before := w.state()
		return w.run(step, inPhase(w.session, phase)).OK && w.state().since(before) != ""
	})
}

// withPlan adds a step that stores the CTE plan, which 5.3 needs, if the steps that have just run left none.
func (w *walk) withPlan(phase thoth.Phase, steps []profile.Step) []profile.Step {
	files := slices.Collect(maps.Keys(w.state()))
	hasPlan := func() bool { return strings.Contains(w.state().since(nil), "/"+planFile+"\n") }
	if phase != planPhase || len(steps) == 0 || hasPlan() {
		return steps
	}
	plan := steps[0]
	plan.Run, plan.Body = slices.Clone(plan.Run), `["orders"]`
	for i, arg := range plan.Run {
		if slices.ContainsFunc(files, func(name string) bool { return path.Base(name) == arg }) {
			plan.Run[i] = planFile
		}
	}
	if w.run(plan, inPhase(w.session, phase)).OK && hasPlan() {
		return append(steps, plan)
	}
	return steps
}

// complete leaves the session in the next phase, by steps that complete_phase is then bound to.
func (w *walk) complete(phase thoth.Phase, written, reviewed []profile.Step) {
	own := w.Op(op.CompletePhase).In(phase)
	closes := func(steps ...profile.Step) bool {
		w.at(phase)
		before := w.state()
		for _, step := range steps {
			if !w.run(step, inPhase(w.session, phase)).OK {
				return false
			}
		}
		return w.state().since(before) != "" && w.advanced(phase)
	}
	w.at(phase)
	files := len(w.state())
	if !w.Profile.Inherited(own.Key()) && closes(profile.Step{Use: string(op.CompletePhase)}) &&
		(len(written) == 0 || len(w.state()) > files || strings.Contains(own.Key(), "@")) {
		return
	}
	approvals := slices.Concat([][]profile.Step{{{Use: approveRecipe}}}, w.approvals)
	works := distinct([][]profile.Step{written, slices.Concat(written, reviewed), slices.Concat(written, reviewed, w.decision)})
	for _, more := range []bool{false, true} {
		for _, work := range works {
			if more {
				approvals = w.otherApprovals()
			}
			for _, approval := range approvals {
				if len(approval) > 0 && closes(slices.Concat(work, approval)...) {
					w.bindCompletion(phase, work, approval)
					return
				}
			}
		}
	}
	need(false)
}

// otherApprovals are the single commands that may close a phase.
func (w *walk) otherApprovals() [][]profile.Step {
	const pattern = `approve|advance|close|confirm`
	steps := slices.Concat(w.seen, w.invocations(pattern, theSession, thePhase),
		w.invocations(pattern, theSession, theNumber), w.invocations(pattern, theSession))
	return slices.Collect(slices.Chunk(distinct(ranked(steps, stepText, pattern)), 1))
}

func (w *walk) bindCompletion(phase thoth.Phase, work, approval []profile.Step) {
	use := profile.Step{Use: approveRecipe}
	if phase == thoth.FirstPhase {
		if approval[0].Use == "" {
			w.Profile.Recipes[approveRecipe] = inTurn(approval...)
			w.record("recipes."+approveRecipe, inTurn(approval...), "it took a session from F1 to F2")
		}
		approval = []profile.Step{use}
		w.adopt(op.CompletePhase, "a phase with no artifact needs only its approval", inTurn(use))
	} else if approval[0].Use == "" {
		w.approvals = distinct(append([][]profile.Step{approval}, w.approvals...))
	}
	if steps := slices.Concat(work, approval); len(steps) > 1 || steps[0].Use == "" {
		w.adopt(op.CompletePhase+op.Name("@"+phase.String()), "these calls completed "+phase.String(), inTurn(steps...))
	}
}

// advanced reports whether the session has left the phase, and binds current_phase to a gauge that shows it.
func (w *walk) advanced(phase thoth.Phase) bool {
	reads := func() { need(w.session.Phase(w.ctx) == phase+1) }
	if w.works(reads) {
		return true
	}
	var candidates []profile.Step
	for _, g := range w.gauges {
		candidates = append(candidates, reading(w.readers[g.reader], "phase", g.path))
	}
	if phase == thoth.LastPhase {
		// Anything that is no number reads as the end, so only a gauge that has followed the phases will do.
		candidates = w.endings()
	}
	return w.takeFirst(op.CurrentPhase, "it followed a session from phase to phase", reads, operations(candidates...)...) ||
		phase == thoth.LastPhase &&
			w.takeFirst(op.CurrentPhase, "the phase stays at F8, and the ledger shows its approval", reads, w.endingInLedger()...)
}

// endings adds, to a current_phase that stays at F8 or comes to read nothing, each sign of the end that its answer has.
func (w *walk) endings() (candidates []profile.Step) {
	current := w.Profile.Operations[string(op.CurrentPhase)].Step
	now := w.read(current, w.session)
	defer w.Checkpoint(w.ctx).Restore(w.ctx)
	w.fresh.Restore(w.ctx)
	for _, f := range newLeaves(w.read(current, w.session), now) {
		if f.value == true && matches(`done|finish|complete|end|closed`, f.name) || matches(`^(done|finished|completed?|closed)$`, f.text()) ||
			f.value == nil && strings.HasPrefix(current.Read["phase"], f.path) {
			candidates = append(candidates, reading(current, "phase", current.Read["phase"], "finished", f.holds()))
		}
	}
	return candidates
}

func (w *walk) endingInLedger() (candidates []profile.Operation) {
	for name, content := range w.state() {
		lines := strings.Split(strings.TrimSpace(content), "\n")
		last := leaves([]any{jsonread.Loose(lines[len(lines)-1])})
		approved := keep(last, func(f leaf) bool { return matches(`^phase_approved$`, f.text()) })
		eighth := keep(last, func(f leaf) bool { return matches(`^(phase\W?)?f?8$`, f.text()) && !matches(`seq|id`, f.name) })
		if path.Base(name) == ledgerFile && len(approved) > 0 && len(eighth) > 0 {
			condition := strings.ReplaceAll(approved[0].holds()+" && "+eighth[0].holds(), "@[0]", "@[-1]")
			w.assume(op.Ledger+"@files", inTurn(profile.Step{File: w.template(name, w.session.ID, "{{session}}"), Format: "jsonl", Optional: true}))
			current := w.Profile.Operations[string(op.CurrentPhase)].Step
			current.Subject = true
			candidates = append(candidates, inTurn(current, reading(profile.Step{Use: string(op.Ledger)}, "finished", condition)))
		}
	}
	return candidates
}
