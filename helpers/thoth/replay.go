package thoth

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/thothcheck/thothcheck/helpers/events"
	"github.com/thothcheck/thothcheck/helpers/history"
)

// maxReconnects is how often a client follows a server that closes its stream, as a browser would.
const maxReconnects = 3

// chatOn has the agent chat, and returns an event of that turn once the witness has it.
func (s *Session) chatOn(ctx context.Context, witness *Stream) events.Event {
	app, had := s.app, len(witness.Numbered())
	s.Chat(ctx)
	quoting := func() int {
		return slices.IndexFunc(witness.Numbered(), func(e events.Event) bool { return history.Events{e}.Mention(s.said[len(s.said)-1]) })
	}
	app.Settles(ctx, func() bool {
		return witness.Ended() || quoting() >= 0 || app.traits.hidesText.Load() && len(witness.Numbered()) > had
	})
	got := witness.Numbered()
	if at := quoting(); at >= 0 {
		return got[at]
	}
	ProveOfTarget(len(got) > had && !witness.Ended(), "the agent took a turn, and the target sent no event with an id on the session's stream%s", witness.ending())
	app.traits.hidesText.Store(!got.Mention(s.said...))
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
	for _, client := range clients {
		client() // One that has yet to connect does so now, while the buffer holds all that the last subscriber will get.
	}
	resumed, late := s.TrySubscribe(ctx, before.Cursor()), s.Subscribe(ctx, "")
	defer resumed.Close()
	defer late.Close()
	histories := s.catchUp(ctx, witness, append(slices.Clone(clients), s.follow(ctx, late))...)
	published := history.Published(histories[0], histories[len(histories)-1], resumed.All(), before.Cursor())
	ProveOfTarget(len(published.Among(before[1:])) > 0, "the target replays nothing to a new subscriber of an open session%s", late.ending())
	s.app.Trail.Saw("the session's history is %s", published.Span())
	for i := range clients {
		compared = append(compared, history.Reconnection{Got: histories[i+1], Published: published, Owed: published})
	}
	return compared
}

// follow returns a client's events so far, reconnecting if the server has closed its stream.
func (s *Session) follow(ctx context.Context, stream *Stream) func() history.Events {
	var earlier history.Events
	reconnects := 0
	return func() history.Events {
		if stream.Refusal == nil && stream.Ended() && reconnects < maxReconnects {
			earlier, reconnects = append(earlier, stream.All()...), reconnects+1
			stream = s.TrySubscribe(ctx, stream.stream.Cursor())
		}
		return slices.Concat(earlier, stream.All())
	}
}

// Reconnect connects a client with each cursor, and is otherwise Compare.
func (s *Session) Reconnect(ctx context.Context, witness *Stream, cursors ...string) []history.Reconnection {
	streams, clients := make([]*Stream, len(cursors)), make([]func() history.Events, len(cursors))
	for i, cursor := range cursors {
		streams[i] = s.TrySubscribe(ctx, cursor)
		clients[i] = s.follow(ctx, streams[i])
	}
	compared := s.Compare(ctx, witness, clients...)
	for i, stream := range streams {
		if compared[i].Cursor = cursors[i]; stream.Refusal != nil {
			compared[i].Refusal = stream.Refusal.String()
		}
		s.app.Trail.Saw("of those, the client with the cursor %q was sent %s", cursors[i], compared[i].Got.Among(compared[i].Published).Span())
		stream.Close()
	}
	return compared
}

// Client is a subscriber that saw some events, and was away while the target may have forgotten them.
type Client struct {
	session *Session
	seen    history.Events
	// kept is set when the target still has what the client saw, and so need not send it again.
	kept bool
}

// ClientThatSaw returns such a client. It must be called before the session publishes again.
func (s *Session) ClientThatSaw(ctx context.Context, seen history.Events) *Client {
	client := &Client{session: s, seen: seen}
	// Events that quote the agent cannot come about twice. Others can, so only a look now tells old from new.
	if !seen.Mention(s.said...) {
		look := s.TrySubscribe(ctx, "")
		s.app.Quiet(ctx, look.Took)
		look.Close()
		client.kept = history.Events(look.All()).Index(seen[len(seen)-1]) >= 0
	}
	return client
}

// Reconnect comes back with the client's cursor.
func (c *Client) Reconnect(ctx context.Context, witness *Stream) history.Reconnection {
	return c.Owed(c.session.Reconnect(ctx, witness, c.seen.Cursor())[0])
}

// ReconnectNow comes back with the client's cursor, and returns a function for Compare. If the route has no stream
// for the session yet, the client comes back when that function is first called.
func (c *Client) ReconnectNow(ctx context.Context) func() history.Events {
	stream := c.session.TrySubscribe(ctx, c.seen.Cursor())
	follow := sync.OnceValue(func() func() history.Events {
		if stream.Refusal != nil {
			stream = c.session.TrySubscribe(ctx, c.seen.Cursor())
		}
		return c.session.follow(ctx, stream)
	})
	return func() history.Events { return follow()() }
}

// Owed narrows what a reconnection is owed to the events that are new to this client.
func (c *Client) Owed(r history.Reconnection) history.Reconnection {
	if r.Cursor = c.seen.Cursor(); c.kept || r.Published.Among(c.seen).Mention(c.session.said...) {
		r.Owed = r.Published.After(c.seen[len(c.seen)-1])
	}
	return r
}
