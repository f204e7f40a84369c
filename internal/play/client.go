package play

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/thothcheck/thothcheck/helpers/events"
	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
	"github.com/thothcheck/thothcheck/internal/promise"
	"github.com/thothcheck/thothcheck/internal/scenario"
)

// retry is how long a client waits before it connects again.
const retry = 300 * time.Millisecond

// heartbeat matches the events that a stream gets whatever happens.
var heartbeat = regexp.MustCompile(`(?i)\b(ping|heartbeat|keep.?alive|hello)\b`)

// client reads a session's events as a browser does: it comes back with its cursor when a stream ends, and stops when
// it is refused.
type client struct {
	player  *player
	session *session
	name    string
	// stop ends the present spell of connections, and is nil between spells. stalled is set while it does not read.
	stop    func()
	stalled bool

	mu          sync.Mutex
	connections []promise.Connection
	cursor      string
	shown       []events.Event
	tally
	// reading is closed unless the client is stalled.
	reading                  chan struct{}
	open, attempted, refused bool
	// closedBefore is closes at the start of the present spell.
	closedBefore int
}

// tally counts the events that end a run, the events but for heartbeats, and the streams that the target has ended.
type tally struct{ ends, events, closes int }

func (p *player) newClient(s *session, name string) *client {
	c := &client{player: p, session: s, name: name, reading: make(chan struct{})}
	close(c.reading)
	p.clients = append(p.clients, c)
	return c
}

func (p *player) client(name string) *client {
	if at := slices.IndexFunc(p.clients, func(c *client) bool { return c.name == name }); at >= 0 {
		return p.clients[at]
	}
	return nil
}

// listeners lists the session's clients that are connected, and read.
func (p *player) listeners(s *session) []*client {
	return slices.DeleteFunc(slices.Clone(p.clients), func(c *client) bool {
		return c.session != s || c.stalled || !locked(c, func() bool { return c.open })
	})
}

func (p *player) connection(s *session, step scenario.Step) *move {
	c := p.client(step.Client)
	if step.Verb == "subscribe" {
		c = p.newClient(s, step.Client)
	} else if c == nil {
		return nil
	}
	c.disconnect()
	if step.Verb == "disconnect" {
		return &move{begin: func() {}, over: func() bool { return true }}
	}
	// A target may send no headers until it has an event.
	began := time.Now()
	return &move{begin: c.connect, over: func() bool { return c.tried() || time.Since(began) > p.settle }}
}

func locked[T any](c *client, read func() T) T {
	c.mu.Lock()
	defer c.mu.Unlock()
	return read()
}

func (c *client) change(edit func()) {
	c.mu.Lock()
	edit()
	c.mu.Unlock()
	c.player.lease.Journal.Wake()
}

func (c *client) tried() bool  { return locked(c, func() bool { return c.attempted }) }
func (c *client) count() tally { return locked(c, func() tally { return c.tally }) }
func (c *client) dialogs() []events.Event {
	return locked(c, func() []events.Event { return slices.Clip(c.shown) })
}

// got reports whether an event's name or data holds the text, as it is or as JSON would spell it.
func (c *client) got(text string) bool {
	escaped := strings.TrimSuffix(strings.TrimPrefix(jsonread.JSON(text), `"`), `"`)
	return locked(c, func() bool {
		return slices.ContainsFunc(c.connections, func(connection promise.Connection) bool {
			return slices.ContainsFunc(connection.Events, func(e promise.Event) bool {
				return strings.Contains(e.Name, text) || strings.Contains(e.Data, text) || escaped != text && strings.Contains(e.Data, escaped)
			})
		})
	})
}

