package scenario

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"

	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

var update = flag.Bool("update", false, "rewrite the schema and the tables in docs/scenarios.md")

const (
	head = "version: 1\nid: team/x\ntitle: x\nsteps:\n  - start: {session: a}\n"
	// everyStep was written for version 1, and must always read. Add to it, and change nothing in it.
	everyStep = "testdata/version-1.yaml"
)

func read(t *testing.T, text string) (Scenario, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile("s.yaml", []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return Read("s.yaml")
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestEveryStepReadsAndIsWrittenBack(t *testing.T) {
	text := string(must(os.ReadFile(everyStep)))
	whole := must(Read(everyStep))
	for _, verb := range Verbs {
		all, _ := verb.arguments()
		for _, word := range append(all, verb.Name) {
			if !regexp.MustCompile(`(?m)^ +- `+verb.Name+`\b.*`).MatchString(text) || !strings.Contains(text, word) {
				t.Errorf("%s has no %s with %s", everyStep, verb.Name, word)
			}
		}
	}
	again, err := read(t, string(whole.Marshal()))
	if err != nil || fmt.Sprint(again.Steps) != fmt.Sprint(whole.Steps) || again.About != whole.About {
		t.Errorf("it reads back as %+v, %v", again, err)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := head + "  - lift\n  - say: {session: a, text: \"1\"}\n"
	want := must(read(t, clean)).Marshal()
	for name, text := range map[string]string{
		"a byte-order mark and CRLF": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":                     must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"markers and comments":       "# ours\n---\n" + clean + "...\n",
		"block style, bare values":   strings.Replace(head, "1", `"1"`, 1) + "  - lift:\n  - say:\n      session: a\n      text: 1",
		"anchors":                    "x-a: &a {session: a}\n" + head + "  - lift: {}\n  - say: {<<: *a, text: '1'}\n",
	} {
		if got, err := read(t, text); err != nil || string(got.Marshal()) != string(want) {
			t.Errorf("%s: %v\n%s", name, err, got.Marshal())
		}
	}
}

func TestBadFilesNameTheLineAndTheNearestKey(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "s.yaml:1: this is no scenario",
		"version: 2\nnew: key":                "s.yaml:1: this thothcheck reads scenarios of version 1",
		head + "titel: x":                     `s.yaml:6: unknown key "titel"; the nearest valid key is "title"`,
		head + "severity: hihg":               `s.yaml:6: unknown severity "hihg"; the nearest valid severity is "high"`,
		"version: 1\nid: x\ntitle: x":         "s.yaml:2: the id must be a group and a name",
		"version: 1\nid: a/b\ntitle: x":       "has no steps",
		head + "  - delte: {session: a}":      `s.yaml:6: unknown step "delte"; the nearest valid step is "delete"`,
		head + "  - delete:\n      sesion: a": `s.yaml:7: delete: unknown key "sesion"; the nearest valid key is "session"`,
		head + "  - delete:\n    session: a":  "s.yaml:6: a step is one verb",
		head + "  - delete: a":                "s.yaml:6: the arguments of delete must be keys",
		head + "  - delete":                   "s.yaml:6: delete needs the key session",
		head + "  - delete: {session: b}":     `s.yaml:6: unknown session "b"; the nearest valid session is "a"`,
		head + "  - create: {session: a}":     `s.yaml:6: there is already a session "a"`,
		head + "  - stall: {client: tab}":     `s.yaml:6: there is no client "tab" yet`,
		head + "  - fail_tht":                 "s.yaml:6: fail_tht acts on the next step",
		head + "  - fail_tht\n  - lift":       "s.yaml:6: fail_tht acts on the next step",
		head + "  - expect: {session: a}":     "s.yaml:6: session goes with phase",
		head + "  - expect: {}":               "s.yaml:6: this step expects nothing",
		head + "  - expect: {ok: }":           "s.yaml:6: ok is empty",
		head + "  - expect: {status: many}":   "s.yaml:6: status must be a whole number",
		head + "  - expect: {shows: x}":       "s.yaml:6: the page is not open yet",
		head + "  - open\n  - click":          "s.yaml:7: name one part of the page",
		head + "  - expect: {workspace: x}":   "workspace needs tht",
		head + "  - together: [list]":         "s.yaml:6: together takes 2 to 4 steps",
		head + "  - together: [list, lift]":   "s.yaml:6: together takes only actions",
		head + "  - call: {session: a}":       "s.yaml:6: call needs either tool",
		head + "  - together: [{start: {session: b}}, {read: {session: b}}]": `s.yaml:6: there is no session "b" yet`,
		head + "  - say: {session: a, awkward: larg}":                        `the nearest valid kind of awkward text is "large"`,
		head + strings.Repeat("  - list\n", MaxSteps):                        "s.yaml:205: a scenario has at most 200 steps",
		head + strings.Repeat("#", 1<<20):                                    "larger than 1 MiB",
	} {
		if _, err := read(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.90q: got %v, want %q", text, err, want)
		}
	}
}

type object = map[string]any

func argumentSchema(key string) object {
	text := object{"type": []string{"string", "number", "boolean"}}
	for field := range reflect.TypeFor[Args]().Fields() {
		if field.Tag.Get("yaml") != key+",omitempty" {
			continue
		}
		schema := map[string]object{"string": text, "bool": {"type": "boolean"}, "int": {"type": "integer", "minimum": 0},
			"[]string": {"type": "array", "items": text}, "map[string]interface {}": {"type": "object"}}[strings.TrimPrefix(field.Type.String(), "*")]
		if values := map[string][]string{"awkward": AwkwardKinds, "phase": phases}[key]; values != nil {
			schema = object{"enum": values}
		}
		return object{"description": keys[key], "allOf": []any{schema}}
	}
	panic("Args has no " + key)
}

func generateSchema() []byte {
	verbs, bare := object{}, []string{}
	for _, verb := range Verbs {
		all, needed := verb.arguments()
		properties := object{}
		for _, key := range all {
			properties[key] = object{"$ref": "#/$defs/" + key}
		}
		schema := object{"description": verb.Does, "type": "object", "properties": properties, "additionalProperties": false, "required": needed}
		if verb.Name == "together" {
			schema = object{"description": verb.Does, "type": "array", "minItems": 2, "maxItems": maxTogether, "items": object{"$ref": "#/$defs/step"}}
		} else if needed == nil {
			delete(schema, "required")
			schema["type"], bare = []string{"object", "null"}, append(bare, verb.Name)
		}
		verbs[verb.Name] = schema
	}
	definitions := object{"step": object{"anyOf": []any{object{"enum": bare},
		object{"type": "object", "minProperties": 1, "maxProperties": 1, "properties": verbs, "additionalProperties": false}}}}
	for key := range keys {
		definitions[key] = argumentSchema(key)
	}
	return append(must(json.MarshalIndent(object{
		"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "thothcheck scenario", "type": "object", "$defs": definitions,
		"required": []string{"version", "id", "title", "steps"}, "additionalProperties": false, "patternProperties": object{"^x-": true},
		"properties": object{
			"version": object{"const": Version}, "id": object{"type": "string", "pattern": validID.String()},
			"title": object{"type": "string"}, "about": object{"type": "string"}, "severity": object{"enum": severities},
			"steps": object{"type": "array", "minItems": 1, "maxItems": MaxSteps, "items": object{"$ref": "#/$defs/step"}},
		},
	}, "", "  ")), '\n')
}

func keepCurrent(t *testing.T, path string, want []byte) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, want, 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(must(os.ReadFile(path))) != string(want) {
		t.Errorf("%s is stale: run go test ./internal/scenario -update", path)
	}
}

func TestSchemaIsCurrentAndJudgesFiles(t *testing.T) {
	schema := generateSchema()
	keepCurrent(t, "../../docs/scenario.schema.json", schema)
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("scenario.json", jsonread.Loose(string(schema))); err != nil {
		t.Fatal(err)
	}
	cases := map[string]bool{head + "  - delte: {session: a}": false, head + "  - delete": false, head + "  - list: {session: a}": false}
	for _, file := range append(must(filepath.Glob("../../fixtures/mutants/planted/*.yaml")), everyStep, "journey.yaml") {
		cases[string(must(os.ReadFile(file)))] = true
	}
	for text, valid := range cases {
		var document any
		if err := yaml.Unmarshal([]byte(text), &document); err != nil {
			t.Fatal(err)
		}
		if err := compiler.MustCompile("scenario.json").Validate(document); (err == nil) != valid {
			t.Errorf("%.90q: valid = %v, got %v", text, valid, err)
		}
	}
}

func TestDocsListEveryStepAndKey(t *testing.T) {
	const page = "../../docs/scenarios.md"
	steps, arguments := "| Step | Keys | What it does |\n| --- | --- | --- |\n", "| Key | Meaning |\n| --- | --- |\n"
	for _, verb := range Verbs {
		names := regexp.MustCompile(`(\w+)\*`).ReplaceAllString(strings.ReplaceAll(verb.Keys, " ", ", "), "**$1**")
		steps += fmt.Sprintf("| `%s` | %s | %s |\n", verb.Name, names, verb.Does)
		all, _ := verb.arguments()
		for _, key := range all {
			if row := fmt.Sprintf("| `%s` | %s |\n", key, keys[key]); !strings.Contains(arguments, row) {
				arguments += row
			}
		}
	}
	text := string(must(os.ReadFile(page)))
	keepCurrent(t, page, []byte(regexp.MustCompile(`(?s)(<!-- steps[^\n]*\n).*(<!-- end -->)`).ReplaceAllString(text, "$1\n"+steps+"\n"+arguments+"\n$2")))
}
