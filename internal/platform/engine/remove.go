package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
	"golang.org/x/sync/errgroup"
)

// Kinds of Resource. The containers must go before the others can.
const (
	kindContainer = "container"
	kindNetwork   = "network"
	kindVolume    = "volume"
)

// Resource is a container, network or volume.
type Resource struct {
	Kind, ID string
	Labels   map[string]string
	Running  bool
}

// List returns what carries a label, given as "name" or "name=value".
func (e *Engine) List(ctx context.Context, label string) (all []Resource, err error) {
	filters := client.Filters{}.Add("label", label)
	containers, err1 := e.api.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: filters})
	for _, c := range containers.Items {
		all = append(all, Resource{kindContainer, c.ID, c.Labels, c.State == container.StateRunning})
	}
	networks, err2 := e.api.NetworkList(ctx, client.NetworkListOptions{Filters: filters})
	for _, n := range networks.Items {
		all = append(all, Resource{Kind: kindNetwork, ID: n.ID, Labels: n.Labels})
	}
	volumes, err3 := e.api.VolumeList(ctx, client.VolumeListOptions{Filters: filters})
	for _, v := range volumes.Items {
		all = append(all, Resource{Kind: kindVolume, ID: v.Name, Labels: v.Labels})
	}
	return all, cmp.Or(err1, err2, err3)
}

// Remove removes all that carries a label, and returns when it has gone.
func (e *Engine) Remove(ctx context.Context, label string) error {
	all, err := e.List(ctx, label)
	for _, containers := range []bool{true, false} {
		var group errgroup.Group
		for _, r := range all {
			if (r.Kind == kindContainer) == containers {
				group.Go(func() error { return e.remove(ctx, r) })
			}
		}
		err = errors.Join(err, group.Wait())
	}
	return err
}

func (e *Engine) remove(ctx context.Context, r Resource) (err error) {
	switch r.Kind {
	case kindContainer:
		for {
			// A conflict means that the container is removing itself.
			_, err = e.api.ContainerRemove(ctx, r.ID, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
			if !errdefs.IsConflict(err) || ctx.Err() != nil {
				break
			}
			time.Sleep(30 * time.Millisecond)
		}
	case kindNetwork:
		_, err = e.api.NetworkRemove(ctx, r.ID, client.NetworkRemoveOptions{})
	case kindVolume:
		_, err = e.api.VolumeRemove(ctx, r.ID, client.VolumeRemoveOptions{})
	}
	if err == nil || errdefs.IsNotFound(err) {
		return nil
	}
	return fmt.Errorf("removing %s %s: %w", r.Kind, r.ID, err)
}