func (c *client) connect() {
	c.disconnect() // A client has one stream, also when two steps connect it together.
	p := c.player
	step, reached := p.subject(op.Events, c.session.values(nil))
	if c.change(func() { c.attempted, c.refused, c.closedBefore = !reached, !reached, c.closes }); !reached {
		return
	}
	request, _, err := p.lease.Request(p.ctx, step)
	raise(err)
	ctx, cancel := context.WithCancel(p.ctx)
	gone := make(chan struct{})
	c.stop = func() { cancel(); <-gone }
	p.background.Go(func() {
		defer close(gone)
		for c.follow(ctx, events.Request{URL: request.URL.String(), Header: request.Header}) {
			select {
			case <-ctx.Done():
			case <-time.After(retry):
			}
		}
	})
}

func (c *client) disconnect() {
	if c.stop != nil {
		c.stop()
		c.stop = nil
	}
}

// follow reads one connection to its end, and reports whether to make another.
func (c *client) follow(ctx context.Context, request events.Request) bool {
	trail := c.player.app.Trail
	c.change(func() {
		// It counts as opened only once its headers are in.
		request.Cursor, c.connections = c.cursor, append(c.connections, promise.Connection{Opened: 1 << 30})
	})
	request.OnEvent = func(event events.Event) { c.hear(ctx, event) }
	stream, err := events.Subscribe(ctx, request)
	if err != nil {
		_, refused := errors.AsType[*events.Refused](err)
		if refused {
			trail.Saw("client %s is refused: %v", c.name, err)
		}
		c.change(func() { c.attempted, c.refused, c.connections = true, refused, c.connections[:len(c.connections)-1] })
		return !refused && ctx.Err() == nil
	}
	trail.Saw("client %s connects to session %s with the cursor %q", c.name, c.session.name, request.Cursor)
	c.change(func() { c.open, c.attempted, c.connections[len(c.connections)-1].Opened = true, true, c.player.tick() })
	for changed := stream.Changed(); !stream.Ended(); changed = stream.Changed() {
		<-changed
	}
	if ctx.Err() == nil {
		trail.Saw("the stream of client %s ends", c.name)
	}
	c.change(func() {
		if c.open = false; ctx.Err() == nil {
			c.closes++
		}
		// After a disconnect, the stream's own cursor may be past events that were never handed over.
		if ctx.Err() == nil {
			c.cursor = stream.Cursor()
		}
	})
	return ctx.Err() == nil && !errors.Is(stream.Err(), events.ErrTooLarge)
}

func (c *client) hear(ctx context.Context, event events.Event) {
	select {
	case <-locked(c, func() chan struct{} { return c.reading }):
	case <-ctx.Done():
		return
	}
	bindings, document := c.player.app.Profile.Events, thoth.Document(event)
	ends, asks := jsonread.Holds(bindings.RunEnd, document), jsonread.Holds(bindings.Gate, document)
	telling := ends || asks
	for marker := range c.player.markers.Range {
		telling = telling || strings.Contains(event.Data, marker.(string))
	}
	if line := fmt.Sprintf("client %s gets event %q %s %.500s", c.name, event.ID, event.Name, event.Data); telling {
		c.player.app.Trail.Saw("%s", line)
	} else {
		c.player.app.Trail.Routine(evidence.Client, line)
	}
	c.change(func() {
		last := &c.connections[len(c.connections)-1]
		last.Events = append(last.Events, promise.Event{ID: event.ID, Name: event.Name, Data: event.Data})
		if event.ID != "" {
			c.cursor = event.ID
		}
		if len(event.Data) > 200 || !heartbeat.MatchString(event.Name+" "+event.Data) {
			c.events++
		}
		if ends {
			c.ends++
			c.player.Controls.runEnd.Store(true)
		}
		from := c.player.From
		if asks && (from == nil || !slices.Contains(from.shown, promise.Event{ID: event.ID, Data: event.Data})) {
			c.shown = append(c.shown, event)
		}
	})
}

func (c *client) stall(stalled bool) {
	if c.stalled == stalled {
		return
	}
	c.stalled = stalled
	c.change(func() {
		if stalled {
			c.reading = make(chan struct{})
		} else {
			close(c.reading)
		}
	})
}
