package report

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

var (
	escapeData     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	escapeProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	// place finds a file, and perhaps its line, at the start of a "look at" text.
	place = regexp.MustCompile(`^([\w./-]+\.[a-zA-Z]+)(?::(\d+))?(?:$|[\s,;:])`)
)

// annotationLimit is how many errors, and how many warnings, GitHub shows for a step.
const annotationLimit = 10

type annotation struct {
	decides                bool
	title, lookAt, message string
	// brief stands for it in a list.
	brief string
}

// Annotations writes GitHub Actions workflow commands: an error for each reason not to accept, and a warning
// for whatever else did not pass or was not judged. Where GitHub would drop some, several are folded into one.
func (r *Report) Annotations(w io.Writer) error {
	var general, unjudged, failures []annotation
	if lines := r.notJudgedLines(); len(lines) > 0 {
		general = append(general, annotation{title: "Not judged", message: strings.Join(lines, "\n"), brief: strings.Join(lines, "\n")})
	}
	if r.Target.networkOpen() {
		general = append(general, annotation{title: "thothcheck: " + string(r.Verdict), message: r.headline(), brief: r.headline()})
	}
	for _, warning := range r.Warnings {
		general = append(general, annotation{title: "thothcheck: a waiver is too wide", message: warning, brief: warning})
	}
	for _, cause := range r.otherCauses() {
		title := "thothcheck: " + string(cause.Kind)
		general = append(general, annotation{decides: true, title: title, message: cause.Text, brief: cause.Text})
	}
	for _, b := range r.blockers() {
		unjudged = append(unjudged, annotation{b.deciding, "thothcheck could not judge", b.lookAt, plainFields(b.fields()),
			strings.Join(b.checks, ", ") + ": " + oneLine(clip(b.reason, lineRunes/2))})
	}
	rejecting, reported := r.failures()
	for _, it := range append(rejecting, reported...) {
		title := it.ID + ": " + it.finding.Title
		failures = append(failures, annotation{it.Rejects, title, it.finding.Where, plainFields(r.details(it)), title})
	}

	var out strings.Builder
	for _, decides := range []bool{false, true} {
		level := func(all []annotation) []annotation {
			return slices.DeleteFunc(slices.Clone(all), func(a annotation) bool { return a.decides != decides })
		}
		general, unjudged, failures := level(general), level(unjudged), level(failures)
		// Each kind is sure of a few places, and takes more when the others leave them.
		const few = 3
		general = fold(general, max(few, annotationLimit-len(unjudged)-len(failures)), "thothcheck: %d more notes on the run")
		unjudged = fold(unjudged, max(few, annotationLimit-len(general)-len(failures)), "thothcheck could not judge, for %d more reasons")
		failures = fold(failures, annotationLimit-len(general)-len(unjudged), "thothcheck: %d more checks failed")
		for _, a := range slices.Concat(general, unjudged, failures) {
			out.WriteString(a.command())
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// fold returns at most limit annotations, the last of which lists all that had no place.
func fold(all []annotation, limit int, title string) []annotation {
	if len(all) <= limit {
		return all
	}
	var briefs []string
	for _, a := range all[limit-1:] {
		briefs = append(briefs, a.brief)
	}
	rest := annotation{decides: all[0].decides, title: fmt.Sprintf(title, len(briefs)), message: strings.Join(briefs, "\n")}
	return append(all[:limit-1], rest)
}

func (a annotation) command() string {
	level, properties := "warning", "title="+escapeProperty.Replace(oneLine(a.title))
	if a.decides {
		level = "error"
	}
	if found := place.FindStringSubmatch(a.lookAt); found != nil {
		properties += ",file=" + found[1]
		if found[2] != "" {
			properties += ",line=" + found[2]
		}
	}
	message := a.message
	if a.brief != "" { // A list is made of parts that are short already.
		message = clip(message, terminalRunes)
	}
	return fmt.Sprintf("::%s %s::%s\n", level, properties, escapeData.Replace(Defuse(message)))
}
