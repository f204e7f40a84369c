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
	"slices"
	"strconv"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/internal/platform/cache"
	"github.com/thothcheck/thothcheck/internal/platform/hide"
	"github.com/thothcheck/thothcheck/internal/platform/home"
	"github.com/thothcheck/thothcheck/internal/platform/tools"
	"github.com/thothcheck/thothcheck/internal/probed/wire"
	"github.com/thothcheck/thothcheck/internal/stack/view"
)

// local runs each probe as a process, with a folder of its own in the run's folder.
type local struct{ *Site }

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

// compiled is where the run's stacks share Pi's compiled code.
func (l local) compiled() string { return filepath.Join(l.facts.Dir, "compiled") }

func (l local) open(ctx context.Context, note func(string)) (err error) {
	if _, err := probePath(runtime.GOARCH); err != nil {
		return err
	}
	if l.facts.Checkout, err = filepath.EvalSymlinks(l.profile.Checkout); err != nil {
		return &Error{Key: "checkout", Err: err}
	}
	found, rendered, err := l.findHidden(ctx, layout{root: l.facts.Checkout, arch: runtime.GOARCH})
	if err != nil {
		return err
	}
	l.warnOfUnmatched(note, rendered, found.Matched)
	v, err := l.newView()
	if err != nil {
		return err
	}
	if err := l.chooseConfinement(ctx, l.layered(byOverlay, v, found), note); err != nil {
		return err
	}
	l.facts.Namespaces = l.facts.Confinement != unisolated
	_ = os.CopyFS(l.compiled(), os.DirFS(cache.Compiled())) // It only saves time.
	if l.facts.DB, l.nodes, err = l.startPostgres(ctx, ""); err != nil {
		return err
	}
	return l.load(ctx, found.Hidden, nil, note)
}

// layered lists the folders of which a stack has files of its own: the checkout, and those that it links to.
// A linked folder may be huge, so it is copied only if it must be.
func (l local) layered(how confinement, v *view.View, found hide.Found) []string {
	folders := []string{l.facts.Checkout}
	for _, folder := range found.Linked {
		hides := slices.ContainsFunc(found.Hidden, func(file string) bool { return hide.Within(file, folder) })
		if v.MayShow(folder) && (how == byOverlay || how == byMountedCopy && hides) {
			folders = append(folders, folder)
		}
	}
	return folders
}

func (l local) startPostgres(ctx context.Context, stackID string) (postgres, []*node, error) {
	n := &node{}
	db, err := l.runPostgres(ctx, n, filepath.Join(l.facts.Dir, "postgres"+stackID))
	return db, []*node{n}, err
}

