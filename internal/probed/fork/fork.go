//go:build linux

// Package fork runs a call of a Python program in a fork of a server that has the program's libraries loaded.
//
// The first shim that needs a server starts it, so the server has the user, limits and folder of the calls that it serves.
// It says "ready" on each connection. The shim sends its descriptors with a length, and then their numbers, the count of its
// arguments, the arguments and its variables, with a NUL between each two. The answer is "cold", or the fork's pid and later
// its wait status, a line each. The shim stands for the fork meanwhile: it passes signals on, and ends as the fork did.
package fork

import (
	"bufio"
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// ServerName is a server's name in the process table.
	ServerName = "fork-server"
	// CallPrefix and the pid of its shim are a fork's name there.
	CallPrefix = "fork-of-"
	// PassedVariable holds the pid of a process that has been through its shim, for a Python entry file to see.
	PassedVariable = "THOTHCHECK_SHIMMED"
	// patience is how long a call waits for a server that is importing, before it runs cold.
	patience = 3 * time.Second
)

var (
	//go:embed server.py
	serverSource string
	//go:embed libraries.py
	librariesSource string
)

// passedOn are the signals that one process sends another. SIGKILL reaches the fork through the closing of the connection.
var passedOn = []syscall.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGABRT, unix.SIGUSR1, unix.SIGUSR2, unix.SIGPIPE,
	unix.SIGALRM, unix.SIGTERM, unix.SIGCONT, unix.SIGWINCH}

// Run has the server at that abstract address make the call, tells started of the fork, and ends this process as the
// fork ends. It returns only if the program has not begun, and must run cold.
func (p *Program) Run(address string, args []string, started func(pid int)) {
	server, err := p.connect(address)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	answers := bufio.NewReader(server)
	_ = server.SetReadDeadline(time.Now().Add(patience))
	if _, err := answers.ReadString('\n'); err != nil {
		return
	}
	_ = server.SetReadDeadline(time.Time{})
	signals := make(chan os.Signal, len(passedOn))
	for _, sig := range passedOn {
		if !signal.Ignored(sig) {
			signal.Notify(signals, sig)
		}
	}
	var pid int
	fds := inheritable()
	if err = send(server, fds, args); err == nil {
		_, err = fmt.Fscanln(answers, &pid)
	}
	if err != nil {
		signal.Stop(signals)
		if len(signals) > 0 {
			die((<-signals).(syscall.Signal))
		}
		return
	}
	started(pid)
	for _, fd := range fds {
		_ = unix.Close(fd) // The caller sees a stream end when the fork closes it.
	}
	go func() {
		for sig := range signals {
			_ = unix.Kill(pid, sig.(syscall.Signal))
		}
	}()
	status := unix.WaitStatus(unix.SIGKILL) // A fork whose server has gone is killed by the probe.
	_, _ = fmt.Fscanln(answers, &status)
	if status.Signaled() {
		die(status.Signal())
	}
	os.Exit(status.ExitStatus())
}

// connect starts the server unless another call has.
func (p *Program) connect(address string) (*os.File, error) {
	listener, err := newSocket()
	if err != nil {
		return nil, err
	}
	if unix.Bind(int(listener.Fd()), &unix.SockaddrUnix{Name: address}) == nil {
		err = p.startServer(listener)
	}
	if err := errors.Join(err, listener.Close()); err != nil {
		return nil, err
	}
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	err = unix.Connect(fd, &unix.SockaddrUnix{Name: address})
	// An abstract address has no permissions, so another user could be listening there.
	if peer, unknown := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED); unknown != nil || int(peer.Uid) != os.Geteuid() {
		return nil, errors.Join(errors.New("no fork server of this user's listens there"), err, unix.Close(fd))
	}
	return os.NewFile(uintptr(fd), "fork server"), err
}

func newSocket() (*os.File, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	return os.NewFile(uintptr(fd), "listener"), err
}

// startServer gives the server one byte of input and the other end of its output, so that it can tell if a library uses either.
func (p *Program) startServer(listener *os.File) error {
	printed, output, err := os.Pipe()
	if err := errors.Join(err, unix.Listen(int(listener.Fd()), unix.SOMAXCONN)); err != nil {
		return err
	}
	defer func() { _, _ = printed.Close(), output.Close() }()
	input, typed, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _, _ = input.Close(), typed.Close() }()
	if _, err := typed.WriteString("\n"); err != nil {
		return err
	}
	// The server must not hold this call's descriptors, which a cold start would still need.
	for _, fd := range inheritable() {
		if fd > 2 {
			unix.CloseOnExec(fd)
			defer func() { _, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFD, 0) }()
		}
	}
	server := exec.Cmd{Path: p.interpreter[0], Stdin: input, Stdout: output, Stderr: output, ExtraFiles: []*os.File{listener, printed},
		Args:        slices.Concat(p.interpreter, []string{"-c", serverSource, librariesSource, ServerName, CallPrefix, PassedVariable}, p.entry),
		SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	return server.Start()
}

func send(server *os.File, fds []int, args []string) error {
	numbers := strings.Trim(fmt.Sprint(fds), "[]")
	request := strings.Join(slices.Concat([]string{numbers, strconv.Itoa(len(args))}, args, os.Environ()), "\x00")
	raw, err := server.SyscallConn()
	if err != nil {
		return err
	}
	length := binary.BigEndian.AppendUint32(nil, uint32(len(request)))
	_ = raw.Control(func(fd uintptr) {
		err = unix.Sendmsg(int(fd), length, unix.UnixRights(fds...), nil, unix.MSG_NOSIGNAL)
	})
	if err == nil {
		_, err = server.WriteString(request)
	}
	return err
}

// die ends this process by the signal, which Go would otherwise handle in a way of its own.
func die(sig syscall.Signal) {
	const maskSize = 8
	var defaultAction [4]uint64
	_ = unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{})
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(&defaultAction)), 0, maskSize, 0, 0)
	_ = unix.Kill(os.Getpid(), sig)
	time.Sleep(time.Second) // Another thread may be the one that takes the signal.
}
