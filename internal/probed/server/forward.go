//go:build linux

package server

import (
	"io"
	"net"
	"os"
	"strconv"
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
