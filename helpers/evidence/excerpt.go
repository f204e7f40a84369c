package evidence

import (
	"regexp"
	"slices"
	"strings"
)

// excerptEntries is how many entries an excerpt takes from each end of what followed the disturbance.
const excerptEntries = 3

// markExcerpt marks the entries that show a failure, given the timeline up to it: the last fault, the last
// When step, and the first and last things that followed that step.
func (t *Trail) markExcerpt(timeline []Entry) {
	when, fault := -1, -1
	for i, entry := range timeline {
		if entry.Lane == Fault {
			fault = i
		} else if entry.Lane == Step && strings.Contains(": "+entry.Text, ": when ") {
			when = i
		}
	}
	var followed, routine []int
	for i := when + 1; i < len(timeline); i++ {
		if t.routine[timeline[i].At] {
			routine = append(routine, i)
		} else if timeline[i].Lane != Step {
			followed = append(followed, i)
		}
	}
	if len(followed) < excerptEntries {
		followed = append(followed, routine[:min(len(routine), excerptEntries-len(followed))]...)
	}
	excerpt := slices.Concat([]int{when, fault}, followed[max(0, len(followed)-excerptEntries):])
	if when >= 0 {
		excerpt = append(excerpt, followed[:min(len(followed), excerptEntries)]...)
	}
	for _, i := range excerpt {
		if i >= 0 {
			timeline[i].Key = true
		}
	}
}

// storyEntries bounds what markStory marks beside steps and faults.
const storyEntries = 60

// lifecycle matches the entries in which a Pi or a service starts or ends.
var lifecycle = regexp.MustCompile(`^(Pi \d+|\S+) (starts$|has gone)`)

// Retell makes the excerpt cover every step. It is for a check whose cause may lie in any of them.
func (t *Trail) Retell() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.retold = true
}

// markStory marks, from the first step on, the steps, the faults, what clients did and saw, and which processes came and went.
func (t *Trail) markStory(timeline []Entry) {
	first, marked := slices.IndexFunc(timeline, func(e Entry) bool { return e.Lane == Step }), 0
	for i := len(timeline) - 1; i >= max(first, 0); i-- {
		entry := &timeline[i]
		if entry.Lane == Step || entry.Lane == Fault {
			entry.Key = true
		} else if marked < storyEntries && (entry.Lane == Client && !t.routine[entry.At] || lifecycle.MatchString(entry.Text)) {
			entry.Key, marked = true, marked+1
		}
	}
}
