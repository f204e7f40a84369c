package thoth

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/binding"
	"github.com/thothcheck/thothcheck/internal/pool"
)

const backend = binding.Backend

// App is the target for the length of one check.
type App struct {
	Profile *profile.Profile
	// Storage is "files" or "postgres".
	Storage string
	// Seed is for checks that draw random cases.
	Seed  int64
	Trail *evidence.Trail

	lease *pool.Lease
	// silence, if set, ends any wait once the history has not grown for that long.
	silence           time.Duration
	clients, requests atomic.Int64

	mu       sync.Mutex
	used     map[string]bool
	sessions []*Session
	pending  []*Pending
	faults   []*Fault
}

// With holds the template values of one call.
type With = profile.Values

func (a *App) use(name op.Name) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.used == nil {
		a.used = map[string]bool{}
	}
	a.used[string(name)] = true
}

// Used lists the operations that the check has called.
func (a *App) Used() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Sorted(maps.Keys(a.used))
}

// Render fills in a template from the profile. The key is blamed when it is empty or wrong.
func (a *App) Render(key, template string, with With) string {
	Prove(template != "", key, "the profile does not set %s", key)
	return bound(a.lease.Values(with).Text(template))(key)
}

// RenderValue is Render for a value of any JSON type.
func (a *App) RenderValue(key string, template any, with With) any {
	Prove(template != nil, key, "the profile does not set %s", key)
	return bound(a.lease.Values(with).Tree(template))(key)
}

// Marker returns a word that is nowhere else in the stack.
func Marker(prefix string) string {
	return prefix + evidence.Nonce()
}

func (a *App) log(lane evidence.Lane, text string) {
	a.Trail.Add(time.Now(), lane, text)
}

func (a *App) probe() *probe.Client {
	return a.lease.Stack.Probe
}

// Isolation reports whether the stack is cut off from other networks, and how that is known.
func (a *App) Isolation(ctx context.Context) (cutOff bool, how string) {
	cutOff, how, err := a.lease.Stack.Isolation(ctx)
	raise(err)
	return cutOff, how
}

// PiVersion is the version of the target's Pi, or empty when there is no stack or it cannot be read.
func (a *App) PiVersion(ctx context.Context) string {
	if a.lease == nil || a.lease.Stack == nil {
		return ""
	}
	version, _ := a.lease.Stack.PiVersion(ctx)
	return version
}
