// Package source looks at the target's checkout: the claims in its documents, and what ruff says of it.
package source

import (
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
	emphasis    = strings.NewReplacer("*", "", "`", "")
)

// Claims lists the sentences that match the pattern and not unless. Case, emphasis and line wrapping
// make no difference. The profile has checked that both are regular expressions.
func Claims(document, pattern, unless string) (found []Sentence) {
	claim, excuse := regexp.MustCompile("(?i)"+pattern), regexp.MustCompile("(?i)"+unless)
	for _, sentence := range sentences(document) {
		text := emphasis.Replace(sentence.Text)
		if claim.MatchString(text) && (unless == "" || !excuse.MatchString(text)) {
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
			open = !sentenceEnd.MatchString(word) || shortForm.MatchString(word)
		}
		open = open && !strings.HasPrefix(line, "#")
	}
	return all
}
