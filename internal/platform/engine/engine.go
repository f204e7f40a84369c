// Package engine is thothcheck's use of a Docker engine, through testcontainers-go.
package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/log"
)

// ErrNoEngine is wrapped by Connect when no engine answers.
var ErrNoEngine = errors.New("no Docker engine answers")

// answerTime is how long an engine may take to say that it is there.
const answerTime = 15 * time.Second

// Engine is a connection to a Docker engine.
type Engine struct{ api client.APIClient }

// Connect finds the engine as the docker command would, and takes no other. One connection serves the whole process.
var Connect = sync.OnceValues(func() (*Engine, error) {
	// Ryuk is an image that would have to be pulled. Labels do its work.
	_ = os.Setenv("TESTCONTAINERS_RYUK_DISABLED", "true")
	// Images are named by their ids, which take no prefix.
	_ = os.Unsetenv("TESTCONTAINERS_HUB_IMAGE_NAME_PREFIX")
	log.SetDefault(log.NewNoopLogger())
	wanted, err := findEndpoint()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoEngine, err)
	}
	if strings.HasPrefix(wanted.host, "ssh://") {
		return nil, fmt.Errorf("%w that thothcheck can use: %s is reached over SSH, so run thothcheck on that machine", ErrNoEngine, wanted)
	}
	if err := denied(wanted.host); err != nil {
		return nil, err
	}
	wanted.export()
	overrideHost(wanted.host)

	// The engine is asked directly first, because testcontainers would pass over a dead one and take another.
	ctx, cancel := context.WithTimeout(context.Background(), answerTime)
	defer cancel()
	api, err := client.New(client.FromEnv)
	if err == nil {
		_, err = api.Ping(ctx, client.PingOptions{NegotiateAPIVersion: true})
	}
	var library *testcontainers.DockerClient
	if err == nil {
		library, err = testcontainers.NewDockerClientWithOpts(ctx)
	}
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		return nil, fmt.Errorf("%w at %s: %s", ErrNoEngine, wanted, cause)
	}
	defer func() { _ = library.Close() }()
	if other := library.DaemonHost(); other != api.DaemonHost() {
		return nil, fmt.Errorf("%w that thothcheck can use: docker uses %s, and testcontainers %s; set DOCKER_HOST to that, "+
			"or remove tc.host from ~/.testcontainers.properties", ErrNoEngine, wanted, other)
	}
	return &Engine{api}, nil
})

// denied returns an error that also wraps fs.ErrPermission if the engine is on a socket that this user may not open.
func denied(host string) error {
	socket, isUnix := strings.CutPrefix(host, "unix://")
	if !isUnix {
		return nil
	}
	conn, err := net.Dial("unix", socket)
	if err == nil {
		_ = conn.Close()
	}
	if !errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return fmt.Errorf("%w: %w on %s (join the group that owns it, usually docker, and log in again)", ErrNoEngine, fs.ErrPermission, socket)
}

// Ping returns an error that wraps ErrNoEngine when the engine has stopped answering.
func (e *Engine) Ping(ctx context.Context) error {
	if _, err := e.api.Ping(ctx, client.PingOptions{}); err != nil {
		return fmt.Errorf("%w any more: %w", ErrNoEngine, err)
	}
	return nil
}

// overrideHost keeps testcontainers from guessing. Inside a container it would take a local engine's
// published ports to be at the default gateway, which may be someone else's machine.
func overrideHost(daemon string) {
	const setting = "TESTCONTAINERS_HOST_OVERRIDE"
	if os.Getenv(setting) == "" && strings.HasPrefix(daemon, "unix://") {
		_ = os.Setenv(setting, "127.0.0.1")
	}
}

// NoPull reports whether THOTHCHECK_NO_PULL forbids every attempt to pull an image.
func NoPull() bool {
	value := os.Getenv("THOTHCHECK_NO_PULL")
	return value != "" && value != "0" && value != "false"
}
