package stack

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/platform/rundir"
	"github.com/thothcheck/thothcheck/internal/probed/wire"
)

const backend = wire.Backend

// Stack is one copy of the target, with its own database and probe.
type Stack struct {
	Probe *probe.Client
	// Values fill the profile's templates. Their port is the backend's.
	Values profile.Values

	site        *Site
	id, storage string
	db          postgres
	layout
	// nodes starts with the backend's.
	nodes []*node
	// over is set once the stack has been closed or kept.
	over bool
}

// layout is where a driver has put a stack.
type layout struct {
	root, data, arch string
	// listen is the address that a service should bind: every interface in a container, else loopback.
	listen   string
	services map[string]*service
	// setup and target are the driver's part of what the backend's probe is told. The profile's part comes on top.
	setup  wire.Setup
	target wire.Target
	// enter is what goes before a command of the stack's probe, to run it from this machine.
	enter []string
	// logFile is where the probe is to write a kept stack's output, if not to its own. printLog prints that output.
	logFile  string
	printLog []string
}

// service is the backend, or one of the profile's services.
type service struct {
	node *node
	// port is where it listens. host and open are where other containers reach it.
	port, open int
	host       string
	// addr is where this machine reaches it.
	addr string
	// spec starts with the image's command and folder, if it has an image.
	spec wire.Service
}

// NewStack readies a copy of the target on "files" or "postgres" storage. Its sidecars are up; its backend,
// frontend and replay server wait for Start.
func (s *Site) NewStack(ctx context.Context, storage string) (*Stack, error) {
	return s.newStack(ctx, storage, false)
}

// NewStackApart is NewStack with a database server of its own, for a target that creates roles.
func (s *Site) NewStackApart(ctx context.Context, storage string) (*Stack, error) {
	return s.newStack(ctx, storage, true)
}

func (s *Site) newStack(ctx context.Context, storage string, apart bool) (*Stack, error) {
	if storage != "files" && storage != "postgres" {
		return nil, fmt.Errorf("there is no storage %q, only files and postgres", storage)
	}
	st := &Stack{site: s, id: rundir.NewID(), storage: storage, db: s.facts.DB}
	if err := st.bringUp(ctx, apart); err != nil {
		_ = st.Close() // the Site's Close tries again, and reports
		return nil, asError(err)
	}
	st.Probe = probe.NewClient(st.nodes[0].conn.Addr, s.facts.Token)
	return st, nil
}

func (st *Stack) bringUp(ctx context.Context, apart bool) (err error) {
	if apart {
		if st.db, st.nodes, err = st.site.driver.startPostgres(ctx, st.id); err != nil {
			return err
		}
	}
	var group errgroup.Group
	group.Go(func() error { return st.db.admin(ctx, "create database "+st.databaseName()+" owner "+dbUser) })
	group.Go(func() error { return st.site.driver.launch(ctx, st) })
	if err := group.Wait(); err != nil {
		return err
	}
	if err := st.prepare(ctx); err != nil {
		return err
	}
	sidecars, ctx := errgroup.WithContext(ctx)
	for name := range st.site.profile.Services {
		if name != wire.Frontend && name != wire.Replay {
			sidecars.Go(func() error { return st.Start(ctx, name) })
		}
	}
	return sidecars.Wait()
}

func (st *Stack) databaseName() string { return "stack_" + st.id }

// Start starts "backend", "frontend" or "replay" unless it is running, and waits until it is ready.
// The error holds the service's last output.
func (st *Stack) Start(ctx context.Context, name string) error {
	v := st.services[name]
	if v == nil {
		return &Error{Key: "services", Err: fmt.Errorf("the profile has no service %q", name)}
	}
	err := v.node.conn.Call(ctx, "start", nil, v.spec)
	if failure := new(wire.Failure); errors.As(err, &failure) && failure.Key != "" && failure.Key != "stack.build" {
		return &Error{Key: keyOf(name) + "." + failure.Key, Err: err}
	}
	return asError(err)
}

// keyOf is the part of the profile that describes a service.
func keyOf(name string) string {
	if name == backend {
		return "stack"
	}
	return "services." + name
}

// URL is where this machine reaches a service, across its restarts. It is empty for one that the profile lacks.
func (st *Stack) URL(name string) string {
	if v := st.services[name]; v != nil {
		return "http://" + v.addr
	}
	return ""
}

// PiVersion is the version of the target's own Pi.
func (st *Stack) PiVersion(ctx context.Context) (version string, err error) {
	err = st.nodes[0].conn.Call(ctx, "pi-version", &version)
	return version, err
}

// Isolation reports whether the stack is cut off from other machines, and how that is known.
func (st *Stack) Isolation(ctx context.Context) (cutOff bool, how string, err error) {
	return st.site.driver.isolation(ctx, st)
}

// Keep lets the stack outlive this process, until Clean; the Site must be kept too. execPrefix, followed by
// a command, runs that command in the stack with the backend's environment.
func (st *Stack) Keep() (execPrefix []string, err error) {
	if !st.site.facts.Keep || st.over {
		return nil, errors.New("only a live stack of a site opened with Options.Keep can be kept")
	}
	enter, err := detach(st.nodes)
	if err != nil {
		return nil, err
	}
	st.over = true
	return slices.Concat(st.enter, enter), nil
}

// KeepLog has the services' output, since the check began, stay readable in a stack that is kept. It returns the command that prints it.
func (st *Stack) KeepLog(ctx context.Context) (argv []string, err error) {
	return st.printLog, st.nodes[0].conn.Call(ctx, "keep-log", nil, st.logFile, append(st.site.Secrets(), st.site.profile.Secrets()...))
}

// Enter is what goes before a command, to run it among the backend's files and processes, and on its network.
func (st *Stack) Enter() []string { return slices.Clone(st.enter) }

// end counts the stack's cost, and reports false if it was over already.
func (st *Stack) end() bool {
	if st.over {
		return false
	}
	st.over = true
	spent := costOf(st.nodes)
	spent.Stacks++
	st.site.spend(spent)
	return true
}

// Leave is a Close that does not wait: the stack ends by itself, and the Site's Close removes what remains.
func (st *Stack) Leave() {
	if st.end() {
		release(st.nodes)
	}
}

// Close ends the stack's processes, and removes its copy and its database. It spares a stack that was kept.
func (st *Stack) Close() error {
	if !st.end() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTime)
	defer cancel()
	err := st.site.driver.remove(ctx, st.id)
	release(st.nodes)
	// If Postgres has gone already, so has the database.
	_ = st.db.admin(ctx, "drop database if exists "+st.databaseName()+" with (force)")
	return err
}
