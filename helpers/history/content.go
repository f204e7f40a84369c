package history

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// long is the length above which a target may cut a text short, or leave it out of a stream, as a size limit.
const long = 4 << 10

// Text is something that a check wrote. No other text holds its Marker.
type Text struct {
	Marker, Whole string
	// Awkward names its kind, and is empty for plain text.
	Awkward string
}

// Copy is what became of a text that was sent with no fault in force.
type Copy struct {
	Text
	// Place says where it was looked for, as in "the artifacts", and Found is all that was there.
	Place string
	Found []string
	// Exact is set where a shortened copy is a damaged one, as in an artifact.
	Exact   bool
	Refused bool
}

// Effect is what a tool did with an awkward text, and what it does in the same state with a plain one.
type Effect struct {
	Text
	Tool       string
	Got, Plain Change
}

// Change counts the ledger's new entries and the artifacts that were written.
type Change struct {
	Entries, Artifacts int
	// Failed is set if the tool ended with an error.
	Failed bool
}

// StreamedIntact is exercised by each awkward text that a client got.
var StreamedIntact = Rule{"content/streamed-intact", "awkward text reaches a client as the model said it",
	eachHearing(func(h hearing) []Case {
		return h.intact(h.Awkward != "")
	})}

// StoredIntact is exercised by each place in which a text was looked for.
var StoredIntact = Rule{"content/stored-intact", "text that is accepted is kept as it was sent", each(func(_ Log, c Copy) []Case {
	var texts []string
	for _, found := range c.Found {
		texts = append(texts, found)
		eachText(found, func(_, text string) { texts = append(texts, text) })
	}
	cases := brokenIf(c.damaged(texts, c.Exact), "%s is changed or cut short in %s", c.Text, c.Place)
	if c.Refused {
		cases = brokenIf(holds(texts, c.Marker), "%s was refused, and is in %s all the same", c.Text, c.Place)
	}
	cases[0].Spot = c.Place
	return cases
})}

// WholeEffect is exercised by a call with an awkward text that changed something.
var WholeEffect = Rule{"content/whole-effect", "a tool does with awkward text all that it does with plain text, or nothing",
	each(func(_ Log, e Effect) []Case {
		less := e.Got.Entries < e.Plain.Entries || e.Got.Artifacts < e.Plain.Artifacts || e.Got.Failed && !e.Plain.Failed
		return brokenIf(less && e.Got.Entries+e.Got.Artifacts > 0, "with %s, %s %s; with a plain text it %s", e.Text, e.Tool, e.Got, e.Plain)
	})}

func (c Change) String() string {
	ending := "ended"
	if c.Failed {
		ending = "failed"
	}
	return fmt.Sprintf("%s (artifacts written: %d, ledger entries: %d)", ending, c.Artifacts, c.Entries)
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
