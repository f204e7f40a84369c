package thoth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/helpers/events"
	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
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

func (s *Session) streamPath(ctx context.Context) string {
	return s.Op(op.Events).Request(ctx).URL.Path
}

// TrySubscribe connects to the session's events, with a Last-Event-ID unless the cursor is empty.
func (s *Session) TrySubscribe(ctx context.Context, cursor string) *Stream {
	request := s.Op(op.Events).Request(ctx)
	if cursor != "" {
		request.Header.Set("Last-Event-ID", cursor)
	}
	return s.SubscribeWith(ctx, request)
}

// SubscribeWith connects as another client did, such as the target's own page.
func (s *Session) SubscribeWith(ctx context.Context, request *http.Request) *Stream {
	app, key, cursor := s.app, s.Op(op.Events).Key(), request.Header.Get("Last-Event-ID")
	s.subscribers++
	who := fmt.Sprint("client ", s.subscribers)
	sent := who + " subscribes to " + request.URL.RequestURI()
	if cursor != "" {
		sent += fmt.Sprintf(" after %q", cursor)
	}
	app.log(evidence.Client, sent)
	ctx, cancel := context.WithCancel(ctx)
	app.lease.OnClose(cancel)
	patience := app.lease.Patience
	began, limit := time.Now(), patience.Limit(app.Profile.Timeouts.Step.Duration, &patience.Answered)
	timer := time.AfterFunc(limit, cancel)
	stream, err := events.Subscribe(ctx, events.Request{
		URL: request.URL.String(), Header: request.Header, Cursor: cursor,
		OnEvent: func(event events.Event) {
			app.Trail.Routine(evidence.Backend, fmt.Sprintf("%s gets event %q %s %s", who, event.ID, event.Name, event.Data))
		},
	})
	if !timer.Stop() {
		patience.TimedOut()
		Prove(false, key, "%s: no headers came within %s", sent, limit)
	}
	if refused, ok := errors.AsType[*events.Refused](err); ok {
		got := app.Trail.Clip(fmt.Sprint(refused.Status, " ", refused.ContentType, " ", refused.Body))
		reply := Reply{Status: refused.Status, Body: refused.Body, Sent: sent, Got: got, key: key}
		app.log(evidence.Client, reply.String())
		return &Stream{Refusal: &reply, Took: time.Since(began)}
	}
	app.lease.OnClose(must(stream, err).Close)
	go func() {
		for changed := stream.Changed(); !stream.Ended(); changed = stream.Changed() {
			app.lease.Journal.Wake()
			<-changed
		}
		app.lease.Journal.Wake()
	}()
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

// Numbered is what has arrived with an id of its own. It raises a TargetError for a stream that broke off before
// any event, which must not pass for an empty one.
func (s *Stream) Numbered() history.Events {
	numbered := history.Events(s.All()).Numbered()
	if len(numbered) == 0 {
		s.ProveUnbroken()
	}
	return numbered
}

// Ended reports whether nothing more can arrive.
func (s *Stream) Ended() bool {
	return s.stream == nil || s.stream.Ended()
}

func (s *Stream) broken() bool {
	return s.stream != nil && s.stream.Err() != nil && !errors.Is(s.stream.Err(), context.Canceled)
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

func (a *App) blameEvent(key, problem string, event events.Event) {
	body := jsonread.JSON(Document(event))
	panic(&BindingError{Key: key, Problem: problem, Reply: &Reply{Body: body, Sent: "the event stream", Got: a.Trail.Clip(body)}})
}

// RunEnds counts the events on the stream that end an agent's run.
func (a *App) RunEnds(stream *Stream) int {
	return len(slices.DeleteFunc(stream.All(), func(event events.Event) bool { return !jsonread.Holds(a.Profile.Events.RunEnd, Document(event)) }))
}

// ProveNoOtherEnd is for a run whose end has not shown on the stream. If the last event is of a kind that is not among
// the earlier ones, it may be an end that the profile does not know.
func (a *App) ProveNoOtherEnd(stream *Stream, earlier history.Events) {
	all := stream.Numbered()
	if len(all) <= len(earlier) {
		return
	}
	last := all[len(all)-1]
	alike := func(e events.Event) bool { return e.Name == last.Name && (e.Name != "message" || e.Data == last.Data) }
	if !slices.ContainsFunc(earlier, alike) {
		a.blameEvent("events.run_end", "this run ended with another event than the one before; if that ends a run too, add it to the condition", last)
	}
}

// Discloses reports whether the event holds the text anywhere but where events.may_cross allows it.
func (a *App) Discloses(event events.Event, text string) bool {
	document := Document(event)
	count := strings.Count(jsonread.JSON(document), text)
	for _, path := range a.Profile.Events.MayCross {
		allowed, _ := jsonread.Read(path, document) // Most events have nothing there.
		count -= strings.Count(jsonread.JSON(allowed), text)
	}
	return count > 0
}

// EndRunOn ends the agent's run, and proves that the stream shows it.
func (s *Session) EndRunOn(ctx context.Context, stream *Stream) {
	app := s.app
	before, had := app.RunEnds(stream), len(stream.All())
	Prove(before == 0, "events.run_end", "%d events met the condition for a run's end before the run had ended", before)
	s.EndRun(ctx)
	activity := func() int { return len(stream.All()) + len(Mark{app: app}.arrived()) }
	if app.settlesOrStills(ctx, activity, func() bool { return stream.Ended() || app.RunEnds(stream) > 0 }); app.RunEnds(stream) == 0 {
		all := stream.All()
		ProveOfTarget(len(all) > had && !stream.broken(), "the run ended, and the target sent nothing more on the session's event stream%s", stream.ending())
		app.blameEvent("events.run_end", "the run ended, but no event met the condition; the last one was", all[len(all)-1])
	}
}
