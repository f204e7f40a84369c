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
}

const listRelations = `select c.oid::regclass, c.relkind from pg_class c join pg_namespace n on n.oid = c.relnamespace
	where c.relkind in ('r', 'S') and n.nspname !~ '^pg_' and n.nspname <> 'information_schema'`

func (d *database) dump(ctx context.Context) (saved dump, err error) {
	err = d.with(ctx, d.config.AdminURL, func(conn *pgconn.PgConn) error {
		if saved, err = read(ctx, conn, "begin isolation level repeatable read"); err != nil {
			return err
		}
		return conn.Exec(ctx, "commit").Close()
	})
	return saved, err
}

// read dumps the database inside the transaction that begin opens.
func read(ctx context.Context, conn *pgconn.PgConn, begin string) (dump, error) {
	saved := dump{tables: map[string]string{}, sequences: map[string]string{}}
	results, err := conn.Exec(ctx, begin+"; set local lock_timeout = '20s'; "+listRelations).ReadAll()
	if err != nil {
		return saved, err
	}
	for _, relation := range results[len(results)-1].Rows {
		name := string(relation[0])
		if string(relation[1]) == "S" {
			state, err := conn.Exec(ctx, "select last_value || ', ' || is_called from "+name).ReadAll()
			if err != nil {
				return saved, err
			}
			saved.sequences[name] = string(state[0].Rows[0][0])
			continue
		}
		var rows strings.Builder
		if _, err := conn.CopyTo(ctx, &rows, "copy "+name+" to stdout"); err != nil {
			return saved, err
		}
		saved.tables[name] = rows.String()
	}
	return saved, nil
}

// restore rewrites what differs, in one transaction, with triggers and foreign keys off. It deletes rather
// than truncates, which would wait for every open transaction that has read the table.
func (d *database) restore(ctx context.Context, saved dump) error {
	return d.with(ctx, d.config.AdminURL, func(conn *pgconn.PgConn) error {
		now, err := read(ctx, conn, "begin; set local session_replication_role = replica")
		if err != nil {
			return err
		}
		var last []string
		for name, rows := range saved.tables {
			current, exists := now.tables[name]
			if !exists {
				return fmt.Errorf("table %s has been dropped since the snapshot", name)
			}
			if current == rows {
				continue
			}
			if err := conn.Exec(ctx, "delete from only "+name).Close(); err != nil {
				return err
			}
			if _, err := conn.CopyFrom(ctx, strings.NewReader(rows), "copy "+name+" from stdin"); err != nil {
				return err
			}
		}
		for name := range now.tables {
			if _, existed := saved.tables[name]; !existed {
				last = append(last, "drop table if exists "+name+" cascade")
			}
		}
		for name, current := range now.sequences {
			if state, existed := saved.sequences[name]; !existed {
				last = append(last, "drop sequence if exists "+name+" cascade")
			} else if state != current {
				last = append(last, fmt.Sprintf("select setval('%s', %s)", strings.ReplaceAll(name, "'", "''"), state))
			}
		}
		return conn.Exec(ctx, strings.Join(append(last, "commit"), "; ")).Close()
	})
}
