package evidence

import (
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
