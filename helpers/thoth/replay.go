package thoth

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/helpers/events"
	"github.com/thothcheck/thothcheck/helpers/history"
)

// chatOn has the agent chat, and returns an event of that turn once the witness has it.
func (s *Session) chatOn(ctx context.Context, witness *Stream) events.Event {
	app, had := s.app, len(witness.Numbered())
	word := s.Chat(ctx)
	quoting := func() int {
		return slices.IndexFunc(witness.Numbered(), func(e events.Event) bool { return strings.Contains(e.Data, word) })
	}
	app.Settles(ctx, func() bool {
		return witness.Ended() || quoting() >= 0 || app.lease.Traits.HidesText.Load() && len(witness.Numbered()) > had
	})
	got := witness.Numbered()
	if at := quoting(); at >= 0 {
		return got[at]
	}
	ProveOfTarget(len(got) > had && !witness.Ended(),
		"the agent took a turn, and the target sent no event with an id on the session's stream%s", witness.ending())
	app.lease.Traits.HidesText.Store(!got.Mention(s.Said()...))
	return got[len(got)-1]
}

// Publish has the agent chat until a new subscriber holds at least that many events, and returns that subscriber.
// It is the witness to what the session publishes from then on.
func (s *Session) Publish(ctx context.Context, count int) *Stream {
	s.Chat(ctx)
	witness := s.Subscribe(ctx, "")
	for chatted := false; !chatted || len(witness.Numbered()) < count; chatted = true {
		s.chatOn(ctx, witness)
	}
	return witness
}

// Replay shows that a new subscriber is replayed the session's history. It returns that history, and how long it took to come.
func (s *Session) Replay(ctx context.Context, witness *Stream) (published history.Events, took time.Duration) {
	cursor := witness.Numbered().Cursor()
	resumed := s.TrySubscribe(ctx, cursor)
	defer resumed.Close()
	last := s.chatOn(ctx, witness)
	began, late := time.Now(), s.Subscribe(ctx, "")
	defer late.Close()
	s.app.Settles(ctx, func() bool { return late.Ended() || late.Numbered().Index(last) >= 0 })
	ProveOfTarget(late.Numbered().Index(last) >= 0, "the target replays nothing to a new subscriber of an open session%s", late.ending())
	return history.Published(witness.Numbered(), late.All(), resumed.All(), cursor), time.Since(began)
}

// catchUp publishes once more, and waits for each client to get as far as the witness, which shows that
// nothing earlier is still on its way. It returns their histories up to that point, the witness's first.
func (s *Session) catchUp(ctx context.Context, witness *Stream, clients ...func() history.Events) (histories []history.Events) {
	last := s.chatOn(ctx, witness)
	s.app.Settles(ctx, func() bool {
		level := true
		histories = nil
		for _, client := range append([]func() history.Events{witness.Numbered}, clients...) {
			got := client()
			if end := got.Index(last); end >= 0 {
				got = got[:end+1]
			} else {
				level = false
			}
			histories = append(histories, got)
		}
		return level
	})
	return histories
}

// Compare publishes once more, and returns what each client has got by then, beside the session's history: what the
// witness has, and a subscriber that connects after the clients is replayed. Each client is owed all of it.
func (s *Session) Compare(ctx context.Context, witness *Stream, clients ...func() history.Events) (compared []history.Reconnection) {
	before := witness.Numbered()
	resumed, late := s.TrySubscribe(ctx, before.Cursor()), s.comeBack(ctx, "")
	defer resumed.Close()
	defer late.Close()
	if refusal := late.Refusal(); refusal != nil {
		refusal.Blame("the route opened no event stream")
	}
	histories := s.catchUp(ctx, witness, append(slices.Clone(clients), late.All)...)
	published := history.Published(histories[0], histories[len(histories)-1], resumed.All(), before.Cursor())
	ProveOfTarget(len(published.Among(before[1:])) > 0, "the target replays nothing to a new subscriber of an open session%s", late.ending())
	s.app.Trail.Saw("the session's history is %s", published.Span())
	for i := range clients {
		compared = append(compared, history.Reconnection{Got: histories[i+1], Published: published, Owed: published})
	}
	return compared
}

// comeBack connects a client with the cursor, which reconnects if the target closes its stream.
func (s *Session) comeBack(ctx context.Context, cursor string) *Stream {
	stream := s.newStream(ctx, "", cursor)
	stream.follows = true
	return stream.await(ctx)
}

