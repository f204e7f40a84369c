package history

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/events"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

// Events is what one connection was sent, in order.
type Events []events.Event

var digits = regexp.MustCompile(`\d+`)

// sameEvent allows for what a server may stamp on an event as it sends it: a time, or a field that marks a replay.
func sameEvent(a, b events.Event) bool {
	if a.ID != b.ID || a.Name != b.Name {
		return false
	}
	return a.Data == b.Data || within(jsonread.Loose(a.Data), jsonread.Loose(b.Data)) || within(jsonread.Loose(b.Data), jsonread.Loose(a.Data))
}

// within reports whether whole has every field of part, with the same value but for its digits.
func within(part, whole any) bool {
	fields, isObject := part.(map[string]any)
	others, bothObjects := whole.(map[string]any)
	if !isObject || !bothObjects {
		return digits.ReplaceAllString(jsonread.JSON(part), "") == digits.ReplaceAllString(jsonread.JSON(whole), "")
	}
	for name, value := range fields {
		if other, there := others[name]; !there || !within(value, other) {
			return false
		}
	}
	return true
}

// Index is the last position of the event, or -1.
func (e Events) Index(event events.Event) int {
	for i, other := range slices.Backward(e) {
		if sameEvent(event, other) {
			return i
		}
	}
	return -1
}

// Equal reports whether both hold the same events in the same order.
func (e Events) Equal(other Events) bool {
	return slices.EqualFunc(e, other, sameEvent)
}

// Among is those of the events that the other holds too.
func (e Events) Among(other Events) Events {
	byID := map[string]Events{}
	for _, event := range other {
		byID[event.ID] = append(byID[event.ID], event)
	}
	return slices.DeleteFunc(slices.Clone(e), func(event events.Event) bool { return byID[event.ID].Index(event) < 0 })
}

// After is the events that follow that one, or all of them if it is not there.
func (e Events) After(event events.Event) Events {
	return e[e.Index(event)+1:]
}

// Cursor is the id of the last event.
func (e Events) Cursor() string {
	return e[len(e)-1].ID
}

// Span describes the events by their number, and their first and last ids.
func (e Events) Span() string {
	if len(e) == 0 {
		return "no events"
	}
	return fmt.Sprintf("%d events, from id %q to %q", len(e), e[0].ID, e.Cursor())
}

// Mention reports whether any event holds any of the texts.
func (e Events) Mention(texts ...string) bool {
	return slices.ContainsFunc(e, func(event events.Event) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(event.Data, text) })
	})
}

// Numbered leaves out what a server sends to one connection alone and that shows in its ids: an event with
// no id, a heartbeat that repeats the id before it, and a greeting with the id of an event that is still to come.
func (e Events) Numbered() (numbered Events) {
	for _, event := range e {
		if event.ID == "" || len(numbered) > 0 && numbered.Cursor() == event.ID {
			continue
		}
		if len(numbered) > 0 && numbered[0].ID == event.ID && !sameEvent(numbered[0], event) {
			numbered = numbered[1:]
		}
		numbered = append(numbered, event)
	}
	return numbered
}

// Published is the session's own history, as two connections show it that were opened at different points in it.
// What only one of them got is its greeting, or has left the server's buffer. A greeting that both got alike is known
// from a third, resumed at the cursor: it is sent one with that very id, which names another event.
func Published(early, late, resumed Events, cursor string) Events {
	published := early.Numbered().Among(late)
	for _, greeting := range resumed {
		if greeting.ID == cursor && early.Numbered().Index(greeting) < 0 {
			published = slices.DeleteFunc(published, func(event events.Event) bool {
				greeting.ID = event.ID
				return sameEvent(event, greeting)
			})
		}
	}
	return published
}

// Reconnection is what a client got after it came back with a cursor.
type Reconnection struct {
	Cursor string
	// Got is all that arrived, and Refusal the answer if it was no stream.
	Got     Events
	Refusal string
	// Published is the session's history. Owed is the part of it that the client had not seen.
	Published, Owed Events
}

// ExactDelivery is the rule of finding 3.1. It passes over events that are no part of the session's history.
var ExactDelivery = Invariant[Reconnection]{
	Promise: "every event that the client has not seen arrives, once and in order",
	Violation: func(r Reconnection) string {
		got := r.Got.Among(r.Published)
		arrived := r.Owed.Among(got)
		missing, count := len(r.Owed)-len(arrived), fmt.Sprintf("%d of the %d arrived", len(arrived), len(r.Owed))
		switch {
		case r.Refusal != "":
			return "the cursor was refused: " + r.Refusal
		case got.Equal(r.Owed):
			return ""
		case missing > 0 && got.Equal(r.Owed[missing:]):
			return fmt.Sprintf("%s; the first %d were withheld from cursor %q", count, missing, r.Cursor)
		case missing > 0:
			return fmt.Sprintf("%s; %d were lost after cursor %q", count, missing, r.Cursor)
		case len(got) > len(r.Owed):
			return fmt.Sprintf("%s; %d were repeated after cursor %q", count, len(got)-len(r.Owed), r.Cursor)
		}
		return fmt.Sprintf("%s; they came out of order after cursor %q", count, r.Cursor)
	},
}
