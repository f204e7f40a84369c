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
// warning for whatever else did not pass.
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

	rejecting, reported := r.failures()
	for _, it := range append(rejecting, reported...) {
		annotate(it.Rejects, it.ID+": "+it.finding.Title, it.finding.Where, plainFields(r.details(it)))
	}
	for _, b := range r.blockers() {
		annotate(b.deciding, "thothcheck could not judge", b.lookAt, b.reason+"\nblocks "+strings.Join(b.checks, " "))
	}
	for _, cause := range r.otherCauses() {
		annotate(true, "thothcheck: "+string(cause.Kind), "", cause.Text)
	}
	_, err := io.WriteString(w, out.String())
	return err
}
