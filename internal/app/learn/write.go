package learn

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/platform/yamlfile"
)

// mark starts the comment of each line that is written.
const mark = "doctor --fix: "

// draftSuffix names the file that takes the profile's place once it has loaded.
const draftSuffix = ".fixed"

// kinds are the keys that say what sort of step an operation is.
var kinds = []string{"http", "run", "script", "file", "sql", "tool", "use", "steps"}

// Writable says why lines cannot be added to the profile, if they cannot.
func Writable(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if !utf8.Valid(text) {
		return fmt.Errorf("%s is not UTF-8, so lines cannot be added to it; save it as UTF-8", path)
	}
	if _, err := os.Lstat(path + draftSuffix); err == nil {
		return fmt.Errorf("%s is in the way; move or delete it", path+draftSuffix)
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return file.Close()
}

// Write adds the lines to the profile at path, and changes none that it has. It returns those that it left out, since
// the file says otherwise or they hold a secret. If the result would not load, the file stays as it was.
func Write(path string, lines []Line, secrets []string) (left []Line, err error) {
	p, err := profile.Load(path)
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return nil, err
	}
	own, additions := document.Content[0], &yaml.Node{Kind: yaml.MappingNode}
	for _, line := range lines {
		keys, value := strings.SplitN(line.Key, ".", 2), nodeOf(line.Value)
		if _, isOperation := line.Value.(profile.Operation); isOperation {
			clearInherited(value, map[string]map[string]profile.Operation{"operations": p.Operations, "recipes": p.Recipes}[keys[0]][keys[1]])
		}
		section := child(own, keys[0])
		value, fits := missing(child(section, keys[1]), value, reflect.TypeOf(line.Value).Kind() == reflect.Struct)
		if !fits || section != nil && section.Kind != yaml.MappingNode && section.Value != "" ||
			slices.ContainsFunc(secrets, func(secret string) bool { return secret != "" && strings.Contains(line.YAML(), secret) }) {
			left = append(left, line)
		} else if value != nil {
			if child(additions, keys[0]) == nil {
				additions.Content = append(additions.Content, scalar(keys[0]), &yaml.Node{Kind: yaml.MappingNode})
			}
			key := scalar(keys[1])
			key.HeadComment = mark + line.Proof
			section = child(additions, keys[0])
			section.Content = append(section.Content, key, value)
		}
	}
	if len(additions.Content) == 0 {
		return left, nil
	}
	e := newEditor(string(text))
	e.add(own, additions, -1, 0)
	if err := replace(path, e.String()); err != nil {
		return nil, err
	}
	if section := child(own, "operations"); section != nil && yamlfile.IsNull(section) && child(additions, "operations") != nil {
		return Write(path, lines, secrets) // The section inherits again now that it is not empty, and that must be cleared too.
	}
	return left, nil
}

// YAML is the line's value, as it would be written.
func (l Line) YAML() string {
	node := *nodeOf(l.Value)
	node.Style |= yaml.FlowStyle
	return strings.TrimSpace(render(&node))
}

func scalar(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: text} }

func child(mapping *yaml.Node, key string) *yaml.Node {
	if mapping == nil || yamlfile.Index(mapping, key) < 0 {
		return nil
	}
	return mapping.Content[yamlfile.Index(mapping, key)+1]
}

// nodeOf spells a value. A step has a line for each field that is set, and all else is on one line.
func nodeOf(value any) *yaml.Node {
	node := &yaml.Node{Kind: yaml.MappingNode}
	if steps, several := value.([]profile.Step); several {
		node.Kind = yaml.SequenceNode
		for _, step := range steps {
			node.Content = append(node.Content, nodeOf(step))
		}
		return node
	}
	if of := reflect.ValueOf(value); of.Kind() == reflect.Struct {
		for _, field := range reflect.VisibleFields(of.Type()) {
			if inner := of.FieldByIndex(field.Index); !field.Anonymous && !inner.IsZero() && field.Name != "Basis" {
				node.Content = append(node.Content, scalar(field.Tag.Get("yaml")), nodeOf(inner.Interface()))
			}
		}
		return node
	}
	_ = node.Encode(value) // Every value here came from JSON or YAML.
	var inline func(*yaml.Node)
	inline = func(node *yaml.Node) {
		if node.Value = strings.ReplaceAll(node.Value, "${", "$${"); node.Kind != yaml.ScalarNode {
			node.Style = yaml.FlowStyle
		} else if node.Style != 0 || strings.ContainsAny(node.Value, "[]{},") || strings.Contains(node.Value, "\n") {
			node.Style = yaml.DoubleQuotedStyle
		}
		for _, inner := range node.Content {
			inline(inner)
		}
	}
	inline(node)
	return node
}

// clearInherited sets to null whatever the new operation would otherwise take over from the old.
func clearInherited(value *yaml.Node, old profile.Operation) {
	null := func(mapping *yaml.Node, key string) {
		if child(mapping, key) == nil {
			mapping.Content = append(mapping.Content, scalar(key), scalar("null"))
		}
	}
	inherited := nodeOf(old)
	sameKind := slices.ContainsFunc(kinds, func(kind string) bool { return child(value, kind) != nil && child(inherited, kind) != nil })
	for pair := range slices.Chunk(inherited.Content, 2) {
		if sameKind || pair[0].Value == "phase" {
			null(value, pair[0].Value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(old.Read)) {
		if read := child(value, "read"); sameKind && read.Kind == yaml.MappingNode {
			null(read, name)
		}
	}
}

// missing is the part of a value that the file does not have yet. It does not fit if the file says something else.
func missing(own, value *yaml.Node, byField bool) (rest *yaml.Node, fits bool) {
	switch {
	case own == nil:
		return value, true
	case !byField || own.Kind != yaml.MappingNode:
		var written, proved any
		return nil, errors.Join(own.Decode(&written), value.Decode(&proved)) == nil && reflect.DeepEqual(written, proved)
	case child(own, "<<") != nil || slices.ContainsFunc(kinds, func(kind string) bool { return child(own, kind) != nil && child(value, kind) == nil }):
		return nil, false
	}
	rest = &yaml.Node{Kind: yaml.MappingNode}
	for pair := range slices.Chunk(value.Content, 2) {
		if inner, fits := missing(child(own, pair[0].Value), pair[1], false); !fits {
			return nil, false
		} else if inner != nil {
			rest.Content = append(rest.Content, pair[0], inner)
		}
	}
	if len(rest.Content) == 0 {
		return nil, true
	}
	return rest, true
}

func render(node *yaml.Node) string {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	_ = encoder.Encode(node) // A buffer takes all, and the nodes are our own.
	return text.String()
}

// replace puts the text in the file's place, once it has loaded from beside it.
func replace(path, text string) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	draft := path + draftSuffix
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(draft))
	}
	if _, err := profile.Load(draft); err != nil {
		return fmt.Errorf("%s is unchanged, since it would not load with the new lines; they are in %s: %w", path, draft, err)
	}
	return os.Rename(draft, path)
}
