package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/thothcheck/thothcheck/internal/probed/proc"
	"github.com/thothcheck/thothcheck/internal/probed/wire"
)

// processFile, in a probe's folder, says which process it is.
const processFile = "process.json"

// startProbe starts a node's probe in dir, and in namespaces if there is a plan for them. With a cut network the probe
// inherits listeners on this machine's loopback: one for its control API, and one for each of the published ports.
func (l local) startProbe(ctx context.Context, n *node, dir string, plan *wire.Sandbox, published []int) error {
	installed, err := probePath(runtime.GOARCH)
	if err != nil {
		return err
	}
	port, err := n.reserve(0)
	if err != nil {
		return err
	}
	n.conn = wire.Conn{Addr: loopback(port), Token: l.facts.Token}
	executable, bootFile, logFile := filepath.Join(dir, "probe"), filepath.Join(dir, "boot.json"), filepath.Join(dir, "probe.log")
	log, err := os.Create(logFile)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	boot := wire.Boot{Token: l.facts.Token, Listen: n.conn.Addr, Dir: dir, Forwards: map[string]string{}}
	var inherited []int
	cmd := &exec.Cmd{Path: executable, Args: []string{executable, "serve", bootFile}, SysProcAttr: &syscall.SysProcAttr{}}
	if plan != nil {
		// The probe outlives the context.
		if cmd, err = sandboxed(context.WithoutCancel(ctx), *plan, dir, cmd.Args...); err != nil {
			return err
		}
		if plan.CutNetwork {
			boot.Listen, inherited = "3", append([]int{port}, published...)
			for i, port := range published {
				boot.Forwards[strconv.Itoa(4+i)] = loopback(port)
			}
		}
	}
	cmd.Dir, cmd.Env, cmd.Stderr = dir, []string{}, log
	if options, set := os.LookupEnv("GORACE"); set {
		cmd.Env = []string{"GORACE=" + options}
	}
	// In a session of its own the probe misses Ctrl-C, and is ended in good order instead.
	cmd.SysProcAttr.Setsid = true
	if err := errors.Join(os.Symlink(installed, executable), wire.WriteFile(bootFile, boot)); err != nil {
		return err
	}
	if err := startWithListeners(cmd, inherited); err != nil {
		return err
	}
	process, _ := proc.Read(cmd.Process.Pid)
	n.pid = cmd.Process.Pid
	go func() { _ = cmd.Wait() }()
	if err := wire.WriteFile(filepath.Join(dir, processFile), process); err != nil {
		return errors.Join(err, cmd.Process.Kill())
	}
	return n.connect(ctx, func() error {
		if process.Alive() {
			return nil
		}
		output, _ := os.ReadFile(logFile)
		return fmt.Errorf("the probe exited: %s", cmp.Or(strings.TrimSpace(string(output)), "it printed nothing"))
	})
}

// startWithListeners hands the command a listener on each port, as its descriptors from 3 up.
func startWithListeners(cmd *exec.Cmd, ports []int) error {
	defer func() {
		for _, file := range cmd.ExtraFiles {
			_ = file.Close()
		}
	}()
	for _, port := range ports {
		listener, err := net.Listen("tcp", loopback(port))
		if err != nil {
			return err
		}
		file, err := listener.(*net.TCPListener).File()
		if err := errors.Join(err, listener.Close()); err != nil {
			return err
		}
		cmd.ExtraFiles = append(cmd.ExtraFiles, file)
	}
	return cmd.Start()
}

// stopProbes ends the probe in one folder of a run, or in all. Each ends its descendants first.
func stopProbes(ctx context.Context, runDir, only string) error {
	folders, _ := os.ReadDir(runDir)
	var stopping []proc.Stat
	for _, folder := range folders {
		process, err := wire.ReadFile[proc.Stat](filepath.Join(runDir, folder.Name(), processFile))
		if (only == "" || folder.Name() == only) && err == nil && process.Alive() {
			_ = syscall.Kill(process.PID, syscall.SIGTERM)
			stopping = append(stopping, process)
		}
	}
	for _, process := range stopping {
		for ; process.Alive(); time.Sleep(2 * time.Millisecond) {
			if ctx.Err() != nil {
				return fmt.Errorf("the probe with pid %d did not end: %w", process.PID, ctx.Err())
			}
			_ = syscall.Kill(process.PID, syscall.SIGTERM) // As process 1 of its namespace, it misses a signal while it starts.
		}
	}
	return nil
}
