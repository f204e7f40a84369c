package history

import (
	"maps"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/op"
)

// client is one reader of a session's events. Each connection but the first sent the cursor of the one before.
type client struct {
	name, session string
	connections   []connection
	open          bool
}

type connection struct {
	// opened is its place in the history.
	opened int
	events Events
}

// clients lists them in the order of their first connections.
func (l Log) clients() (all []client) {
	named := map[string]int{}
	for at, fact := range l {
		switch fact := fact.(type) {
		case Connected:
			if _, known := named[fact.Client]; !known {
				named[fact.Client] = len(all)
				all = append(all, client{name: fact.Client, session: fact.Session})
			}
			c := &all[named[fact.Client]]
			c.connections, c.open = append(c.connections, connection{opened: at}), true
		case Received:
			c := all[named[fact.Client]]
			last := &c.connections[len(c.connections)-1]
			last.events = append(last.events, fact.Event)
		case Disconnected:
			all[named[fact.Client]].open = false
		}
	}
	return all
}

// Listeners names the session's clients that are connected.
func (l Log) Listeners(session string) (names []string) {
	for _, c := range l.clients() {
		if c.open && c.session == session {
			names = append(names, c.name)
		}
	}
	return names
}

// joined puts the pieces of each field together, so that it does not matter how a target merges or splits deltas.
func joined(connections ...connection) (texts []string) {
	pieces := map[string][]string{}
	for _, connection := range connections {
		for _, event := range connection.events {
			eachText(event.Data, func(path, text string) { pieces[event.Name+path] = append(pieces[event.Name+path], text) })
		}
	}
	for _, field := range slices.Sorted(maps.Keys(pieces)) {
		texts = append(texts, strings.Join(pieces[field], ""))
	}
	return texts
}

// word is a text that the model said.
type word struct {
	Text
	session string
	at      int
	// excused is set if a fault, or the end of its session, may have kept it from being published.
	excused bool
}

func (l Log) words() (all []word) {
	for at, fact := range l {
		if turn, ok := fact.(Turn); ok && turn.Said.Marker != "" {
			excused := !l[:at].Calm() || !l[:at].Standing(turn.Session).Open() || l[at:].interrupts(turn)
			all = append(all, word{turn.Said, turn.Session, at, excused})
		}
	}
	return all
}

// interrupts reports whether something disturbed the session before any client got what the turn said.
func (l Log) interrupts(turn Turn) bool {
	for _, fact := range l {
		switch fact := fact.(type) {
		case Received:
			if strings.Contains(fact.Data, turn.Said.Marker) {
				return false
			}
		case Request:
			if fact.Session == turn.Session && slices.Contains([]op.Name{op.Finalize, op.Archive, op.Delete}, fact.Op) {
				return true
			}
		case Disturbance, Rewritten:
			return true
		}
	}
	return false
}
