package yamlfile

import (
	"encoding"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// Decode fills target from a node that came from Parse. An unknown key or a wrong type is an error.
// Top-level keys that start with "x-" are ignored, which gives anchors a home.
func Decode(node *yaml.Node, target any) error {
	if err := conform(node, reflect.TypeOf(target), ""); err != nil {
		return err
	}
	if err := node.Decode(target); err != nil {
		return Errorf(node, "%v", err)
	}
	return nil
}

// Nearest is the candidate that the fewest edits turn the word into.
func Nearest(word string, candidates []string) string {
	best, least := "", 0
	for _, candidate := range candidates {
		distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate))
		if best == "" || distance < least {
			best, least = candidate, distance
		}
	}
	return best
}

func conform(node *yaml.Node, want reflect.Type, path string) error {
	for want.Kind() == reflect.Pointer {
		want = want.Elem()
	}
	if IsNull(node) || want.Kind() == reflect.Interface || want == reflect.TypeFor[yaml.Node]() {
		return nil
	}
	if text, ok := reflect.New(want).Interface().(encoding.TextUnmarshaler); ok {
		if node.Kind != yaml.ScalarNode {
			return mismatch(node, path, "a single value")
		}
		if err := text.UnmarshalText([]byte(node.Value)); err != nil {
			return Errorf(node, "%s: %v", path, err)
		}
		return nil
	}
	switch want.Kind() {
	case reflect.Struct, reflect.Map:
		return conformMapping(node, want, path)
	case reflect.Slice:
		if node.Kind != yaml.SequenceNode {
			return mismatch(node, path, "a list")
		}
		for i, item := range node.Content {
			place := fmt.Sprintf("%s[%d]", path, i)
			if IsNull(item) {
				return Errorf(item, "%s is empty; remove the item, or put it in quotes if it is text", place)
			}
			if err := conform(item, want.Elem(), place); err != nil {
				return err
			}
		}
	case reflect.String:
		if node.Kind != yaml.ScalarNode {
			return mismatch(node, path, "text")
		}
		node.Tag = "!!str"
	case reflect.Bool:
		if node.Decode(new(bool)) != nil {
			return mismatch(node, path, "true or false")
		}
	default:
		if _, err := strconv.Atoi(node.Value); err == nil {
			node.Tag = "!!int" // A number in quotes is still that number.
		}
		if node.ShortTag() != "!!int" || node.Decode(reflect.New(want).Interface()) != nil {
			return mismatch(node, path, "a whole number")
		}
	}
	return nil
}

func conformMapping(node *yaml.Node, want reflect.Type, path string) error {
	if node.Kind != yaml.MappingNode {
		return mismatch(node, path, "keys with values")
	}
	var known map[string]reflect.Type
	if want.Kind() == reflect.Struct {
		known = fields(want)
	}
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0].Value
		place := strings.TrimPrefix(path+"."+key, ".")
		field := known[key]
		switch {
		case known == nil:
			field = want.Elem()
		case field == nil && path == "" && strings.HasPrefix(key, "x-"):
			continue
		case field == nil:
			return Errorf(pair[0], "unknown key %q; the nearest valid key is %q", place, Nearest(key, slices.Sorted(maps.Keys(known))))
		}
		if err := conform(pair[1], field, place); err != nil {
			return err
		}
	}
	return nil
}

func fields(of reflect.Type) map[string]reflect.Type {
	found := map[string]reflect.Type{}
	for field := range of.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		switch {
		case options == "inline":
			maps.Copy(found, fields(field.Type))
		case !field.IsExported() || name == "-":
		case name == "":
			found[strings.ToLower(field.Name)] = field.Type
		default:
			found[name] = field.Type
		}
	}
	return found
}

func mismatch(node *yaml.Node, path, want string) error {
	got := map[yaml.Kind]string{yaml.MappingNode: "keys with values", yaml.SequenceNode: "a list"}[node.Kind]
	if got == "" {
		got = fmt.Sprintf("%.60q", node.Value)
	}
	if path == "" {
		path = "the file"
	}
	return Errorf(node, "%s must be %s, not %s", path, want, got)
}
