package engine

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
)

const (
	// startTime bounds the start of a container, and publishTime the wait for one of its ports.
	startTime   = 2 * time.Minute
	publishTime = 30 * time.Second
)

// Container describes a container that removes itself when its process ends.
type Container struct {
	// Image is the id of an image that the engine has.
	Name, Image string
	Argv        []string
	// Files are put in it before the start.
	Files    []File
	Labels   map[string]string
	Networks []string
	// Ports, of which there is at least one, are published on 127.0.0.1. An internal network publishes none.
	Ports []int
	// Mounts may name a volume that is not there yet.
	Mounts []mount.Mount
}

// File is a file, a link, or with a slash at the end of its name a folder.
type File struct {
	Name, Link string
	Mode       fs.FileMode
	Content    []byte
}

// packed streams files as a tar archive. Close it to end its writer.
func packed(files []File) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() {
		archive := tar.NewWriter(writer)
		var err error
		for _, file := range files {
			header := tar.Header{Name: strings.TrimPrefix(file.Name, "/"), Mode: int64(file.Mode), Size: int64(len(file.Content))}
			if file.Link != "" {
				header.Typeflag, header.Linkname = tar.TypeSymlink, file.Link
			}
			if err = cmp.Or(err, archive.WriteHeader(&header)); err == nil {
				_, err = archive.Write(file.Content)
			}
		}
		writer.CloseWithError(cmp.Or(err, archive.Close()))
	}()
	return reader
}

func (e *Engine) putFiles(ctx context.Context, c Container) error {
	files := packed(c.Files)
	defer func() { _ = files.Close() }()
	_, err := e.api.CopyToContainer(ctx, c.Name, client.CopyToContainerOptions{DestinationPath: "/", Content: files})
	return err
}

func tcp(port int) string { return fmt.Sprint(port, "/tcp") }

func (c Container) request() testcontainers.ContainerRequest {
	request := testcontainers.ContainerRequest{Name: c.Name, Image: c.Image, Labels: maps.Clone(c.Labels), Networks: c.Networks}
	bindings := network.PortMap{}
	for _, port := range c.Ports {
		request.ExposedPorts = append(request.ExposedPorts, tcp(port))
		bindings[network.MustParsePort(tcp(port))] = []network.PortBinding{{HostIP: netip.MustParseAddr("127.0.0.1")}}
	}
	request.ConfigModifier = func(config *container.Config) {
		config.Entrypoint, config.User, config.WorkingDir = c.Argv, "0:0", "/"
		config.Healthcheck = &container.HealthConfig{Test: []string{"NONE"}}
	}
	request.HostConfigModifier = func(host *container.HostConfig) {
		host.AutoRemove, host.PortBindings, host.NetworkMode = true, bindings, container.NetworkMode(c.Networks[0])
		// An older engine would ask the host's name servers for the names that it does not know.
		host.DNS = []netip.Addr{netip.MustParseAddr("127.0.0.1")}
		host.Mounts = c.Mounts
	}
	return request
}

// Start starts a container, as root. With publish, it returns this machine's address for each of its ports.
// It goes on when ctx is cancelled, or a container could appear after the clean-up had looked.
func (e *Engine) Start(ctx context.Context, c Container, publish bool) (map[int]string, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), startTime)
	defer cancel()
	if _, err := e.Inspect(ctx, c.Image); err != nil { // testcontainers would try to pull it
		return nil, err
	}
	started, err := testcontainers.GenericContainer(ctx, testcontainers.GenericContainerRequest{ContainerRequest: c.request()})
	if err != nil {
		return nil, err
	}
	if err := e.putFiles(ctx, c); err != nil {
		return nil, err
	}
	if err := started.Start(ctx); err != nil || !publish {
		return nil, err
	}
	host, err := started.Host(ctx)
	if err != nil {
		return nil, err
	}
	addrs := map[int]string{}
	for _, port := range c.Ports {
		mapped, err := e.publishedPort(ctx, started, port)
		if err != nil {
			return nil, err
		}
		addrs[port] = net.JoinHostPort(host, mapped)
	}
	return addrs, nil
}

