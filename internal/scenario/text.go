package scenario

import (
	"encoding/json"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/binding"
)

const (
	// awkwardMarker starts the marker of each awkward text.
	awkwardMarker = "awkward"
	multibyte     = "語🙂€𝄞界"
)

// newText makes a step's text. One that the scenario spells out has no marker.
func newText(args Args) history.Text {
	marker := thoth.Marker("text")
	if args.Awkward != "" {
		marker = thoth.Marker(awkwardMarker)
	}
	text := history.Text{Marker: marker, Awkward: args.Awkward, Whole: "What about " + marker + "?"}
	switch args.Awkward {
	case "separators":
		text.Whole = marker + " a\nb\r\nc\rd\u2028e\u2029f\u0085g\vh\fi\n\ndata: j\nid: k\n\nend"
	case "syntax":
		text.Whole = `--flag=-x ` + marker + ` 'a' "b" \c \\d \n $(echo e) ` + "`echo f`" + ` $g ${h} %s %20 {{i}} $& <j> & | ; # end`
	case "multibyte":
		// It is longer than a pipe's buffer and shorter than an argument's limit.
		text.Whole = marker + strings.Repeat(multibyte, 6000) + "end"
	case "long":
		// It is more than a socket holds, and less than the usual limit on a request.
		text.Whole = marker + strings.Repeat(" and so on, and so forth, again.", 25_000) + " end"
	case "large":
		text.Whole = marker + strings.Repeat(" and so on, and so forth, again.", 1<<16) + " end"
	}
	if args.Text != "" {
		return history.Text{Whole: args.Text}
	}
	return text
}

// newSpeech is newText for the model, which adds a marker to a text that has none.
func newSpeech(args Args) history.Text {
	text := newText(args)
	if args.Awkward == "multibyte" {
		// Over several reads, its odd period puts the end of one inside a character.
		text.Whole += strings.Repeat(multibyte, 12000)
	}
	if text.Marker == "" {
		text.Marker = thoth.Marker("text")
		text.Whole += " " + text.Marker
	}
	return text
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
