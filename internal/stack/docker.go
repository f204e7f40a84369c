package stack

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/moby/moby/api/types/mount"
	"golang.org/x/sync/errgroup"

	"github.com/thothcheck/thothcheck/internal/platform/deps"
	"github.com/thothcheck/thothcheck/internal/platform/engine"
	"github.com/thothcheck/thothcheck/internal/probed/wire"
)

// Inside a container.
const (
	probeDir = "/thothcheck"
	// compileCache is a volume that all the stacks of a run share.
	compileCache = probeDir + "/compiled"
	// probeVolume is where the containers of a run share one copy of the probe, and so its memory.
	probeVolume = probeDir + "/shared"

	controlPort = 29000
	modelPort   = 29001
	// Service number i listens on servicePorts+i, unless its port is fixed. Its probe passes openPorts+i on to
	// that, because a service may listen on loopback alone.
	servicePorts = 29100
	openPorts    = 29300
	relayPorts   = 29500
)

// docker runs each probe as the entry point of a container, on a network with no way out. A relay, on that
// network and on an ordinary one, publishes what this machine must reach.
type docker struct {
	*Site
	engine *engine.Engine
}

// container is one to start, with its probe.
type container struct {
	name  string
	image engine.Image
	node  *node
	// forwards is what its probe passes on.
	forwards map[string]string
	// reach maps its ports to where their published addresses are to be stored.
	reach map[int]*string
}

func (d docker) name(parts ...string) string {
	return strings.Join(append([]string{"thothcheck", d.facts.ID}, parts...), "-")
}

func (d docker) labels() map[string]string {
	host, _ := os.Hostname()
	return map[string]string{labelRun: d.facts.ID, labelDir: d.facts.Dir, labelHost: host,
		labelSince: strconv.FormatInt(time.Now().Unix(), 10)}
}

func (d docker) open(ctx context.Context, note func(string)) (err error) {
	if d.facts.Postgres, err = deps.PostgresImage(ctx, note); err != nil {
		return err
	}
	d.facts.Namespaces = runtime.GOOS == "linux" && d.tryMounts(ctx, byMountedCopy, nil) == nil
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return d.reload(ctx, nil, note) })
	group.Go(func() error { return d.openPostgres(ctx) })
	return group.Wait()
}

func (d docker) reload(ctx context.Context, _ []string, note func(string)) error {
	d.facts.HiddenCopies, d.facts.Stale = nil, nil
	if err := d.obtainImages(ctx, note); err != nil {
		return err
	}
	return d.proveRoot(ctx, note)
}

func (d docker) openPostgres(ctx context.Context) (err error) {
	for name, internal := range map[string]bool{d.name("closed"): true, d.name("relay"): false} {
		if err := cmp.Or(d.engine.CreateNetwork(ctx, name, internal, d.labels()), ctx.Err()); err != nil {
			return err
		}
	}
	d.facts.DB, d.nodes, err = d.startPostgres(ctx, "")
	return err
}

func (d docker) startPostgres(ctx context.Context, stackID string) (postgres, []*node, error) {
	image, labels := d.facts.Postgres, d.labels()
	if stackID != "" {
		labels[labelStack] = stackID
	}
	server := &container{name: d.name("postgres" + stackID), image: image, node: &node{}}
	nodes, err := d.startContainers(ctx, server.name+"-relay", labels, []*container{server})
	db := postgres{Probe: server.node.conn, Host: server.name, Port: 5432}
	if err != nil {
		return db, nodes, err
	}
	env := maps.Clone(image.Env)
	maps.Copy(env, map[string]string{"POSTGRES_PASSWORD": d.facts.Token, "POSTGRES_HOST_AUTH_METHOD": "md5",
		"POSTGRES_INITDB_ARGS": "--no-sync --auth-host=md5 --encoding=UTF8 --locale=" + dbLocale})
	if err := db.Probe.Call(ctx, "setup", nil, wire.Setup{User: image.User, Root: "/", Env: env, DB: db.fromInside()}); err != nil {
		return db, nodes, err
	}
	return db, nodes, db.start(ctx, image.Argv, d.facts.Password)
}

func (d docker) launch(ctx context.Context, st *Stack) (err error) {
	image, main := d.facts.Images[backend], d.name(st.id, backend)
	st.layout = layout{root: d.root(), data: probeDir + "/data", arch: image.Arch, listen: "0.0.0.0", services: map[string]*service{},
		enter: []string{"docker", "exec", "-i", main}, printLog: []string{"docker", "logs", main},
		setup: wire.Setup{User: image.User, Env: image.Env},
		target: wire.Target{InContainer: true, Hidden: d.facts.HiddenCopies, Stale: d.facts.Stale,
			Model: scripted(modelPort), CompileCache: compileCache}}
	newContainer := func(name string, image engine.Image) *container {
		return &container{name: d.name(st.id, name), image: image, node: &node{}, forwards: map[string]string{}, reach: map[int]*string{}}
	}
	containers := []*container{newContainer(backend, image)}
	all := described(d.profile)
	for i, name := range slices.Sorted(maps.Keys(all)) {
		host := containers[0]
		own, hasImage := d.facts.Images[name]
		if hasImage && name != backend {
			host = newContainer(strconv.Itoa(i), own)
			containers = append(containers, host)
		}
		v := &service{node: host.node, port: cmp.Or(all[name].Port, servicePorts+i), host: host.name, open: openPorts + i,
			spec: wire.Service{Argv: own.Argv}}
		if hasImage {
			v.spec.Dir = cmp.Or(own.Dir, "/")
		}
		host.forwards[fmt.Sprint(":", v.open)], host.reach[v.open] = loopback(v.port), &v.addr
		st.services[name] = v
	}
	labels := d.labels()
	labels[labelStack] = st.id
	nodes, err := d.startContainers(ctx, d.name(st.id, "relay"), labels, containers)
	st.nodes = append(nodes, st.nodes...)
	return err
}

