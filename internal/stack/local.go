package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/internal/platform/cache"
	"github.com/thothcheck/thothcheck/internal/platform/hide"
	"github.com/thothcheck/thothcheck/internal/platform/home"
	"github.com/thothcheck/thothcheck/internal/platform/tools"
	"github.com/thothcheck/thothcheck/internal/probed/wire"
)

// local runs each probe as a process, with a folder of its own in the run's folder.
type local struct{ *Site }

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

// cluster is the folder of Postgres's files, and of its Unix socket.
func (l local) cluster() string { return filepath.Join(l.facts.Dir, "postgres", "cluster") }

func (l local) open(ctx context.Context, note func(string)) error {
	if _, err := probePath(runtime.GOARCH); err != nil {
		return err
	}
	if err := l.chooseConfinement(ctx, note); err != nil {
		return err
	}
	server, err := tools.Find("postgres")
	if err != nil {
		return err
	}
	if server, err = filepath.EvalSymlinks(server); err != nil {
		return err
	}
	n := &node{}
	l.nodes = append(l.nodes, n)
	cluster := l.cluster()
	dir := filepath.Dir(cluster)
	if err := errors.Join(os.Mkdir(dir, 0o711), os.Chmod(dir, 0o711)); err != nil {
		return err
	}
	if err := l.startProbe(ctx, n, dir, nil, nil); err != nil {
		return err
	}
	l.facts.DBHost = "127.0.0.1"
	if l.facts.DBPort, err = n.reserve(0); err != nil {
		return err
	}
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
		"-c", "listen_addresses=127.0.0.1", "-c", `unix_socket_directories="` + cluster + `"`, "-c", "dynamic_shared_memory_type=mmap"})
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
	modelPort, err := n.reserve(0)
	if err != nil {
		return err
	}
	st.layout = layout{root: l.facts.Checkout, data: filepath.Join(dir, "data"), arch: runtime.GOARCH, listen: "127.0.0.1",
		modelAddr: loopback(modelPort), compileCache: cache.Compiled(), programHome: home.Expand("~"), services: map[string]*service{},
		env: map[string]string{"PATH": cmp.Or(os.Getenv("PATH"), "/usr/bin:/bin"), "LANG": "C.UTF-8",
			"HOME": filepath.Join(dir, "home"), "TMPDIR": filepath.Join(dir, "tmp"),
			// Python would write beside packages that are installed outside the stack.
			"PYTHONDONTWRITEBYTECODE": "1"}}
	if l.facts.Confinement == byCopy {
		st.root = mountSource(dir, 0)
		st.env["PATH"] = l.pathInCopy(st.env["PATH"], st.root)
	}
	if l.facts.NetworkCut {
		st.dbSocket = filepath.Join(l.cluster(), fmt.Sprint(".s.PGSQL.", l.facts.DBPort))
	}
	if os.MkdirAll(st.compileCache, 0o700) != nil {
		st.compileCache = filepath.Join(l.facts.Dir, "compiled")
	}
	var ports []int
	for name, description := range described(l.profile) {
		port, err := n.reserve(description.Port)
		if err != nil {
			return &Error{Key: keyOf(name) + ".port", Err: err}
		}
		st.services[name], ports = &service{node: n, port: port, addr: loopback(port)}, append(ports, port)
	}
	if err := errors.Join(os.Mkdir(dir, 0o700), os.Mkdir(st.env["HOME"], 0o700), os.Mkdir(st.env["TMPDIR"], 0o700)); err != nil {
		return err
	}
	st.writable = []string{st.data, st.env["HOME"]}
	r := st.renderer(st.services[backend])
	patterns := r.hidden(l.profile)
	if r.err != nil {
		return r.err
	}
	plan, err := l.prepareFiles(ctx, st, dir, patterns)
	if err != nil {
		return &Error{Key: "checkout", Err: fmt.Errorf("cannot give the stack its own %s of the checkout: %w", l.facts.Confinement, err)}
	}
	if l.facts.Confinement == byCopy {
		if err := l.refuseEscapes(st); err != nil {
			return err
		}
	}
	return l.startProbe(ctx, n, dir, plan, ports)
}

// pathInCopy moves the folders of this machine's PATH that are in the checkout, such as an active virtualenv's, to the copy.
func (l local) pathInCopy(path, root string) string {
	folders := filepath.SplitList(path)
	for i, folder := range folders {
		if resolved, err := filepath.EvalSymlinks(folder); err == nil && hide.Within(resolved, l.facts.Checkout) {
			folders[i] = inCopy([]wire.Mount{{Target: l.facts.Checkout, Source: root}}, resolved)
		}
	}
	return strings.Join(folders, ":")
}

func (l local) remove(ctx context.Context, stackID string) error {
	if stackID == "" {
		return stopProbes(ctx, l.facts.Dir, "")
	}
	return errors.Join(stopProbes(ctx, l.facts.Dir, stackID), removeTree(filepath.Join(l.facts.Dir, stackID)))
}

func (l local) isolation(_ context.Context, st *Stack) (bool, string, error) {
	if !l.facts.NetworkCut {
		return false, "the network is open: " + l.whyOpen(), nil
	}
	ours, errOurs := os.Readlink("/proc/self/ns/net")
	theirs, errTheirs := os.Readlink(fmt.Sprintf("/proc/%d/ns/net", st.nodes[0].pid))
	if err := errors.Join(errOurs, errTheirs); err != nil || ours == theirs {
		return false, "the stack is in this machine's own network namespace", err
	}
	return true, "the stack has a network namespace of its own, with nothing but loopback", nil
}

// enter uses util-linux's nsenter, since a Go program has threads from its start, and so cannot join a user namespace.
func (l local) enter(st *Stack) []string {
	if l.facts.Confinement == byCopy {
		return nil
	}
	argv := []string{"nsenter", "--target", strconv.Itoa(st.nodes[0].pid), "--preserve-credentials", "--user", "--mount"}
	if l.facts.NetworkCut {
		argv = append(argv, "--net")
	}
	return argv
}

func (l local) log(st *Stack) (string, []string) {
	path := filepath.Join(l.facts.Dir, st.id, "output.log")
	return path, []string{"cat", path}
}
