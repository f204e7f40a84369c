package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/internal/verdict"
)

const (
	// A summary shows at most shownLines lines of a table, each of at most lineRunes, and lists shownNames names.
	shownLines = 6
	shownNames = 4
	lineRunes  = 400

	restOfCheck = "the rest of the check"
)

func rowsWith(run verdict.Result, statuses ...verdict.Status) []verdict.Row {
	return slices.DeleteFunc(slices.Clone(run.Rows), func(row verdict.Row) bool { return !slices.Contains(statuses, row.Status) })
}

func rowTally(run verdict.Result) string {
	var statuses []verdict.Status
	for _, row := range run.Rows {
		if row.Name != "" {
			statuses = append(statuses, row.Status)
		}
	}
	return tally(statuses)
}

// rowText is what a row that did not pass has to say.
func rowText(row verdict.Row) string {
	if row.Status == verdict.Fail {
		return row.Observed
	}
	return cmp.Or(strings.TrimPrefix(row.Reason, row.Name+": "), "the table was abandoned before it")
}

// groupRows lists the different texts of the rows, and the names of the rows that have each.
func groupRows(rows []verdict.Row, textOf func(verdict.Row) string) (texts []string, names map[string][]string) {
	names = map[string][]string{}
	for _, row := range rows {
		text := oneLine(clip(textOf(row), lineRunes))
		if names[text] == nil {
			texts = append(texts, text)
		}
		names[text] = append(names[text], cmp.Or(oneLine(row.Name), restOfCheck))
	}
	return texts, names
}

// rowSummary gives a line to each different text, with the names of the rows that have it.
func rowSummary(rows []verdict.Row) string {
	lines, names := groupRows(rows, rowText)
	for i, text := range lines {
		if lines[i] = names[text][0] + ": " + text; len(names[text]) > 1 {
			lines[i] = fmt.Sprintf("%s\n  in %d rows: %s", text, len(names[text]), firstFew(names[text]))
		}
	}
	return strings.Join(firstLines(lines, shownLines), "\n")
}

// observed is what a failed run saw. A few rows are given as they are, and many are summarised.
func observed(run verdict.Result) string {
	failed := rowsWith(run, verdict.Fail)
	if len(failed) > shownNames {
		return rowSummary(failed)
	}
	return run.Observed
}

func firstLines(lines []string, limit int) []string {
	if len(lines) <= limit+1 {
		return lines
	}
	return append(lines[:limit:limit], fmt.Sprintf("and %d more", len(lines)-limit))
}

func firstFew(names []string) string {
	var shown []string
	for _, name := range names[:min(len(names), shownNames)] {
		shown = append(shown, clip(name, lineRunes/4))
	}
	text := strings.Join(shown, ", ")
	if len(names) > shownNames {
		text += fmt.Sprintf(" and %d more", len(names)-shownNames)
	}
	return text
}
