package stack

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/thothcheck/thothcheck/internal/probed/wire"
)

const (
	// dbUser is the target's role. It owns its database, and is no superuser.
	dbUser = "thoth"
	// dbAdmin's password is the probes' token, which the target never sees.
	dbAdmin = "postgres"
	// dbLocale is the one UTF-8 locale that every Linux has.
	dbLocale = "C.UTF-8"

	postgresTime = time.Minute
)

// postgresFlags trade durability, which a SIGKILL of a client does not test, for speed. md5 is there because
// SCRAM costs every tht call several milliseconds.
var postgresFlags = []string{"-c", "fsync=off", "-c", "synchronous_commit=off", "-c", "full_page_writes=off", "-c", "jit=off",
	"-c", "autovacuum=off", "-c", "shared_buffers=32MB", "-c", "max_connections=300", "-c", "ssl=off", "-c", "password_encryption=md5"}

// allowExtensions makes the target a superuser for the length of a CREATE EXTENSION, which an untrusted one such as pgvector
// needs. The change is undone inside its transaction, so no other session sees it. The server is not isolated on the
// local driver, and so an extension that leads out of it is refused.
const allowExtensions = `
create function pg_catalog.thothcheck_extension() returns event_trigger language plpgsql security definer as $$
begin
	if exists (select from pg_catalog.pg_extension where extname ~ 'fdw|dblink|http|^pg_net$|^adminpack$|^pl.*u$') then
		raise 'thothcheck allows no extension that reaches outside the database';
	end if;
	update pg_catalog.pg_authid set rolsuper = (tg_event = 'ddl_command_start') where rolname = '` + dbUser + `';
end $$;
create event trigger thothcheck_before on ddl_command_start when tag in ('CREATE EXTENSION') execute function thothcheck_extension();
create event trigger thothcheck_after on ddl_command_end when tag in ('CREATE EXTENSION') execute function thothcheck_extension()`

// postgres is a running database server.
type postgres struct {
	// Probe is the probe that runs it. Host and Port are the server as a stack sees it.
	Probe wire.Conn
	Host  string
	Port  int
	// Sockets is the folder of its Unix socket on the local driver, which is all that a stack sees of the server's files.
	Sockets string
}

// url has no query string, so that a profile can add its own. PGSSLMODE turns TLS off.
func (p postgres) url(user, password, database string) string {
	host := net.JoinHostPort(p.Host, strconv.Itoa(p.Port))
	return (&url.URL{Scheme: "postgresql", User: url.UserPassword(user, password), Host: host, Path: database}).String()
}

func (st *Stack) database() wire.Database {
	db := wire.Database{Port: st.db.Port,
		URL:      st.db.url(dbUser, st.site.facts.Password, st.databaseName()) + "?sslmode=disable",
		AdminURL: st.db.url(dbAdmin, st.site.facts.Token, st.databaseName()) + "?sslmode=disable"}
	if st.site.facts.NetworkCut {
		db.Socket = filepath.Join(st.db.Sockets, fmt.Sprint(".s.PGSQL.", st.db.Port))
	}
	return db
}

// fromInside is the server as its own probe sees it. That works in the template of every stack's database.
func (p postgres) fromInside() wire.Database {
	p.Host = "127.0.0.1"
	return wire.Database{URL: p.url(dbAdmin, p.Probe.Token, "template1") + "?sslmode=disable"}
}

func (p postgres) admin(ctx context.Context, statement string) error {
	return p.Probe.Call(ctx, "sql", nil, statement, nil)
}

// start runs the server under its probe, which has been set up, and makes the target's role.
func (p postgres) start(ctx context.Context, argv []string, password string) error {
	ctx, cancel := context.WithTimeout(ctx, postgresTime)
	defer cancel()
	service := wire.Service{Name: wire.Postgres, Argv: slices.Concat(argv, postgresFlags), Port: p.Port, Timeout: postgresTime}
	if err := p.Probe.Call(ctx, "start", nil, service); err != nil {
		return errors.New(err.Error()) // the probe blames a profile key, and this service has none
	}
	return p.admin(ctx, fmt.Sprintf("create role %s login createrole password '%s'; %s", dbUser, password, allowExtensions))
}

// HasTargetsRoles reports whether a stack has created a role on the run's server. No other stack there can then create it.
func (s *Site) HasTargetsRoles(ctx context.Context) bool {
	const query = "select from pg_roles where rolname !~ '^pg_' and rolname not in ($1, $2)"
	var roles []any
	return s.facts.DB.Probe.Call(ctx, "sql", &roles, query, []string{dbUser, dbAdmin}) == nil && len(roles) > 0
}
