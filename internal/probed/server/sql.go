//go:build linux

package server

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/thothcheck/thothcheck/internal/probed/wire"
)

// database keeps one connection as the target's user and one as a superuser.
type database struct {
	config wire.Database

	mu    sync.Mutex
	conns map[string]*pgconn.PgConn
}

// with lends out a connection, and leaves no transaction open on it.
func (d *database) with(ctx context.Context, url string, use func(*pgconn.PgConn) error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	conn := d.conns[url]
	if conn == nil || conn.IsClosed() {
		// The address of a container that has died refuses nothing, and the kernel would try it for two minutes.
		connecting, cancel := context.WithTimeout(ctx, 20*time.Second)
		defer cancel()
		var err error
		if conn, err = pgconn.Connect(connecting, url); err != nil {
			return fmt.Errorf("the stack's Postgres does not answer: %w", err)
		}
		if d.conns == nil {
			d.conns = map[string]*pgconn.PgConn{}
		}
		d.conns[url] = conn
	}
	err := use(conn)
	if conn.TxStatus() != 'I' {
		_ = conn.Close(ctx)
	}
	return err
}

func (d *database) query(ctx context.Context, query string, args []any) ([]object, error) {
	rows := []object{}
	err := d.with(ctx, d.config.URL, func(conn *pgconn.PgConn) (err error) {
		var results []*pgconn.Result
		if len(args) == 0 {
			results, err = conn.Exec(ctx, query).ReadAll()
		} else {
			// Parameters go as text of no stated type, so Postgres reads each as its place requires.
			params := make([][]byte, len(args))
			for i, arg := range args {
				if text, ok := arg.(string); ok {
					params[i] = append([]byte{}, text...)
				} else if arg != nil {
					params[i], _ = json.Marshal(arg)
				}
			}
			results = append(results, conn.ExecParams(ctx, query, params, nil, nil, nil).Read())
			err = results[0].Err
		}
		for _, result := range results {
			if len(result.FieldDescriptions) > 0 || result.CommandTag.Select() {
				rows = decodeRows(result)
			}
		}
		return err
	})
	return rows, err
}

func decodeRows(result *pgconn.Result) []object {
	rows := []object{}
	for _, values := range result.Rows {
		row := object{}
		for i, field := range result.FieldDescriptions {
			row[field.Name] = decode(field.DataTypeOID, values[i])
		}
		rows = append(rows, row)
	}
	return rows
}

// types is built on first use, because a shim is the same program and must start fast.
var types = sync.OnceValue(pgtype.NewMap)

func decode(oid uint32, text []byte) any {
	if text == nil {
		return nil
	}
	switch oid {
	case pgtype.BoolOID:
		return string(text) == "t"
	case pgtype.JSONOID, pgtype.JSONBOID, pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.OIDOID,
		pgtype.Float4OID, pgtype.Float8OID, pgtype.NumericOID:
		if json.Valid(text) {
			return json.RawMessage(text)
		}
	case pgtype.ByteaOID:
		if content, err := hex.DecodeString(strings.TrimPrefix(string(text), `\x`)); err == nil {
			return string(content)
		}
	}
	if known, ok := types().TypeForOID(oid); ok {
		var items []*string
		array, isArray := known.Codec.(*pgtype.ArrayCodec)
		if isArray && types().Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, text, &items) == nil {
			list := make([]any, len(items))
			for i, item := range items {
				if item != nil {
					list[i] = decode(array.ElementType.OID, []byte(*item))
				}
			}
			return list
		}
	}
	return string(text)
}

// awaitGone waits until Postgres has finished with the connections from those client ports.
func (d *database) awaitGone(ctx context.Context, ports []int) error {
	if len(ports) == 0 {
		return nil
	}
	list := make([]string, len(ports))
	for i, port := range ports {
		list[i] = strconv.Itoa(port)
	}
	query := "select 1 from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid() and client_port in (" +
		strings.Join(list, ",") + ")"
	return d.with(ctx, d.config.AdminURL, func(conn *pgconn.PgConn) error {
		for {
			results, err := conn.Exec(ctx, query).ReadAll()
			if err != nil || len(results[0].Rows) == 0 {
				return err
			}
			if err := pause(ctx, 2*time.Millisecond); err != nil {
				return fmt.Errorf("the command's connection to Postgres did not go: %w", err)
			}
		}
	})
}
