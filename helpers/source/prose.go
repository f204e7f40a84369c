// Package source looks at the target's checkout: the claims in its documents, and what ruff says of it.
package source

import (
	"cmp"
	"regexp"
	"strings"
)

// Sentence is a sentence of a Markdown document, on one line, and the line that it starts on.
type Sentence struct {
	Line int
	Text string
}

var (
	// blockStart matches a line that cannot be the continuation of a wrapped sentence.
	blockStart  = regexp.MustCompile("^\\s*([-*+] |\\d+[.)] |#|\\||```|$)")
	sentenceEnd = regexp.MustCompile(`[.!?]["')*_\]]*$`)
	shortForm   = regexp.MustCompile(`(?i)^\(?(e\.g|i\.e|etc|vs|\d+)\.$|\.\.\.$`)
	listItem    = regexp.MustCompile(`^([-*+]|\d+[.)]) `)
	tableRule   = regexp.MustCompile(`^\|?( ?:?-+:? ?\|)+( ?:?-+:?)?$`)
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
	var heading, leadIn, header string
	all := sentences(document)
	for i, sentence := range all {
		text := emphasis.Replace(sentence.Text)
		inContext := text
		switch {
		case strings.HasPrefix(text, "#"):
			heading, leadIn, header = text, "", ""
		case i+1 < len(all) && tableRule.MatchString(all[i+1].Text):
			header = text
		case strings.HasPrefix(text, "|"):
			inContext = strings.Join([]string{cmp.Or(leadIn, heading), header, text}, " ")
		case listItem.MatchString(sentence.Text):
			if inContext = cmp.Or(leadIn, heading) + " " + text; strings.HasSuffix(text, ":") {
				leadIn = text
			}
		case strings.HasSuffix(text, ":"):
			leadIn = text
		default:
			leadIn = ""
		}
		if claim.MatchString(searched(text, inContext)) && !tableRule.MatchString(text) && (unless == "" || !excuse.MatchString(inContext)) {
			found = append(found, sentence)
		}
	}
	return found
}

func sentences(document string) (all []Sentence) {
	open := false
	for index, line := range strings.Split(strings.TrimPrefix(document, "\ufeff"), "\n") {
		open = open && !blockStart.MatchString(line)
		for _, word := range strings.Fields(line) {
			if open {
				all[len(all)-1].Text += " " + word
			} else {
				all = append(all, Sentence{index + 1, word})
			}
			open = !sentenceEnd.MatchString(word) || shortForm.MatchString(word) || strings.HasPrefix(strings.TrimSpace(line), "|")
		}
		open = open && !strings.HasPrefix(line, "#")
	}
	return all
}
