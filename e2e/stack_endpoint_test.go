//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"path/filepath"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/thothcheck/thothcheck/internal/dev/stacktest"
)

var containerInspection = regexp.MustCompile(`/containers/[^/]+/json$`)

// latePorts stands before the engine, and leaves a running container's ports out of the first answers about it,
// as Docker Desktop can. It returns its socket, and a count of those answers.
func latePorts(t *testing.T) (socket string, withheld *atomic.Int64) {
	real, socket, withheld := engineSocket(t), filepath.Join(ownTemp(t), "late.sock"), new(atomic.Int64)
	var asked sync.Map
	proxy := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "docker" },
		Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return (&net.Dialer{}).DialContext(ctx, "unix", real)
		}},
		ModifyResponse: func(r *http.Response) error {
			if !containerInspection.MatchString(r.Request.URL.Path) || r.StatusCode != http.StatusOK {
				return nil
			}
			var container map[string]any
			err := json.NewDecoder(r.Body).Decode(&container)
			if count, _ := asked.LoadOrStore(container["Id"], new(atomic.Int64)); err == nil && count.(*atomic.Int64).Add(1) <= 8 {
				container["NetworkSettings"].(map[string]any)["Ports"] = nil
				withheld.Add(1)
			}
			text, _ := json.Marshal(container)
			r.Header.Del("Content-Length")
			r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(text)), -1
			return err
		},
	}
	listener, err := net.Listen("unix", socket)
	stacktest.Must(t, err)
	server := &http.Server{Handler: proxy}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return socket, withheld
}

func TestTheEngineOfAContextIsUsedAndNoOther(t *testing.T) {
	needEngine(t)
	real := engineSocket(t)
	late, withheld := latePorts(t)
	dead := filepath.Join(filepath.Dir(late), "dead.sock")
	ownDockerConfig(t, "{}")
	t.Setenv("DOCKER_HOST", "")
	dockerCLI(t, "context", "create", "late", "--docker", "host=unix://"+late)
	dockerCLI(t, "context", "create", "dead", "--docker", "host=unix://"+dead)
	dockerCLI(t, "context", "use", "late")
	run := func(env ...string) outcome {
		cmd := command(t, t.TempDir(), "run", "--target", "reference", "--driver", "docker", "--storage", "files", "4.5")
		cmd.Env = append(cmd.Env, env...)
		return finish(t, cmd)
	}

	run("DOCKER_CONTEXT=dead").want(t, 3, dead+" (the Docker context dead)")
	run("DOCKER_HOST=unix://"+dead).want(t, 3, dead+" (from DOCKER_HOST)")
	home := t.TempDir()
	writeFile(t, filepath.Join(home, ".testcontainers.properties"), "tc.host=unix://"+real)
	run("HOME="+home).want(t, 3, "remove tc.host")
	if run().want(t, 0); withheld.Load() == 0 {
		t.Error("the run did not go through the current context's socket")
	}
}
