package thoth

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/helpers/events"
	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

// Stream is one connection to a session's event stream.
type Stream struct {
	// Refusal is set, and nothing ever arrives, when the route did not open a stream.
	Refusal *Reply
	// Took is how long the route took to answer.
	Took time.Duration

	stream *events.Stream
}

// TrySubscribe connects to the session's events, with a Last-Event-ID unless the cursor is empty.
func (s *Session) TrySubscribe(ctx context.Context, cursor string) *Stream {
	app := s.app
	request := app.RequestOf(ctx, "events", s.Values(nil))
	s.subscribers++
	who := fmt.Sprint("client ", s.subscribers)
	sent := who + " subscribes to " + request.URL.RequestURI()
	if cursor != "" {
		sent += fmt.Sprintf(" after %q", cursor)
	}
	app.log(evidence.Client, sent)
	ctx, cancel := context.WithCancel(ctx)
	app.onClose(cancel)
	began, limit := time.Now(), app.patience(&app.pool.answered)
	timer := time.AfterFunc(limit, cancel)
	stream, err := events.Subscribe(ctx, events.Request{
		URL: request.URL.String(), Header: request.Header, Cursor: cursor,
		OnEvent: func(event events.Event) {
			app.log(evidence.Backend, fmt.Sprintf("%s gets event %q %s %s", who, event.ID, event.Name, event.Data))
			app.journal.wake()
		},
	})
	Prove(app.inTime(timer.Stop()), app.Key("events"), "%s: no headers came within %s", sent, limit)
	if refused, ok := errors.AsType[*events.Refused](err); ok {
		got := app.Trail.Clip(fmt.Sprint(refused.Status, " ", refused.ContentType, " ", refused.Body))
		reply := Reply{Status: refused.Status, Body: refused.Body, Sent: sent, Got: got, key: app.Key("events")}
		app.log(evidence.Client, reply.String())
		return &Stream{Refusal: &reply, Took: time.Since(began)}
	}
	app.onClose(must(stream, err).Close)
	return &Stream{stream: stream, Took: time.Since(began)}
}

// Subscribe is TrySubscribe where the route must open a stream.
func (s *Session) Subscribe(ctx context.Context, cursor string) *Stream {
	stream := s.TrySubscribe(ctx, cursor)
	if stream.Refusal != nil {
		stream.Refusal.Blame("the route opened no event stream")
	}
	return stream
}

// All is everything that has arrived.
func (s *Stream) All() []events.Event {
	if s.stream == nil {
		return nil
	}
	if err := s.stream.Err(); errors.Is(err, events.ErrTooLarge) {
		raise(err)
	}
	return s.stream.Events()
}

// Events is what has arrived with an id. Greetings and heartbeats have none, and are no part of a history.
func (s *Stream) Events() History {
	return slices.DeleteFunc(s.All(), func(event events.Event) bool { return event.ID == "" })
}

// Ended reports whether nothing more can arrive.
func (s *Stream) Ended() bool {
	return s.stream == nil || s.stream.Ended()
}

// Close disconnects.
func (s *Stream) Close() {
	if s.stream != nil {
		s.stream.Close()
	}
}

// Document is an event as the profile's paths and conditions see it.
func Document(event events.Event) any {
	return map[string]any{"event": event.Name, "id": event.ID, "data": jsonread.Loose(event.Data)}
}

// RunEnds counts the events on the stream that end an agent's run.
func (a *App) RunEnds(stream *Stream) (count int) {
	for _, event := range stream.All() {
		if jsonread.Holds(a.Profile.Events.RunEnd, Document(event)) {
			count++
		}
	}
	return count
}

// EndRunOn ends the agent's run, and proves that the stream shows it.
func (s *Session) EndRunOn(ctx context.Context, stream *Stream) {
	app := s.app
	before := app.RunEnds(stream)
	Prove(before == 0, "events.run_end", "%d events met the condition for a run's end before the run had ended", before)
	s.EndRun(ctx)
	if !app.Settles(ctx, func() bool { return app.RunEnds(stream) > 0 }) {
		var last any
		for _, event := range stream.All() {
			last = Document(event)
		}
		reply := eventReply(app, last)
		panic(&BindingError{Key: "events.run_end", Problem: "the run ended, but no event met the condition; the last one was", Reply: &reply})
	}
}

// History is events in the order of their arrival.
type History []events.Event

func sameEvent(a, b events.Event) bool {
	return a.ID == b.ID && a.Data == b.Data
}

// Index is the last position of the event, or -1.
func (h History) Index(event events.Event) int {
	for i, other := range slices.Backward(h) {
		if sameEvent(event, other) {
			return i
		}
	}
	return -1
}

// Equal reports whether both hold the same events in the same order.
func (h History) Equal(other History) bool {
	return slices.EqualFunc(h, other, sameEvent)
}

// Among is those of its events that the other history holds too.
func (h History) Among(other History) History {
	held := make(map[[2]string]bool, len(other))
	for _, event := range other {
		held[[2]string{event.ID, event.Data}] = true
	}
	return slices.DeleteFunc(slices.Clone(h), func(event events.Event) bool { return !held[[2]string{event.ID, event.Data}] })
}

// Cursor is the id of the last event.
func (h History) Cursor() string {
	return h[len(h)-1].ID
}

// Quotes reports whether the history holds something that the session's agent said, and so cannot
// have come about twice.
func (s *Session) Quotes(history History) bool {
	return slices.ContainsFunc(history, func(event events.Event) bool {
		return slices.ContainsFunc(s.said, func(word string) bool { return strings.Contains(event.Data, word) })
	})
}

// Publish has the agent chat until a new subscriber holds at least that many events, and returns that
// subscriber. It connects after the first chat, which proves that the route replays.
func (s *Session) Publish(ctx context.Context, count int) *Stream {
	s.Chat(ctx)
	witness := s.Subscribe(ctx, "")
	grown := func(from int) bool { return s.app.Settles(ctx, func() bool { return len(witness.Events()) > from }) }
	Prove(grown(0), s.app.Key("events"), "a new subscriber is replayed no event with an id")
	for chatted := false; !chatted || len(witness.Events()) < count; chatted = true {
		had := len(witness.Events())
		s.Chat(ctx)
		Prove(grown(had), s.app.Key("events"), "the agent's turn published no event with an id")
	}
	return witness
}

// CatchUp publishes once more, and waits for each client to get as far as the witness, which shows that
// nothing earlier is still on its way. It returns their histories up to that point, the witness's first.
func (s *Session) CatchUp(ctx context.Context, witness *Stream, clients ...func() History) []History {
	had := len(witness.Events())
	s.Chat(ctx)
	Prove(s.app.Settles(ctx, func() bool { return len(witness.Events()) > had }), s.app.Key("events"), "the agent's turn published no event with an id")
	var histories []History
	s.app.Settles(ctx, func() bool {
		whole, level := witness.Events(), true
		histories = []History{whole}
		for _, client := range clients {
			history := client()
			if end := history.Index(whole[len(whole)-1]); end >= 0 {
				history = history[:end+1]
			} else {
				level = false
			}
			histories = append(histories, history)
		}
		return level
	})
	return histories
}
