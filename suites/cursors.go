package suites

import (
	"context"
	"fmt"

	. "github.com/onsi/gomega"

	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// oldCursor is a client that saw some events and was away while the hub forgot them, for 3.1 and 3.2.
type oldCursor struct {
	app     *thoth.App
	session *thoth.Session
	seen    thoth.History
	// kept is set when the hub still has what the client saw, and so need not send it again.
	kept bool
}

// replayed is what a new subscriber gets within a quiet window.
func replayed(ctx context.Context, app *thoth.App, session *thoth.Session) (thoth.History, *thoth.Reply) {
	stream := session.TrySubscribe(ctx, "")
	defer stream.Close()
	app.Quiet(ctx, stream.Took)
	return stream.Events(), stream.Refusal
}

// awayFrom notes what the hub has kept of the events. It is called before the session publishes again.
func awayFrom(ctx context.Context, app *thoth.App, session *thoth.Session, seen thoth.History) *oldCursor {
	still, _ := replayed(ctx, app, session)
	return &oldCursor{app, session, seen, len(still.Among(seen)) == len(seen)}
}

// outrun publishes more events than the client has seen, so that their ids could collide with its cursor.
func (c *oldCursor) outrun(ctx context.Context) (witness *thoth.Stream) {
	Given(fmt.Sprintf("the session then publishes more than %d events", len(c.seen)), func() {
		witness = c.session.Publish(ctx, len(c.seen)+1)
		c.kept = c.kept || c.session.Quotes(witness.Events().Among(c.seen))
	})
	return witness
}

// expectNothingHidden reconnects with the old cursor, and expects exactly the events that are new to it.
func (c *oldCursor) expectNothingHidden(ctx context.Context, since string) {
	witness := c.outrun(ctx)
	var client *thoth.Stream
	When(fmt.Sprintf("the client reconnects with its cursor %q", c.seen.Cursor()), func() {
		client = c.session.TrySubscribe(ctx, c.seen.Cursor())
	})
	histories := c.session.CatchUp(ctx, witness, client.Events)
	expectEvents(client.Refusal, histories[1], c.news(histories[0]), c.seen.Cursor(), "published since "+since)
}

func (c *oldCursor) news(all thoth.History) thoth.History {
	if c.kept {
		return all[all.Index(c.seen[len(c.seen)-1])+1:]
	}
	return all
}

func expectEvents(refusal *thoth.Reply, got, want thoth.History, cursor, which string) {
	Then(fmt.Sprintf("all %d events %s arrive, once each and in order", len(want), which), func() {
		Expect(refusal).To(BeNil(), Observed("the cursor was refused: %s", refusal))
		Expect(got.Equal(want)).To(BeTrue(), Observed("%s", difference(got, want, cursor)))
	})
}

func difference(got, want thoth.History, cursor string) string {
	missing := len(want) - len(want.Among(got))
	switch {
	case missing > 0 && got.Equal(want[missing:]):
		return fmt.Sprintf("%d; the first %d were withheld from cursor %q", len(got), missing, cursor)
	case missing > 0:
		return fmt.Sprintf("%d; %d were lost after cursor %q", len(got), missing, cursor)
	case len(got) > len(want):
		return fmt.Sprintf("%d; %d were repeated after cursor %q", len(got), len(got)-len(want), cursor)
	}
	return fmt.Sprintf("they came out of order after cursor %q", cursor)
}
