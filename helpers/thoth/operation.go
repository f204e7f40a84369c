package thoth

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

// invocation is one call of an operation.
type invocation struct {
	with    With
	session *Session
	// patient lifts the limit on how long a request may take.
	patient bool
	// nested is set for an operation that a step uses.
	nested bool
	// subject, when set, runs the subject step in place of the usual way.
	subject func(context.Context, action) Reply
}

// action is one step, ready to run.
type action struct {
	profile.Step
	key     string
	values  profile.Values
	session *Session
	patient bool
}

// Try runs an operation and returns its reply, whether or not that is a success.
func (a *App) Try(ctx context.Context, operation string, with With) Reply {
	return a.perform(ctx, operation, invocation{with: with})
}

// Do runs an operation that must succeed.
func (a *App) Do(ctx context.Context, operation string, with With) Reply {
	return a.Try(ctx, operation, with).Must()
}

func (a *App) perform(ctx context.Context, name string, call invocation) Reply {
	phase, _ := call.with["phase"].(string)
	operation, key := a.Profile.Operation(name, phase, a.Storage)
	Prove(key != "", "operations."+name, "the profile does not bind %s", name)
	if !call.nested {
		a.mu.Lock()
		if a.used == nil {
			a.used = map[string]bool{}
		}
		a.used[name] = true
		a.mu.Unlock()
	}
	steps := operation.Steps
	if len(steps) == 0 {
		steps = []profile.Step{operation.Step}
	}
	subject := slices.IndexFunc(steps, func(step profile.Step) bool { return step.Subject })
	if subject < 0 {
		subject = len(steps) - 1
	}
	values, origins := a.values(call.with), map[string]string{}
	var result Reply
	for i, step := range steps {
		act := action{Step: step, key: key, values: values, session: call.session, patient: call.patient}
		if len(operation.Steps) > 0 {
			act.key = fmt.Sprint(key, ".steps.", i)
		}
		var reply Reply
		if i == subject {
			reply = a.act(ctx, act, call.subject)
			result = reply
		} else {
			reply = a.act(ctx, act, nil).Must()
		}
		for name, origin := range reply.origins {
			values[name], origins[name] = reply.values[name], origin
		}
		if !reply.OK {
			break
		}
	}
	result.values, result.origins = values, origins
	return result
}

// act runs one step and reads its answer.
func (a *App) act(ctx context.Context, act action, run func(context.Context, action) Reply) Reply {
	if act.Use != "" {
		with := maps.Clone(act.values)
		for name, template := range act.With {
			with[name] = bound(act.values.Tree(template))(act.key + ".with." + name)
		}
		reply := a.perform(ctx, act.Use, invocation{with: with, session: act.session, patient: act.patient, nested: true, subject: run})
		act.read(&reply, jsonread.Loose(reply.Body))
		return reply
	}
	if run == nil {
		run = a.step
	}
	began := time.Now()
	reply := run(ctx, act)
	reply.key, reply.Took = act.key, time.Since(began)
	reply.Sent, reply.Got = a.Trail.Clip(reply.Sent), a.Trail.Clip(reply.Got)
	reply.values, reply.origins = profile.Values{}, map[string]string{}
	document, err := parse(reply.Body, act.Format)
	switch {
	case err != nil && reply.OK:
		reply.Blame(fmt.Sprintf("the answer is not %s (%v)", act.Format, err))
	case reply.OK && act.OK != "" && !jsonread.Holds(act.OK, document):
		reply.OK = false
		reply.Got += ", which does not meet " + act.OK
	}
	act.read(&reply, document)
	if id, read := reply.values["session"]; read {
		a.Trail.Alias(jsonread.Text(id), "<session>")
	}
	if reply.Got != "" {
		a.log(evidence.Client, reply.String())
	}
	return reply
}

func (a *App) step(ctx context.Context, act action) Reply {
	switch {
	case act.HTTP != "":
		return a.httpStep(ctx, act)
	case act.File != "":
		return a.fileStep(ctx, act)
	case act.SQL != "":
		return a.sqlStep(ctx, act)
	case act.Tool != "":
		Prove(act.session != nil, act.key, "a tool step needs a session, and this operation has none")
		return act.session.beginTool(ctx, act).Finish(ctx)
	}
	return a.commandStep(ctx, act)
}

// read adds the step's values to the reply. One that cannot be read is kept as its error, since a
// refusal need not carry the fields of a success.
func (act action) read(reply *Reply, document any) {
	for name, expression := range act.Read {
		value, err := jsonread.Read(expression, document)
		if err != nil {
			value = err
		}
		reply.values[name], reply.origins[name] = value, act.key+".read."+name
	}
}

func parse(text, format string) (any, error) {
	switch format {
	case "text":
		return text, nil
	case "json":
		return jsonread.Parse(text)
	case "jsonl":
		// A torn line stays in the list, as a string.
		lines := []any{}
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); line != "" {
				lines = append(lines, jsonread.Loose(line))
			}
		}
		return lines, nil
	case "yaml":
		var document any
		err := yaml.Unmarshal([]byte(text), &document)
		return document, err
	}
	return jsonread.Loose(text), nil
}

// payload is the step's body or standard input.
func (act action) payload() string {
	if act.JSON != nil {
		return jsonread.JSON(bound(act.values.Tree(act.JSON))(act.key + ".json"))
	}
	return bound(act.values.Text(act.Body))(act.key + ".body")
}
