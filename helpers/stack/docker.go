package stack

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/thothcheck/thothcheck/internal/platform/deps"
	"github.com/thothcheck/thothcheck/internal/platform/engine"
	"github.com/thothcheck/thothcheck/internal/probed/wire"
)

// Inside a container.
const (
	probeDir     = "/thothcheck"
	compileCache = probeDir + "/compiled"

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

// box is a container to start.
type box struct {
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
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return d.obtainImages(ctx, note) })
	group.Go(func() error { return d.openPostgres(ctx) })
	return group.Wait()
}

func (d docker) openPostgres(ctx context.Context) error {
	for name, internal := range map[string]bool{d.name("closed"): true, d.name("relay"): false} {
		if err := cmp.Or(d.engine.CreateNetwork(ctx, name, internal, d.labels()), ctx.Err()); err != nil {
			return err
		}
	}
	image := d.facts.Postgres
	db := &box{name: d.name("postgres"), image: image, node: &node{}}
	d.facts.DBHost, d.facts.DBPort = db.name, 5432
	var err error
	if d.nodes, err = d.startBoxes(ctx, d.name("postgres", "relay"), d.labels(), []*box{db}); err != nil {
		return err
	}
	env := maps.Clone(image.Env)
	maps.Copy(env, map[string]string{"POSTGRES_PASSWORD": d.facts.Token, "POSTGRES_HOST_AUTH_METHOD": "md5",
		"POSTGRES_INITDB_ARGS": "--no-sync --auth-host=md5"})
	if err := db.node.conn.Call(ctx, "setup", nil, wire.Setup{User: image.User, Root: "/", Env: env, DB: d.adminDatabase()}); err != nil {
		return err
	}
	return d.startPostgres(ctx, db.node, slices.Clone(image.Argv))
}

func (d docker) launch(ctx context.Context, st *Stack) (err error) {
	image := d.facts.Images[backend]
	st.layout = layout{root: path.Join(cmp.Or(d.profile.Stack.Root, image.Dir, "/")), data: probeDir + "/data", arch: image.Arch,
		listen: "0.0.0.0", modelAddr: loopback(modelPort), compileCache: compileCache, user: image.User, env: image.Env, services: map[string]*service{}}
	newBox := func(name string, image engine.Image) *box {
		return &box{name: d.name(st.id, name), image: image, node: &node{}, forwards: map[string]string{}, reach: map[int]*string{}}
	}
	boxes := []*box{newBox(backend, image)}
	all := described(d.profile)
	for i, name := range slices.Sorted(maps.Keys(all)) {
		home := boxes[0]
		own, hasImage := d.facts.Images[name]
		if hasImage && name != backend {
			home = newBox(strconv.Itoa(i), own)
			boxes = append(boxes, home)
		}
		v := &service{node: home.node, port: cmp.Or(all[name].Port, servicePorts+i), host: home.name, open: openPorts + i,
			spec: wire.Service{Argv: own.Argv}}
		if hasImage {
			v.spec.Dir = cmp.Or(own.Dir, "/")
		}
		home.forwards[fmt.Sprint(":", v.open)], home.reach[v.open] = loopback(v.port), &v.addr
		st.services[name] = v
	}
	labels := d.labels()
	labels[labelStack] = st.id
	st.nodes, err = d.startBoxes(ctx, d.name(st.id, "relay"), labels, boxes)
	return err
}

// startBoxes starts containers and their relay. It returns their nodes, the relay's last, also with an error.
func (d docker) startBoxes(ctx context.Context, relayName string, labels map[string]string, boxes []*box) (nodes []*node, err error) {
	relay := &box{name: relayName, image: d.facts.Postgres, node: &node{}, forwards: map[string]string{}}
	relay.reach = map[int]*string{controlPort: &relay.node.conn.Addr}
	for _, b := range boxes {
		reach := map[int]*string{controlPort: &b.node.conn.Addr}
		maps.Copy(reach, b.reach)
		for port, addr := range reach {
			published := relayPorts + len(relay.reach)
			relay.forwards[fmt.Sprint(":", published)], relay.reach[published] = fmt.Sprint(b.name, ":", port), addr
		}
	}
	boxes = append(boxes, relay)
	var group errgroup.Group
	for _, b := range boxes {
		b.node.conn.Token = d.facts.Token
		nodes = append(nodes, b.node)
		group.Go(func() error { return d.startBox(ctx, b, labels, b == relay) })
	}
	if err := group.Wait(); err != nil {
		return nodes, err
	}
	for _, b := range boxes {
		if err := b.node.connect(ctx, func() error {
			if d.engine.Running(ctx, b.name) {
				return nil
			}
			return fmt.Errorf("container %s ended at once: can this engine run linux/%s?", b.name, b.image.Arch)
		}); err != nil {
			return nodes, err
		}
	}
	return nodes, nil
}

func (d docker) startBox(ctx context.Context, b *box, labels map[string]string, isRelay bool) error {
	// Postgres's container fills the volume. Its relay starts beside it, and so brings a probe of its own.
	var volumes []engine.Volume
	folder, arch, fills := probeDir, b.image.Arch, b.name == d.name("postgres")
	if joins := labels[labelStack] != "" && arch == d.facts.Postgres.Arch; fills || joins {
		folder, volumes = probeVolume, []engine.Volume{{Name: d.name("probe"), Dir: probeVolume, ReadOnly: joins}}
		if joins {
			arch = ""
		}
	}
	files, err := probeArchive(folder, arch, wire.Boot{Token: d.facts.Token, Listen: fmt.Sprint(":", controlPort), Dir: probeDir, Forwards: b.forwards})
	if err != nil {
		return err
	}
	defer func() { _ = files.Close() }()
	container := engine.Container{Name: b.name, Image: b.image.ID, Argv: []string{probeDir + "/probe", "serve", probeDir + "/boot.json"},
		Files: files, Labels: labels, Networks: []string{d.name("closed")}, Ports: []int{controlPort}, Volumes: volumes, VolumeLabels: d.labels()}
	if isRelay {
		container.Networks, container.Ports = []string{d.name("relay"), d.name("closed")}, slices.Collect(maps.Keys(b.reach))
	}
	addrs, err := d.engine.Start(ctx, container, isRelay)
	if err != nil {
		return fmt.Errorf("cannot start container %s: %w", b.name, err)
	}
	for port, addr := range addrs {
		*b.reach[port] = addr
	}
	return nil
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

func (d docker) enter(st *Stack) []string {
	return []string{"docker", "exec", "-i", d.name(st.id, backend)}
}
