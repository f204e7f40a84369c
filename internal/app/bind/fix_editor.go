package bind

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/thothcheck/thothcheck/internal/platform/yamlfile"
)

// insert puts entries first in the mapping at a path of a YAML text, and makes the mappings on the way that the text lacks.
// Top is the text's own node. To print that again would lose its layout, and move its comments.
func insert(text string, top *yaml.Node, path []string, entries *yaml.Node, comment string) string {
	lines := slices.Collect(strings.Lines(text))
	mapping, above, column := top, endOf(top, lines), 0
	for ; len(path) > 0 && child(mapping, path[0]) != nil; path = path[1:] {
		key := mapping.Content[yamlfile.Index(mapping, path[0])]
		mapping, above, column = child(mapping, path[0]), key.Line, key.Column+2
	}
	isFlow := mapping.Style&yaml.FlowStyle != 0
	if !isFlow {
		entries.Content[0].HeadComment = comment
	}
	for _, name := range slices.Backward(path) {
		entries = entry(name, entries)
	}
	if isFlow {
		entries.Style = yaml.FlowStyle
		line := []rune(lines[mapping.Line-1])
		before, rest := string(line[:mapping.Column-1]), string(line[mapping.Column-1:])
		lines[mapping.Line-1] = before + strings.Replace(rest, "{", strings.TrimSuffix(render(entries), "}\n")+", ", 1)
		return strings.Join(lines, "")
	}
	if len(mapping.Content) > 0 {
		column = mapping.Content[0].Column
	}
	var added string
	if above > 0 && !strings.HasSuffix(lines[above-1], "\n") {
		added += "\n"
	}
	if above > 0 && mapping == top {
		added += "\n"
	}
	for line := range strings.Lines(render(entries)) {
		added += strings.Repeat(" ", column-1) + line
	}
	if strings.Contains(text, "\r\n") {
		added = strings.ReplaceAll(added, "\n", "\r\n")
	}
	return strings.Join(slices.Insert(lines, above, added), "")
}

// endOf is the line after which new sections go: the document's last. If that is part of a block of text, whose value
// a new line would change, it is the line before the first section.
func endOf(top *yaml.Node, lines []string) int {
	last := top
	for len(last.Content) > 0 {
		last = last.Content[len(last.Content)-1]
	}
	if last.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		return top.Line - 1
	}
	end := min(last.Line, len(lines))
	for end < len(lines) && !matches(`^(\.\.\.|---)(\s|$)`, lines[end]) {
		end++
	}
	return end
}

func entry(key string, value *yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{textNode(key), value}}
}