// Reconnect connects a client with each cursor, and records what it gets. One whose cursor is the id of a seen event is
// owed what followed that, and any other the whole history.
func (s *Session) Reconnect(ctx context.Context, witness *Stream, seen history.Events, cursors ...string) {
	streams, clients := make([]*Stream, len(cursors)), make([]func() history.Events, len(cursors))
	for i, cursor := range cursors {
		streams[i] = s.comeBack(ctx, cursor)
		clients[i] = streams[i].All
	}
	for i, compared := range s.Compare(ctx, witness, clients...) {
		if at := slices.IndexFunc(seen, func(e events.Event) bool { return e.ID == cursors[i] }); at >= 0 {
			compared.Owed = compared.Published.After(seen[at])
		}
		streams[i].record(compared, cursors[i])
	}
}

// record closes the stream of a client that came back with the cursor, and records what it got.
func (s *Stream) record(r history.Reconnection, cursor string) {
	s.Close()
	if refusal := s.Refusal(); refusal != nil {
		r.Refusal = refusal.String()
	}
	r.Cursor = cursor
	s.session.app.Trail.Saw("of those, the client with the cursor %q was sent %s", cursor, r.Got.Among(r.Published).Span())
	s.session.app.Record(r)
}

// Absence is a client that has seen some of a session's events, and is away while the target may forget them.
type Absence struct {
	// Seen is what the client has, and Witness a subscriber to what the session publishes.
	Seen    history.Events
	Witness *Stream

	session *Session
	// kept is set when the target still has what the client saw, and so need not send it again.
	kept bool
	// early is the same client, come back before the session published again.
	early *Stream
}

// AwayAfter returns a client that has seen what the witness has.
func (s *Session) AwayAfter(witness *Stream) *Absence {
	return &Absence{session: s, Seen: witness.Numbered(), Witness: witness}
}

// ComeBackEarly has a twin of the client reconnect now, before the session publishes again.
func (a *Absence) ComeBackEarly(ctx context.Context) {
	a.early = a.session.comeBack(ctx, a.Seen.Cursor())
}

// Outrun has the session publish more events than the client has seen, so that its cursor could be taken for a new id.
func (a *Absence) Outrun(ctx context.Context) {
	s := a.session
	// Events that quote the agent cannot come about twice. Others can, so only a look now tells old from new.
	if !a.Seen.Mention(s.Said()...) {
		look := s.TrySubscribe(ctx, "")
		s.app.Quiet(ctx, look.Took)
		look.Close()
		a.kept = look.All().Index(a.Seen[len(a.Seen)-1]) >= 0
	}
	s.Wake(ctx)
	a.Witness = s.Publish(ctx, len(a.Seen)+1)
}

// ComeBack reconnects with the client's cursor, and records what it and its early twin get.
func (a *Absence) ComeBack(ctx context.Context) {
	cursor := a.Seen.Cursor()
	streams := []*Stream{a.session.comeBack(ctx, cursor)}
	clients := []func() history.Events{streams[0].All}
	// The route need not have had a stream for the session that early.
	if a.early != nil && a.early.Refusal() == nil {
		streams, clients = append(streams, a.early), append(clients, a.early.All)
	}
	for i, compared := range a.session.Compare(ctx, a.Witness, clients...) {
		streams[i].record(a.owed(compared), cursor)
	}
}

// ComeBackWith reconnects with a cursor that stands for the client's own, and records what it gets.
func (a *Absence) ComeBackWith(ctx context.Context, cursor string) {
	stream := a.session.comeBack(ctx, cursor)
	stream.record(a.CameBack(ctx, stream.All), cursor)
}

// CameBack is for a client that has reconnected by itself, such as a browser. It compares what that gets.
func (a *Absence) CameBack(ctx context.Context, got func() history.Events) history.Reconnection {
	return a.owed(a.session.Compare(ctx, a.Witness, got)[0])
}

// owed narrows what a reconnection is owed to the events that are new to this client.
func (a *Absence) owed(r history.Reconnection) history.Reconnection {
	r.Cursor = a.Seen.Cursor()
	if a.kept || r.Published.Among(a.Seen).Mention(a.session.Said()...) {
		r.Owed = r.Published.After(a.Seen[len(a.Seen)-1])
	}
	return r
}
