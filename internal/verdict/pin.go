package verdict

import (
	"regexp"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/internal/platform/steady"
)

// wildcard, in a waiver's observed text, stands for any text.
const wildcard = "<*>"

// asPin is the exact pin of an observed line. A wildcard in the target's own words must not act as one.
func asPin(line string) string {
	return steady.Text(strings.ReplaceAll(strings.TrimSpace(line), wildcard, "<star>"))
}

// pattern is the pin as a regular expression.
func pattern(pin string) string {
	return strings.ReplaceAll(regexp.QuoteMeta(pin), regexp.QuoteMeta(wildcard), ".*")
}

func found(pattern, text string) bool {
	matched, _ := regexp.MatchString("(?s)"+pattern, text) // Only a pin that is no UTF-8 is an error, and no line holds one.
	return matched
}

// isLine says whether the pin is the whole line.
func isLine(pin, line string) bool {
	if strings.Contains(pin, wildcard) {
		return found("^"+pattern(steady.Text(pin))+"$", asPin(line))
	}
	return steady.Key(pin) == steady.Key(asPin(line))
}

// clause matches a comma that goes on with the sentence, where any other starts the next item of a list.
var clause = regexp.MustCompile(`[,;] (but|so|yet|though|which|where|while|then|not) `)

func isListItem(pin, line string) bool { return found(`(^|[,;] )`+pattern(pin)+`($|[,;] )`, line) }

// isInLine says whether the line contains the pin, and is not plainly a larger failure than the pinned one.
func isInLine(pin, line string) bool {
	whole := pattern(pin)
	switch {
	case found("^"+whole+"$", line):
		return true
	case strings.HasSuffix(pin, "…"): // Nothing is known of what was cut off.
		return false
	case isListItem(clause.ReplaceAllString(pin, " $1 "), clause.ReplaceAllString(line, " $1 ")):
		return false
	}
	// A number is matched whole.
	if found(`^\d`, pin) {
		whole = `(^|\D)` + whole
	}
	if found(`\d$`, pin) {
		whole += `($|\D)`
	}
	return found(whole, line)
}

// Pin returns the narrowest waivers for the runs of a check that did not pass: one for its failure, and one for each
// case that was not judged. They have no reason or date yet. objection says why some part cannot be waived.
func Pin(check Check) (waivers []Waiver, objection string) {
	for _, run := range check.Runs {
		for _, w := range pinRun(run, &objection) {
			at := slices.IndexFunc(waivers, func(other Waiver) bool { return other.Storage == w.Storage && other.sameScope(w) })
			if at < 0 {
				waivers = append(waivers, w)
			} else {
				waivers[at].Observed = union(waivers[at].Observed, w.Observed)
			}
		}
	}
	storages := len(check.Storages())
	if check.Stored && storages == 1 { // Nothing was seen of the other storage.
		return waivers, objection
	}
	return joinStorages(waivers, storages), objection
}

func pinRun(run Result, objection *string) (waivers []Waiver) {
	for _, o := range outcomes(run) {
		if why := o.unwaivable(); why != "" {
			*objection = why
			continue
		}
		w := Waiver{ID: run.Check, Storage: run.Storage, Exact: true}
		if o.Status != Fail {
			w.Covers, w.Case = []Status{Inconclusive}, o.Name
		}
		at := slices.IndexFunc(waivers, w.sameScope)
		if at < 0 {
			at, waivers = len(waivers), append(waivers, w)
		}
		if pin := asPin(o.line()); pin != "" {
			waivers[at].Observed = append(waivers[at].Observed, pin)
		}
	}
	return waivers
}

func (w Waiver) sameScope(other Waiver) bool {
	return w.Case == other.Case && slices.Equal(w.Covers, other.Covers)
}

// union has each line as often as either list has it.
func union(a, b []string) []string {
	for _, line := range a {
		if at := slices.Index(b, line); at >= 0 {
			b = slices.Delete(b, at, at+1)
		}
	}
	return append(a, b...)
}

// joinStorages makes one waiver of those that say the same of every storage.
func joinStorages(waivers []Waiver, storages int) (joined []Waiver) {
	for _, w := range waivers {
		differs := func(other Waiver) bool { return !w.sameScope(other) || !sameLines(w.Observed, other.Observed) }
		twins := slices.DeleteFunc(slices.Clone(waivers), differs)
		if len(twins) < storages {
			joined = append(joined, w)
		} else if twins[0].Storage == w.Storage {
			w.Storage = ""
			joined = append(joined, w)
		}
	}
	return joined
}

// sameLines says whether two observations tell of the same failures, in any order.
func sameLines(a, b []string) bool {
	keys := func(lines []string) (keys []string) {
		for _, line := range lines {
			keys = append(keys, steady.Key(line))
		}
		slices.Sort(keys)
		return keys
	}
	return slices.Equal(keys(a), keys(b))
}
