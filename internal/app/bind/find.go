package bind

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/binding"
	"github.com/thothcheck/thothcheck/internal/pool"
)

// Line is a key of the profile, and the value that was proved for it.
type Line struct {
	Key   string
	Value any
	// Proof says what the target was seen to do.
	Proof string
}

// learner searches for bindings by experiment on the live target. It binds each candidate in its App's profile, so that
// the checks' own verbs try it.
//
// Names, help texts and source code only suggest candidates, and decide their order. A candidate is kept when it has had
// its operation's effect. What defines right, such as the timeouts or the page's wording, is never chosen here.
type learner struct {
	*visit
	lines []Line
	tell  func(status, key, proof string)

	source source
	// fresh is the stored state that each experiment starts from.
	fresh thoth.Checkpoint
	// dir and config are the working folder and the configuration flag of the backend's own tht calls.
	dir    string
	config []string
	// seen holds, as steps, the tht calls on a session that the backend and the gate extension have made.
	seen      []profile.Step
	help      []command
	exchanges []exchange
	// notText holds the fields in which a route has refused a text for its type.
	notText  []string
	readers  []profile.Step
	reviewer reviewer
	// envelope is the condition for success that the backend's answers share, once that has been looked for.
	envelope *string
	// artifacts maps the name of each artifact on file storage to its content.
	artifacts map[string]string
}

// learn returns the lines that the profile lacks, and tells of each as it is proved. It changes the pool's profile.
// The error says why it could not begin.
func learn(ctx context.Context, stacks *pool.Pool, tell func(status, key, proof string)) ([]Line, error) {
	v, err := boot(ctx, stacks, "files")
	if err != nil {
		return nil, err
	}
	p := v.Profile
	p.Operations, p.Recipes, p.Calls = filled(p.Operations), filled(p.Recipes), filled(p.Calls)
	l := &learner{tell: tell, source: readSource(p)}
	l.search(v, table())
	if _, lacks := p.Lacks[profile.Postgres]; lacks || l.session == nil {
		return l.lines, ctx.Err()
	}
	if v, err = boot(ctx, stacks, "postgres"); err == nil {
		l.search(v, postgresRows())
	}
	return l.lines, ctx.Err()
}

func (l *learner) search(v *visit, rows []row) {
	l.visit, v.searching = v, true
	defer v.Close()
	l.works(func() { l.Inject(l.ctx, probe.Rule{Tap: true, TapInput: true}) })
	for _, r := range rows {
		if r.find != nil && !l.works(func() { r.find(l) }) && r.name == op.CreateSession {
			return // Every other search needs a session.
		}
	}
}

func filled[V any](table map[string]V) map[string]V {
	if table == nil {
		return map[string]V{}
	}
	return table
}

// works reports whether the verbs ran to their end.
func (l *learner) works(verbs func()) bool {
	return l.ctx.Err() == nil && thoth.Catch(verbs) == nil
}

var errNoEffect = thoth.Classify(errors.New("the experiment did not show what it was for"))

// need ends an experiment unless the fact holds.
func need(fact bool) {
	if !fact {
		panic(errNoEffect)
	}
}

// record keeps the last value of each key, and tells of the first.
func (l *learner) record(key string, value any, proof string) {
	others := keep(l.lines, func(old Line) bool { return old.Key != key })
	if len(others) == len(l.lines) {
		l.tell("new", key, proof)
	}
	l.lines = append(others, Line{key, value, proof})
}

// set changes a line of one of the profile's sections.
func set[T any](l *learner, key string, place *T, value T, proof string) {
	if fmt.Sprint(*place) != fmt.Sprint(value) {
		*place = value
		l.record(key, value, proof)
	}
}

// bind leaves the operation as it is if its proof passes, and otherwise takes the first candidate whose proof does.
func (l *learner) bind(name op.Name, candidates ...profile.Operation) bool {
	return l.Op(name).Bound() && l.works(func() { l.prove(name) }) || l.rebind(name, candidates...)
}

// rebind is bind for an operation that is known not to do as it is.
func (l *learner) rebind(name op.Name, candidates ...profile.Operation) bool {
	return l.takeFirst(name, rowOf(withoutVariant(name)).shows, func() { l.prove(name) }, candidates...)
}

func withoutVariant(name op.Name) op.Name {
	plain, _, _ := strings.Cut(string(name), "@")
	return op.Name(plain)
}

// prove ends an experiment unless the operation's proof passes without a doubt.
func (l *learner) prove(name op.Name) {
	l.caveat = caveat{}
	rowOf(withoutVariant(name)).proof(l.visit, withoutVariant(name))
	need(!l.doubts)
}

// takeFirst adopts the first candidate that passes the test.
func (l *learner) takeFirst(name op.Name, shows string, test func(), candidates ...profile.Operation) bool {
	for _, candidate := range candidates {
		undo := l.assume(name, candidate)
		if l.works(test) {
			l.adopt(name, shows, candidate)
			return true
		}
		undo()
	}
	return false
}

// adopt binds an operation whose effect the search itself has seen.
func (l *learner) adopt(name op.Name, shows string, operation profile.Operation) {
	l.assume(name, operation)
	l.record("operations."+string(name), operation, shows)
}

// assume binds an operation until undo is called.
func (l *learner) assume(name op.Name, candidate profile.Operation) (undo func()) {
	operations := l.Profile.Operations
	old, had := operations[string(name)]
	operations[string(name)] = candidate
	return func() {
		delete(operations, string(name))
		if had {
			operations[string(name)] = old
		}
	}
}

// run runs a step that is bound to nothing. One that cannot be run has failed.
func (l *learner) run(step profile.Step, with thoth.With) binding.Reply {
	return l.runIn(l.ctx, step, with)
}

func (l *learner) runIn(ctx context.Context, step profile.Step, with thoth.With) binding.Reply {
	reply, err := l.Lease().RunStep(ctx, binding.Step{Step: step, Key: "operations", Values: l.Lease().Values(with)}, binding.Call{})
	reply.OK = reply.OK && err == nil
	return reply
}

func inPhase(s *thoth.Session, phase thoth.Phase) thoth.With {
	return s.Values(thoth.With{"phase": phase.String(), "phase_number": int(phase)})
}

// state maps each stored file, by its path as a template, to its content.
type state map[string]string

var incidental = regexp.MustCompile(`(^|/)\.[^/]|(^|[./])(log|lock|tmp|pid|bak)$`)

func (v *visit) state() state {
	files := state{}
	for _, folder := range v.Profile.Stack.State {
		tree, _ := v.Lease().Stack.Probe.ReadTree(v.ctx, v.Path("stack.state", folder, nil))
		for _, file := range tree {
			if !incidental.MatchString(file.Name) {
				files[strings.TrimSuffix(folder+"/"+file.Name, "/")] = string(file.Content)
			}
		}
	}
	return files
}

// since is the names of the files that have changed, and their new lines. It is empty if nothing was stored.
func (s state) since(before state) string {
	var added strings.Builder
	for _, name := range sortedKeys(s) {
		if old, had := before[name]; !had || old != s[name] {
			added.WriteString(name + "\n" + strings.TrimPrefix(s[name], old) + "\n")
		}
	}
	for name := range before {
		if _, stays := s[name]; !stays {
			added.WriteString(name + "\n")
		}
	}
	return added.String()
}

// reset ends every agent, and goes back to the one session at F1.
func (l *learner) reset() {
	l.fresh.Restore(l.ctx)
	l.RestartBackend(l.ctx)
}
