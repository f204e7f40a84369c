package report

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// How much a summary shows. report.json has the rest.
const (
	fieldRunes = 4000
	lineRunes  = 400
	gistRunes  = 110
	shownLines = 6
	shownNames = 4
)

type field struct{ Name, Value string }

// plain is what a terminal with no colour shows.
func plain(show func(Terminal)) string {
	var text strings.Builder
	show(Terminal{Out: &text})
	return strings.Trim(text.String(), "\n")
}

func plainFields(fields ...field) string { return plain(func(t Terminal) { t.fields("", fields...) }) }

func oneLine(text string) string { return strings.Join(strings.Fields(Defuse(text)), " ") }

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// cut keeps the start of a long text.
func cut(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}

// clip keeps the start and the end of a long text, since a program's last words tend to matter most.
func clip(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit/2]) + " […] " + string(runes[len(runes)-limit/2:])
	}
	return text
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

// Wrap breaks a paragraph into lines.
func Wrap(paragraph string, width int) string {
	var lines []string
	for word := range strings.FieldsSeq(paragraph) {
		if last := len(lines) - 1; last >= 0 && utf8.RuneCountInString(lines[last]+word) < width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return strings.Join(lines, "\n")
}

func stamp(at time.Time) string { return at.UTC().Format("2006-01-02 15:04 UTC") }

func short(hash string) string { return fmt.Sprintf("%.12s", strings.TrimPrefix(hash, "sha256:")) }

// where returns the items that keep accepts, and leaves the list as it is.
func where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}
