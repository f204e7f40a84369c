package bind

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/history"
)

// The patterns of the words with which a reviewer approves, and does anything else.
const (
	approving = `^(approv|accept|confirm|yes|ok|keep|proceed|continue|promote|include)`
	declining = `reject|declin|refus|den(y|ied)|cancel|abort|exclu|drop|dismiss|^(no|none|back|exit|other|skip|edit|revise|control|error)$`
)

// reviewer is what is known of the gate extension's tools, and of the answers that they take.
type reviewer struct {
	schemas map[string]*schema
	// spreads is set when an answer must be an object.
	spreads bool
	// valid is an answer that the backend's route has taken. checked says of others whether it would.
	valid   any
	checked map[string]bool
	// idPath is where Pi's request for a dialog has the id that its answer needs.
	idPath string
	// approvals have each made a tool do its work.
	approvals []any
}

// schema is the part of JSON Schema that a sample is made from.
type schema struct {
	Type         any
	Description  string
	Properties   map[string]*schema
	Required     []string
	Items        *schema
	Enum         []any
	Const        any
	AnyOf, OneOf []*schema
}

// describes reports whether each of the arguments is a parameter.
func (s *schema) describes(args any) bool {
	fields, _ := args.(map[string]any)
	return !slices.ContainsFunc(slices.Collect(maps.Keys(fields)), func(name string) bool { return s.Properties[name] == nil })
}

func (r *reviewer) noteSchemas(log history.Log) {
	r.schemas = map[string]*schema{}
	for _, request := range history.Select[history.ModelRequest](log, nil) {
		for tool, text := range request.Schemas {
			parsed := &schema{}
			_ = json.Unmarshal(text, parsed) // What does not fit is left out, and the rest is still of use.
			r.schemas[tool] = parsed
		}
	}
}

// sampler makes up values. Its fields are the choices that a schema may leave open.
type sampler struct {
	// optional includes every parameter. objects fills a list with objects, and not with texts.
	optional, objects bool
	// open is the value of an object that names no fields.
	open         map[string]any
	decisionType string
}

var (
	sampleTables  = []string{"orders", "customers"}
	sampleColumns = []string{"id", "total"}
)

func (s sampler) value(name string, of *schema, item int) any {
	if of == nil {
		of = &schema{}
	}
	allowed := slices.Clone(of.Enum)
	for _, alternative := range slices.Concat([]*schema{of}, of.AnyOf, of.OneOf) {
		if alternative.Const != nil {
			allowed = append(allowed, alternative.Const)
		}
	}
	if len(allowed) > 0 {
		texts := func(value any) string { text, _ := value.(string); return text }
		substantive := keep(allowed, func(value any) bool { return !matches(declining+`|^phase_`, texts(value)) })
		return ranked(append(substantive, allowed...), texts, `^phase$`, `^`+s.decisionType+`$`)[0]
	}
	if alternatives := slices.Concat(of.AnyOf, of.OneOf); len(alternatives) > 0 {
		return s.value(name, alternatives[0], item)
	}
	kind, _ := of.Type.(string)
	if kinds, several := of.Type.([]any); several && len(kinds) > 0 {
		kind, _ = kinds[0].(string)
	}
	switch {
	case name == "advance":
		return "{{advance}}"
	case matches(`^session(_?id)?$`, name):
		return "{{session}}"
	case matches(`(^|\.)phase$`, name) && kind == "string":
		return "{{phase}}"
	case matches(`(^|\.)phase$`, name):
		return "{{phase_number}}"
	case kind == "array":
		return []any{s.item(name, of.Items, 0), s.item(name, of.Items, 1)}
	case len(of.Properties) > 0 || name == "":
		object := map[string]any{}
		for field, inner := range of.Properties {
			if s.optional || slices.Contains(of.Required, field) ||
				matches(`^(advance|session|session_?id|kind|decisions?|options|tables|columns)$`, field) {
				object[field] = s.value(strings.TrimPrefix(name+"."+field, "."), inner, item)
			}
		}
		return object
	case kind == "object" || kind == "" && matches(`link|doc`, name):
		return s.open
	case kind == "boolean":
		return !matches(`skip|force|`+declining, name)
	case kind == "number" || kind == "integer":
		return item + 1
	}
	return s.text(name, item)
}

func (s sampler) item(list string, of *schema, item int) any {
	if s.objects && (of == nil || len(of.Properties) == 0 && of.Type != "string") {
		of = &schema{Required: []string{"id", "label", "type", "subject"},
			Properties: map[string]*schema{"id": nil, "label": nil, "type": nil, "subject": nil}}
		if matches(`decision`, list) {
			of.Required = of.Required[2:]
		}
	}
	return s.value(list, of, item)
}

