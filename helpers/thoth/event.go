package thoth

import (
	"context"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/events"
	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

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
	return len(history.Select(a.seen(), func(r history.Received) bool { return r.Client == stream.Name && r.Ends }))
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
		a.blameEvent("events.run_end",
			"this run ended with another event than the one before; if that ends a run too, add it to the condition", last)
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
	activity := func() int { return len(app.seen()) }
	app.settlesOrStills(ctx, activity, func() bool { return stream.Ended() || app.RunEnds(stream) > 0 })
	if app.RunEnds(stream) == 0 {
		all := stream.All()
		ProveOfTarget(len(all) > had && !stream.broken(),
			"the run ended, and the target sent nothing more on the session's event stream%s", stream.ending())
		app.blameEvent("events.run_end", "the run ended, but no event met the condition; the last one was", all[len(all)-1])
	}
}
