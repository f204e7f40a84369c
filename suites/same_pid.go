package suites

import (
	"context"
	"regexp"
	"slices"
	"strconv"

	"github.com/thothcheck/thothcheck/helpers/events"
	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// reconnectAsInContainer is for ids that hold the backend's process id. A container gives that out again at each start,
// and a stack does not. So the client comes back with the cursor that it would hold there, if that is one of the new ids.
func reconnectAsInContainer(ctx context.Context, client *thoth.Absence, oldPIDs, newPIDs []int) {
	if cursor := cursorUnderSamePID(client.Seen, client.Witness.Numbered(), oldPIDs, newPIDs); cursor != "" {
		client.ComeBackWith(ctx, cursor)
	}
}

// cursorUnderSamePID returns the published id that differs from the last seen one in the process id alone, or "".
func cursorUnderSamePID(seen, published history.Events, oldPIDs, newPIDs []int) string {
	last := seen.Cursor()
	for _, base := range []int{10, 16, 36} {
		for _, oldPID := range oldPIDs {
			old := regexp.MustCompile(`(?:^|\D)(` + strconv.FormatInt(int64(oldPID), base) + `)(?:\D|$)`)
			// A sequence number may equal a process id, but not in every event.
			if slices.ContainsFunc(seen, func(e events.Event) bool { return !old.MatchString(e.ID) }) {
				continue
			}
			at := old.FindStringSubmatchIndex(last)
			for _, newPID := range newPIDs {
				cursor := last[:at[2]] + strconv.FormatInt(int64(newPID), base) + last[at[3]:]
				if cursor != last && slices.ContainsFunc(published, func(e events.Event) bool { return e.ID == cursor }) {
					return cursor
				}
			}
		}
	}
	return ""
}
