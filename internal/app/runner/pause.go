package runner

import (
	"context"
	"sync"

	"github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// resume is the parent's answer to a worker that has paused.
type resume struct {
	// Again is set when the same check is to pause at its next step too.
	Again bool
}

// pausingWorker is the host of a plan with Pause.
type pausingWorker struct {
	*worker
	// mu holds back a step that runs beside the paused one.
	mu sync.Mutex
	// released is the case that pauses no more.
	released *spec.Case
}

func (w *pausingWorker) Pause(ctx context.Context, c spec.Case, app *thoth.App) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.released != nil && w.released.Index == c.Index {
		return
	}
	if where := app.Lease().Locate(ctx); where != nil {
		w.send(message{Event: Event{Check: c.Check.ID, Paused: where}})
		if answer := <-w.resumes; !answer.Again {
			w.released = &c
		}
	}
}
