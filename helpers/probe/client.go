package probe

import (
	"context"
	"io/fs"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/thothcheck/thothcheck/internal/probed/wire"
)

// Client controls one probe. It is safe for concurrent use. Paths are absolute or relative to the stack's root.
type Client struct{ conn wire.Conn }

// NewClient returns a client of the probe at addr, a host and port.
func NewClient(addr, token string) *Client { return &Client{wire.Conn{Addr: addr, Token: token}} }

func call[T any](ctx context.Context, c *Client, op string, args ...any) (T, error) {
	var result T
	err := c.conn.Call(ctx, op, &result, args...)
	return result, err
}

// Records returns the records whose Seq is above after. When there is none it waits up to wait for one.
// Once the target has passed one of the probe's limits, it returns that as an error.
func (c *Client) Records(ctx context.Context, after int, wait time.Duration) ([]Record, error) {
	return call[[]Record](ctx, c, "records", after, wait)
}

// AddRule puts a rule in force and returns its id.
func (c *Client) AddRule(ctx context.Context, rule Rule) (int, error) {
	return call[int](ctx, c, "add-rule", rule)
}

// RemoveRule withdraws a rule. Calls that it has already caught are not released.
func (c *Client) RemoveRule(ctx context.Context, id int) error {
	return c.conn.Call(ctx, "remove-rule", nil, id)
}

// AllowForks lets a fork server make the calls of a Python tht that no rule or tracer touches, until the next Reset.
func (c *Client) AllowForks(ctx context.Context) error {
	return c.conn.Call(ctx, "allow-forks", nil, true)
}

// Say queues the model's next reply to one Pi. With nothing queued, that Pi's request is held without limit.
func (c *Client) Say(ctx context.Context, piPID int, turn Turn) error {
	return c.conn.Call(ctx, "say", nil, piPID, turn)
}

// Run runs a command to its end, or kills it when ctx ends. A program that cannot start gives
// Exit 127, with the cause in Stderr.
func (c *Client) Run(ctx context.Context, command Command) (Output, error) {
	return call[Output](ctx, c, "run", command)
}

// Trace runs a command and lists its state-changing system calls. With killAt above zero it sends SIGKILL
// just before that one of them, counting from 1, and fails if the calls up to there differ from dry.
// It returns once Postgres has dropped the command's connections.
func (c *Client) Trace(ctx context.Context, command Command, killAt int, dry []Point) (Trace, error) {
	return call[Trace](ctx, c, "trace", command, killAt, dry)
}

// ReadFile returns a file's content. The error for a missing one matches fs.ErrNotExist.
func (c *Client) ReadFile(ctx context.Context, path string) ([]byte, error) {
	return call[[]byte](ctx, c, "read-file", path)
}

// ReadTree returns the regular files under a folder, sorted by name. A regular file gives one File with no Name.
func (c *Client) ReadTree(ctx context.Context, path string) ([]File, error) {
	return call[[]File](ctx, c, "read-tree", path)
}

// WriteFile writes a file and makes its parents. Mode 0 keeps an existing file's mode, and is 0644 for a new one.
func (c *Client) WriteFile(ctx context.Context, path string, content []byte, mode fs.FileMode) error {
	return c.conn.Call(ctx, "write-file", nil, path, content, mode)
}

// Remove removes a file or a whole folder, if it is there.
func (c *Client) Remove(ctx context.Context, path string) error {
	return c.conn.Call(ctx, "remove", nil, path)
}

// Writable returns nil when the stack's user can write to path, and path resolves to the stack's own copy.
//
// It asks from a process that is started just as the target is, so it also tells whether a fault is in force: after
// `chmod -R u-w`, an error means that the target's writes there are refused. That holds for root too, unless one of the
// target's folders is another user's or read-only; root then keeps its power over modes, and Writable still returns nil.
// A write that was tried and refused shows as an action that changes the stored state without the fault, and not with it.
func (c *Client) Writable(ctx context.Context, path string) error {
	return c.conn.Call(ctx, "writable", nil, path)
}

// SQL runs a query as the target's database user, and returns rows of JSON-like values. Without
// args the query may hold several statements, and the last that has rows gives the result.
func (c *Client) SQL(ctx context.Context, query string, args ...any) ([]map[string]any, error) {
	return call[[]map[string]any](ctx, c, "sql", query, args)
}

// Snapshot saves the state folders, extraPaths, and every table and sequence of the database.
func (c *Client) Snapshot(ctx context.Context, extraPaths ...string) (int, error) {
	return call[int](ctx, c, "snapshot", extraPaths)
}

// Restore puts a snapshot back, in place, any number of times.
func (c *Client) Restore(ctx context.Context, id int) error {
	return c.conn.Call(ctx, "restore", nil, id)
}

// Forget drops the rules, the records, and the snapshots that were taken after that one.
func (c *Client) Forget(ctx context.Context, snapshot int) error {
	return c.conn.Call(ctx, "forget", nil, snapshot)
}

// Find says which state files, relative to their state folder, and which tables hold the text.
func (c *Client) Find(ctx context.Context, text string) (Places, error) {
	return call[Places](ctx, c, "find", text)
}

// Processes lists the stack's live processes, parents first.
func (c *Client) Processes(ctx context.Context) ([]Process, error) {
	return call[[]Process](ctx, c, "processes")
}

// Signal sends a signal to one of the stack's own processes.
func (c *Client) Signal(ctx context.Context, pid int, sig syscall.Signal) error {
	return c.conn.Call(ctx, "signal", nil, pid, signalName(sig))
}

// Kill sends SIGKILL to a service and all its descendants, and returns when they are gone.
func (c *Client) Kill(ctx context.Context, service string) error {
	return c.conn.Call(ctx, "kill", nil, service)
}

// Reset ends every process but the sidecars and the frontend, and drops rules, queued turns and records.
func (c *Client) Reset(ctx context.Context) error { return c.conn.Call(ctx, "reset", nil) }

// signalName is what crosses the wire, because macOS and Linux number their signals differently.
func signalName(sig syscall.Signal) string { return unix.SignalName(sig) }
