//go:build linux

package server

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"sync"
	"time"
)

// forward passes the connections to one address on to another. While that one is down they are reset.
func forward(from, to string) error {
	listener, err := listen(from)
	if err == nil {
		go acceptAll(listener, func(conn net.Conn) { splice(conn.(*net.TCPConn), to) })
	}
	return err
}

// listen opens an address of the boot file.
func listen(addr string) (net.Listener, error) {
	fd, err := strconv.Atoi(addr)
	if err != nil {
		return net.Listen("tcp", addr)
	}
	inherited := os.NewFile(uintptr(fd), "listener")
	defer closeAll(inherited)
	return net.FileListener(inherited)
}

func acceptAll(listener net.Listener, handle func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		if err != nil { // out of descriptors: a listener is never closed
			time.Sleep(10 * time.Millisecond)
			continue
		}
		go func() {
			defer func() { _ = conn.Close() }()
			handle(conn)
		}()
	}
}

func splice(near *net.TCPConn, to string) {
	conn, err := net.DialTimeout("tcp", to, 5*time.Second)
	if err != nil {
		_ = near.SetLinger(0)
		return
	}
	far := conn.(*net.TCPConn)
	defer func() { _ = far.Close() }()
	pass := func(dst, src *net.TCPConn) {
		if _, err := io.Copy(dst, src); err != nil {
			_ = dst.SetLinger(0)
			_, _ = dst.Close(), src.Close()
		}
		_ = dst.CloseWrite()
	}
	done := make(chan struct{})
	go func() { pass(far, near); close(done) }()
	pass(near, far)
	<-done
}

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
