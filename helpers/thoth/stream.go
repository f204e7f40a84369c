package thoth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/thothcheck/thothcheck/helpers/events"
	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

// retry is how long a client that follows a session waits before it connects again.
const retry = 300 * time.Millisecond

// Stream is one client of a session's events.
type Stream struct {
	Name string
	// Took is how long the route took to answer TrySubscribe.
	Took time.Duration

	session *Session
	request *http.Request
	// follows has it come back with its cursor when a stream ends, as a browser does, until it is refused.
	follows bool
	stop    func()

	mu sync.Mutex
	connection
	events history.Events
	cursor string
	// resumed is open while the client is stalled, and otherwise nil.
	resumed chan struct{}
}

// connection is how a client has fared since it was last told to connect.
type connection struct {
	tried, open, dropped, ended bool
	refusal                     *Reply
	err                         error
}

func (s *Session) streamPath(ctx context.Context) string {
	return s.Op(op.Events).Request(ctx).URL.Path
}

func (s *Session) newStream(ctx context.Context, name, cursor string) *Stream {
	if name == "" {
		name = fmt.Sprint(s.app.clients.Add(1))
	}
	stream := &Stream{Name: name, session: s, request: s.Op(op.Events).Request(ctx), cursor: cursor, stop: func() {}}
	s.app.lease.OnClose(stream.Close)
	return stream
}

// Follow connects a client that comes back by itself, as a browser does. It does not wait for the route's answer.
func (s *Session) Follow(ctx context.Context, name string) *Stream {
	stream := s.newStream(ctx, name, "")
	stream.follows = true
	stream.Connect(ctx)
	return stream
}

// TrySubscribe connects once to the session's events, with a Last-Event-ID unless the cursor is empty.
func (s *Session) TrySubscribe(ctx context.Context, cursor string) *Stream {
	return s.newStream(ctx, "", cursor).await(ctx)
}

// Subscribe is TrySubscribe where the route must open a stream.
func (s *Session) Subscribe(ctx context.Context, cursor string) *Stream {
	stream := s.TrySubscribe(ctx, cursor)
	if refusal := stream.Refusal(); refusal != nil {
		refusal.Blame("the route opened no event stream")
	}
	return stream
}

// SubscribeWith connects as another client did, such as the target's own page.
func (s *Session) SubscribeWith(ctx context.Context, request *http.Request) *Stream {
	stream := s.newStream(ctx, "", request.Header.Get("Last-Event-ID"))
	stream.request = request
	return stream.await(ctx)
}

// await connects, and returns once the route has answered.
func (s *Stream) await(ctx context.Context) *Stream {
	app, began := s.session.app, time.Now()
	patience := app.lease.Patience
	limit := patience.Limit(app.Profile.Timeouts.Step.Duration, &patience.Answered)
	s.Connect(ctx)
	if !app.Within(ctx, limit, s.Tried) {
		patience.TimedOut()
		Prove(false, s.session.Op(op.Events).Key(), "%s sent no headers within %s", s.request.URL.RequestURI(), limit)
	}
	if state := s.state(); !state.open && !state.dropped && state.refusal == nil {
		raise(state.err)
	}
	s.Took = time.Since(began)
	return s
}

// Connect closes the client's stream if it has one, and connects with its cursor. It does not wait.
func (s *Stream) Connect(ctx context.Context) {
	s.Close()
	s.change(func() { s.connection = connection{} })
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	s.stop = func() {
		cancel()
		running.Wait()
	}
	running.Go(func() {
		defer s.change(func() { s.tried, s.ended = true, true })
		for s.read(ctx) && s.follows {
			select {
			case <-ctx.Done():
			case <-time.After(retry):
			}
		}
	})
}

