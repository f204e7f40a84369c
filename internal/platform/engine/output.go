package engine

import (
	"context"
	"errors"
	"strings"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
)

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
