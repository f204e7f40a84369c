package bind

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/binding"
)

// Line is a key of the profile, and the value that was proved for it.
type Line struct {
	Key   string
	Value any
	// Proof says what the target was seen to do.
	Proof string
}

// learner holds what is known so far. It binds each candidate in its App's profile, so that the checks' own verbs try it.
type learner struct {
	*thoth.App
	ctx   context.Context
	lines []Line
	tell  func(Line)

	source source
	// session is stored, at F1, and has no agent. fresh is the stored state with just that.
	session *thoth.Session
	fresh   thoth.Checkpoint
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
func learn(ctx context.Context, pool *thoth.Pool, tell func(Line)) ([]Line, error) {
	l := &learner{App: pool.App("files", 1), ctx: ctx, tell: tell}
	defer func() { l.Close() }()
	p := l.Profile
	p.Operations, p.Recipes, p.Calls = filled(p.Operations), filled(p.Recipes), filled(p.Calls)
	l.source = readSource(p)
	if err := thoth.Catch(func() {
		l.Boot(ctx)
		l.Inject(ctx, probe.Rule{Tap: true, TapInput: true})
	}); err != nil {
		return nil, err
	}
	if l.works(l.learnCreation) {
		for _, stage := range []func(){
			l.survey, l.learnReaders, l.learnPhaseLists, l.learnQueries, l.learnSettings, l.learnResume, l.learnEvents, l.learnPrompt,
			l.learnAnswer, l.learnWorkflow, l.learnStatus, l.learnReopen, l.learnFiles, l.learnPreview, l.learnWorkspaces, l.learnPage,
		} {
			l.works(stage)
		}
		if _, lacks := p.Lacks[profile.Postgres]; !lacks {
			l.works(func() { l.learnTables(pool) })
		}
	}
	return l.lines, ctx.Err()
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

// need ends an experiment unless the fact holds.
func need(fact bool) {
	if !fact {
		panic(thoth.Classify(errors.New("the experiment did not show what it was for")))
	}
}

func (l *learner) record(key string, value any, proof string) {
	l.lines = append(slices.DeleteFunc(l.lines, func(old Line) bool { return old.Key == key }), Line{key, value, proof})
	l.tell(Line{key, value, proof})
}

// set changes a line of one of the profile's sections.
func set[T any](l *learner, key string, place *T, value T, proof string) {
	if fmt.Sprint(*place) != fmt.Sprint(value) {
		*place = value
		l.record(key, value, proof)
	}
}

// bind leaves the operation as it is if it passes the test, and otherwise takes the first candidate that does.
func (l *learner) bind(name op.Name, proof string, test func(), candidates ...profile.Operation) bool {
	if l.Op(name).Bound() && l.works(test) {
		return true
	}
	return l.rebind(name, proof, test, candidates...)
}

func (l *learner) rebind(name op.Name, proof string, test func(), candidates ...profile.Operation) bool {
	for _, candidate := range candidates {
		undo := l.assume(name, candidate)
		if l.works(test) {
			l.record("operations."+string(name), candidate, proof)
			return true
		}
		undo()
	}
	return false
}

// assume binds an operation until undo is called.
func (l *learner) assume(name op.Name, candidate profile.Operation) (undo func()) {
	operations := l.Profile.Operations
	old, had := operations[string(name)]
	operations[string(name)] = candidate
	return func() {
		if delete(operations, string(name)); had {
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

func (l *learner) state() state {
	files := state{}
	for _, folder := range l.Profile.Stack.State {
		tree, _ := l.Lease().Stack.Probe.ReadTree(l.ctx, l.Path("stack.state", folder, nil))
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
	for _, name := range slices.Sorted(maps.Keys(s)) {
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
