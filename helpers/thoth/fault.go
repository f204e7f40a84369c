package thoth

import (
	"context"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"syscall"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/probe"
)

// Fault is a rule in force on the shims.
type Fault struct {
	since Mark
	id    int
	words string
}

// Inject puts a rule in force until it is lifted or the check ends.
func (a *App) Inject(ctx context.Context, rule probe.Rule) *Fault {
	return &Fault{since: a.Mark(ctx), id: must(a.probe().AddRule(ctx, rule)), words: fmt.Sprintf("%q", rule.Args)}
}

// Lift takes the rule away. A call that it has already caught stays caught.
func (f *Fault) Lift(ctx context.Context) {
	raise(f.since.app.probe().RemoveRule(ctx, f.id))
}

func (f *Fault) firings(ctx context.Context) []history.Fault {
	return history.Select(f.since.Log(ctx), func(fired history.Fault) bool { return fired.Rule == f.id })
}

// Victim is the first process that the rule caught, or 0, and its call.
func (f *Fault) Victim(ctx context.Context) (int, Call) {
	for _, fired := range f.firings(ctx) {
		return fired.PID, Call{Args: fired.Args}
	}
	return 0, Call{}
}

// Victims lists every process that the rule has caught.
func (f *Fault) Victims(ctx context.Context) (pids []int) {
	for _, fired := range f.firings(ctx) {
		pids = append(pids, fired.PID)
	}
	return slices.Compact(pids)
}

// Fired reports whether the rule has caught anything.
func (f *Fault) Fired(ctx context.Context) bool {
	return len(f.firings(ctx)) > 0
}

// Answered runs the operation while its own tht call gets the given answer, and proves that it did.
func (o Operation) Answered(ctx context.Context, answer probe.Output) Reply {
	fault := o.app.Inject(ctx, probe.Rule{Caller: probe.ByBackend, Args: o.ThtWords(), Reply: &answer})
	defer fault.Lift(ctx)
	request, _ := fault.Provoke(ctx, o, o)
	return request.Reply(ctx)
}

// Provoke sends the route's request, and returns once the rule has caught the tht call of the given operation. A route
// that answers from a cache is asked again, for as long as the target has to settle.
func (f *Fault) Provoke(ctx context.Context, call, route Operation) (request *Pending, victim int) {
	route.app.Settles(ctx, func() bool {
		if request == nil || len(f.since.StartedPis(ctx)) == 0 && !f.Fired(ctx) {
			request = route.Begin(ctx)
			if came, limit := route.app.withinStep(ctx, func() bool { return request.Done() || f.Fired(ctx) }); !came {
				panic(route.unanswered(limit))
			}
		}
		if !f.Fired(ctx) && !request.Refused(ctx) {
			route.app.Quiet(ctx, 0)
		}
		return f.Fired(ctx) || request.Refused(ctx)
	})
	return request, f.awaitVictim(ctx, call, request)
}

func (f *Fault) awaitVictim(ctx context.Context, call Operation, request *Pending) int {
	key := "calls." + string(call.Name)
	call.app.Await(ctx, key, "the tht call of "+string(call.Name), func() bool { return request.Done() || f.Fired(ctx) })
	pid, _ := f.Victim(ctx)
	if pid == 0 {
		request.Reply(ctx).Must()
		var made []string
		for _, other := range f.since.Calls(ctx, probe.ByBackend) {
			made = append(made, other.String())
		}
		Prove(len(made) > 0, "stack.shims.tht", "%s made no tht call through the shim", call.Name)
		Prove(false, key, "%s made no tht call with the words %s, only %q", call.Name, f.words, slices.Compact(slices.Sorted(slices.Values(made))))
	}
	return pid
}

// StandingReply is what the profile has the operation's tht call print.
func (o Operation) StandingReply() string {
	call, replies := Call{Args: o.ThtWords()}, o.app.Profile.Replies
	for _, name := range slices.Sorted(maps.Keys(replies)) {
		if call.End(replies[name].Call) >= 0 {
			return o.app.Render("replies."+name+".stdout", replies[name].Stdout, nil)
		}
	}
	panic(&BindingError{Key: "calls." + string(o.Name), Problem: fmt.Sprintf("no entry under replies answers `%s`", call)})
}

// Kill ends a process of the stack with SIGKILL, unless it has already gone.
func (a *App) Kill(ctx context.Context, pid int) {
	a.log(evidence.Fault, fmt.Sprintf("SIGKILL process %d", pid))
	if err := a.probe().Signal(ctx, pid, syscall.SIGKILL); err != nil && a.Alive(ctx, pid) {
		raise(err)
	}
	a.Await(ctx, "stack", "a killed process to go", func() bool { return !a.Alive(ctx, pid) })
}

// RefuseRows has the database raise an error for any row that holds the text, until lift is called.
func (a *App) RefuseRows(ctx context.Context, text string) (lift func()) {
	a.log(evidence.Fault, "Postgres refuses every row that holds "+text)
	a.lease.Distrust()
	_, err := a.probe().SQL(ctx, fmt.Sprintf(refusingTriggers, hex.EncodeToString([]byte(text))))
	ProveOfTarget(err == nil, "its tables take no trigger: %v", err)
	return func() { must(a.probe().SQL(ctx, "drop function thothcheck_refuse cascade")) }
}

const refusingTriggers = `
create function thothcheck_refuse() returns trigger language plpgsql as $$ begin
  if position(convert_from('\x%s', 'UTF8') in new::text) > 0 then raise exception 'storage is unavailable'; end if;
  return new;
end $$;
do $$ declare name text; begin
  for name in select format('%%I.%%I', schemaname, tablename) from pg_tables where tableowner = current_user loop
    execute 'create or replace trigger thothcheck_refuse before insert or update on ' || name || ' for each row execute function thothcheck_refuse()';
  end loop;
end $$`

// Checkpoint is the stored state at one moment: the state folders and the database.
type Checkpoint struct {
	app *App
	id  int
}

// Checkpoint saves the stored state, and any further paths.
func (a *App) Checkpoint(ctx context.Context, paths ...string) Checkpoint {
	if session := a.newest(); session != nil && !session.located {
		// Restoring folders that do not hold the session would let one row of a table spoil the next.
		session.located = a.stores(ctx, session.Question)
		Prove(session.located, "stack.state", "the session's question is in no state folder and no table, so its state cannot be saved")
	}
	return a.snapshot(ctx, paths...)
}

func (a *App) snapshot(ctx context.Context, paths ...string) Checkpoint {
	return Checkpoint{a, must(a.probe().Snapshot(ctx, paths...))}
}

// stores reports whether the text is in a state folder or a table.
func (a *App) stores(ctx context.Context, text string) bool {
	places := a.Find(ctx, text)
	return len(places.Files)+len(places.Tables) > 0
}

// Restore puts the stored state back, under the running backend.
func (c Checkpoint) Restore(ctx context.Context) {
	raise(c.app.probe().Restore(ctx, c.id))
}
