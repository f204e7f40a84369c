// Package secret finds secrets in text: those whose value is known, and those that have the shape of a credential.
package secret

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Redacted stands in a secret's place.
const Redacted = "[redacted]"

// shortSecret is the length under which a secret is found only where it stands alone. Otherwise a
// variable set to 1 would blot out every id and count.
const shortSecret = 4

// Span is where a secret starts and ends in a text, in bytes.
type Span struct{ Start, End int }

// Known is a set of secrets. The zero value is empty.
type Known struct{ values []value }

type value struct {
	spellings *regexp.Regexp
	short     bool
}

// Add adds secrets. Each is found as it is, in base64, and URL-, JSON- or HTML-escaped to any depth of backslashes.
func (k *Known) Add(secrets ...string) {
	for _, secret := range secrets {
		secret = strings.TrimSpace(secret)
		parts := append(inBase64(secret), secret)
		if strings.Contains(secret, "\n") { // A log may break a key up with a prefix on each line.
			parts = append(parts, slices.DeleteFunc(strings.Fields(secret), func(part string) bool { return len(part) < 16 })...)
		}
		for _, part := range parts {
			for piece := range strings.SplitSeq(strings.ToValidUTF8(part, "\x00"), "\x00") {
				if piece != "" {
					k.values = append(k.values, value{spellings(piece), len(piece) < shortSecret})
				}
			}
		}
	}
}

// inBase64 gives the letters that stand for the secret alone, at each of the three places that it can have in a longer text.
func inBase64(secret string) (spelled []string) {
	const shortest = 8 // Fewer letters would be found in unrelated text.
	for before := range 3 {
		text := []byte(strings.Repeat(" ", before) + secret)
		first, end := (8*before+5)/6, 8*len(text)/6
		if end-first >= shortest {
			spelled = append(spelled, base64.StdEncoding.EncodeToString(text)[first:end], base64.URLEncoding.EncodeToString(text)[first:end])
		}
	}
	return slices.Compact(spelled)
}

// Find lists the places of the known secrets. They may overlap.
func (k *Known) Find(text string) (spans []Span) {
	for _, v := range k.values {
		for _, at := range v.spellings.FindAllStringIndex(text, -1) {
			if !v.short || standsAlone(text, at[0], at[1]) {
				spans = append(spans, Span{at[0], at[1]})
			}
		}
	}
	return spans
}

// Redact replaces the known secrets, and whatever has the shape of a credential.
func (k *Known) Redact(text string) string {
	// All spans are found before any is replaced, so that overlapping secrets leave no part behind.
	spans := append(k.Find(text), Credentials(text)...)
	slices.SortFunc(spans, func(a, b Span) int { return a.Start - b.Start })
	var out strings.Builder
	done := 0
	for _, span := range spans {
		if span.Start >= done {
			out.WriteString(text[done:span.Start] + Redacted)
		}
		done = max(done, span.End)
	}
	return out.String() + text[done:]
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

func standsAlone(text string, start, end int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:start])
	after, _ := utf8.DecodeRuneInString(text[end:])
	joins := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("._-/", r) }
	return !joins(before) && !joins(after)
}