// text goes by the parameter's path, such as tables.name.
func (s sampler) text(path string, item int) string {
	switch name := path[strings.LastIndex(path, ".")+1:]; {
	case path == "kind":
		return "phase"
	case path == "name":
		return "totals" // A CTE cannot have the name of the table that it reads.
	case matches(`type$`, name):
		return s.decisionType
	case matches(`sql|^query$`, name):
		return "select id, total from orders"
	case matches(`question`, name):
		return "What is the total of the orders?"
	case matches(`^table`, name) && path != name && !matches(`^tables`, path):
		return sampleTables[0]
	case matches(`^columns$`, path):
		return sampleTables[0] + "." + sampleColumns[item]
	case matches(`column`, path):
		return sampleColumns[item]
	case matches(`linking|json`, name):
		return `{"tables": ["orders"]}`
	}
	return sampleTables[item]
}

// arguments lists the samples of a tool's arguments, the plainest first.
func (l *learner) arguments(tool, decisionType string) (samples []any) {
	of := l.reviewer.schemas[tool]
	if of == nil {
		return nil
	}
	opens := []map[string]any{
		{"tables": listOf(sampleTables)},
		each(sampleTables, listOf(sampleColumns)),
		each(without(declining, l.source.gateFields), sampleTables[0]),
	}
	if matches(`^reviewer`, tool) {
		opens[0], opens[1] = opens[1], opens[0]
	}
	for _, optional := range []bool{false, true} {
		for _, open := range opens {
			for _, objects := range []bool{false, true} {
				samples = append(samples, sampler{optional, objects, open, decisionType}.value("", of, 0))
			}
		}
	}
	return distinct(samples)
}

func (l *learner) decisionTypes() []string {
	return append(without(declining+`|^phase_|ui_`, l.source.decisionTypes), "concept_clarified")
}

// optionsOf lists what the reviewer may choose in a dialog, going by Pi's request for it.
func optionsOf(request string) (options []string) {
	for _, f := range ranked(leavesOf(request, ""), leafName, `^(id|value|key)$`) {
		if isText(f.value) && index.MatchString(f.path) && (strings.HasSuffix(f.path, "]") || matches(`^(id|value|key|name)$`, f.name)) {
			options = append(options, f.text())
		}
	}
	return ranked(without(declining+`|\{\{`, distinct(options)), itself, approving)
}

// approvals lists answers that may approve a dialog.
func (l *learner) approvals(request string) (answers []any) {
	options, words := optionsOf(request), without(declining, l.source.gateWords)
	says := distinct(append(keep(slices.Concat(options, words), func(word string) bool { return matches(approving, word) }), "approve"))
	first := cmp.Or(append(options, says[0])...)
	values := []any{listOf(options), first, true, []any{first}}
	for _, word := range atMost(4, says) {
		values = append(values, word, []any{word}, each(options, word))
	}
	values = append(values, listOf(words), each(options, true))

	fields := without(declining+`|^id$`, l.source.gateFields)
	if l.reviewer.spreads {
		fields = distinct(append(fields, without(declining+`|id$`, l.source.fields)...)) // The backend may read them too.
	}
	withID := map[string]any{"id": "{{gate_id}}"}
	for _, word := range atMost(2, says) {
		answers = append(answers, joined(fitting(fields, word, first, options), withID))
	}
	for _, value := range values {
		answers = append(answers, joined(each(fields, value), withID))
		if !l.reviewer.spreads {
			answers = append(answers, value)
		}
	}
	return distinct(answers)
}

// fitting is an approval in which each field has what its name suggests.
func fitting(fields []string, word, choice string, options []string) map[string]any {
	answer := map[string]any{}
	for _, field := range fields {
		switch {
		case matches(`^(is)?(approved?|accept(ed)?|confirm(ed)?|ok)$`, field):
			answer[field] = true
		case matches(`action|decision$|verdict|outcome|status|result`, field):
			answer[field] = word
		case matches(`s$|selected`, field):
			answer[field] = listOf(options)
		default:
			answer[field] = choice
		}
	}
	return answer
}

// refusal is the opposite of an approval.
func refusal(answer any) any {
	switch answer := answer.(type) {
	case map[string]any:
		opposite := map[string]any{}
		for name, value := range answer {
			opposite[name] = refusal(value)
		}
		return opposite
	case []any:
		return []any{}
	case bool:
		return false
	case string:
		if !strings.Contains(answer, "{{") {
			return "reject"
		}
	}
	return answer
}

// trimmed leaves out of a value whatever it works without, where that is many fields or a list of guessed words.
func trimmed(value any, works func(any) bool) any {
	object, isObject := value.(map[string]any)
	if !isObject {
		return value
	}
	only := func(names []string) map[string]any {
		part := map[string]any{}
		for _, name := range names {
			part[name] = object[name]
		}
		return part
	}
	if len(object) > maxReaders {
		return only(shrink(sortedKeys(object), func(names []string) bool { return len(names) > 0 && works(only(names)) }))
	}
	for _, name := range sortedKeys(object) {
		with := func(inner any) map[string]any { return joined(object, map[string]any{name: inner}) }
		object = with(trimmed(object[name], func(inner any) bool { return works(with(inner)) }))
	}
	return object
}
