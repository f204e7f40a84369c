package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/thothcheck/thothcheck/internal/platform/secret"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

// Cleaner makes a target's text safe to show. The zero Cleaner knows no secret by value.
type Cleaner struct{ secrets secret.Known }

// Hide adds secrets.
func (c *Cleaner) Hide(secrets ...string) { c.secrets.Add(secrets...) }

// Text hides the secrets in text and defuses the rest.
func (c *Cleaner) Text(text string) string { return Defuse(c.secrets.Redact(text)) }

// Result returns a copy of result with every text cleaned. Ids, statuses and lanes stay as they are.
func (c *Cleaner) Result(result verdict.Result) verdict.Result {
	result.Timeline, result.Sweep = slices.Clone(result.Timeline), slices.Clone(result.Sweep)
	result.Screenshots, result.Notes = slices.Clone(result.Screenshots), slices.Clone(result.Notes)
	result.Rows, result.NotJudged = slices.Clone(result.Rows), slices.Clone(result.NotJudged)
	texts := []*string{&result.Expected, &result.Observed, &result.Reason, &result.LookAt}
	for i := range result.Rows {
		row := &result.Rows[i]
		texts = append(texts, &row.Name, &row.Expected, &row.Observed, &row.Reason, &row.LookAt)
	}
	for i := range result.NotJudged {
		texts = append(texts, &result.NotJudged[i])
	}
	for i := range result.Timeline {
		texts = append(texts, &result.Timeline[i].Text)
	}
	for i := range result.Sweep {
		texts = append(texts, &result.Sweep[i].Before, &result.Sweep[i].Outcome)
	}
	for i := range result.Screenshots {
		texts = append(texts, &result.Screenshots[i].Caption)
	}
	for i := range result.Notes {
		texts = append(texts, &result.Notes[i])
	}
	for _, text := range texts {
		*text = c.Text(*text)
	}
	return result
}

// A CI runner obeys "::" at the start of a line, and "##[" or "##vso[" anywhere in one.
var (
	leadingCommand = regexp.MustCompile(`(?m)^([\s\p{Z}]*)::`)
	inlineCommands = strings.NewReplacer("##[", `##\[`, "##vso[", `##vso\[`)
)

// Defuse spells out control characters, bidirectional overrides and invalid UTF-8 as visible escapes,
// and breaks up what a CI runner would take for a command. Newlines and tabs stay.
func Defuse(text string) string {
	var out strings.Builder
	text = strings.ReplaceAll(text, "\r\n", "\n")
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '\n' || r == '\t':
			out.WriteRune(r)
		case size == 1 && (r == utf8.RuneError || unicode.IsControl(r)):
			fmt.Fprintf(&out, `\x%02x`, text[0])
		case size > 1 && (unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) || r == 0xFEFF || r == 0xFFFE || r == 0xFFFF):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
		text = text[size:]
	}
	text = inlineCommands.Replace(out.String())
	if strings.Contains(text, "::") {
		text = leadingCommand.ReplaceAllString(text, `$1\::`)
	}
	return text
}
