package thoth

import (
	"context"
	"encoding/hex"
	"fmt"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/probe"
)

// refuseRows uses triggers, since a setting would outlast the fault in a pooled connection. The sequence counts the
// refusals, because it is not rolled back with them.
const refuseRows = `
create sequence thothcheck_refusals;
create function thothcheck_refuse() returns trigger language plpgsql as $$ begin
  if position(convert_from('\x%s', 'UTF8') in coalesce(new::text, '')) > 0 then
    perform nextval('thothcheck_refusals');
    raise 'no space left on device' using errcode = 'disk_full';
  end if;
  return coalesce(new, old);
end $$;
do $$ declare name text; begin
  for name in select format('%%I.%%I', schemaname, tablename) from pg_tables where tableowner = current_user loop
    execute 'create trigger thothcheck_refuse before insert or update or delete on ' || name ||
      ' for each row execute function thothcheck_refuse()';
  end loop;
end $$`

// RefuseRows has the database raise an error for each row that holds the text. The empty text is in every row.
func (a *App) RefuseRows(ctx context.Context, text string) *Fault {
	what := "Postgres refusing writes"
	if text != "" {
		what = "Postgres refusing rows that hold " + text
	}
	fault, fired := a.announce(ctx, what, history.Disturbance{}), false
	a.lease.Distrust()
	_, err := a.probe().SQL(ctx, fmt.Sprintf(refuseRows, hex.EncodeToString([]byte(text))))
	ProveOfTarget(err == nil, "its tables take no trigger: %v", err)
	refused := func(ctx context.Context) bool {
		return must(a.probe().SQL(ctx, "select is_called from thothcheck_refusals"))[0]["is_called"] == true
	}
	fault.fired = func(ctx context.Context) bool { return fired || !fault.lifted && refused(ctx) }
	fault.end = func(ctx context.Context) {
		fired = refused(ctx)
		must(a.probe().SQL(ctx, "drop function thothcheck_refuse cascade; drop sequence thothcheck_refusals"))
	}
	return a.liftAtClose(ctx, fault)
}

// RefuseWrites has the stack's storage refuse every write: its tables on Postgres, and otherwise its state folders.
func (a *App) RefuseWrites(ctx context.Context) *Fault {
	if a.Storage == "postgres" {
		return a.RefuseRows(ctx, "")
	}
	fault := a.announce(ctx, "the state folders refusing writes", history.Disturbance{})
	var folders []string
	for _, template := range a.Profile.Stack.State {
		folders = append(folders, a.Path("stack.state", template, nil))
	}
	chmod := func(ctx context.Context, mode string) {
		must(a.probe().Run(ctx, probe.Command{Argv: append([]string{"chmod", "-R", mode}, folders...)}))
	}
	chmod(ctx, "u-w")
	refuses := a.probe().Writable(ctx, folders[0]) != nil
	fault.fired = func(context.Context) bool { return refuses }
	fault.end = func(ctx context.Context) { chmod(ctx, "u+w") }
	return a.liftAtClose(ctx, fault)
}

// liftAtClose is for a fault that rewinding the stack would not undo.
func (a *App) liftAtClose(ctx context.Context, fault *Fault) *Fault {
	a.lease.Distrust()
	a.lease.OnClose(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), a.Profile.Timeouts.Step.Duration)
		defer cancel()
		_ = Catch(func() { fault.Lift(ctx) }) // A stack that does not answer is replaced.
	})
	return fault
}

// DropConnections has Postgres drop the target's connections.
func (a *App) DropConnections(ctx context.Context) {
	defer a.announce(ctx, "Postgres drops the target's connections", history.Disturbance{}).Lift(ctx)
	must(a.probe().SQL(ctx, `select pg_terminate_backend(pid) from pg_stat_activity
		where datname = current_database() and usename = current_user and pid <> pg_backend_pid()`))
}

// RefuseConnections has Postgres drop the target's connections, and take no new one. It is the warehouse too.
func (a *App) RefuseConnections(ctx context.Context) *Fault {
	limit := func(ctx context.Context, count int) {
		must(a.probe().SQL(ctx,
			fmt.Sprintf("do $$ begin execute format('alter database %%I connection limit %d', current_database()); end $$", count)))
	}
	fault := a.announce(ctx, "Postgres refusing connections", history.Disturbance{})
	limit(ctx, 0)
	a.DropConnections(ctx)
	fault.end = func(ctx context.Context) { limit(ctx, -1) }
	return a.liftAtClose(ctx, fault)
}

// Damage cuts the session's manifest short, as a crash may.
func (s *Session) Damage(ctx context.Context) *Fault {
	const key = "protected.manifest"
	a := s.app
	file := a.Path(key, a.Profile.Protected.Manifest, s.Values(nil))
	whole := a.ReadFile(ctx, key, file)
	fault := a.announce(ctx, "the manifest of session "+s.Name+" being cut short", history.Disturbance{})
	a.Record(history.Rewritten{Session: s.Name})
	// The open quote keeps half a document from being a valid one.
	raise(a.probe().WriteFile(ctx, file, []byte(whole[:len(whole)/2]+"\n\""), 0))
	fault.end = func(ctx context.Context) { _ = a.probe().WriteFile(ctx, file, []byte(whole), 0) } // The session may have been deleted.
	return fault
}