// startContainers starts containers and their relay. It returns their nodes, the relay's last, also with an error.
func (d docker) startContainers(ctx context.Context, relayName string, labels map[string]string, containers []*container,
) (nodes []*node, err error) {
	relay := &container{name: relayName, image: d.facts.Postgres, node: &node{}, forwards: map[string]string{}}
	relay.reach = map[int]*string{controlPort: &relay.node.conn.Addr}
	for _, c := range containers {
		reach := map[int]*string{controlPort: &c.node.conn.Addr}
		maps.Copy(reach, c.reach)
		for port, addr := range reach {
			published := relayPorts + len(relay.reach)
			relay.forwards[fmt.Sprint(":", published)], relay.reach[published] = fmt.Sprint(c.name, ":", port), addr
		}
	}
	containers = append(containers, relay)
	var group errgroup.Group
	for _, c := range containers {
		c.node.conn.Token = d.facts.Token
		nodes = append(nodes, c.node)
		group.Go(func() error { return d.startContainer(ctx, c, labels, c == relay) })
	}
	if err := group.Wait(); err != nil {
		return nodes, err
	}
	for _, c := range containers {
		if err := c.node.connect(ctx, func() error {
			if d.engine.Running(ctx, c.name) {
				return nil
			}
			return fmt.Errorf("container %s ended at once: can this engine run linux/%s?", c.name, c.image.Arch)
		}); err != nil {
			return nodes, err
		}
	}
	return nodes, nil
}

func (d docker) startContainer(ctx context.Context, c *container, labels map[string]string, isRelay bool) error {
	// Postgres's container fills the volume. Its relay starts beside it, and so brings a probe of its own.
	var volumes []mount.Mount
	attach := func(name, dir string, readOnly bool) {
		volumes = append(volumes, mount.Mount{Type: mount.TypeVolume, Source: d.name(name), Target: dir, ReadOnly: readOnly,
			VolumeOptions: &mount.VolumeOptions{Labels: d.labels()}})
	}
	folder, arch, fills := probeDir, c.image.Arch, c.name == d.name("postgres")
	if joins := labels[labelStack] != "" && arch == d.facts.Postgres.Arch; fills || joins {
		folder = probeVolume
		attach("probe", probeVolume, joins)
		if joins {
			arch = ""
		}
	}
	if !isRelay { // Postgres's container is the first, so the stacks do not race to make the volume.
		attach("compiled", compileCache, false)
	}
	files, err := probeFiles(folder, arch, wire.Boot{Token: d.facts.Token, Listen: fmt.Sprint(":", controlPort),
		Dir: probeDir, Forwards: c.forwards})
	if err != nil {
		return err
	}
	request := engine.Container{Name: c.name, Image: c.image.ID, Argv: []string{probeDir + "/probe", "serve", probeDir + "/boot.json"},
		Files: files, Labels: labels, Networks: []string{d.name("closed")}, Ports: []int{controlPort}, Mounts: volumes}
	if isRelay {
		request.Networks, request.Ports = []string{d.name("relay"), d.name("closed")}, slices.Collect(maps.Keys(c.reach))
	}
	addrs, err := d.engine.Start(ctx, request, isRelay)
	if err != nil {
		return fmt.Errorf("cannot start container %s: %w", c.name, err)
	}
	for port, addr := range addrs {
		*c.reach[port] = addr
	}
	return nil
}

// probeFiles are a container's boot file, which only root can read, and its probe: a link to the
// executable in that folder, and with an arch the executable too.
func probeFiles(folder, arch string, boot any) ([]engine.File, error) {
	text, _ := json.Marshal(boot)
	actual := folder + "/thothcheck-probe"
	files := []engine.File{{Name: probeDir + "/", Mode: 0o755}, {Name: probeDir + "/boot.json", Mode: 0o600, Content: text},
		{Name: probeDir + "/probe", Link: actual}}
	if arch == "" {
		return files, nil
	}
	installed, err := probePath(arch)
	if err != nil {
		return nil, err
	}
	executable, err := os.ReadFile(installed)
	return append(files, engine.File{Name: actual, Mode: 0o755, Content: executable}), err
}

func (d docker) remove(ctx context.Context, stackID string) error {
	if stackID == "" {
		return d.engine.Remove(ctx, labelRun+"="+d.facts.ID)
	}
	return d.engine.Remove(ctx, labelStack+"="+stackID)
}

func (d docker) isolation(ctx context.Context, st *Stack) (bool, string, error) {
	for _, v := range st.services {
		networks, err := d.engine.Networks(ctx, v.host)
		if err != nil {
			return false, "", err
		}
		for name, internal := range networks {
			if !internal {
				return false, fmt.Sprintf("container %s is on network %s, which is not internal", v.host, name), nil
			}
		}
	}
	return true, "the target's containers are only on network " + d.name("closed") + ", which the engine marks as internal", nil
}
