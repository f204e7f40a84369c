package history

import (
	"slices"
	"strings"
)

// hearing is one client, and one text of the model's.
type hearing struct {
	client
	word
	// texts is all that the client has got, field by field.
	texts []string
	// later holds the session's texts after this one, and others the session's other clients.
	later  []word
	others []client
}

func (h hearing) own() bool { return h.client.session == h.word.session }
func (h hearing) got() bool { return holds(h.texts, h.Marker) }

// eachHearing judges each client against each text.
func eachHearing(judge func(hearing) []Case) func(Log) []Case {
	return func(log Log) (cases []Case) {
		words, clients := log.words(), log.clients()
		for _, c := range clients {
			texts := joined(c.connections...)
			others := slices.DeleteFunc(slices.Clone(clients), func(other client) bool { return other.session != c.session || other.name == c.name })
			for i, w := range words {
				later := slices.DeleteFunc(slices.Clone(words[i+1:]), func(other word) bool { return other.session != w.session })
				cases = append(cases, judge(hearing{c, w, texts, later, others})...)
			}
		}
		return cases
	}
}

// OwnSession is exercised by a client of one session, and a text of another.
var OwnSession = Rule{"delivery/own-session", "a client gets no other session's output", eachHearing(func(h hearing) []Case {
	if h.own() {
		return nil
	}
	return brokenIf(h.got(), "a client of session %s got what the model said in session %s", h.client.session, h.word.session)
})}

// Unchanged is exercised by each plain text that a client got.
var Unchanged = Rule{"delivery/unchanged", "a client gets the model's text as it was said", eachHearing(func(h hearing) []Case {
	return h.intact(h.Awkward == "")
})}

func (h hearing) intact(applies bool) []Case {
	if !applies || !h.own() || h.excused || !h.got() {
		return nil
	}
	return brokenIf(h.damaged(h.texts, len(h.Whole) <= long), "%s reached a client of session %s changed", h.Text, h.word.session)
}

// DeliveredOnce is exercised by each text that a client got.
var DeliveredOnce = Rule{"delivery/once", "a client gets each of the model's texts once", eachHearing(func(h hearing) []Case {
	if !h.own() || !h.got() {
		return nil
	}
	twice, cameLive := false, map[[3]string]bool{}
	for _, c := range h.connections {
		for i, e := range c.events {
			// An event with no id, or one that never came live, may be what each connection opens with.
			key := [3]string{e.ID, e.Name, e.Data}
			if e.ID != "" && strings.Contains(e.Data, h.Marker) {
				twice = twice || cameLive[key] || i > 0 && e.Name == c.events[i-1].Name && e.Data == c.events[i-1].Data
				cameLive[key] = cameLive[key] || c.opened < h.at
			}
		}
	}
	return brokenIf(twice, "client %s got one of the model's texts twice", h.name)
})}

// InOrder is exercised by two texts that a client got in one field. One field that has them in order is enough, since
// another may list the newest first.
var InOrder = Rule{"delivery/in-order", "a client gets the model's texts in the order in which they were said",
	eachHearing(func(h hearing) (cases []Case) {
		for _, later := range h.later {
			fields := slices.DeleteFunc(slices.Clone(h.texts), func(text string) bool {
				return !strings.Contains(text, h.Marker) || !strings.Contains(text, later.Marker)
			})
			ordered := slices.ContainsFunc(fields, func(text string) bool {
				return strings.Index(text, h.Marker) < strings.Index(text, later.Marker)
			})
			if h.own() && len(fields) > 0 {
				cases = append(cases, brokenIf(!ordered, "client %s got a text of the model's before an earlier one", h.name)...)
			}
		}
		return cases
	})}

// NothingLost is exercised by a client that had connected before a text, and got a later one.
var NothingLost = Rule{"delivery/nothing-lost",
	"a client that gets a text has got those before it, as far as the target still has them", eachHearing(func(h hearing) []Case {
		hasLater := func(texts []string) bool {
			return slices.ContainsFunc(h.later, func(later word) bool { return holds(texts, later.Marker) })
		}
		if !h.own() || h.connections[0].opened > h.at || len(h.Whole) > long || !hasLater(h.texts) {
			return nil
		}
		if h.got() {
			return []Case{{}}
		}
		if !h.excused && slices.ContainsFunc(h.connections, func(c connection) bool { return c.opened < h.at && hasLater(joined(c)) }) {
			return brokenIf(true, "client %s stayed connected and never got %s, though it got a later one", h.name, h.Text)
		}
		// The newest client shows what the target still replays.
		replayed := len(h.others) > 0 && slices.ContainsFunc(h.others[len(h.others)-1].connections, func(c connection) bool {
			return c.opened > h.at && c.events.Numbered().Mention(h.Marker)
		})
		return brokenIf(replayed, "client %s reconnected and never got %s, which a new client is still sent", h.name, h.Text)
	})}