// publishedPort waits for the engine to list a port, which Docker Desktop may do some time after the start.
func (e *Engine) publishedPort(ctx context.Context, c testcontainers.Container, port int) (string, error) {
	for deadline := time.Now().Add(publishTime); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		mapped, err := c.MappedPort(ctx, tcp(port))
		switch {
		case err == nil && mapped.Num() != 0:
			return mapped.Port(), nil
		case !e.Running(ctx, c.GetContainerID()):
			return "", errors.Join(errors.New("it ended before its ports were published"), err)
		}
	}
	return "", fmt.Errorf("the engine has not published its port %d after %s; restarting the engine may help", port, publishTime)
}

// Running reports whether a container still runs.
func (e *Engine) Running(ctx context.Context, name string) bool {
	found, err := e.api.ContainerInspect(ctx, name, client.ContainerInspectOptions{})
	return err == nil && found.Container.State.Running
}

// Networks maps each network that a container is on to whether it is internal.
func (e *Engine) Networks(ctx context.Context, name string) (map[string]bool, error) {
	found, err := e.api.ContainerInspect(ctx, name, client.ContainerInspectOptions{})
	if err != nil {
		return nil, err
	}
	internal := map[string]bool{}
	for name := range found.Container.NetworkSettings.Networks {
		described, err := e.api.NetworkInspect(ctx, name, client.NetworkInspectOptions{})
		if err != nil {
			return nil, err
		}
		internal[name] = described.Network.Internal
	}
	return internal, nil
}

// CreateNetwork makes a bridge network. An internal one has no way out.
func (e *Engine) CreateNetwork(ctx context.Context, name string, internal bool, labels map[string]string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), startTime)
	defer cancel()
	options := client.NetworkCreateOptions{Driver: "bridge", Internal: internal, Labels: labels}
	if internal {
		// With an address on the bridge, the engine's own machine would still be in reach.
		options.Options = map[string]string{"com.docker.network.bridge.inhibit_ipv4": "true"}
	}
	_, err := e.api.NetworkCreate(ctx, name, options)
	return err
}

// Ended is what a job printed, and its exit code.
type Ended struct {
	Stdout, Stderr string
	Exit           int
}

// Run runs a container to its end, as that user, in that folder, and with no network.
func (e *Engine) Run(ctx context.Context, user, dir string, job Container) (Ended, error) {
	host := &container.HostConfig{NetworkMode: "none", AutoRemove: true, Mounts: job.Mounts}
	// As in Start, the container must not appear after the clean-up has looked.
	steady, cancel := context.WithTimeout(context.WithoutCancel(ctx), startTime)
	defer cancel()
	created, err := e.api.ContainerCreate(steady, client.ContainerCreateOptions{Name: job.Name, HostConfig: host,
		Config: &container.Config{Image: job.Image, Entrypoint: job.Argv, User: user, WorkingDir: dir, Labels: job.Labels,
			Healthcheck: &container.HealthConfig{Test: []string{"NONE"}}}})
	if err != nil {
		return Ended{}, err
	}
	if err := e.putFiles(ctx, job); err != nil {
		return Ended{}, err
	}
	attached, err := e.api.ContainerAttach(ctx, created.ID, client.ContainerAttachOptions{Stream: true, Stdout: true, Stderr: true})
	if err != nil {
		return Ended{}, err
	}
	defer attached.Close()
	defer context.AfterFunc(ctx, attached.Close)()
	wait := e.api.ContainerWait(ctx, created.ID, client.ContainerWaitOptions{Condition: container.WaitConditionNextExit})
	if _, err := e.api.ContainerStart(steady, created.ID, client.ContainerStartOptions{}); err != nil {
		return Ended{}, err
	}
	var stdout, stderr strings.Builder
	if _, err := stdcopy.StdCopy(&stdout, &stderr, attached.Reader); err != nil {
		return Ended{}, errors.Join(err, ctx.Err())
	}
	select {
	case exit := <-wait.Result:
		return Ended{Stdout: stdout.String(), Stderr: stderr.String(), Exit: int(exit.StatusCode)}, nil
	case err := <-wait.Error:
		return Ended{}, err
	}
}
