package report

import (
	"fmt"
	"reflect"
	"regexp"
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

// Result returns a copy of result with every text cleaned. Its check and its storage stay as they are.
func (c *Cleaner) Result(result verdict.Result) verdict.Result {
	check, storage := result.Check, result.Storage
	c.clean(reflect.ValueOf(&result).Elem())
	result.Check, result.Storage = check, storage
	return result
}

// Waiver returns a copy of waiver that matches cleaned results.
func (c *Cleaner) Waiver(waiver verdict.Waiver) verdict.Waiver {
	id, storage, expires := waiver.ID, waiver.Storage, waiver.Expires
	c.clean(reflect.ValueOf(&waiver).Elem())
	waiver.ID, waiver.Storage, waiver.Expires = id, storage, expires
	return waiver
}

// clean reaches every plain string in a value, so that a new field cannot be forgotten. A status or a lane has a type of its own.
func (c *Cleaner) clean(value reflect.Value) {
	switch {
	case !value.CanSet() || value.Type() == reflect.TypeFor[[]byte]():
	case value.Type() == reflect.TypeFor[string]():
		value.SetString(c.Text(value.String()))
	case value.Kind() == reflect.Struct:
		for i := range value.NumField() {
			c.clean(value.Field(i))
		}
	case value.Kind() == reflect.Slice:
		value.Set(reflect.AppendSlice(reflect.Zero(value.Type()), value))
		for i := range value.Len() {
			c.clean(value.Index(i))
		}
	}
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
