package thoth

import (
	"context"

	"github.com/thothcheck/thothcheck/helpers/history"
)

// Checkpoint is the stored state at one moment: the state folders and the database.
type Checkpoint struct {
	app *App
	id  int
}

// Checkpoint saves the stored state, and any further paths.
func (a *App) Checkpoint(ctx context.Context, paths ...string) Checkpoint {
	if session := a.newest(); session != nil && !session.located {
		// Restoring folders that do not hold the session would let one row of a table spoil the next.
		session.located = a.stores(ctx, session.Question)
		Prove(session.located, "stack.state", "the session's question is in no state folder and no table, so its state cannot be saved")
	}
	return a.snapshot(ctx, paths...)
}

func (a *App) snapshot(ctx context.Context, paths ...string) Checkpoint {
	return Checkpoint{a, must(a.probe().Snapshot(ctx, paths...))}
}

// stores reports whether the text is in a state folder or a table.
func (a *App) stores(ctx context.Context, text string) bool {
	places := a.Find(ctx, text)
	return len(places.Files)+len(places.Tables) > 0
}

// Restore puts the stored state back, under the running backend.
func (c Checkpoint) Restore(ctx context.Context) {
	c.app.Record(history.Rewritten{All: true})
	raise(c.app.probe().Restore(ctx, c.id))
}
