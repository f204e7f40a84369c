// Package source looks at the target's checkout: the claims in its documents, and what ruff says of it.
package source

import (
	"bytes"
	"cmp"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	table "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
)

// Sentence is a sentence of a Markdown document, on one line, and the line that it starts on.
type Sentence struct {
	Line int
	Text string
	// IsRow is set for a row of a table, which is one sentence.
	IsRow bool
}

// qualified matches the words that put a claim in the past or on a condition, and mayQualify those that may do so.
const qualified = `\b(said|claimed|stated|(was|were|had) no|obsolete|outdated)\b|` + `(^|[-.:] )` + earlier +
	`|\b(whenever|in case|as long as|fails|failure|outage|unreachable|down|cannot be reached)\b`

const earlier = `(before|until|previously|earlier|originally)\b`

var mayQualify = regexp.MustCompile(`(?i)\b(was|were|had|while|cannot)\b|\b` + earlier)

// StillClaims is Claims for what was once true. It leaves out a sentence that puts the claim in the past or on a condition.
func StillClaims(document, pattern, unless string) []Sentence {
	return Claims(document, pattern, strings.TrimPrefix(unless+"|"+qualified, "|"))
}

// InDoubt reports whether a sentence that matches a claim may yet not make it. A table's row states nothing by itself.
func (s Sentence) InDoubt() bool { return s.IsRow || mayQualify.MatchString(s.Text) }

var (
	markdown    = goldmark.New(goldmark.WithExtensions(extension.Table)).Parser()
	sentenceEnd = regexp.MustCompile(`[.!?]["')*_\]]*$`)
	shortForm   = regexp.MustCompile(`(?i)^\(?(e\.g|i\.e|etc|vs|\d+)\.$|\.\.\.$`)
	emphasis    = strings.NewReplacer("*", "", "`", "")
)

// Claims lists the sentences that match the pattern and not unless. Case, emphasis and line wrapping make no
// difference, and unless also sees the sentence's context. The profile has checked that both are regular expressions.
func Claims(document, pattern, unless string) []Sentence {
	return claims(document, pattern, unless, func(sentence, _ string) string { return sentence })
}

// ClaimsInContext is Claims where the pattern, too, sees the context: a table's header, and the heading or the line
// that leads in to a table or a list.
func ClaimsInContext(document, pattern, unless string) []Sentence {
	return claims(document, pattern, unless, func(_, inContext string) string { return inContext })
}

func claims(document, pattern, unless string, searched func(sentence, inContext string) string) (found []Sentence) {
	claim, excuse := regexp.MustCompile("(?i)"+pattern), regexp.MustCompile("(?i)"+unless)
	source := []byte(strings.TrimPrefix(document, "\ufeff"))
	var heading, leadIn, header string
	for _, block := range textBlocks(markdown.Parse(text.NewReader(source))) {
		for _, sentence := range sentences(source, block) {
			plain := emphasis.Replace(sentence.Text)
			inContext := plain
			switch {
			case block.Kind() == ast.KindHeading:
				heading, leadIn = plain, ""
			case block.Kind() == table.KindTableHeader:
				header = plain
			case block.Kind() == table.KindTableRow:
				inContext = strings.Join([]string{cmp.Or(leadIn, heading), header, plain}, " ")
			case block.Parent().Kind() == ast.KindListItem:
				inContext = cmp.Or(leadIn, heading) + " " + plain
			default:
				leadIn = ""
			}
			if strings.HasSuffix(plain, ":") {
				leadIn = plain
			}
			if claim.MatchString(searched(plain, inContext)) && (unless == "" || !excuse.MatchString(inContext)) {
				found = append(found, sentence)
			}
		}
	}
	return found
}

func isRow(node ast.Node) bool {
	return node.Kind() == table.KindTableHeader || node.Kind() == table.KindTableRow
}

// textBlocks lists the headings, paragraphs, table rows and code under a node.
func textBlocks(node ast.Node) (blocks []ast.Node) {
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		switch {
		case child.Type() != ast.TypeBlock:
		case isRow(child) || child.Lines().Len() > 0:
			blocks = append(blocks, child)
		default:
			blocks = append(blocks, textBlocks(child)...)
		}
	}
	return blocks
}

// sentences splits a block as it is written, with its bullet. A table's row is one sentence.
func sentences(source []byte, block ast.Node) (all []Sentence) {
	lines := block.Lines().Sliced(0, block.Lines().Len())
	if isRow(block) {
		lines = []text.Segment{{Start: block.Pos()}}
	}
	open := false
	for i, segment := range lines {
		start := segment.Start
		if i == 0 {
			start = bytes.LastIndexByte(source[:start], '\n') + 1
		}
		line, _, _ := bytes.Cut(source[start:], []byte("\n"))
		for word := range strings.FieldsSeq(string(line)) {
			if open {
				all[len(all)-1].Text += " " + word
			} else {
				all = append(all, Sentence{bytes.Count(source[:start], []byte("\n")) + 1, word, isRow(block)})
			}
			open = !sentenceEnd.MatchString(word) || shortForm.MatchString(word) || isRow(block)
		}
	}
	return all
}
