package stack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/thothcheck/thothcheck/internal/platform/tools"
	"github.com/thothcheck/thothcheck/internal/probed/wire"
)

// driver is all that differs between containers and local processes.
type driver interface {
	// open readies what the stacks share, and starts Postgres.
	open(ctx context.Context, note func(string)) error
	// startPostgres starts a database server for one stack, or with an empty id for the run. It returns its nodes also with an error.
	startPostgres(ctx context.Context, stackID string) (postgres, []*node, error)
	// reload takes in the checkout as it is now, for the stacks to come.
	reload(ctx context.Context, edited []string, note func(string)) error
	// launch starts the probes of a stack, puts them first among its nodes, and fills in its layout.
	launch(ctx context.Context, st *Stack) error
	// remove ends one stack, or with an empty id the whole run.
	remove(ctx context.Context, stackID string) error
	isolation(ctx context.Context, st *Stack) (cutOff bool, how string, err error)
}

// node is a running probe. Everything that a run starts is under one, so nothing outlives its lifeline.
type node struct {
	conn wire.Conn
	// pid is set on the local driver.
	pid int
	// held are the lifeline and the ports that are reserved for the node.
	held []func()
}

// connect opens the lifeline as soon as the probe answers. ended reports a probe that never will.
func (n *node) connect(ctx context.Context, ended func() error) error {
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		cut, err := n.conn.Lifeline(ctx)
		if err == nil {
			n.held = append(n.held, cut)
			return nil
		}
		if ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
		if err := ended(); err != nil {
			return err
		}
		time.Sleep(pause)
	}
}

func release(nodes []*node) {
	for _, n := range nodes {
		for _, drop := range n.held {
			drop()
		}
		n.held = nil
	}
}

// detach lets nodes outlive this process, and returns the command that enters the first.
func detach(nodes []*node) (enter []string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), probeTime)
	defer cancel()
	for i, n := range nodes {
		var argv []string
		if err := n.conn.Call(ctx, "detach", &argv); err != nil {
			return nil, err
		}
		if i == 0 {
			enter = argv
		}
	}
	return enter, nil
}

func probePath(arch string) (string, error) {
	libexec, err := tools.Libexec()
	if err != nil {
		return "", err
	}
	path := filepath.Join(libexec, "probe-linux-"+arch)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("there is no probe for linux/%s (`make build ARCHES=\"amd64 arm64\"` builds both): %w", arch, err)
	}
	return path, nil
}

// asError gives a failure the profile key that the probe blamed, if any.
func asError(err error) error {
	if failure, ok := errors.AsType[*wire.Failure](err); ok && !errors.As(err, new(*Error)) {
		return &Error{Key: failure.Key, Err: err}
	}
	return err
}
