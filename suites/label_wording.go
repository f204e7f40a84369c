package suites

import (
	"regexp"
	"slices"
	"strings"
)

// decoration matches a phase's id or number, and whatever is neither a letter nor a digit.
var decoration = regexp.MustCompile(`^f?\d|\bf?\d\b|[^\pL\pN]+`)

// words reduces "F4 · Schema linking" and "schema_linking" to the same text.
func words(label string) string {
	return strings.Join(strings.Fields(decoration.ReplaceAllString(strings.ToLower(strings.TrimSpace(label)), " ")), " ")
}

// phasesMeant lists the phases that a label names, for 2.1. A label may have more words than its
// phase's, such as "done", so the longest wording within it decides.
func phasesMeant(label string, names []string, wording map[string][]string) (meant []string) {
	longest := 1
	for _, name := range names {
		for _, way := range append([]string{name}, wording[name]...) {
			way = words(way)
			if len(way) < longest || !strings.Contains(" "+words(label)+" ", " "+way+" ") {
				continue
			}
			if len(way) > longest {
				longest, meant = len(way), nil
			}
			meant = append(meant, name)
		}
	}
	return slices.Compact(meant)
}
