package play

import (
	"context"

	"github.com/thothcheck/thothcheck/helpers/probe"
)

// refuseWrites uses triggers on Postgres, since a setting would outlast the fault in a pooled connection.
func (p *player) refuseWrites() {
	if p.refusing {
		return
	}
	p.refusing = true
	if p.app.Storage == "postgres" {
		must(p.lease.Stack.Probe.SQL(p.ctx, `
			create function thothcheck_refuse() returns trigger language plpgsql as $$ begin raise 'no space left on device' using errcode = 'disk_full'; end $$;
			do $$ declare name text; begin
				for name in select format('%I.%I', schemaname, tablename) from pg_tables where tableowner = current_user loop
					execute format('create trigger thothcheck_refuse before insert or update or delete on %s execute function thothcheck_refuse()', name);
				end loop;
			end $$`))
	} else if folders := p.chmod(p.ctx, "u-w"); p.lease.Stack.Probe.Writable(p.ctx, folders[0]) == nil {
		p.idle("refuse_writes does nothing on files here, since permissions do not stop the stack's user")
	}
}

// allowWrites also runs when a play breaks off, since the next one gets the same stack.
func (p *player) allowWrites() {
	if !p.refusing {
		return
	}
	p.refusing = false
	ctx, cancel := context.WithTimeout(context.WithoutCancel(p.ctx), p.app.Profile.Timeouts.Step.Duration)
	defer cancel()
	if p.app.Storage != "postgres" {
		p.chmod(ctx, "u+w")
	} else if _, err := p.lease.Stack.Probe.SQL(ctx, `drop function if exists thothcheck_refuse cascade`); err != nil {
		p.lease.Distrust()
		raise(err)
	}
}

func (p *player) chmod(ctx context.Context, mode string) (folders []string) {
	for _, template := range p.app.Profile.Stack.State {
		folders = append(folders, p.app.Path("stack.state", template, nil))
	}
	_, _ = p.lease.Stack.Probe.Run(ctx, probe.Command{Argv: append([]string{"chmod", "-R", mode}, folders...)}) // Writable tells whether it worked.
	return folders
}
