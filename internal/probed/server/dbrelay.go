//go:build linux

package server

import (
	"context"
	"fmt"
	"io"
	"net"
	"strconv"
	"sync"
)

// dbRelay stands in for Postgres's port inside a cut network, and passes connections on to its Unix socket.
type dbRelay struct {
	// open maps the port of each client to a channel that closes once Postgres has finished with it.
	open sync.Map
}

func (r *dbRelay) listen(port int, socket string) error {
	listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
	if err != nil {
		return err
	}
	go acceptAll(listener, func(client net.Conn) { r.pass(client, socket) })
	return nil
}

// pass hands Postgres all that a client sent, even one that was killed, and returns when Postgres hangs up.
func (r *dbRelay) pass(client net.Conn, socket string) {
	port, done := client.RemoteAddr().(*net.TCPAddr).Port, make(chan struct{})
	r.open.Store(port, done)
	defer func() { r.open.CompareAndDelete(port, done); close(done) }()
	postgres, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket})
	if err != nil {
		return
	}
	defer func() { _ = postgres.Close() }()
	go func() { _, _ = io.Copy(postgres, client); _ = postgres.CloseWrite() }()
	_, _ = io.Copy(client, postgres)
	_, _ = io.Copy(io.Discard, postgres)
}

// awaitGone waits until Postgres has finished with the connections from those client ports, which it cannot see itself.
func (r *dbRelay) awaitGone(ctx context.Context, ports []int) error {
	for _, port := range ports {
		if done, open := r.open.Load(port); open {
			select {
			case <-done.(chan struct{}):
			case <-ctx.Done():
				return fmt.Errorf("the command's connection to Postgres did not go: %w", ctx.Err())
			}
		}
	}
	return nil
}
