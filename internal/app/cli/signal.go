package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// echoWindow is how long further signals count as the first one, relayed by make or a shell.
const echoWindow = 3 * time.Second

// Interrupt is the cause of a context that a signal cancelled.
type Interrupt struct{ Signal syscall.Signal }

func (i Interrupt) Error() string { return "stopped by a signal: " + i.Signal.String() }

func (i Interrupt) exitCode() int { return 128 + int(i.Signal) }

// Interruptible returns a context that SIGINT or SIGTERM cancels. A later signal ends the process at once.
func Interruptible() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	// A closed pipe, as in `thothcheck run | head`, must not skip the clean-up and the report.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		cancel(Interrupt{(<-signals).(syscall.Signal)})
		time.AfterFunc(echoWindow, func() { signal.Stop(signals) })
	}()
	return ctx
}
