package play

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/binding"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
	"github.com/thothcheck/thothcheck/internal/promise"
	"github.com/thothcheck/thothcheck/internal/scenario"
)

// textValue is the template value that holds a step's text.
const textValue = "scenario_text"

// newText makes a step's text. One that the scenario spells out has no marker.
func newText(args scenario.Args) promise.Text {
	marker := thoth.Marker("text")
	text := promise.Text{Marker: marker, Awkward: args.Awkward, Whole: "What about " + marker + "?"}
	switch args.Awkward {
	case "separators":
		text.Whole = marker + " a\nb\r\nc\rd\u2028e\u2029f\u0085g\vh\fi\n\ndata: j\nid: k\n\nend"
	case "syntax":
		text.Whole = `--flag=-x ` + marker + ` 'a' "b" \c \\d \n $(echo e) ` + "`echo f`" + ` $g ${h} %s %20 {{i}} $& <j> & | ; # end`
	case "multibyte":
		// It is longer than a pipe's buffer and shorter than an argument's limit. Its odd period puts some read's end inside a character.
		text.Whole = marker + strings.Repeat("語🙂€𝄞界", 6000) + "end"
	case "large":
		text.Whole = marker + strings.Repeat(" and so on, and so forth, again.", 1<<16) + " end"
	}
	if args.Text != "" {
		return promise.Text{Whole: args.Text}
	}
	return text
}

// withText puts the step's text in place of the longest text in a template, which is the most likely to be prose.
// It spares those that the reviewer's answers refer to.
func withText(template, answers any) any {
	longest, spared := "", jsonread.JSON(answers)
	mapTexts(template, func(text string) string {
		if len(text) > len(longest) && !strings.Contains(text, "{{") && !strings.Contains(spared, jsonread.JSON(text)) {
			longest = text
		}
		return text
	})
	return mapTexts(template, func(text string) string {
		if text == longest && text != "" {
			return "{{" + textValue + "}}"
		}
		return text
	})
}

// readings returns each artifact as it is and, if it can be read as YAML, as JSON too.
func readings(artifacts map[string]string) (texts []string) {
	for _, content := range artifacts {
		texts = append(texts, content)
		if document, err := binding.Parse(content, "yaml"); err == nil {
			converted, _ := json.Marshal(document) // What JSON cannot hold has no second reading.
			texts = append(texts, string(converted))
		}
	}
	return texts
}

// mapTexts copies a document, with each text changed, in a fixed order.
func mapTexts(document any, change func(string) string) any {
	switch document := document.(type) {
	case string:
		return change(document)
	case []any:
		items := make([]any, len(document))
		for i, item := range document {
			items[i] = mapTexts(item, change)
		}
		return items
	case map[string]any:
		fields := map[string]any{}
		for _, name := range slices.Sorted(maps.Keys(document)) {
			fields[name] = mapTexts(document[name], change)
		}
		return fields
	}
	return document
}
