package thoth

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"syscall"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/probe"
)

// Fault is a rule in force on the shims.
type Fault struct {
	since Mark
	id    int
}

// Inject puts a rule in force until it is lifted or the check ends.
func (a *App) Inject(ctx context.Context, rule probe.Rule) *Fault {
	return &Fault{since: a.Mark(ctx), id: must(a.probe().AddRule(ctx, rule))}
}

// Lift takes the rule away. A call that it has already caught stays caught.
func (f *Fault) Lift(ctx context.Context) {
	raise(f.since.app.probe().RemoveRule(ctx, f.id))
}

// Victim is the first process that the rule caught, or 0, and its call.
func (f *Fault) Victim(ctx context.Context) (int, Call) {
	for _, fired := range f.since.all(ctx, func(r record) bool { return r.Kind == probe.KindFault && r.Rule == f.id }) {
		return fired.PID, Call{Args: fired.Args}
	}
	return 0, Call{}
}

// Fired reports whether the rule has caught anything.
func (f *Fault) Fired(ctx context.Context) bool {
	pid, _ := f.Victim(ctx)
	return pid != 0
}

// TryAnswered runs an operation while its own tht call gets the given answer, and proves that it did.
func (a *App) TryAnswered(ctx context.Context, operation string, with With, answer probe.Output) Reply {
	fault := a.Inject(ctx, probe.Rule{Caller: probe.ByBackend, Args: a.CallOf(operation), Reply: &answer})
	reply := a.Try(ctx, operation, with)
	fault.Lift(ctx)
	if !fault.Fired(ctx) {
		fault.blameCall(ctx, operation, reply)
	}
	return reply
}

// Catches waits for the rule to catch the tht call of an operation under way, and returns that process.
func (f *Fault) Catches(ctx context.Context, operation string, pending *Pending) int {
	app := f.since.app
	app.Await(ctx, "calls."+operation, "the tht call of "+operation, func() bool { return pending.Done() || f.Fired(ctx) })
	pid, _ := f.Victim(ctx)
	if pid == 0 {
		f.blameCall(ctx, operation, pending.Reply(ctx))
	}
	return pid
}

func (f *Fault) blameCall(ctx context.Context, operation string, reply Reply) {
	reply.Must()
	made := f.since.Calls(ctx, probe.ByBackend)
	Prove(len(made) > 0, "stack.shims.tht", "%s made no tht call through the shim", operation)
	Prove(false, "calls."+operation, "%s made no tht call with the words %q, only %q", operation, f.since.app.CallOf(operation), made)
}

// Kill ends a process of the stack with SIGKILL, unless it has already gone.
func (a *App) Kill(ctx context.Context, pid int) {
	a.log(evidence.Fault, fmt.Sprintf("SIGKILL process %d", pid))
	if err := a.probe().Signal(ctx, pid, syscall.SIGKILL); err != nil && a.Alive(ctx, pid) {
		raise(err)
	}
	a.Await(ctx, "stack", "a killed process to go", func() bool { return !a.Alive(ctx, pid) })
}

// Checkpoint is the stored state at one moment: the state folders and the database.
type Checkpoint struct {
	app *App
	id  int
}

// Checkpoint saves the stored state, and any further paths.
func (a *App) Checkpoint(ctx context.Context, paths ...string) Checkpoint {
	if session := a.session; session != nil && !session.located {
		// Restoring folders that do not hold the session would let one row of a table spoil the next.
		places := a.Find(ctx, session.Question)
		session.located = len(places.Files)+len(places.Tables) > 0
		Prove(session.located, "stack.state", "the session's question is in no state folder and no table, so its state cannot be saved")
	}
	return Checkpoint{a, must(a.probe().Snapshot(ctx, paths...))}
}

// Restore puts the stored state back, under the running backend.
func (c Checkpoint) Restore(ctx context.Context) {
	raise(c.app.probe().Restore(ctx, c.id))
}

// StandingReply is what the profile has the operation's tht call print.
func (a *App) StandingReply(operation string) string {
	call := Call{Args: a.CallOf(operation)}
	for _, name := range slices.Sorted(maps.Keys(a.Profile.Replies)) {
		if reply := a.Profile.Replies[name]; call.End(reply.Call) >= 0 {
			return a.Render("replies."+name+".stdout", reply.Stdout, nil)
		}
	}
	panic(&BindingError{Key: "calls." + operation, Problem: fmt.Sprintf("no entry under replies answers `%s`", call)})
}
