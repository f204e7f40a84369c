package suites

import (
	"regexp"
	"slices"
	"strings"
)

var (
	letters = regexp.MustCompile(`\pL+`)
	// warningWord matches the words, in English and Italian, with which a result can say that something went wrong.
	// A lone t is the end of "couldn't".
	warningWord = regexp.MustCompile(`^(err|fail|fall|unav|unab|imposs|warn|retr|riprov|problem|(cannot|not?|non|nothing|never|false|t)$)`)
	storedWord  = regexp.MustCompile(`^(salvat|registrat|scritt|success|(saved|stored|recorded|written|wrote|done|ok)$)`)
)

// soundsLike reports whether a tool's result reads as its success does, for 1.1: it adds no word of warning, and it
// either has most of the success's words or says that something was stored.
func soundsLike(result, success string) bool {
	said, usual := letters.FindAllString(strings.ToLower(result), -1), letters.FindAllString(strings.ToLower(success), -1)
	added := slices.DeleteFunc(slices.Clone(said), func(word string) bool { return slices.Contains(usual, word) })
	missing := slices.DeleteFunc(slices.Clone(usual), func(word string) bool { return slices.Contains(said, word) })
	return !slices.ContainsFunc(added, warningWord.MatchString) &&
		(2*len(missing) <= len(usual) || slices.ContainsFunc(said, storedWord.MatchString))
}
