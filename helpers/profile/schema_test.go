package profile

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"strings"
	"testing"

	generate "github.com/invopop/jsonschema"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

var update = flag.Bool("update", false, "rewrite profile.schema.json and the table in docs/profile.md")

// nullable lets every entry be null, which removes an inherited one.
func nullable(node any) {
	object, ok := node.(map[string]any)
	if !ok {
		return
	}
	orNull := func(field any) any {
		if rule, ok := field.(map[string]any); ok {
			wrapped := map[string]any{"anyOf": []any{rule, map[string]any{"type": "null"}}}
			if text, ok := rule["description"].(string); ok {
				wrapped["description"] = strings.ReplaceAll(text, "\n", " ")
				delete(rule, "description")
			}
			return wrapped
		}
		return field
	}
	for _, child := range object {
		nullable(child)
	}
	if fields, ok := object["properties"].(map[string]any); ok {
		for name, field := range fields {
			fields[name] = orNull(field)
		}
	}
	if extra, ok := object["additionalProperties"]; ok {
		object["additionalProperties"] = orNull(extra)
	}
}

func generateSchema(t *testing.T) []byte {
	reflector := &generate.Reflector{FieldNameTag: "yaml", Anonymous: true, ExpandedStruct: true, RequiredFromJSONSchemaTags: true}
	reflector.Mapper = func(of reflect.Type) *generate.Schema {
		switch of {
		case reflect.TypeFor[Duration]():
			return &generate.Schema{Type: "string", Pattern: `^(([0-9.]+(ns|us|ms|s|m|h))+|\$\{.*\})$`}
		case reflect.TypeFor[string]():
			return &generate.Schema{Extras: map[string]any{"type": []string{"string", "number", "boolean"}}}
		}
		return nil
	}
	if err := reflector.AddGoComments(reflect.TypeFor[Profile]().PkgPath(), "."); err != nil {
		t.Fatal(err)
	}
	top := reflector.Reflect(&Profile{})
	top.Title = "thothcheck profile"
	top.PatternProperties = map[string]*generate.Schema{"^x-": generate.TrueSchema}
	operations, _ := top.Properties.Get("operations")
	operations.PropertyNames = &generate.Schema{Pattern: "^(" + strings.Join(verbNames(), "|") + ")(@(files|postgres|F[1-8]))?$"}
	lacks, _ := top.Properties.Get("lacks")
	lacks.PropertyNames = &generate.Schema{Pattern: "^(" + strings.Join(parts, "|") + ")$"}
	document := jsonread.Loose(jsonread.JSON(top))
	nullable(document)
	text, err := json.MarshalIndent(document, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	return append(text, '\n')
}

func TestSchemaIsCurrent(t *testing.T) {
	want := generateSchema(t)
	if *update {
		if err := os.WriteFile("profile.schema.json", want, 0o644); err != nil {
			t.Fatal(err)
		}
	} else if !bytes.Equal(want, Schema()) {
		t.Fatal("profile.schema.json is stale: run go test ./helpers/profile -run SchemaIsCurrent -update")
	}
}

func TestSchemaJudgesProfiles(t *testing.T) {
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("profile.json", jsonread.Loose(string(Schema()))); err != nil {
		t.Fatal(err)
	}
	compiled := compiler.MustCompile("profile.json")
	for text, valid := range map[string]bool{
		string(Base()):                           true,
		"lacks: {pre_commit: null}\nx-anchor: 1": true,
		"stack: {env: {PORT: 80}}":               true,
		"stak: {}":                               false,
		"operations: {resum: {http: GET /}}":     false,
		"operations: {resume: {htp: GET /}}":     false,
		"timeouts: {ping: 10}":                   false,
	} {
		var document any
		if err := yaml.Unmarshal([]byte(text), &document); err != nil {
			t.Fatal(err)
		}
		if err := compiled.Validate(document); (err == nil) != valid {
			t.Errorf("%.40q: valid = %v, got %v", text, valid, err)
		}
	}
}
