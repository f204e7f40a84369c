package bind

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/thothcheck/thothcheck/internal/platform/yamlfile"
)

// editor inserts into a YAML text. Parsing it and printing it again would lose its layout, and move its comments.
type editor struct {
	lines   []string
	newline string
	// below holds the text that goes after a line, and inside the text that goes at a column of one.
	below  map[int]string
	inside map[int][]insertion
}

type insertion struct {
	column int
	text   string
}

// insert adds to the text whatever its top mapping lacks of the additions.
func insert(text []byte, top, additions *yaml.Node) []byte {
	const byteOrderMark = "\ufeff"
	body, isMarked := strings.CutPrefix(string(text), byteOrderMark)
	e := &editor{lines: slices.Collect(strings.Lines(body)), newline: "\n", below: map[int]string{}, inside: map[int][]insertion{}}
	if strings.Contains(body, "\r\n") {
		e.newline = "\r\n"
	}
	e.add(top, additions, e.end(top), 0)
	if isMarked {
		return []byte(byteOrderMark + e.String())
	}
	return []byte(e.String())
}

// end is the line after which new sections go: the document's last. If that is part of a block of text, whose value
// a new line would change, it is the line before the first section.
func (e *editor) end(top *yaml.Node) int {
	last := top
	for len(last.Content) > 0 {
		last = last.Content[len(last.Content)-1]
	}
	if last.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		return top.Line - 1
	}
	for line := last.Line; line < len(e.lines); line++ {
		if matches(`^(\.\.\.|---)(\s|$)`, e.lines[line]) {
			return line
		}
	}
	return len(e.lines)
}

// add puts the additions in a mapping of the text, whose own key is at that line and column. The top one has no
// key, and takes them after that line.
func (e *editor) add(mapping, additions *yaml.Node, line, column int) {
	fresh := &yaml.Node{Kind: yaml.MappingNode}
	for pair := range slices.Chunk(additions.Content, 2) {
		if at := yamlfile.Index(mapping, pair[0].Value); at < 0 {
			fresh.Content = append(fresh.Content, pair...)
		} else {
			if pair[1].Content[0].HeadComment == "" {
				pair[1].Content[0].HeadComment = pair[0].HeadComment
			}
			e.add(mapping.Content[at+1], pair[1], mapping.Content[at].Line, mapping.Content[at].Column)
		}
	}
	switch {
	case len(fresh.Content) == 0:
	case mapping.Style&yaml.FlowStyle != 0:
		uncomment(fresh)
		fresh.Style = yaml.FlowStyle
		text := strings.TrimSpace(render(fresh))
		if mapping.Line <= len(e.lines) {
			line := []rune(e.lines[mapping.Line-1])
			start := min(mapping.Column-1, len(line))
			brace := start + slices.Index(line[start:], '{')
			e.inside[mapping.Line] = append(e.inside[mapping.Line], insertion{brace + 1, text[1:len(text)-1] + ", "})
		}
	default:
		if column == 0 && line > 0 {
			e.below[line] += "\n"
		}
		if column += 2; len(mapping.Content) > 0 {
			column = mapping.Content[0].Column
		}
		for text := range strings.Lines(render(fresh)) {
			e.below[line] += strings.Repeat(" ", column-1) + text
		}
	}
}

func uncomment(node *yaml.Node) {
	node.HeadComment = ""
	for _, inner := range node.Content {
		uncomment(inner)
	}
}

func (e *editor) String() string {
	var text strings.Builder
	text.WriteString(strings.ReplaceAll(e.below[0], "\n", e.newline))
	for i, line := range e.lines {
		if !strings.HasSuffix(line, "\n") && e.below[i+1] != "" {
			line += e.newline
		}
		runes, insertions := []rune(line), e.inside[i+1]
		slices.SortFunc(insertions, func(a, b insertion) int { return b.column - a.column })
		for _, next := range insertions {
			runes = slices.Insert(runes, next.column, []rune(next.text)...)
		}
		text.WriteString(string(runes) + strings.ReplaceAll(e.below[i+1], "\n", e.newline))
	}
	return text.String()
}
