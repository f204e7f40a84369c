package bind

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

var compiled sync.Map

// matches is a search for a regular expression, without regard to case.
func matches(pattern, text string) bool {
	matcher, known := compiled.Load(pattern)
	if !known {
		matcher, _ = compiled.LoadOrStore(pattern, regexp.MustCompile("(?i)"+pattern))
	}
	return matcher.(*regexp.Regexp).MatchString(text)
}

func matching(pattern string, texts []string) []string {
	return keep(texts, func(text string) bool { return matches(pattern, text) })
}

func without(pattern string, texts []string) []string {
	return keep(texts, func(text string) bool { return !matches(pattern, text) })
}

// groups lists the text of whichever group took part in each match.
func groups(pattern *regexp.Regexp, text string) []string {
	return mapped(pattern.FindAllStringSubmatch(text, -1), func(match []string) string { return strings.Join(match[1:], "") })
}

func keep[T any](items []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !wanted(item) })
}

func mapped[T, U any](items []T, change func(T) U) (changed []U) {
	for _, item := range items {
		changed = append(changed, change(item))
	}
	return changed
}

// ranked puts first the items whose text matches the first pattern, then those that match the second, and so on.
func ranked[T any](items []T, text func(T) string, patterns ...string) (ordered []T) {
	for _, pattern := range patterns {
		ordered = append(ordered, keep(items, func(item T) bool { return matches(pattern, text(item)) })...)
		items = keep(items, func(item T) bool { return !matches(pattern, text(item)) })
	}
	return append(ordered, items...)
}

func itself(text string) string { return text }

func distinct[T any](items []T) (unique []T) {
	seen := map[string]bool{}
	for _, item := range items {
		if text := jsonread.JSON(item); !seen[text] {
			seen[text], unique = true, append(unique, item)
		}
	}
	return unique
}

func atMost[T any](count int, items []T) []T { return items[:min(count, len(items))] }

// first is the zero value for an empty list.
func first[T any](items []T) T { return append(slices.Clone(atMost(1, items)), *new(T))[0] }

func sortedKeys[M ~map[string]V, V any](entries M) []string { return slices.Sorted(maps.Keys(entries)) }
