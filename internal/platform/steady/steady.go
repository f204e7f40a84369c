// Package steady tells whether two runs observed the same failure. Waivers and baselines rest on it.
package steady

import (
	"crypto/sha256"
	"regexp"
	"strings"
)

// incidental lists what differs between two runs of one failure. Any other number, such as a count, is part of the failure.
var incidental = []struct {
	pattern *regexp.Regexp
	name    string
}{
	{regexp.MustCompile(`\d{4}-\d\d-\d\d[T ][\d:.]+Z?`), "<time>"},
	{regexp.MustCompile(`thothcheck-run-\w+/\w+`), "<stack>"},
	{regexp.MustCompile(`(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{8,}`), "<id>"},
	{regexp.MustCompile(`\b(\d[\d.]* ?(ns|µs|ms|s|m))+\b`), "<duration>"},
	{regexp.MustCompile(`(?i)(localhost:|\d\.\d+:|\]:|\bport"?[ :=]+|//[\w.-]+:)\d+`), "${1}<port>"},
}

var (
	processes = regexp.MustCompile(`(?i)\b(pids?|process(es)?|pi)"?[ :=]+\[?\d[\d, ]*`)
	number    = regexp.MustCompile(`\d+`)
)

// Text puts names in place of times, durations, process ids, ports and generated ids.
func Text(text string) string {
	for _, kind := range incidental {
		text = kind.pattern.ReplaceAllString(text, kind.name)
	}
	return processes.ReplaceAllStringFunc(text, func(list string) string { return number.ReplaceAllString(list, "<pid>") })
}

// Mark stands for a text that is not shown in full, so that a change in the hidden part is still a change.
func Mark(text string) string {
	const letters = "ghjklmnpqrstvwxz" // None is a hexadecimal digit, so Text leaves a mark alone.
	sum := sha256.Sum256([]byte(Text(text)))
	mark := sum[:8]
	for i, b := range mark {
		mark[i] = letters[int(b)%len(letters)]
	}
	return "(#" + string(mark) + ")"
}

// cutLine matches a line that was cut short, and ends in the Mark of the whole.
var cutLine = regexp.MustCompile(`^(.{0,100}).*(… \(#[g-z]{8}\))$`)

// Key is equal for two lines exactly when they tell of the same failure. Where a line was cut depends on the
// length of its ids, so only its start and its mark count.
func Key(line string) string {
	return cutLine.ReplaceAllString(Text(strings.TrimSpace(line)), "$1$2")
}
