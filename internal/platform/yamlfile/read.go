// Package yamlfile reads YAML as people save it, strictly, with errors that name the file and line.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxBytes = 1 << 20
	// maxNodes and maxText bound a document once its aliases are spelled out.
	maxNodes = 200_000
	maxText  = 8 * maxBytes
)

// Read parses the file. See Parse.
func Read(path string) (*yaml.Node, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxBytes {
		return nil, fmt.Errorf("%s: the file is larger than 1 MiB", path)
	}
	return Parse(path, data)
}

var syntaxLine = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// Parse returns the document's top node, with aliases and merge keys spelled out, so that the tree
// holds only mappings, sequences and scalars. An empty document is a null scalar.
func Parse(name string, data []byte) (*yaml.Node, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	for number, line := range bytes.Split(text, []byte("\n")) {
		if !bytes.Equal(line, bytes.ToValidUTF8(line, nil)) {
			return nil, fmt.Errorf("%s:%d: the text is not UTF-8; save the file as UTF-8", name, number+1)
		}
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	top := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Line: 1}
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			return (&expander{file: name}).expand(top)
		case err != nil:
			place := name
			if line := syntaxLine.FindStringSubmatch(err.Error()); line != nil && line[1] != "" {
				place += ":" + line[1]
			}
			cause := syntaxLine.ReplaceAllString(err.Error(), "")
			if bytes.Contains(text, []byte("\n\t")) {
				cause += "; YAML is indented with spaces, and this file has tabs"
			} else if bytes.ContainsRune(text, '\u00a0') {
				cause += "; this file has no-break spaces, which YAML does not take for spaces"
			}
			return nil, fmt.Errorf("%s: not valid YAML: %s", place, cause)
		case IsNull(document.Content[0]):
		case !IsNull(top):
			return nil, fmt.Errorf("%s:%d: a second YAML document starts here; the file must hold one", name, document.Line)
		default:
			top = document.Content[0]
		}
	}
}

// Origin is the "file:line" of a node that came from Parse.
func Origin(node *yaml.Node) string {
	return fmt.Sprintf("%s:%d", File(node), node.Line)
}

// File is the name of the file that a node came from. Parse keeps it where a comment would go, so
// that it stays with the node when trees are merged.
func File(node *yaml.Node) string {
	return node.FootComment
}

// Errorf returns an error that starts with the node's origin.
func Errorf(node *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("%s: %s", Origin(node), fmt.Sprintf(format, args...))
}

// IsNull reports whether the node is null or left empty.
func IsNull(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null"
}

// Index is the position of a key in a mapping's content, or -1. Its value comes next.
func Index(mapping *yaml.Node, key string) int {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}

type expander struct {
	file        string
	nodes, text int
	open        []*yaml.Node
}

func (e *expander) expand(node *yaml.Node) (*yaml.Node, error) {
	plain := &yaml.Node{Kind: node.Kind, Style: node.Style, Tag: node.Tag, Value: node.Value, Line: node.Line, FootComment: e.file}
	e.nodes++
	e.text += len(node.Value)
	if e.nodes > maxNodes || e.text > maxText {
		return nil, Errorf(plain, "the document is too large once its aliases are expanded")
	}
	switch node.Kind {
	case yaml.AliasNode:
		if slices.Contains(e.open, node.Alias) {
			return nil, Errorf(plain, "the alias *%s contains itself", node.Value)
		}
		e.open = append(e.open, node.Alias)
		defer func() { e.open = e.open[:len(e.open)-1] }()
		return e.expand(node.Alias)
	case yaml.ScalarNode:
		if plain.ShortTag() == "!!timestamp" {
			plain.Tag = "!!str"
		}
		return plain, nil
	}
	for _, child := range node.Content {
		expanded, err := e.expand(child)
		if err != nil {
			return nil, err
		}
		plain.Content = append(plain.Content, expanded)
	}
	if node.Kind == yaml.MappingNode {
		return plain, flatten(plain)
	}
	return plain, nil
}

// flatten makes every key of a mapping a unique string, and folds in what its merge keys name.
func flatten(mapping *yaml.Node) error {
	pairs := mapping.Content
	mapping.Content = nil
	seen := map[string]*yaml.Node{}
	var merged []*yaml.Node
	for pair := range slices.Chunk(pairs, 2) {
		key, value := pair[0], pair[1]
		switch {
		case key.Kind != yaml.ScalarNode:
			return Errorf(key, `a value that starts with {{ must be in quotes, as in "{{session}}"`)
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.ShortTag() == "!!merge":
			merged = append(merged, value)
		case seen[key.Value] != nil:
			return Errorf(key, "the key %q is already on line %d", key.Value, seen[key.Value].Line)
		case strings.HasPrefix(key.Value, "\u00a0"):
			return Errorf(key, "the line is indented with no-break spaces; use ordinary ones")
		default:
			key.Tag = "!!str"
			seen[key.Value] = key
			mapping.Content = append(mapping.Content, key, value)
		}
	}
	for _, source := range merged {
		if source.Kind != yaml.MappingNode {
			return Errorf(source, "<< takes a mapping, or a list of mappings")
		}
		for pair := range slices.Chunk(source.Content, 2) {
			if seen[pair[0].Value] == nil {
				seen[pair[0].Value] = pair[0]
				mapping.Content = append(mapping.Content, pair...)
			}
		}
	}
	return nil
}

// Value returns a key's value, or else the mapping itself, which is then the place for an error.
func Value(mapping *yaml.Node, key string) *yaml.Node {
	if at := Index(mapping, key); at >= 0 {
		return mapping.Content[at+1]
	}
	return mapping
}
