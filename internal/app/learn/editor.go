package learn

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

func newEditor(text string) *editor {
	e := &editor{newline: "\n", below: map[int]string{}, inside: map[int][]insertion{}}
	if strings.Contains(text, "\r\n") {
		e.newline = "\r\n"
	}
	if !strings.HasSuffix(text, "\n") {
		text += e.newline
	}
	e.lines = slices.Collect(strings.Lines(text))
	return e
}

// add puts the additions in a mapping of the text, whose own key is at that line and column. The top one has none.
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
	case mapping.Style == yaml.FlowStyle:
		uncomment(fresh)
		fresh.Style = yaml.FlowStyle
		text := strings.TrimSpace(render(fresh))
		brace := mapping.Column - 1 + slices.Index([]rune(e.lines[mapping.Line-1])[mapping.Column-1:], '{')
		e.inside[mapping.Line] = append(e.inside[mapping.Line], insertion{brace + 1, text[1:len(text)-1] + ", "})
	case line < 0:
		for pair := range slices.Chunk(fresh.Content, 2) {
			e.below[len(e.lines)] += "\n" + render(&yaml.Node{Kind: yaml.MappingNode, Content: pair})
		}
	default:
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
	for i, line := range e.lines {
		runes, insertions := []rune(line), e.inside[i+1]
		slices.SortFunc(insertions, func(a, b insertion) int { return b.column - a.column })
		for _, next := range insertions {
			runes = slices.Insert(runes, next.column, []rune(next.text)...)
		}
		text.WriteString(string(runes) + strings.ReplaceAll(e.below[i+1], "\n", e.newline))
	}
	return text.String()
}