func (l local) runPostgres(ctx context.Context, n *node, dir string) (db postgres, err error) {
	server, err := tools.Find("postgres")
	if err != nil {
		return db, err
	}
	if server, err = filepath.EvalSymlinks(server); err != nil {
		return db, err
	}
	cluster := filepath.Join(dir, "cluster")
	if err := errors.Join(os.Mkdir(dir, 0o711), os.Chmod(dir, 0o711)); err != nil {
		return db, err
	}
	if err := l.startProbe(ctx, n, dir, nil, nil); err != nil {
		return db, err
	}
	db = postgres{Probe: n.conn, Host: "127.0.0.1", Sockets: filepath.Join(dir, "socket")}
	if db.Port, err = n.reserve(0); err != nil {
		return db, err
	}
	setup := wire.Setup{User: postgresUser(), Root: dir, Owned: []string{cluster, db.Sockets}, DB: db.fromInside()}
	if err := n.conn.Call(ctx, "setup", nil, setup); err != nil {
		return db, err
	}
	output, err := probe.NewClient(n.conn.Addr, n.conn.Token).Run(ctx, probe.Command{Stdin: l.facts.Token + "\n",
		Argv: []string{filepath.Join(filepath.Dir(server), "initdb"), "--pgdata", cluster, "--username", dbAdmin, "--pwfile", "/dev/stdin",
			"--auth", "md5", "--encoding", "UTF8", "--locale", dbLocale, "--no-sync"}})
	if err != nil {
		return db, err
	}
	if output.Exit != 0 {
		return db, fmt.Errorf("initdb exited with code %d: %s", output.Exit, strings.TrimSpace(output.Stderr))
	}
	argv := []string{server, "-D", cluster, "-p", strconv.Itoa(db.Port), "-c", "listen_addresses=127.0.0.1",
		"-c", `unix_socket_directories="` + db.Sockets + `"`, "-c", "dynamic_shared_memory_type=mmap"}
	return db, db.start(ctx, argv, l.facts.Password)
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
	st.nodes = append([]*node{n}, st.nodes...)
	dir := filepath.Join(l.facts.Dir, st.id)
	modelPort, err := n.reserve(0)
	if err != nil {
		return err
	}
	env := map[string]string{"PATH": cmp.Or(os.Getenv("PATH"), "/usr/bin:/bin"), "LANG": "C.UTF-8",
		"HOME": filepath.Join(dir, "home"), "TMPDIR": filepath.Join(dir, "tmp"),
		// Python would write beside its packages, which a stack that is not isolated shares with the user.
		"PYTHONDONTWRITEBYTECODE": "1"}
	logFile := filepath.Join(dir, "output.log")
	st.layout = layout{root: l.facts.Checkout, data: filepath.Join(dir, "data"), arch: runtime.GOARCH, listen: "127.0.0.1",
		services: map[string]*service{}, logFile: logFile, printLog: []string{"cat", logFile},
		setup:  wire.Setup{Env: env, ProgramHome: home.Expand("~")},
		target: wire.Target{Model: scripted(modelPort), CompileCache: l.compiled(), Stale: l.facts.Stale}}
	if l.facts.Confinement == unisolated {
		st.root = filesOf(l.facts.Checkout, dir)
		st.target.Confine = []string{st.root, st.data, env["HOME"]}
		env["PATH"] = l.pathInCopy(env["PATH"], st.root)
	}
	var ports []int
	for name, description := range described(l.profile) {
		port, err := n.reserve(description.Port)
		if err != nil {
			return &Error{Key: keyOf(name) + ".port", Err: err}
		}
		st.services[name], ports = &service{node: n, port: port, addr: loopback(port)}, append(ports, port)
	}
	for _, folder := range []string{env["HOME"], env["TMPDIR"], l.compiled()} {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return err
		}
	}
	plan, err := l.prepareFiles(ctx, st, dir)
	if err != nil {
		return err
	}
	if err := l.startProbe(ctx, n, dir, plan, ports); err != nil || plan == nil {
		return err
	}
	// It takes util-linux's nsenter, since a Go program has threads from its start, and so cannot join a user namespace.
	st.enter = []string{"nsenter", "--target", strconv.Itoa(n.pid), "--preserve-credentials", "--user", "--mount", "--pid", "--ipc"}
	if l.facts.NetworkCut {
		st.enter = append(st.enter, "--net")
	}
	return nil
}

// prepareFiles gives a stack its own files in dir, and plans what else it sees. The plan is nil where there are no namespaces.
func (l local) prepareFiles(ctx context.Context, st *Stack, dir string) (*wire.Sandbox, error) {
	r := st.renderer(st.services[backend])
	patterns := r.hidden(l.profile)
	v, err := l.newView()
	if err := cmp.Or(r.err, err); err != nil {
		return nil, err
	}
	found, err := hide.Find(ctx, l.facts.Checkout, patterns, l.facts.Dir)
	if err != nil {
		return nil, &Error{Key: "checkout", Err: err}
	}
	folders := l.layered(l.facts.Confinement, v, found)
	mounts, err := l.ownFiles(ctx, dir, folders, found.Hidden)
	if err != nil {
		err = fmt.Errorf("cannot give the stack its own %s of the checkout: %w", l.facts.Confinement, err)
		return nil, &Error{Key: "checkout", Err: err}
	}
	for _, file := range found.Hidden {
		if hide.Within(file, folders...) {
			st.target.Hidden = append(st.target.Hidden, moved(file, l.facts.Checkout, st.root))
		}
	}
	if l.facts.Confinement == unisolated {
		return nil, nil
	}
	installed, err := probePath(runtime.GOARCH)
	v.Show(installed)
	for _, link := range found.Links {
		v.Show(link)
		v.Program(link)
	}
	st.showPrograms(v)
	sockets := wire.Mount{Target: st.db.Sockets, Source: st.db.Sockets, ReadOnly: true}
	mounts = append(mounts, ownFolder(dir), ownFolder(l.compiled()), sockets)
	return new(newPlan(v, mounts, found.Hidden, l.facts.NetworkCut)), err
}

// pathInCopy moves the folders of this machine's PATH that are in the checkout, such as an active virtualenv's, to the copy.
func (l local) pathInCopy(path, root string) string {
	folders := filepath.SplitList(path)
	for i, folder := range folders {
		if resolved, err := filepath.EvalSymlinks(folder); err == nil && hide.Within(resolved, l.facts.Checkout) {
			folders[i] = moved(resolved, l.facts.Checkout, root)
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
