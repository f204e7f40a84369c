package thoth

import (
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
	"github.com/thothcheck/thothcheck/internal/pool"
)

// Lease is the check's hold on its stack. It is for thothcheck's player of scenarios, and no spec needs it.
func (a *App) Lease() *pool.Lease { return a.lease }

// Stored returns the session that the target has stored under the id.
func (a *App) Stored(id any) *Session { return &Session{app: a, id: id, ID: jsonread.Text(id)} }
