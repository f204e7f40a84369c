package report

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/thothcheck/thothcheck/internal/verdict"
)

var (
	escapeData     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	escapeProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	// fileAndLine finds a file, and perhaps its line, at the start of a "look at" text.
	fileAndLine = regexp.MustCompile(`^([\w./-]+\.[a-zA-Z]+)(?::(\d+))?(?:$|[\s,;:])`)
)

const (
	// GitHub shows ten errors for a step. One is kept for the verdict, and one for a list of what had no place.
	shownBlocks = 8
	// The runner cuts a message at 4,096 UTF-16 units, which this many bytes never exceed.
	annotationBytes = 4000
)

// Annotations writes GitHub Actions workflow commands: errors for what decides against the target, and a warning each
// for the other failures and for what was not judged.
func (r *Report) Annotations(w io.Writer) error {
	var out strings.Builder
	annotate := func(level, title, place string, parts []string) {
		properties := "title=" + escapeProperty.Replace(oneLine(title))
		if found := fileAndLine.FindStringSubmatch(place); found != nil {
			properties += strings.TrimSuffix(",file="+found[1]+",line="+found[2], ",line=")
		}
		if parts != nil {
			fmt.Fprintf(&out, "::%s %s::%s\n", level, properties, escapeData.Replace(fit(parts)))
		}
	}
	whole := append([]string{r.headline()}, r.remarks()...)
	if r.Verdict != verdict.Accept {
		annotate("error", "thothcheck: "+string(r.Verdict), "", whole)
	} else if r.Warnings != nil || r.Target.networkOpen() {
		annotate("warning", "thothcheck: accept", "", whole)
	}
	var rest, others []string
	for i, b := range r.blocks() {
		if i >= shownBlocks {
			rest = append(rest, b.checks...)
			continue
		}
		var parts []string
		for _, f := range b.fields {
			parts = append(parts, plainFields(f))
		}
		annotate("error", firstFew(b.checks)+": "+string(b.status), b.place, parts)
	}
	annotate("error", "thothcheck: more checks that did not pass", "", rest)
	for _, s := range r.standings() {
		for _, line := range s.undeciding() {
			others = append(others, line.Name+" "+line.Value)
		}
	}
	annotate("warning", "thothcheck: checks that do not decide", "", others)
	annotate("warning", "Not judged", "", r.notJudgedLines())
	_, err := io.WriteString(w, out.String())
	return err
}

// fit joins the parts of a message. It shortens the longest until all have room, so that the last is not lost.
func fit(parts []string) string {
	for limit := annotationBytes; ; limit = limit * 9 / 10 {
		var lines []string
		for _, part := range parts {
			if part != "" {
				lines = append(lines, cut(part, limit))
			}
		}
		if message := Defuse(strings.Join(lines, "\n")); len(message) <= annotationBytes || limit == 1 {
			return message
		}
	}
}
