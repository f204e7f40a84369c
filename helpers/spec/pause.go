package spec

import (
	"context"
	"time"

	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// pauser is a Host that may hold a check before each When and Then.
type pauser interface {
	Pause(ctx context.Context, c Case, app *thoth.App)
}

// pauseKey finds, in a check's context, the function that holds it.
type pauseKey struct{}

// withLimit returns a context that ends after the limit, and the check's pause, whose time does not count.
func withLimit(ctx context.Context, limit time.Duration) (limited context.Context, pause, cancel func()) {
	hold, canPause := ctx.Value(pauseKey{}).(func())
	if !canPause {
		limited, cancel = context.WithTimeout(ctx, limit)
		return limited, nil, cancel
	}
	limited, stop := context.WithCancel(ctx)
	timer := time.AfterFunc(limit, stop)
	pause = func() {
		timer.Stop()
		hold()
		timer.Reset(limit)
	}
	return limited, pause, func() {
		timer.Stop()
		stop()
	}
}
