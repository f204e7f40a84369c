// Package binding runs the steps that a profile binds to an operation, against a live stack.
package binding

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"go.yaml.in/yaml/v3"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
	"github.com/thothcheck/thothcheck/internal/stack"
)

// Backend is the service that gets a request unless its step names another.
const Backend = "backend"

// Runner runs operations on one stack.
type Runner struct {
	Profile  *profile.Profile
	Storage  string
	Stack    *stack.Stack
	Trail    *evidence.Trail
	Patience *Patience
}

// Error says that a line of the profile does not fit the target.
type Error struct {
	Key, Problem string
	// Reply is the exchange that went wrong, when there was one.
	Reply *Reply
	// Hung is set when the step got no answer at all, which a wrong line alone does not explain.
	Hung bool
}

func (e *Error) Error() string { return e.Problem }

// Blame returns an error on the profile's key.
func Blame(key, format string, args ...any) *Error {
	return &Error{Key: key, Problem: fmt.Sprintf(format, args...)}
}

// Reply is the answer to an operation's subject step, with the values that all its steps read.
type Reply struct {
	OK bool
	// Status is the HTTP status, or 0 for another kind of step or a backend that died.
	Status  int
	Body    string
	Crashed bool
	Took    time.Duration
	// Sent and Got describe the exchange, each on one line.
	Sent, Got string
	// Key is the step's. Origins maps each of Values to the key that read it.
	Key     string
	Values  profile.Values
	Origins map[string]string
	// Detail is whatever a StepFunc has to add.
	Detail any

	// document is the body in its step's format.
	document any
}

// Step is one step, ready to run.
type Step struct {
	profile.Step
	Key    string
	Values profile.Values
}

// StepFunc runs a step.
type StepFunc func(context.Context, Step) (Reply, error)

// Call is one call of an operation.
type Call struct {
	Operation string
	With      profile.Values
	// Patient lifts the limit on how long a request may take.
	Patient bool
	// AnyStepMayFail makes the first step that fails the reply. Otherwise only the subject may fail.
	AnyStepMayFail bool
	// Reading marks a call that only reads the stored state.
	Reading bool
	// Tool runs tool steps, which need an agent. Subject, when set, runs the subject step in place of the usual way.
	Tool, Subject StepFunc

	// used marks the call that a use step makes, which shares its caller's unique value.
	used bool
}

// Values are the stack's template values, and the given ones.
func (r *Runner) Values(with profile.Values) profile.Values {
	values := r.Stack.Values.With("workspace", nil)
	values["unique"] = uuid.NewString()
	maps.Copy(values, with)
	return values
}

// Run runs an operation's steps in order, up to the first that fails.
func (r *Runner) Run(ctx context.Context, call Call) (Reply, error) {
	phase, _ := call.With["phase"].(string)
	operation, key := r.Profile.Operation(call.Operation, phase, r.Storage)
	if key == "" {
		return Reply{}, Blame("operations."+call.Operation, "the profile does not bind %s", call.Operation)
	}
	steps := operation.Sequence()
	subject := slices.IndexFunc(steps, func(step profile.Step) bool { return step.Subject })
	if subject < 0 {
		subject = len(steps) - 1
	}
	values, origins := r.Values(call.With), map[string]string{}
	if !call.used {
		values["unique"] = uuid.NewString()
	}
	var result Reply
	for i, written := range steps {
		step, own := Step{written, key, values}, call
		if len(operation.Steps) > 0 {
			step.Key = fmt.Sprint(key, ".steps.", i)
		}
		if i != subject {
			own.Subject = nil
		}
		reply, err := r.RunStep(ctx, step, own)
		if err != nil {
			return reply, err
		}
		if !reply.OK && i != subject && !call.AnyStepMayFail {
			return reply, &Error{Key: reply.Key, Problem: "a step that should work did not", Reply: &reply}
		}
		for name, origin := range reply.Origins {
			values[name], origins[name] = reply.Values[name], origin
		}
		if i == subject || !reply.OK {
			result = reply
		}
		if !reply.OK {
			break
		}
	}
	result.Values, result.Origins = values, origins
	return result, nil
}

// RunStep runs one step of a call, and reads its answer.
func (r *Runner) RunStep(ctx context.Context, step Step, call Call) (Reply, error) {
	if step.Use != "" {
		fill := filler{Step: step}
		call.Operation, call.With, call.used = step.Use, maps.Clone(step.Values), true
		for name, template := range step.With {
			call.With[name] = fill.tree("with."+name, template)
		}
		if fill.err != nil {
			return Reply{}, fill.err
		}
		reply, err := r.Run(ctx, call)
		if err == nil {
			step.read(&reply, reply.document)
		}
		return reply, err
	}
	began := time.Now()
	reply, err := r.perform(ctx, step, call)
	if err != nil {
		return reply, err
	}
	reply.Key, reply.Took = step.Key, time.Since(began)
	reply.Sent, reply.Got = r.Trail.Clip(reply.Sent), r.Trail.Clip(reply.Got)
	reply.Values, reply.Origins = profile.Values{}, map[string]string{}
	document, err := Parse(reply.Body, step.Format)
	switch {
	case err != nil && reply.OK:
		return reply, &Error{Key: step.Key, Problem: fmt.Sprintf("the answer is not %s (%v)", step.Format, err), Reply: &reply}
	case reply.OK && step.OK != "" && !jsonread.Holds(step.OK, document):
		reply.OK = false
		reply.Got += ", which does not meet " + step.OK
	}
	reply.document = document
	step.read(&reply, document)
	if id, read := reply.Values["session"]; read {
		r.Trail.Alias(jsonread.Text(id), "<session>")
	}
	line := reply.Sent + " → " + reply.Got
	if call.Reading {
		r.Trail.Routine(evidence.Client, line)
	} else if reply.Got != "" {
		r.Trail.Add(time.Now(), evidence.Client, line)
	}
	return reply, nil
}

func (r *Runner) perform(ctx context.Context, step Step, call Call) (Reply, error) {
	switch {
	case call.Subject != nil:
		return call.Subject(ctx, step)
	case step.HTTP != "":
		return r.Send(ctx, step, call.Patient)
	case step.File != "":
		return r.file(ctx, step)
	case step.SQL != "":
		return r.sql(ctx, step)
	case step.Tool == "":
		return r.run(ctx, step)
	case call.Tool == nil:
		return Reply{}, Blame(step.Key, "a tool step needs a session, and this operation has none")
	}
	return call.Tool(ctx, step)
}

// read adds the step's values to the reply. One that cannot be read is kept as its error, since a
// refusal need not carry the fields of a success.
func (s Step) read(reply *Reply, document any) {
	for name, expression := range s.Read {
		value, err := jsonread.Read(expression, document)
		if err != nil {
			value = err
		}
		reply.Values[name], reply.Origins[name] = value, s.Key+".read."+name
	}
}

// Parse reads an answer in one of a step's formats.
func Parse(text, format string) (any, error) {
	switch format {
	case "text":
		return text, nil
	case "json":
		return jsonread.Parse(text)
	case "jsonl":
		// A torn line stays in the list, as a string.
		lines := []any{}
		for line := range strings.Lines(text) {
			line = strings.TrimSpace(line)
			if line != "" {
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
