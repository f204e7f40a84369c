package history

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/events"
	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

// Events is what one connection was sent, in order.
type Events []events.Event

// sameEvent identifies an event by its id and its content, since ids may start again. A server may add to the content
// as it sends it, such as the time or a mark on a replay, and a word of the agent's then still tells which event it is.
func sameEvent(a, b events.Event) bool {
	if a.ID != b.ID || a.Name != b.Name {
		return false
	}
	if a.Data == b.Data {
		return true
	}
	if words := evidence.Nonces(a.Data); len(words) > 0 && slices.Equal(words, evidence.Nonces(b.Data)) {
		return true
	}
	first, second := jsonread.Loose(a.Data), jsonread.Loose(b.Data)
	return within(first, second) || within(second, first)
}

// within reports whether whole has every field of part, with the same value or with a time where part has one.
func within(part, whole any) bool {
	fields, isObject := part.(map[string]any)
	others, bothObjects := whole.(map[string]any)
	if !isObject || !bothObjects {
		first, second := jsonread.JSON(part), jsonread.JSON(whole)
		return first == second || timestamp.MatchString(first) && timestamp.MatchString(second)
	}
	for name, value := range fields {
		if other, there := others[name]; !there || !within(value, other) {
			return false
		}
	}
	return true
}

// timestamp matches a JSON value that is a time: in ISO 8601, or in seconds or finer units since 1970.
var timestamp = regexp.MustCompile(`^"\d{4}-\d\d-\d\d[T ][\d:.+Z-]+"$|^[12]\d{9}(\d{3}){0,3}(\.\d+)?$`)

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
			published = slices.DeleteFunc(published, func(event events.Event) bool { return sameEvent(unplaced(event), unplaced(greeting)) })
		}
	}
	return published
}

// placing matches the JSON values in which a greeting may tell a client where it stands: numbers and flags.
var placing = regexp.MustCompile(`":\s*(-?\d+|true|false|null)\b`)

// unplaced is a greeting without what it says of its own connection.
func unplaced(greeting events.Event) events.Event {
	data := strings.ReplaceAll(greeting.Data, jsonread.JSON(greeting.ID), "null")
	greeting.ID, greeting.Data = "", placing.ReplaceAllString(data, `":null`)
	return greeting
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
var ExactDelivery = Rule{"3.1/exact-delivery", "every event that the client has not seen arrives, once and in order",
	each(func(_ Log, r Reconnection) []Case {
		got := r.Got.Among(r.Published)
		arrived := r.Owed.Among(got)
		missing, count := len(r.Owed)-len(arrived), fmt.Sprintf("%d of the %d arrived", len(arrived), len(r.Owed))
		switch {
		case r.Refusal != "":
			return brokenIf(true, "the cursor was refused: %s", r.Refusal)
		case len(r.Owed) == 0 && len(got) == 0:
			return nil
		case missing > 0 && got.Equal(r.Owed[missing:]):
			return brokenIf(true, "%s; the first %d were withheld from cursor %q", count, missing, r.Cursor)
		case missing > 0:
			return brokenIf(true, "%s; %d were lost after cursor %q", count, missing, r.Cursor)
		case len(got) > len(r.Owed):
			return brokenIf(true, "%s; %d were repeated after cursor %q", count, len(got)-len(r.Owed), r.Cursor)
		}
		return brokenIf(!got.Equal(r.Owed), "%s; they came out of order after cursor %q", count, r.Cursor)
	})}
