package stack

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"time"

	"github.com/thothcheck/thothcheck/internal/probed/wire"
)

const (
	// dbUser is the target's role. It owns its database, and is no superuser.
	dbUser = "thoth"
	// dbAdmin's password is the probes' token, which the target never sees.
	dbAdmin = "postgres"

	postgresTime = time.Minute
)

// postgresFlags trade durability, which a SIGKILL of a client does not test, for speed. md5 is there because
// SCRAM costs every tht call several milliseconds.
var postgresFlags = []string{"-c", "fsync=off", "-c", "synchronous_commit=off", "-c", "full_page_writes=off", "-c", "jit=off",
	"-c", "autovacuum=off", "-c", "shared_buffers=32MB", "-c", "max_connections=300", "-c", "ssl=off", "-c", "password_encryption=md5"}

func databaseURL(user, password, host string, port int, name string) string {
	// No query string, so that a profile can add its own. PGSSLMODE turns TLS off.
	return (&url.URL{Scheme: "postgresql", User: url.UserPassword(user, password),
		Host: net.JoinHostPort(host, strconv.Itoa(port)), Path: name}).String()
}

func (s *Site) database(name string) wire.Database {
	f := s.facts
	return wire.Database{Port: f.DBPort,
		URL:      databaseURL(dbUser, f.Password, f.DBHost, f.DBPort, name) + "?sslmode=disable",
		AdminURL: databaseURL(dbAdmin, f.Token, f.DBHost, f.DBPort, name) + "?sslmode=disable"}
}

// adminDatabase is the server as its own probe sees it.
func (s *Site) adminDatabase() wire.Database {
	return wire.Database{URL: databaseURL(dbAdmin, s.facts.Token, "127.0.0.1", s.facts.DBPort, "postgres") + "?sslmode=disable"}
}

func (s *Site) admin(ctx context.Context, statement string) error {
	return wire.Conn{Addr: s.facts.DBProbe, Token: s.facts.Token}.Call(ctx, "sql", nil, statement, nil)
}

// startPostgres runs the server under a probe that has been set up, and makes the target's role.
func (s *Site) startPostgres(ctx context.Context, n *node, argv []string) error {
	s.facts.DBProbe = n.conn.Addr
	ctx, cancel := context.WithTimeout(ctx, postgresTime)
	defer cancel()
	service := wire.Service{Name: wire.Postgres, Argv: append(argv, postgresFlags...), Port: s.facts.DBPort, Timeout: postgresTime}
	if err := n.conn.Call(ctx, "start", nil, service); err != nil {
		return errors.New(err.Error()) // the probe blames a profile key, and this service has none
	}
	// The port opens a moment before the server takes clients.
	for err := s.admin(ctx, "select 1"); err != nil; err = s.admin(ctx, "select 1") {
		var ended string
		if gone := n.conn.Call(ctx, "last-output", &ended, wire.Postgres); gone != nil {
			return errors.Join(err, gone)
		} else if ended != "" {
			return fmt.Errorf("the database server %s", ended)
		}
		time.Sleep(10 * time.Millisecond)
	}
	return s.admin(ctx, fmt.Sprintf("create role %s login createrole password '%s'", dbUser, s.facts.Password))
}
