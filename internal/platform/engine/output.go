package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
)

// Output runs a container, with no network, to its end, and returns what it printed.
func (e *Engine) Output(ctx context.Context, c Container) ([]byte, error) {
	// As in Start, the container must not appear after the clean-up has looked.
	steady, cancel := context.WithTimeout(context.WithoutCancel(ctx), startTime)
	defer cancel()
	created, err := e.api.ContainerCreate(steady, client.ContainerCreateOptions{Name: c.Name,
		Config: &container.Config{Image: c.Image, Entrypoint: c.Argv, User: "0:0", WorkingDir: "/", Labels: c.Labels,
			Healthcheck: &container.HealthConfig{Test: []string{"NONE"}}},
		HostConfig: &container.HostConfig{NetworkMode: "none", AutoRemove: true}})
	if err != nil {
		return nil, err
	}
	if _, err := e.api.CopyToContainer(ctx, created.ID, client.CopyToContainerOptions{DestinationPath: "/", Content: c.Files}); err != nil {
		return nil, err
	}
	attached, err := e.api.ContainerAttach(ctx, created.ID, client.ContainerAttachOptions{Stream: true, Stdout: true, Stderr: true})
	if err != nil {
		return nil, err
	}
	defer attached.Close()
	defer context.AfterFunc(ctx, attached.Close)()
	if _, err := e.api.ContainerStart(steady, created.ID, client.ContainerStartOptions{}); err != nil {
		return nil, err
	}
	var stdout, stderr bytes.Buffer
	if _, err := stdcopy.StdCopy(&stdout, &stderr, attached.Reader); err != nil {
		return nil, errors.Join(err, ctx.Err())
	}
	if stdout.Len() == 0 {
		return nil, fmt.Errorf("container %s ended without an answer: %s", c.Name, bytes.TrimSpace(stderr.Bytes()))
	}
	return stdout.Bytes(), nil
}
