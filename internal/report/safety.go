package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/thothcheck/thothcheck/internal/verdict"
)

const redacted = "[redacted]"

// shortSecret is the length under which a secret is hidden only where it stands alone. Otherwise a
// variable set to 1 would blot out every id and count.
const shortSecret = 4

// assigned matches what stands between a name and its value in a header, JSON, a query or a dump.
const assigned = `(?:\\*["'])?[ \t]*[:=][ \t]*\[?(?:\\*["'])?`

// credentials find secrets by their shape. The first group that matches is the secret.
var credentials = []*regexp.Regexp{
	regexp.MustCompile(`(?i)[a-z]:(?:\\*/){2}[^\s:/@"']*:([^\s/"]+)@`),
	regexp.MustCompile(`(?i)[a-z]%3A%2F%2F[\w.~-]*%3A([^\s&"']+)%40`),
	regexp.MustCompile(`(?i)\bbearer(?:[ \t]+|%20|\+)([\w.~+/=%-]{8,})`),
	regexp.MustCompile(`(?i)authorization` + assigned + `(?:(?:basic|bearer|digest|token|negotiate)[ \t]+)?([^\r\n"'\\]+)`),
	regexp.MustCompile(`(?i)cookie` + assigned + `([^\r\n"'\\]+)`),
	regexp.MustCompile(`(?i)(?:password|passwd|secret|token|api[-_]?key)(?:` +
		`"?[ \t]*[:=][ \t]*\[?"((?:[^"\\\r\n]|\\.)+)"|\\+"[ \t]*:[ \t]*\\+"([^"\r\n]+?)\\+"|'?[ \t]*[:=][ \t]*'([^'\r\n]+)'|=([^\s&"'\\]+))`),
	regexp.MustCompile(`(?i)\bx-[\w-]*(?:token|key|secret|auth)[\w-]*:[ \t]*([^\s"'\\]+)`),
}

// placeholder is a variable's name where a secret would be, as in a command to paste.
var placeholder = regexp.MustCompile(`^(\$\{[A-Za-z_]\w*\}|\$[A-Z_][A-Z0-9_]*|` + regexp.QuoteMeta(redacted) + `|redacted\])$`)

// Cleaner makes a target's text safe to show. The zero Cleaner knows no secret by value.
type Cleaner struct {
	secrets []secret
}

type secret struct {
	spellings *regexp.Regexp
	short     bool
}

// Hide adds secrets. Each is found as it is, and URL-, JSON- or HTML-escaped to any depth of backslashes.
func (c *Cleaner) Hide(secrets ...string) {
	for _, value := range secrets {
		value = strings.TrimSpace(value)
		parts := []string{value}
		if strings.Contains(value, "\n") { // A log may break a key up with a prefix on each line.
			parts = append(parts, slices.DeleteFunc(strings.Fields(value), func(part string) bool { return len(part) < 16 })...)
		}
		for _, part := range parts {
			for _, piece := range strings.Split(strings.ToValidUTF8(part, "\x00"), "\x00") {
				if piece != "" {
					c.secrets = append(c.secrets, secret{spellings(piece), len(piece) < shortSecret})
				}
			}
		}
	}
}

var namedEscapes = map[rune]string{
	'\n': `\\+n`, '\r': `\\+r`, '\t': `\\+t`, ' ': `\+`,
	'&': `&amp;`, '<': `&lt;`, '>': `&gt;`, '"': `&quot;`, '\'': `'\\''`,
}

func spellings(value string) *regexp.Regexp {
	var pattern strings.Builder
	for _, r := range value {
		if r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			pattern.WriteRune(r)
			continue
		}
		var percent, unicodeEscape string
		for _, b := range []byte(string(r)) {
			percent += fmt.Sprintf("%%(?:25)*%02x", b)
		}
		for _, unit := range utf16.Encode([]rune{r}) {
			unicodeEscape += fmt.Sprintf(`\\+u%04x`, unit)
		}
		fmt.Fprintf(&pattern, `(?:(?i:%s|%s|&#%d;|&#x%x;)|`, percent, unicodeEscape, r, r)
		if named, ok := namedEscapes[r]; ok {
			pattern.WriteString(named + "|")
		}
		pattern.WriteString(`\\*` + regexp.QuoteMeta(string(r)) + ")")
	}
	return regexp.MustCompile(pattern.String())
}

// Text hides the secrets in text and defuses the rest.
func (c *Cleaner) Text(text string) string {
	// All spans are found before any is replaced, so that overlapping secrets leave no part behind.
	var spans [][]int
	for _, s := range c.secrets {
		for _, span := range s.spellings.FindAllStringIndex(text, -1) {
			if !s.short || standsAlone(text, span[0], span[1]) {
				spans = append(spans, span)
			}
		}
	}
	spans = append(spans, credentialSpans(text)...)
	slices.SortFunc(spans, func(a, b []int) int { return a[0] - b[0] })

	var out strings.Builder
	done := 0
	for _, span := range spans {
		if span[0] >= done {
			out.WriteString(text[done:span[0]] + redacted)
		}
		done = max(done, span[1])
	}
	return Defuse(out.String() + text[done:])
}

// hints has a word for each of credentials. Most lines have none, and regular expressions are slow.
var hints = []string{"@", "%40", "bearer", "auth", "cookie", "passw", "secret", "token", "key"}

func credentialSpans(text string) (spans [][]int) {
	lower := strings.ToLower(text)
	if !slices.ContainsFunc(hints, func(hint string) bool { return strings.Contains(lower, hint) }) {
		return nil
	}
	for _, pattern := range credentials {
		for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
			for span := range slices.Chunk(match[2:], 2) {
				if span[0] >= 0 && !placeholder.MatchString(text[span[0]:span[1]]) {
					spans = append(spans, span)
				}
			}
		}
	}
	return spans
}

func standsAlone(text string, start, end int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:start])
	after, _ := utf8.DecodeRuneInString(text[end:])
	joins := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("._-/", r) }
	return !joins(before) && !joins(after)
}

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
