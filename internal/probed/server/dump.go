//go:build linux

package server

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// dump is the content of a database. Names are as SQL spells them.
type dump struct {
	// tables holds rows in COPY's text format.
	tables map[string]string
	// sequences holds the last two arguments of setval.
	sequences map[string]string
	// moves holds the relations that can be moved by themselves.
	moves map[string]move
}

// move is the statements that take a relation out of the target's sight, into a schema of its own, and that bring it back.
// One that is newer than a snapshot cannot just be dropped, since a later snapshot may be restored next.
type move struct{ away, back string }

// listRelations gives no moves for what belongs to an extension, or for a sequence that goes where its table does.
const listRelations = `select c.oid::regclass, c.relkind,
		format('create schema if not exists thothcheck_%s; alter table %s set schema thothcheck_%1$s', c.oid, c.oid::regclass),
		format('alter table thothcheck_%s.%I set schema %I', c.oid, c.relname, n.nspname),
		not exists (select from pg_depend where classid = 'pg_class'::regclass and objid = c.oid
			and (deptype = 'e' or c.relkind = 'S' and deptype in ('a', 'i')))
	from pg_class c join pg_namespace n on n.oid = c.relnamespace
	where c.relkind in ('r', 'S', 'p', 'v', 'm') and n.nspname !~ '^(pg_|thothcheck_[0-9]+$|information_schema$)'`

func (d *database) dump(ctx context.Context) (saved dump, err error) {
	err = d.with(ctx, d.config.AdminURL, func(conn *pgconn.PgConn) error {
		if saved, err = read(ctx, conn, "begin isolation level repeatable read"); err != nil {
			return err
		}
		return conn.Exec(ctx, "commit").Close()
	})
	return saved, err
}

// read runs statements that leave a transaction open, and dumps the database inside that.
func read(ctx context.Context, conn *pgconn.PgConn, first string) (dump, error) {
	saved := dump{tables: map[string]string{}, sequences: map[string]string{}, moves: map[string]move{}}
	results, err := conn.Exec(ctx, first+"; set local lock_timeout = '20s'; "+listRelations).ReadAll()
	if err != nil {
		return saved, err
	}
	for _, relation := range results[len(results)-1].Rows {
		name := string(relation[0])
		if string(relation[4]) == "t" {
			saved.moves[name] = move{away: string(relation[2]), back: string(relation[3])}
		}
		switch string(relation[1]) {
		case "S":
			state, err := conn.Exec(ctx, "select last_value || ', ' || is_called from "+name).ReadAll()
			if err != nil {
				return saved, err
			}
			saved.sequences[name] = string(state[0].Rows[0][0])
		case "r":
			var rows strings.Builder
			if _, err := conn.CopyTo(ctx, &rows, "copy "+name+" to stdout"); err != nil {
				return saved, err
			}
			saved.tables[name] = rows.String()
		}
	}
	return saved, nil
}

// movesTo lists the statements that leave the database with the relations of an earlier dump.
func (now dump) movesTo(saved dump) (statements []string) {
	for name, relation := range now.moves {
		if _, existed := saved.moves[name]; existed {
			continue
		}
		if now.tables[name] != "" {
			statements = append(statements, "delete from only "+name)
		}
		statements = append(statements, relation.away)
	}
	for name, relation := range saved.moves {
		if _, exists := now.moves[name]; !exists {
			statements = append(statements, relation.back)
		}
	}
	return statements
}

// restore rewrites what differs, in one transaction, with triggers and foreign keys off. It deletes rather
// than truncates, which would wait for every open transaction that has read the table.
func (d *database) restore(ctx context.Context, saved dump) error {
	return d.with(ctx, d.config.AdminURL, func(conn *pgconn.PgConn) error {
		now, err := read(ctx, conn, "begin; set local session_replication_role = replica")
		if err != nil {
			return err
		}
		if moves := now.movesTo(saved); len(moves) > 0 {
			if now, err = read(ctx, conn, strings.Join(moves, "; ")); err != nil {
				return fmt.Errorf("the target has dropped or locked a table since the snapshot: %w", err)
			}
		}
		for name, rows := range saved.tables {
			if now.tables[name] == rows {
				continue
			}
			if err := conn.Exec(ctx, "delete from only "+name).Close(); err != nil {
				return err
			}
			if _, err := conn.CopyFrom(ctx, strings.NewReader(rows), "copy "+name+" from stdin"); err != nil {
				return err
			}
		}
		var last []string
		for name, state := range saved.sequences {
			if now.sequences[name] != state {
				last = append(last, fmt.Sprintf("select setval('%s', %s)", strings.ReplaceAll(name, "'", "''"), state))
			}
		}
		return conn.Exec(ctx, strings.Join(append(last, "commit"), "; ")).Close()
	})
}
