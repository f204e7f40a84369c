package bind

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/platform/secret"
	"github.com/thothcheck/thothcheck/internal/platform/yamlfile"
)

// mark starts the comment of each line that is written.
const mark = "doctor --fix: "

// kindOf is the key that says what sort of step an operation is.
func kindOf(operation *yaml.Node) string {
	kinds := []string{"http", "run", "script", "file", "sql", "tool", "use", "steps"}
	return first(keep(kinds, func(kind string) bool { return child(operation, kind) != nil }))
}

// Writable says why lines cannot be added to the profile, if they cannot. It rehearses that, and changes nothing.
func Writable(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return fmt.Errorf("--fix cannot write to the profile: %w", err)
	}
	text, err := io.ReadAll(file)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if !utf8.Valid(text) || matches(`\r[^\n]|[\x{85}\x{2028}\x{2029}]`, string(text)) {
		return fmt.Errorf("--fix cannot add lines to %s; save it as UTF-8, with LF or CRLF at the ends of its lines", path)
	}
	samples := []Line{{Key: "page.ready", Value: "main"},
		{Key: "operations.delete", Value: inTurn(profile.Step{HTTP: "DELETE /{{session}}"})}}
	_, _, err = withLines(path, text, samples)
	return err
}

// Write adds the lines to the profile at path, and changes none that it has. It returns those that it left out, since
// the file says otherwise or they are private. If the result would not load, the file stays as it was.
func Write(path string, lines []Line, isPrivate func(Line) bool) (left []Line, err error) {
	before, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	after, left, err := withLines(path, before, slices.DeleteFunc(slices.Clone(lines), isPrivate))
	if err == nil && len(after) > len(before) {
		err = grow(path, len(before), after)
	}
	return append(left, keep(lines, isPrivate)...), err
}

// Private returns the test of a line that must not be stored: it holds a credential or, if the stack shares this
// machine's paths, a path outside the stack.
func Private(secrets []string, sharesPaths bool) func(Line) bool {
	var known secret.Known
	known.Add(secrets...)
	return func(line Line) bool {
		operation, _ := line.Value.(profile.Operation)
		namesPath := slices.ContainsFunc(operation.Sequence(), func(step profile.Step) bool {
			words := slices.Concat(step.Run, []string{step.Dir, step.File, step.Body})
			return slices.ContainsFunc(without(`^/dev/`, words), func(word string) bool { return matches(`(^|[="])~?/\w`, word) })
		})
		return known.Redact(line.YAML()) != line.YAML() || sharesPaths && namesPath
	}
}

// withLines is a profile's text with the lines added that fit.
func withLines(path string, text []byte, lines []Line) (after []byte, left []Line, err error) {
	before, err := yamlfile.Parse(path, text)
	if err != nil {
		return nil, nil, err
	}
	if section := child(before, "operations"); section != nil && yamlfile.IsNull(section) {
		section.Kind, section.Tag = yaml.MappingNode, "!!map" // It inherits again once it is not empty.
	}
	p, err := profile.FromTree(path, before)
	if err != nil {
		return nil, nil, err
	}
	body := strings.TrimPrefix(string(text), "\ufeff")
	byteOrderMark := strings.TrimSuffix(string(text), body)
	for _, line := range slices.Backward(lines) { // Each goes first in its section.
		var fits bool
		if body, fits = withLine(body, line, p); !fits {
			left = slices.Insert(left, 0, line)
		}
	}
	after = []byte(byteOrderMark + body)
	if err := checkInsertion(path, text, after); err != nil {
		return nil, nil, fmt.Errorf("--fix cannot add lines to %s as it is laid out, and has left it unchanged: %w", path, err)
	}
	return after, left, nil
}

// withLine adds the part of a line that the text does not have yet. It does not fit if the text says something else.
func withLine(text string, line Line, p *profile.Profile) (after string, fits bool) {
	var document yaml.Node
	if yaml.Unmarshal([]byte(text), &document) != nil {
		return text, false // An earlier line has spoilt it, which checkInsertion reports.
	}
	top, value, comment := document.Content[0], nodeOf(line.Value), mark+line.Proof
	path := strings.SplitN(line.Key, ".", 2)
	if _, isOperation := line.Value.(profile.Operation); isOperation {
		inherited, _ := p.Operation(path[1])
		clearInherited(value, inherited)
	}
	section := child(top, path[0])
	own := child(section, path[1])
	switch {
	case section != nil && section.Kind != yaml.MappingNode && section.Value != "":
		return text, false
	case own == nil:
		return insert(text, top, path[:1], entry(path[1], value), comment), true
	case own.Kind != yaml.MappingNode || reflect.TypeOf(line.Value).Kind() != reflect.Struct:
		return text, sameValue(own, value)
	case child(own, "<<") != nil || kindOf(own) != "" && kindOf(own) != kindOf(value):
		return text, false
	}
	missing := &yaml.Node{Kind: yaml.MappingNode}
	for pair := range slices.Chunk(value.Content, 2) {
		if field := child(own, pair[0].Value); field == nil {
			missing.Content = append(missing.Content, pair...)
		} else if !sameValue(field, pair[1]) {
			return text, false
		}
	}
	if len(missing.Content) == 0 {
		return text, true
	}
	return insert(text, top, path, missing, comment), true
}

