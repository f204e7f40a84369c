package stack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/internal/platform/cache"
	"github.com/thothcheck/thothcheck/internal/platform/tools"
	"github.com/thothcheck/thothcheck/internal/probed/proc"
	"github.com/thothcheck/thothcheck/internal/probed/wire"
)

// local runs each probe as a process, with a folder of its own in the run's folder.
type local struct{ *Site }

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

func (l local) open(ctx context.Context, _ func(string)) error {
	server, err := tools.Find("postgres")
	if err != nil {
		return err
	}
	if server, err = filepath.EvalSymlinks(server); err != nil {
		return err
	}
	n := &node{}
	l.nodes = append(l.nodes, n)
	dir := filepath.Join(l.facts.Dir, "postgres")
	if err := l.startNode(ctx, n, dir, 0o711); err != nil {
		return err
	}
	l.facts.DBHost = "127.0.0.1"
	if l.facts.DBPort, err = n.reserve(0); err != nil {
		return err
	}
	cluster := filepath.Join(dir, "cluster")
	setup := wire.Setup{User: postgresUser(), Root: dir, Owned: []string{cluster}, DB: l.adminDatabase()}
	if err := n.conn.Call(ctx, "setup", nil, setup); err != nil {
		return err
	}
	output, err := probe.NewClient(n.conn.Addr, n.conn.Token).Run(ctx, probe.Command{Stdin: l.facts.Token + "\n",
		Argv: []string{filepath.Join(filepath.Dir(server), "initdb"), "--pgdata", cluster, "--username", dbAdmin, "--pwfile", "/dev/stdin",
			"--auth", "md5", "--encoding", "UTF8", "--locale", "C", "--no-sync"}})
	if err != nil {
		return err
	}
	if output.Exit != 0 {
		return fmt.Errorf("initdb exited with code %d: %s", output.Exit, strings.TrimSpace(output.Stderr))
	}
	return l.startPostgres(ctx, n, []string{server, "-D", cluster, "-p", strconv.Itoa(l.facts.DBPort),
		"-c", "listen_addresses=127.0.0.1", "-c", "unix_socket_directories=", "-c", "dynamic_shared_memory_type=mmap"})
}

// postgresUser is someone else for root, whom Postgres refuses.
func postgresUser() string {
	if os.Getuid() != 0 {
		return ""
	}
	if _, err := user.Lookup("postgres"); err == nil {
		return "postgres"
	}
	return "nobody"
}

func (l local) launch(ctx context.Context, st *Stack) (err error) {
	n := &node{}
	st.nodes = []*node{n}
	dir := filepath.Join(l.facts.Dir, st.id)
	if err := l.startNode(ctx, n, dir, 0o700); err != nil {
		return err
	}
	modelPort, err := n.reserve(0)
	if err != nil {
		return err
	}
	st.layout = layout{root: filepath.Join(dir, "root"), data: filepath.Join(dir, "data"), arch: runtime.GOARCH, confined: true,
		listen: "127.0.0.1", modelAddr: loopback(modelPort), compileCache: cache.Compiled(), services: map[string]*service{},
		env: map[string]string{"PATH": cmp.Or(os.Getenv("PATH"), "/usr/bin:/bin"), "LANG": "C.UTF-8",
			"HOME": filepath.Join(dir, "home"), "TMPDIR": filepath.Join(dir, "tmp"),
			// A copied virtualenv still imports from the checkout, which must not be written to.
			"PYTHONDONTWRITEBYTECODE": "1"}}
	if os.MkdirAll(st.compileCache, 0o700) != nil {
		st.compileCache = filepath.Join(l.facts.Dir, "compiled")
	}
	for name, description := range described(l.profile) {
		port, err := n.reserve(description.Port)
		if err != nil {
			return &Error{Key: keyOf(name) + ".port", Err: err}
		}
		st.services[name] = &service{node: n, port: port, addr: loopback(port)}
	}
	if err := errors.Join(os.Mkdir(st.env["HOME"], 0o700), os.Mkdir(st.env["TMPDIR"], 0o700)); err != nil {
		return err
	}
	r := st.renderer(st.services[backend])
	patterns := r.hidden(l.profile)
	if r.err != nil {
		return r.err
	}
	if err := copyCheckout(ctx, l.profile.Checkout, st.root, patterns); err != nil {
		return &Error{Key: "checkout", Err: fmt.Errorf("cannot copy the checkout: %w", err)}
	}
	return nil
}

// processFile, in a probe's folder, says which process it is.
const processFile = "process.json"

func (l local) startNode(ctx context.Context, n *node, dir string, mode os.FileMode) error {
	installed, err := probePath(runtime.GOARCH)
	if err != nil {
		return err
	}
	port, err := n.reserve(0)
	if err != nil {
		return err
	}
	n.conn = wire.Conn{Addr: loopback(port), Token: l.facts.Token}
	boot, _ := json.Marshal(wire.Boot{Token: l.facts.Token, Listen: n.conn.Addr, Dir: dir})
	executable, bootFile, logFile := filepath.Join(dir, "probe"), filepath.Join(dir, "boot.json"), filepath.Join(dir, "probe.log")
	if err := cmp.Or(os.Mkdir(dir, mode), os.Chmod(dir, mode), os.Symlink(installed, executable), os.WriteFile(bootFile, boot, 0o600)); err != nil {
		return err
	}
	log, err := os.Create(logFile)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	// In a session of its own the probe misses Ctrl-C, and is ended in good order instead.
	cmd := exec.Cmd{Path: executable, Args: []string{executable, "serve", bootFile}, Dir: dir, Env: []string{}, Stderr: log,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	if options, set := os.LookupEnv("GORACE"); set {
		cmd.Env = []string{"GORACE=" + options}
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	process, _ := proc.Read(cmd.Process.Pid)
	go func() { _ = cmd.Wait() }()
	text, _ := json.Marshal(process)
	if err := os.WriteFile(filepath.Join(dir, processFile), text, 0o600); err != nil {
		return errors.Join(err, cmd.Process.Kill())
	}
	return n.connect(ctx, func() error {
		if process.Alive() {
			return nil
		}
		output, _ := os.ReadFile(logFile)
		return fmt.Errorf("the probe exited: %s", strings.TrimSpace(string(output)))
	})
}

func (l local) remove(ctx context.Context, stackID string) error {
	if stackID == "" {
		return stopProbes(ctx, l.facts.Dir, "")
	}
	return errors.Join(stopProbes(ctx, l.facts.Dir, stackID), removeTree(filepath.Join(l.facts.Dir, stackID)))
}

// stopProbes ends the probe in one folder of a run, or in all. Each ends its descendants first.
func stopProbes(ctx context.Context, runDir, only string) error {
	folders, _ := os.ReadDir(runDir)
	var stopping []proc.Stat
	for _, folder := range folders {
		var process proc.Stat
		text, _ := os.ReadFile(filepath.Join(runDir, folder.Name(), processFile))
		if (only == "" || folder.Name() == only) && json.Unmarshal(text, &process) == nil && process.Alive() {
			_ = syscall.Kill(process.PID, syscall.SIGTERM)
			stopping = append(stopping, process)
		}
	}
	for _, process := range stopping {
		for ; process.Alive(); time.Sleep(2 * time.Millisecond) {
			if ctx.Err() != nil {
				return fmt.Errorf("the probe with pid %d did not end: %w", process.PID, ctx.Err())
			}
		}
	}
	return nil
}

func (local) isolation(context.Context, *Stack) (bool, string, error) {
	return false, "the local driver cannot cut the network; only the profile's environment and files keep the target from production", nil
}

func (local) enter(*Stack) []string { return nil }
