package pool

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/thothcheck/thothcheck/helpers/browser"
	"github.com/thothcheck/thothcheck/internal/binding"
	"github.com/thothcheck/thothcheck/internal/stack"
)

const (
	// A machine that stands still for longestStall can make a sound target miss its own limits, or ours.
	longestStall = 2 * time.Second
	stallPoll    = 250 * time.Millisecond
	// releaseTime bounds the look at the stack's health after a check.
	releaseTime = 40 * time.Second
)

// Lease is one check's hold on a stack. Its Runner runs the profile's steps there.
type Lease struct {
	binding.Runner
	Journal *Journal
	Traits  *Traits

	pool *Pool
	held *seeded
	// postgresPID is read before the check. A different one afterwards means that Postgres dropped its clients.
	postgresPID int
	stall       time.Duration

	mu       sync.Mutex
	cleanups []func()
}

func (l *Lease) attach(ctx context.Context, held *seeded) {
	l.held, l.Stack = held, held.Stack
	if l.pool.site.Driver() == "local" {
		for _, folder := range []string{"data", "root"} {
			l.Trail.Alias(fmt.Sprint(held.Values[folder]), "<"+folder+">")
		}
	}
	l.Journal = &Journal{client: held.Probe, trail: l.Trail, patience: l.Patience, echo: l.pool.Echo, changed: make(chan struct{})}
	l.background(ctx, l.Journal.follow)
	l.background(ctx, l.watchStalls)
}

// background runs a function until Close.
func (l *Lease) background(ctx context.Context, run func(context.Context)) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	l.OnClose(func() {
		cancel()
		running.Wait()
	})
}

// watchStalls notes the longest that this process was kept from running.
func (l *Lease) watchStalls(ctx context.Context) {
	for ctx.Err() == nil {
		paused := time.Now()
		select {
		case <-ctx.Done():
		case <-time.After(stallPoll):
		}
		l.stall = max(l.stall, time.Since(paused)-stallPoll)
	}
}

// OnClose has Close call the function.
func (l *Lease) OnClose(cleanup func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cleanups = append(l.cleanups, cleanup)
}

// Close ends the check's streams, pages and requests. The stack stays as it is until the next Boot.
func (l *Lease) Close() {
	l.mu.Lock()
	cleanups := l.cleanups
	l.cleanups = nil
	l.mu.Unlock()
	for _, cleanup := range slices.Backward(cleanups) {
		cleanup()
	}
}

// NewPage opens an empty tab that sends the profile's headers, and can reach only the stack.
func (l *Lease) NewPage(ctx context.Context, headers map[string]string) (*browser.Page, error) {
	page, err := l.pool.newPage(ctx, headers)
	if err != nil {
		return nil, err
	}
	l.OnClose(page.Close)
	origins := []string{l.Stack.URL(binding.Backend)}
	for service := range l.Profile.Services {
		origins = append(origins, l.Stack.URL(service))
	}
	return page, page.Confine(ctx, origins)
}

// Distrust has the stack replaced after this check, unless it passes.
func (l *Lease) Distrust() { l.held.suspect = true }

// RestoreLater has a file of the target's put back before the next check.
func (l *Lease) RestoreLater(ctx context.Context, name string) error {
	snapshot, err := l.Stack.Probe.Snapshot(ctx, name)
	if err == nil {
		l.held.undo, l.held.suspect = append(l.held.undo, snapshot), true
	}
	return err
}

// Release follows Close. Its error says that the stack was not sound throughout, so that nothing which the check saw
// can be trusted. Only a check that passed hands on a stack whose files it changed.
func (l *Lease) Release(ctx context.Context, passed bool) error {
	if l.postgresPID == 0 {
		return nil // Boot has given the cause.
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTime)
	defer cancel()
	pid, err := l.pool.site.Health(ctx)
	if err == nil && pid != l.postgresPID {
		err = errors.New("the run's Postgres dropped its clients during this check, as it does after a crash")
	}
	if l.held == nil {
		return err
	}
	if err == nil {
		err = l.Journal.Sync(ctx)
	}
	l.held.suspect = err != nil || l.held.suspect && !passed
	if err != nil {
		return l.countLoss(err)
	}
	l.pool.losses[l.Storage] = 0
	if !passed && l.stall >= longestStall {
		return fmt.Errorf("the machine stood still for %s during this check; run with fewer --jobs, or on a quieter one",
			l.stall.Round(100*time.Millisecond))
	}
	return nil
}

func (l *Lease) countLoss(err error) error {
	l.pool.losses[l.Storage]++
	if l.pool.losses[l.Storage] >= maxLosses {
		l.pool.broken[l.Storage] = err
	}
	return err
}

// Site is what the run's stacks share. It is there for a check with no stack too.
func (l *Lease) Site() *stack.Site { return l.pool.site }

// Locate says where the backend runs, for someone who wants to attach a debugger. It is empty with no stack.
func (l *Lease) Locate(ctx context.Context) (lines []string) {
	if l.held == nil {
		return nil
	}
	lines = []string{"backend   " + l.Stack.URL(binding.Backend)}
	processes, _ := l.Stack.Probe.Processes(ctx)
	for _, process := range processes {
		name := []rune(binding.ShellLine(process.Argv...))
		lines = append(lines, fmt.Sprintf("process   %d  %s", process.PID, string(name[:min(len(name), 100)])))
	}
	if enter := l.Stack.Enter(); enter != nil {
		lines = append(lines, "to enter  "+binding.ShellLine(enter...)+" COMMAND")
	}
	return lines
}

// Keep leaves the stack up after thothcheck has gone. It returns the backend's address, and each call as a line
// for the user's shell. A call that is not bound, or is neither a request nor a command, has no line.
func (l *Lease) Keep(ctx context.Context, calls []binding.Call) (url string, lines []string, err error) {
	if l.held == nil {
		return "", nil, errors.New("this check has no stack to keep")
	}
	if log, err := l.Stack.KeepLog(ctx); err == nil {
		lines = append(lines, binding.ShellLine(log...))
	}
	enter, err := l.Stack.Keep()
	if err != nil {
		return "", nil, err
	}
	delete(l.pool.stacks, l.Storage)
	for _, call := range calls {
		call.Subject = func(ctx context.Context, step binding.Step) (binding.Reply, error) {
			line, err := l.Pasteable(ctx, step, enter)
			if err == nil {
				lines = append(lines, line)
			}
			return binding.Reply{}, err
		}
		_, _ = l.Run(ctx, call)
	}
	return l.Stack.URL(binding.Backend), lines, nil
}