// checkInsertion demands that the new text loads, and still says all that the old one did.
func checkInsertion(path string, before, after []byte) error {
	old, errOld := yamlfile.Parse(path, before)
	grown, errGrown := yamlfile.Parse(path, after)
	if err := errors.Join(errOld, errGrown); err != nil {
		return err
	}
	if !includes(grown, old) {
		return errors.New("one of its values would change")
	}
	_, err := profile.FromTree(path, grown)
	return err
}

func includes(whole, part *yaml.Node) bool {
	if whole == nil || part.Kind != yaml.MappingNode {
		return whole != nil && (yamlfile.IsNull(part) || sameValue(whole, part))
	}
	for pair := range slices.Chunk(part.Content, 2) {
		if !includes(child(whole, pair[0].Value), pair[1]) {
			return false
		}
	}
	return true
}

func sameValue(a, b *yaml.Node) bool {
	var first, second any
	return errors.Join(a.Decode(&first), b.Decode(&second)) == nil && reflect.DeepEqual(first, second)
}

// YAML is the line's value, as it would be written.
func (l Line) YAML() string {
	node := *nodeOf(l.Value)
	node.Style |= yaml.FlowStyle
	return strings.TrimSpace(render(&node))
}

func textNode(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: text} }

func child(mapping *yaml.Node, key string) *yaml.Node {
	if mapping == nil || yamlfile.Index(mapping, key) < 0 {
		return nil
	}
	return mapping.Content[yamlfile.Index(mapping, key)+1]
}

// nodeOf spells a value. A step has a line for each field that is set, and all else is on one line.
func nodeOf(value any) *yaml.Node {
	if operation, isOperation := value.(profile.Operation); isOperation {
		operation.Basis = ""
		value = operation
	}
	node := &yaml.Node{}
	_ = node.Encode(value) // Every value here came from JSON or YAML.
	inline(node)
	if reflect.TypeOf(value).Kind() == reflect.Struct {
		node.Style = 0
	}
	if steps := child(node, "steps"); steps != nil && node.Style == 0 {
		for _, step := range append(steps.Content, steps) {
			step.Style = 0
		}
	}
	return node
}

// inline puts a value on one line, with no text that a profile would take for a variable.
func inline(node *yaml.Node) {
	node.Value = strings.ReplaceAll(node.Value, "${", "$${")
	if node.Kind != yaml.ScalarNode {
		node.Style = yaml.FlowStyle
	} else if node.Style != 0 || strings.ContainsAny(node.Value, "[]{},\n") {
		node.Style = yaml.DoubleQuotedStyle
	}
	for _, inner := range node.Content {
		inline(inner)
	}
}

// clearInherited sets to null whatever the new operation would otherwise take over from the old.
func clearInherited(value *yaml.Node, old profile.Operation) {
	null := func(mapping *yaml.Node, key string) {
		if child(mapping, key) == nil {
			mapping.Content = append(mapping.Content, textNode(key), textNode("null"))
		}
	}
	inherited := nodeOf(old)
	sameKind := kindOf(value) != "" && kindOf(value) == kindOf(inherited)
	for pair := range slices.Chunk(inherited.Content, 2) {
		if sameKind || pair[0].Value == "phase" {
			null(value, pair[0].Value)
		}
	}
	for _, name := range sortedKeys(old.Read) {
		if read := child(value, "read"); sameKind && read.Kind == yaml.MappingNode {
			null(read, name)
		}
	}
}

func render(node *yaml.Node) string {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	_ = encoder.Encode(node) // A buffer takes all, and the nodes are our own.
	return text.String()
}

// grow writes a longer text into the same file, which so keeps its owner, its mode and its links. The new end goes
// first, so that a full disk is met while all of the old text is still there.
func grow(path string, size int, text []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if _, err = file.WriteAt(text[size:], int64(size)); err != nil {
		return errors.Join(err, file.Truncate(int64(size)), file.Close())
	}
	_, err = file.WriteAt(text[:size], 0)
	return errors.Join(err, file.Close())
}
