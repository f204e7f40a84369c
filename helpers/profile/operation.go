package profile

import (
	"slices"
	"strings"
)

// Operation is one step written in place, or several under steps.
type Operation struct {
	Step `yaml:",inline"`
	// Steps run in order, and each sees what the earlier ones read.
	Steps []Step `yaml:"steps,omitempty"`
	// Phase is where the session must be for a tool, add_batch, preview or finalize to work: F1 to F8,
	// or "end" for one that has completed them all.
	Phase string `yaml:"phase,omitempty"`
	// Basis is "audit" when the audit states this binding and "assumed" when it is a guess.
	Basis string `yaml:"basis,omitempty"`
}

// Step has exactly one of http, run, script, file, sql, tool and use.
type Step struct {
	// HTTP is a method and a path, such as "POST /sessions/{{session}}/resume".
	HTTP string `yaml:"http,omitempty"`
	// Service gets the request instead of the backend.
	Service string `yaml:"service,omitempty"`
	// Query holds the request's query parameters. One whose value is unset is left out.
	Query map[string]string `yaml:"query,omitempty"`
	// Headers add to the profile's headers.
	Headers map[string]string `yaml:"headers,omitempty"`
	// JSON is the request's body, or the command's standard input. A field whose value is unset is left out.
	JSON any `yaml:"json,omitempty"`
	// Body is the same as plain text.
	Body string `yaml:"body,omitempty"`

	// Run is a command and its arguments. It runs in the stack, with no shell.
	Run []string `yaml:"run,omitempty"`
	// Script is a file beside the profile, and its arguments. It is copied into the stack and run there.
	Script []string `yaml:"script,omitempty"`
	// Dir is the command's working folder, relative to {{root}}.
	Dir string `yaml:"dir,omitempty"`
	// Env adds to the command's environment.
	Env map[string]string `yaml:"env,omitempty"`

	// File is read, or written when write is given. A folder reads as a list of {name, content}.
	File string `yaml:"file,omitempty"`
	// Write is the text to put in the file.
	Write *string `yaml:"write,omitempty"`
	// Except lists glob patterns of names to leave out when reading a folder.
	Except []string `yaml:"except,omitempty"`
	// Optional makes a missing file read as an empty list.
	Optional bool `yaml:"optional,omitempty"`

	// SQL runs on the stack's database and answers a list of rows. Each template becomes a parameter.
	SQL string `yaml:"sql,omitempty"`

	// Tool is the gate extension's tool that the scripted model calls.
	Tool string `yaml:"tool,omitempty"`
	// Args are the tool's arguments.
	Args any `yaml:"args,omitempty"`
	// Answers approve the tool's dialogs in turn, as {{answer}} of the answer operation. The last one repeats.
	Answers []any `yaml:"answers,omitempty"`
	// Refusal is the answer that turns the review down.
	Refusal any `yaml:"refusal,omitempty"`
	// Partial takes the place of answers in a review that approves some items and rejects others. The default
	// is answers with the last item of a list left out.
	Partial []any `yaml:"partial,omitempty"`

	// Use runs a recipe or another operation.
	Use string `yaml:"use,omitempty"`
	// With gives it further values.
	With map[string]any `yaml:"with,omitempty"`

	// Format of the answer: "json", "jsonl", "yaml" or "text". The default is JSON when it parses, else text.
	Format string `yaml:"format,omitempty"`
	// OK is a condition that a successful answer meets, beside a 2xx status or exit code 0: "@.ok == true".
	OK string `yaml:"ok,omitempty"`
	// Read names values in the answer, each by a JSON path or a condition.
	Read map[string]string `yaml:"read,omitempty"`
	// Subject marks the step that is judged or crashed. The default is the last one.
	Subject bool `yaml:"subject,omitempty"`
}

// Sequence is the operation's steps, however it is written.
func (o Operation) Sequence() []Step {
	if len(o.Steps) == 0 {
		return []Step{o.Step}
	}
	return o.Steps
}

// Operation returns the operation or recipe of that name, and its key. It prefers NAME@VARIANT for
// each variant in turn. The key is empty when there is none.
func (p *Profile) Operation(name string, variants ...string) (Operation, string) {
	for _, suffix := range append(slices.Clone(variants), "") {
		full := strings.TrimSuffix(name+"@"+suffix, "@")
		if operation, ok := p.Operations[full]; ok {
			return operation, "operations." + full
		}
		if recipe, ok := p.Recipes[full]; ok {
			return recipe, "recipes." + full
		}
	}
	return Operation{}, ""
}

// Binds reports whether the profile has the operation or recipe, if only for one storage or phase.
func (p *Profile) Binds(name string) bool {
	return slices.ContainsFunc(append(sorted(p.Operations), sorted(p.Recipes)...), func(full string) bool { return stem(full) == name })
}

// Steps yields every step of every operation and recipe, with that one's name.
func (p *Profile) Steps(yield func(name string, step Step) bool) {
	for _, bindings := range []map[string]Operation{p.Operations, p.Recipes} {
		for full, operation := range bindings {
			for _, step := range operation.Sequence() {
				if !yield(stem(full), step) {
					return
				}
			}
		}
	}
}
