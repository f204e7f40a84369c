package engine

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	commentLine  = regexp.MustCompile(`(?m)^[ \t]*#.*\n`)
	continuation = regexp.MustCompile(`\\[ \t]*\r?\n`)
)

// baseImages lists the images that building a Dockerfile would pull if they were missing.
func baseImages(dockerfile string, given map[string]string) (images []string) {
	args := map[string]string{}
	expand := func(text string) string {
		return os.Expand(strings.Trim(text, `"'`), func(reference string) string {
			name, fallback, _ := strings.Cut(reference, ":-")
			return cmp.Or(args[name], fallback)
		})
	}
	stages := []string{"scratch"}
	use := func(name string) {
		if _, err := strconv.Atoi(name); err != nil && !slices.Contains(stages, strings.ToLower(name)) {
			images = append(images, name)
		}
	}
	begun := false
	dockerfile = commentLine.ReplaceAllString(strings.TrimPrefix(dockerfile, "\ufeff"), "")
	for line := range strings.Lines(continuation.ReplaceAllString(dockerfile, " ")) {
		words := strings.Fields(line)
		if len(words) < 2 {
			continue
		}
		switch instruction, words := strings.ToUpper(words[0]), words[1:]; {
		case instruction == "ARG" && !begun:
			for _, word := range words {
				name, value, _ := strings.Cut(word, "=")
				args[name] = cmp.Or(given[name], expand(value))
			}
		case instruction == "FROM":
			begun = true
			if words = slices.DeleteFunc(words, func(word string) bool { return strings.HasPrefix(word, "--") }); len(words) > 0 {
				use(expand(words[0]))
			}
			if len(words) == 3 {
				stages = append(stages, strings.ToLower(words[2]))
			}
		case instruction == "COPY":
			for _, word := range words {
				if source, ok := strings.CutPrefix(word, "--from="); ok {
					use(expand(source))
				}
			}
		}
	}
	return images
}