// read reads one connection to its end, and reports whether a browser would make another.
func (s *Stream) read(ctx context.Context) bool {
	app, cursor := s.session.app, s.Cursor()
	sent := fmt.Sprintf("client %s subscribes to %s", s.Name, s.request.URL.RequestURI())
	if cursor != "" {
		sent += fmt.Sprintf(" after %q", cursor)
	}
	opened := func() {
		app.log(evidence.Client, sent)
		app.Record(history.Connected{Client: s.Name, Session: s.session.Name})
		s.change(func() { s.tried, s.open, s.err = true, true, nil })
	}
	cursor, err := events.Read(ctx, events.Request{URL: s.request.URL.String(), Header: s.request.Header, Cursor: cursor,
		OnOpen: opened, OnEvent: func(event events.Event) { s.hear(ctx, event) }})
	if refused, ok := errors.AsType[*events.Refused](err); ok {
		got := app.Trail.Clip(fmt.Sprint(refused.Status, " ", refused.ContentType, " ", refused.Body))
		reply := Reply{Status: refused.Status, Body: refused.Body, Sent: sent, Got: got, key: s.session.Op(op.Events).Key()}
		app.log(evidence.Client, reply.String())
		s.change(func() { s.refusal = &reply })
		return false
	}
	if !s.Open() {
		s.change(func() { s.tried, s.err = true, err })
		return ctx.Err() == nil
	}
	byTarget := ctx.Err() == nil
	app.Record(history.Disconnected{Client: s.Name, ByTarget: byTarget})
	s.change(func() {
		s.open = false
		// After a disconnect of ours, the stream's own cursor may be past events that were never handed over.
		if byTarget {
			s.dropped, s.cursor, s.err = true, cursor, err
			app.Trail.Saw("the stream of client %s ends", s.Name)
		}
	})
	return byTarget && !errors.Is(err, events.ErrTooLarge)
}

func (s *Stream) hear(ctx context.Context, event events.Event) {
	s.mu.Lock()
	resumed := s.resumed
	s.mu.Unlock()
	if resumed != nil {
		select {
		case <-resumed:
		case <-ctx.Done():
			return
		}
	}
	app, document := s.session.app, Document(event)
	received := history.Received{Client: s.Name, Event: event,
		Ends: jsonread.Holds(app.Profile.Events.RunEnd, document), Asks: jsonread.Holds(app.Profile.Events.Gate, document)}
	line := fmt.Sprintf("client %s gets event %q %s %.500s", s.Name, event.ID, event.Name, event.Data)
	if s.follows && (received.Ends || received.Asks || evidence.Nonces(line) != nil) {
		app.log(evidence.Client, line)
	} else {
		app.Trail.Routine(evidence.Backend, line)
	}
	app.Record(received)
	s.change(func() {
		s.events = append(s.events, event)
		if event.ID != "" {
			s.cursor = event.ID
		}
	})
}

func (s *Stream) change(edit func()) {
	s.mu.Lock()
	edit()
	s.mu.Unlock()
	s.session.app.lease.Journal.Wake()
}

func (s *Stream) state() connection {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.connection
}

// Close disconnects.
func (s *Stream) Close() { s.stop() }

// Cursor is the Last-Event-ID that the client would come back with.
func (s *Stream) Cursor() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.cursor
}

// Tried reports whether the client's attempt to connect has come to something.
func (s *Stream) Tried() bool { return s.state().tried }

// Open reports whether the client has a stream now.
func (s *Stream) Open() bool { return s.state().open }

// Dropped reports whether the target has closed a stream of the client's, or refused it one.
func (s *Stream) Dropped() bool { return s.state().dropped || s.Refusal() != nil }

// Refusal is the route's answer if that was no stream.
func (s *Stream) Refusal() *Reply { return s.state().refusal }

// Ended reports whether nothing more can arrive.
func (s *Stream) Ended() bool { return s.state().ended }

// All is everything that has arrived.
func (s *Stream) All() history.Events {
	if err := s.state().err; errors.Is(err, events.ErrTooLarge) {
		raise(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clip(s.events)
}

// Numbered is what has arrived with an id of its own. It raises a TargetError for a stream that broke off before
// any event, which must not pass for an empty one.
func (s *Stream) Numbered() history.Events {
	numbered := s.All().Numbered()
	if len(numbered) == 0 {
		s.ProveUnbroken()
	}
	return numbered
}

func (s *Stream) broken() bool {
	state := s.state()
	return state.dropped && state.err != nil
}

// ending says how the stream has ended, if it has, as the end of a sentence about it.
func (s *Stream) ending() string {
	switch {
	case s.broken():
		return ", which it broke off"
	case s.Ended():
		return ", which it closed"
	}
	return ""
}

// ProveUnbroken shows that the connection was not reset, so that what has not arrived was not sent.
func (s *Stream) ProveUnbroken() {
	ProveOfTarget(!s.broken(), "the target broke off the event stream instead of ending it, so what it would have sent is unknown")
}
