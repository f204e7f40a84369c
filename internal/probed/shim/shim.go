//go:build linux

// Package shim is what runs in place of tht and pi. It reports to the probe, and then becomes the real program.
package shim

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/internal/cost"
	"github.com/thothcheck/thothcheck/internal/probed/fork"
)

// Run is the shim whose file is at path. It returns only with an error.
func Run(path string, args []string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	_, text, _ = bytes.Cut(text, []byte("\n"))
	var stub Stub
	if err := json.Unmarshal(text, &stub); err != nil {
		return fmt.Errorf("%s is not a shim: %w", path, err)
	}
	var before []string
	if json.Unmarshal([]byte(os.Getenv(BeforeVariable)), &before) == nil && len(before) > 0 {
		stub.Before = before
	}
	call := Call{Program: stub.Program, Args: args}
	call.Dir, _ = unix.Getwd()
	var python *fork.Program
	if stub.Program == probe.Pi {
		call.Env = os.Environ()
	} else if python = fork.Find(stub.Real, stub.Before); python != nil {
		call.Setting = python.Setting
	}
	order, conn, err := register(stub.Socket, call)
	if err != nil {
		return fmt.Errorf("the shim of %s lost the probe: %w", stub.Program, err)
	}
	for name, value := range order.Env {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	if err := errors.Join(os.Unsetenv(BeforeVariable), os.Setenv(fork.PassedVariable, strconv.Itoa(os.Getpid()))); err != nil {
		return err
	}
	if order.Args != nil {
		args = order.Args
	}
	argv, rule := slices.Concat([]string{stub.Name}, stub.Before, args), order.Rule
	time.Sleep(rule.Delay)
	makeNoise(rule)
	if order.Trace != nil && rule.Reply == nil {
		order.Trace.Path, order.Trace.Argv = stub.Real, argv
		return order.Trace.StandIn()
	}
	if rule.AfterReal {
		runtime.LockOSThread() // the death signal is tied to the thread that forks
		actual := exec.Cmd{Path: stub.Real, Args: argv, Stdin: os.Stdin, SysProcAttr: &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}}
		if err := actual.Run(); actual.ProcessState == nil {
			return err
		}
	}
	if rule.Reply != nil {
		_, _ = os.Stdout.WriteString(rule.Reply.Stdout)
		_, _ = os.Stderr.WriteString(rule.Reply.Stderr)
	}
	switch {
	case rule.Hang:
		hang(rule.Drip)
	case rule.Reply != nil:
		os.Exit(rule.Reply.Exit)
	case order.ForkServer != "":
		python.Run(order.ForkServer, args, func(pid int) { _ = json.NewEncoder(conn).Encode(pid) })
	}
	return fmt.Errorf("cannot run %s: %w", stub.Real, syscall.Exec(stub.Real, argv, os.Environ()))
}

func makeNoise(rule probe.Rule) {
	stream := os.Stderr
	if rule.OnStdout {
		stream = os.Stdout
	}
	const line = "warning: this line is no part of any answer\n"
	if rule.Noise > 0 {
		_, _ = stream.WriteString(strings.Repeat(line, 1+rule.Noise/len(line)))
	}
}

// Hold does nothing, for ever, with its descriptors open.
func Hold() { hang(0) }

func hang(drip time.Duration) {
	signal.Ignore(syscall.SIGPIPE)
	for drip <= 0 {
		time.Sleep(time.Hour)
	}
	for {
		_, _ = unix.Write(1, []byte("still working\n"))
		_, _ = unix.Write(2, []byte("still working\n"))
		time.Sleep(drip)
	}
}

// register asks the probe what to do. Unless the order is armed, the connection stays open until the shim ends or execs.
func register(socket string, call Call) (order Order, conn *os.File, err error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return order, nil, err
	}
	conn = os.NewFile(uintptr(fd), "probe")
	if err := unix.Connect(fd, &unix.SockaddrUnix{Name: socket}); err != nil {
		return order, nil, err
	}
	call.CPU = cost.OwnCPU()
	if err := json.NewEncoder(conn).Encode(call); err != nil {
		return order, nil, err
	}
	if err := json.NewDecoder(conn).Decode(&order); err != nil || !order.Armed {
		return order, conn, err
	}
	// The probe records the fault, and then closes its end.
	fire := func() error {
		if err := arm(fd, order); err != nil {
			return err
		}
		_, err := io.Copy(io.Discard, conn)
		return errors.Join(err, conn.Close())
	}
	if order.Trace == nil {
		return order, conn, fire()
	}
	// A fault at a write fires only if the call gets that far.
	order.Trace.Reached = sync.OnceFunc(func() { _ = fire() })
	return order, conn, nil
}

// arm does what must be true by the time that the probe records the fault.
func arm(conn int, order Order) error {
	if order.Rule.IgnoreTerm {
		signal.Ignore()
	}
	if order.Rule.Grandchild {
		child := exec.Cmd{Path: "/proc/self/exe", Args: []string{os.Args[0], "hold"}, Stdout: os.Stdout, Stderr: os.Stderr,
			SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
		if err := child.Start(); err != nil {
			return err
		}
	}
	// For each tap the probe gets the descriptor to read, then the one to write. Ours becomes a new pipe.
	var handed []int
	mine := map[int]int{}
	for std, tapped := range []bool{order.TapStdin, order.TapStdout} {
		if !tapped {
			continue
		}
		var pipe [2]int
		if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
			return err
		}
		defer func() { _, _ = unix.Close(pipe[0]), unix.Close(pipe[1]) }()
		mine[std] = pipe[std]
		theirs := pipe
		theirs[std] = std
		handed = append(handed, theirs[:]...)
	}
	var rights []byte
	if len(handed) > 0 {
		rights = unix.UnixRights(handed...)
	}
	if err := unix.Sendmsg(conn, []byte{0}, rights, nil, 0); err != nil {
		return err
	}
	for std, fd := range mine {
		if err := unix.Dup3(fd, std, 0); err != nil {
			return err
		}
	}
	return nil
}
