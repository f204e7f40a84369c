package thoth

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/profile"
)

const backend = "backend"

// App is the target for the length of one check.
type App struct {
	Profile *profile.Profile
	// Storage is "files" or "postgres".
	Storage string
	// Seed is for checks that draw random cases.
	Seed  int64
	Trail *evidence.Trail

	pool    *Pool
	stack   *seeded
	journal *journal
	// health is the site's mark from before the check, and group names the checks that may share an agent.
	health int
	group  string
	stall  time.Duration

	mu       sync.Mutex
	cleanups []func()
	used     map[string]bool
	// session is the newest one, for the commands that a kept stack is shown with.
	session *Session
}

// With holds the template values of one call.
type With = profile.Values

func (a *App) attach(ctx context.Context, held *seeded, earlier []record) {
	a.stack = held
	for _, folder := range []string{"data", "root"} {
		if name := a.Render("stack", "{{"+folder+"}}", nil); a.pool.site.Driver() == "local" {
			a.Trail.Alias(name, "<"+folder+">")
		}
	}
	a.journal = &journal{client: held.Probe, trail: a.Trail, vitals: &a.pool.vitals, records: earlier, changed: make(chan struct{})}
	a.onClose(a.journal.follow(ctx))
	a.watchStalls(ctx)
}

func (a *App) onClose(cleanup func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.cleanups = append(a.cleanups, cleanup)
}

// Close ends the check's streams, pages and requests. The stack stays as it is until the next Boot.
func (a *App) Close() {
	a.mu.Lock()
	cleanups := a.cleanups
	a.cleanups = nil
	a.mu.Unlock()
	for _, cleanup := range slices.Backward(cleanups) {
		cleanup()
	}
}

// Used lists the operations that the check has called.
func (a *App) Used() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Sorted(maps.Keys(a.used))
}

// Binds reports whether the profile has the operation.
func (a *App) Binds(operation string) bool {
	_, key := a.Profile.Operation(operation, a.Storage)
	return key != ""
}

// Key is the profile's key of the operation, as it applies to this storage.
func (a *App) Key(operation string) string {
	if _, key := a.Profile.Operation(operation, a.Storage); key != "" {
		return key
	}
	return "operations." + operation
}

// HomePhase is the phase in which the profile says that the operation works.
func (a *App) HomePhase(operation string) Phase {
	binding, _ := a.Profile.Operation(operation, a.Storage)
	if binding.Phase == "" {
		return FirstPhase
	}
	return ParsePhase(binding.Phase)
}

// CallOf is the words of the tht call that the backend makes for the operation.
func (a *App) CallOf(operation string) []string {
	words := a.Profile.Calls[operation]
	Prove(len(words) > 0, "calls."+operation, "the profile does not say which tht call %s makes", operation)
	return words
}

// Render fills in a template from the profile. The key is blamed when it is empty or wrong.
func (a *App) Render(key, template string, with With) string {
	Prove(template != "", key, "the profile does not set %s", key)
	return bound(a.values(with).Text(template))(key)
}

// RenderValue is Render for a value of any JSON type.
func (a *App) RenderValue(key string, template any, with With) any {
	Prove(template != nil, key, "the profile does not set %s", key)
	return bound(a.values(with).Tree(template))(key)
}

func (a *App) values(with With) profile.Values {
	values := a.stack.Values.With("workspace", nil)
	maps.Copy(values, with)
	return values
}

// Marker returns a word that is nowhere else in the stack.
func Marker(prefix string) string {
	return prefix + evidence.Nonce()
}

func (a *App) log(lane evidence.Lane, text string) {
	a.Trail.Add(time.Now(), lane, text)
}

func (a *App) probe() *probe.Client {
	return a.stack.Probe
}

// RestartBackend kills the backend and its children with SIGKILL, and starts it again.
func (a *App) RestartBackend(ctx context.Context) {
	a.log(evidence.Fault, "SIGKILL the backend, then start it again")
	a.stack.shared = nil
	raise(a.probe().Kill(ctx, backend))
	raise(a.stack.Start(ctx, backend))
}

// BackendRuns reports whether the backend's process is alive.
func (a *App) BackendRuns(ctx context.Context) bool {
	return slices.ContainsFunc(must(a.probe().Processes(ctx)), func(p probe.Process) bool { return p.Service == backend })
}

// Alive reports whether a process of the stack is still there.
func (a *App) Alive(ctx context.Context, pid int) bool {
	return slices.ContainsFunc(must(a.probe().Processes(ctx)), func(p probe.Process) bool { return p.PID == pid })
}

// Isolation reports whether the stack is cut off from other networks, and how that is known.
func (a *App) Isolation(ctx context.Context) (cutOff bool, how string) {
	cutOff, how, err := a.stack.Isolation(ctx)
	raise(err)
	return cutOff, how
}

// PiVersion is the version of the target's Pi, or empty when there is no stack or it cannot be read.
func (a *App) PiVersion(ctx context.Context) string {
	if a.stack == nil {
		return ""
	}
	version, _ := a.stack.PiVersion(ctx)
	return version
}
