package stack

import (
	"context"
	"errors"
	"fmt"

	"github.com/thothcheck/thothcheck/internal/probed/wire"
)

// Health returns what is wrong with the engine or with Postgres, if anything. Otherwise it returns a
// mark that changes when Postgres drops its clients.
func (s *Site) Health(ctx context.Context) (mark int, err error) {
	ctx, cancel := context.WithTimeout(ctx, healthTime)
	defer cancel()
	if d, inDocker := s.driver.(docker); inDocker {
		if err := d.engine.Ping(ctx); err != nil {
			return 0, err
		}
	}
	var rows []struct{ PID int }
	conn := s.facts.DB.Probe
	if err = conn.Call(ctx, "sql", &rows, "select pg_backend_pid() as pid", nil); err == nil {
		return rows[0].PID, nil
	}
	var ended string
	_ = conn.Call(ctx, "last-output", &ended, wire.Postgres)
	if ended != "" {
		return 0, errors.New("the run's Postgres has gone: it " + ended)
	}
	return 0, fmt.Errorf("the run's Postgres has gone, or does not answer: %w", err)
}
