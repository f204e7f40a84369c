package report

import (
	"fmt"
	"io"
	"regexp"
	"strings"
)

var (
	escapeData     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	escapeProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	// place finds a file, and perhaps its line, at the start of a "look at" text.
	place = regexp.MustCompile(`^([\w./-]+\.[a-zA-Z]+)(?::(\d+))?(?:$|[\s,;:])`)
)

// Annotations writes GitHub Actions workflow commands: an error for each reason not to accept, and a
// warning for whatever else did not pass or was not judged.
func (r *Report) Annotations(w io.Writer) error {
	var out strings.Builder
	annotate := func(decides bool, title, lookAt, message string) {
		level, properties := "warning", "title="+escapeProperty.Replace(oneLine(title))
		if decides {
			level = "error"
		}
		if found := place.FindStringSubmatch(lookAt); found != nil {
			properties += ",file=" + found[1]
			if found[2] != "" {
				properties += ",line=" + found[2]
			}
		}
		fmt.Fprintf(&out, "::%s %s::%s\n", level, properties, escapeData.Replace(Defuse(clip(message, terminalRunes))))
	}

	// What concerns the whole run comes first, because GitHub shows only the first ten warnings of a step.
	if lines := r.notJudgedLines(); len(lines) > 0 {
		annotate(false, "Not judged", "", strings.Join(lines, "\n"))
	}
	for _, warning := range r.Warnings {
		annotate(false, "thothcheck: a waiver is too wide", "", warning)
	}
	if r.Target.networkOpen() {
		annotate(false, "thothcheck: "+string(r.Verdict), "", r.headline())
	}
	rejecting, reported := r.failures()
	for _, it := range append(rejecting, reported...) {
		annotate(it.Rejects, it.ID+": "+it.finding.Title, it.finding.Where, plainFields(r.details(it)))
	}
	for _, b := range r.blockers() {
		annotate(b.deciding, "thothcheck could not judge", b.lookAt, plainFields(b.fields()))
	}
	for _, cause := range r.otherCauses() {
		annotate(true, "thothcheck: "+string(cause.Kind), "", cause.Text)
	}
	_, err := io.WriteString(w, out.String())
	return err
}
