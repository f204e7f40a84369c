package promise

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// long is the length above which a target may cut a text short, or leave it out of a stream, as a size limit.
const long = 4 << 10

var content = []Rule{
	rule("streamed-intact", "awkward text reaches a client as the model said it", func(h History) string {
		return eachWord(h, func(r reader, w Word) string {
			if w.Awkward == "" {
				return ""
			}
			return r.changed(w)
		})
	}),
	spotted("stored-intact", "text that is accepted is kept as it was sent", func(h History) (string, string) {
		for _, c := range h.Copies {
			if observed := c.violation(); observed != "" {
				return observed, c.Place
			}
		}
		return "", ""
	}),
	rule("whole-effect", "a tool does with awkward text all that it does with plain text, or nothing", func(h History) string {
		return first(h.Effects, func(e Effect) string {
			less := e.Got.Entries < e.Plain.Entries || e.Got.Artifacts < e.Plain.Artifacts || e.Got.Failed && !e.Plain.Failed
			return when(less && e.Got.Entries+e.Got.Artifacts > 0, "with %s, %s %s; with a plain text it %s", e.Text, e.Tool, e.Got, e.Plain)
		})
	}),
}

func (c Change) String() string {
	return fmt.Sprintf("%s (artifacts written: %d, ledger entries: %d)", map[bool]string{true: "failed", false: "ended"}[c.Failed], c.Artifacts, c.Entries)
}

func (c Copy) violation() string {
	var texts []string
	for _, found := range c.Found {
		texts = append(texts, found)
		eachText(found, func(_, text string) { texts = append(texts, text) })
	}
	if c.Refused {
		return when(holds(texts, c.Marker), "%s was refused, and is in %s all the same", c.Text, c.Place)
	}
	return when(c.damaged(texts, c.Exact), "%s is changed or cut short in %s", c.Text, c.Place)
}

func (t Text) String() string {
	if t.Awkward == "" {
		return "a plain text"
	}
	return fmt.Sprintf("an awkward text (%s)", t.Awkward)
}

func holds(texts []string, marker string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, marker) })
}

// damaged reports whether the text is among the others, and in none of them whole.
func (t Text) damaged(texts []string, exact bool) bool {
	seen, whole := false, ""
	for _, text := range texts {
		if !strings.Contains(text, t.Marker) {
			continue
		}
		if !seen {
			seen, whole = true, squeeze(t.Whole)
		}
		// A short form may have a label in front.
		if strings.Contains(squeeze(text), whole) || !exact && shortened(t.fromMarker(text), t.fromMarker(t.Whole)) {
			return false
		}
	}
	return seen
}

func (t Text) fromMarker(text string) string { return text[max(strings.Index(text, t.Marker), 0):] }

// shortened reports whether a copy looks like the work of a size limit: it is well short of the text, and no
// character was broken but where it was cut.
func shortened(copied, text string) bool {
	if len(text) <= long {
		return strings.HasPrefix(squeeze(text), strings.TrimRight(squeeze(copied), ".…"))
	}
	return len(copied) < len(text)*9/10 && strings.Count(copied, "\uFFFD") <= 3
}

// squeeze drops white space, which a target may trim or normalize.
func squeeze(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) {
			return -1
		}
		return r
	}, text)
}

// eachText visits the texts in a document, with their paths. JSON inside a string is opened too.
func eachText(document string, visit func(path, text string)) {
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for name, field := range value {
				walk(path+"."+name, field)
			}
		case []any:
			for _, item := range value {
				walk(path+"[]", item)
			}
		case string:
			var inner any
			if json.Unmarshal([]byte(value), &inner) == nil && strings.ContainsAny(value, `{["`) {
				walk(path+"|", inner)
			} else {
				visit(path, value)
			}
		}
	}
	walk("", document)
}
