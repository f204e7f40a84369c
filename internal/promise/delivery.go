package promise

import (
	"maps"
	"slices"
	"strings"
)

var delivery = []Rule{
	rule("own-session", "a client gets no other session's output", func(h History) string {
		return first(readers(h), func(r reader) string {
			return first(h.Words, func(w Word) string {
				return when(w.Session != r.Session && holds(r.texts, w.Marker), "a client of session %s got what the model said in session %s", r.Session, w.Session)
			})
		})
	}),
	rule("unchanged", "a client gets the model's text as it was said", func(h History) string {
		return eachWord(h, func(r reader, w Word) string {
			if w.Awkward != "" {
				return ""
			}
			return r.changed(w)
		})
	}),
	rule("once", "a client gets each of the model's texts once", func(h History) string {
		return eachWord(h, func(r reader, w Word) string {
			seen := map[Event]bool{}
			return first(r.Connections, func(c Connection) string {
				var previous Event
				return first(c.Events, func(e Event) string {
					// An event with no id, or one that never came live, may be what each connection opens with.
					twice := e.ID != "" && strings.Contains(e.Data, w.Marker) && (seen[e] || e.Name == previous.Name && e.Data == previous.Data)
					seen[e], previous = seen[e] || c.Opened < w.At, e
					return when(twice, "client %s got one of the model's texts twice", r.Name)
				})
			})
		})
	}),
	rule("in-order", "a client gets the model's texts in the order in which they were said", func(h History) string {
		return eachWord(h, func(r reader, w Word) string {
			return first(h.after(w), func(later Word) string {
				// One field that has them in order is enough: another may list the newest first.
				both := slices.DeleteFunc(slices.Clone(r.texts), func(text string) bool {
					return !strings.Contains(text, w.Marker) || !strings.Contains(text, later.Marker)
				})
				ordered := slices.ContainsFunc(both, func(text string) bool { return strings.Index(text, w.Marker) < strings.Index(text, later.Marker) })
				return when(len(both) > 0 && !ordered, "client %s got a text of the model's before an earlier one", r.Name)
			})
		})
	}),
	rule("nothing-lost", "a client that gets a text has got those before it, as far as the target still has them", func(h History) string {
		all := readers(h)
		return eachWord(h, func(r reader, w Word) string {
			if r.New || len(r.Connections) == 0 || r.Connections[0].Opened > w.At || len(w.Whole) > long || holds(r.texts, w.Marker) {
				return ""
			}
			gotLater := func(texts []string) bool {
				return slices.ContainsFunc(h.after(w), func(later Word) bool { return holds(texts, later.Marker) })
			}
			if !w.Disturbed && slices.ContainsFunc(r.Connections, func(c Connection) bool { return c.Opened < w.At && gotLater(joined(c)) }) {
				return "client " + r.Name + " stayed connected and never got " + w.String() + ", though it got a later one"
			}
			replayed := slices.ContainsFunc(all, func(other reader) bool {
				return other.New && slices.ContainsFunc(other.Connections, func(c Connection) bool {
					return slices.ContainsFunc(c.Events, func(e Event) bool { return e.ID != "" && strings.Contains(e.Data, w.Marker) })
				})
			})
			return when(replayed && gotLater(r.texts), "client %s reconnected and never got %s, which a new client is still sent", r.Name, w)
		})
	}),
}

// reader is a client, and all that it has got in each field of each kind of event.
type reader struct {
	Client
	texts []string
}

func readers(h History) (all []reader) {
	for _, client := range h.Clients {
		all = append(all, reader{client, joined(client.Connections...)})
	}
	return all
}

// joined puts the pieces of each field together, so that it does not matter how a target merges or splits deltas.
func joined(connections ...Connection) []string {
	texts := map[string]string{}
	for _, connection := range connections {
		for _, event := range connection.Events {
			eachText(event.Data, func(path, text string) { texts[event.Name+path] += text })
		}
	}
	return slices.Collect(maps.Values(texts))
}

// eachWord judges each client against each word of its session.
func eachWord(h History, violation func(reader, Word) string) string {
	return first(readers(h), func(r reader) string {
		return first(h.Words, func(w Word) string {
			if w.Session != r.Session {
				return ""
			}
			return violation(r, w)
		})
	})
}

func (h History) after(w Word) []Word {
	return slices.DeleteFunc(slices.Clone(h.Words), func(other Word) bool { return other.Session != w.Session || other.At <= w.At })
}

func (r reader) changed(w Word) string {
	return when(!w.Disturbed && w.damaged(r.texts, len(w.Whole) <= long), "%s reached a client of session %s changed", w, w.Session)
}
