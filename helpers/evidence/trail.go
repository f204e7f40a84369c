package evidence

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/thothcheck/thothcheck/internal/platform/steady"
)

const (
	maxText = 400
	// maxEntries bounds a timeline. Steps and whatever leads up to a failure are always kept.
	maxEntries = 300
	leadUp     = 40
	// maxRecent is how many routine entries are held in case a failure follows them.
	maxRecent = 1000
	// nonceLetters spell no word or command that a target might look for.
	nonceLetters = "bcdfghjklnqvwxyz"
)

var (
	nonce = regexp.MustCompile(`x9[` + nonceLetters + `]{10}`)
	// random matches a Nonce, or a UUID.
	random = regexp.MustCompile(nonce.String() + `|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
)

// Trail collects the evidence of one check. It is safe for concurrent use.
type Trail struct {
	mu       sync.Mutex
	found    Evidence
	secrets  *strings.Replacer
	hidden   []string
	failures []time.Time
	aliases  []string
	// routine holds the times of the entries that Routine has added.
	routine map[time.Time]bool
	// thinned is the length that thin last left.
	thinned int
	// retold is set by Retell.
	retold bool
}

// NewTrail returns an empty trail that hides the secrets.
func NewTrail(secrets []string) *Trail {
	var pairs []string
	for _, secret := range secrets {
		// Short ones cannot be cut in half by Clip to any purpose, and are left to the reports.
		if len(secret) >= 8 {
			pairs = append(pairs, secret, "[redacted]")
		}
	}
	return &Trail{secrets: strings.NewReplacer(pairs...), hidden: secrets, routine: map[time.Time]bool{}}
}

// Secrets are those that a screenshot must not show.
func (t *Trail) Secrets() []string { return t.hidden }

// Clip puts text on one line of bounded length. Secrets go first, since half of one could not be found later.
func (t *Trail) Clip(text string) string {
	var line []byte
	for word := range strings.FieldsSeq(t.secrets.Replace(text)) {
		if len(line) > 0 {
			line = append(line, ' ')
		}
		line = append(line, word[:min(len(word), maxText+1)]...)
		if len(line) > maxText {
			return strings.ToValidUTF8(string(line[:maxText]), "") + "…"
		}
	}
	return string(line)
}

// Alias gives a name to a text that differs from run to run, such as a session's id.
func (t *Trail) Alias(text, name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// A short one, such as the id 1, would match what it does not stand for.
	if len(text) >= 6 {
		t.aliases = append(t.aliases, text, name)
	}
}

// Stable is Clip with names in place of what differs from run to run, so that the same failure reads the
// same each time. Waivers and comparisons of reports rely on that.
func (t *Trail) Stable(text string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text = strings.NewReplacer(t.aliases...).Replace(t.secrets.Replace(text))
	text = strings.Join(strings.Fields(random.ReplaceAllString(text, "<random>")), " ")
	if len(text) > maxText { // A waiver must see a change in what is cut off.
		return t.Clip(text) + " " + steady.Mark(text)
	}
	return text
}

// Nonce returns a text that is nowhere else, made of letters and digits.
func Nonce() string {
	text := []byte("x9")
	for range 10 {
		text = append(text, nonceLetters[rand.IntN(len(nonceLetters))])
	}
	return string(text)
}

// Nonces lists those that a text holds.
func Nonces(text string) []string { return nonce.FindAllString(text, -1) }

// Add appends an entry to the timeline.
func (t *Trail) Add(at time.Time, lane Lane, text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.found.Timeline = append(t.found.Timeline, Entry{At: at, Lane: lane, Text: t.Clip(text)})
	if len(t.found.Timeline) > 2*max(t.thinned, maxEntries+maxRecent) {
		t.thin()
	}
}

// Saw appends what the check has concluded from looking, such as the state that a fault left.
func (t *Trail) Saw(format string, args ...any) {
	t.Add(time.Now(), Client, fmt.Sprintf(format, args...))
}

// Routine appends an entry that an excerpt shows only for want of others, such as a read of the stored state.
func (t *Trail) Routine(lane Lane, text string) {
	at := time.Now()
	t.Add(at, lane, text)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.routine[at] = true
}

// thin drops routine entries that Evidence would leave out, so that a talkative target costs no memory.
func (t *Trail) thin() {
	all := t.found.Timeline
	end := len(all)
	if len(t.failures) > 0 {
		if after := slices.IndexFunc(all, func(e Entry) bool { return e.At.After(t.failures[0]) }); after >= 0 {
			end = after
		}
	}
	kept := slices.Clone(all[:maxEntries])
	for i := maxEntries; i < len(all); i++ {
		if all[i].Lane == Step || all[i].Lane == Fault || i >= end-maxRecent && i < end {
			kept = append(kept, all[i])
		} else {
			delete(t.routine, all[i].At)
		}
	}
	t.found.Timeline, t.thinned = kept, len(kept)
}

// Note records a fact for the report, once.
func (t *Trail) Note(format string, args ...any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if note := t.Clip(fmt.Sprintf(format, args...)); !slices.Contains(t.found.Notes, note) {
		t.found.Notes = append(t.found.Notes, note)
	}
}

// Crash records one run of a crash sweep.
func (t *Trail) Crash(point CrashPoint) {
	t.mu.Lock()
	defer t.mu.Unlock()
	point.Before = t.Clip(point.Before)
	t.found.Sweep = append(t.found.Sweep, point)
}

// Picture records a screenshot.
func (t *Trail) Picture(shot Screenshot) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.found.Screenshots = append(t.found.Screenshots, shot)
}

// NotJudged records, once, an optional part of the check that was left out.
func (t *Trail) NotJudged(format string, args ...any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if text := fmt.Sprintf(format, args...); !slices.Contains(t.found.NotJudged, text) {
		t.found.NotJudged = append(t.found.NotJudged, text)
	}
}

// Failed records that an expectation has just failed.
func (t *Trail) Failed() { t.FailedAt(time.Now()) }

// FailedAt records when the target did something wrong that is judged later. The excerpt shows the first failure.
func (t *Trail) FailedAt(at time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.failures = append(t.failures, at)
}

// Evidence returns what was collected, with the timeline in order and its key entries marked.
func (t *Trail) Evidence() Evidence {
	t.mu.Lock()
	defer t.mu.Unlock()
	found := t.found
	timeline := slices.Clone(found.Timeline)
	slices.SortStableFunc(timeline, func(a, b Entry) int { return a.At.Compare(b.At) })
	failure := len(timeline)
	if len(t.failures) > 0 {
		failure, _ = slices.BinarySearchFunc(timeline, t.failures[0], func(e Entry, at time.Time) int { return e.At.Compare(at) })
		if t.retold {
			t.markStory(timeline[:failure])
		} else {
			t.markExcerpt(timeline[:failure])
		}
	}
	found.Timeline = nil
	for i, entry := range timeline {
		if i < maxEntries || entry.Key || entry.Lane == Step || (i >= failure-leadUp && i < failure) {
			found.Timeline = append(found.Timeline, entry)
		}
	}
	return found
}
