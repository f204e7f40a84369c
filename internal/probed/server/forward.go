//go:build linux

package server

import (
	"io"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/thothcheck/thothcheck/internal/probed/wire"
)

// forward passes the connections to one address on to another. While that one is down they are reset.
func forward(from, to string) error {
	listener, err := net.Listen("tcp", from)
	if err != nil {
		return err
	}
	go acceptAll(listener, func(conn net.Conn) { splice(conn.(*net.TCPConn), to) })
	return nil
}

// listen starts the forwards of the boot file, and returns the listener of the control API.
func listen(boot wire.Boot) (control net.Listener, err error) {
	for from, to := range boot.Forwards {
		if err := forward(from, to); err != nil {
			return nil, err
		}
	}
	if len(boot.Inherited) == 0 {
		return net.Listen("tcp", boot.Listen)
	}
	for i, port := range boot.Inherited {
		file := os.NewFile(uintptr(3+i), "listener")
		listener, err := net.FileListener(file)
		if closeAll(file); err != nil {
			return nil, err
		}
		if i == 0 {
			control = listener
		} else {
			go acceptAll(listener, func(conn net.Conn) { splice(conn.(*net.TCPConn), "127.0.0.1:"+strconv.Itoa(port)) })
		}
	}
	return control, nil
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
