package engine

import (
	"os"
	"slices"
	"testing"

	"github.com/moby/moby/api/types/container"
)

func TestHostOverride(t *testing.T) {
	for _, c := range []struct{ daemon, users, want string }{
		{"unix:///var/run/docker.sock", "", "127.0.0.1"},
		{"unix:///var/run/docker.sock", "localhost", "localhost"},
		{"tcp://127.0.0.1:2375", "", ""},
	} {
		t.Setenv("TESTCONTAINERS_HOST_OVERRIDE", c.users)
		overrideHost(c.daemon)
		if got := os.Getenv("TESTCONTAINERS_HOST_OVERRIDE"); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestPortsAreBoundToLoopback(t *testing.T) {
	request := Container{Networks: []string{"n"}, Ports: []int{1, 2}}.request()
	var host container.HostConfig
	request.HostConfigModifier(&host)
	if len(host.PortBindings) != 2 || len(request.ExposedPorts) != 2 {
		t.Fatalf("exposed %v, bound %v", request.ExposedPorts, host.PortBindings)
	}
	for port, bindings := range host.PortBindings {
		if len(bindings) != 1 || bindings[0].HostIP.String() != "127.0.0.1" {
			t.Errorf("%v is bound to %v", port, bindings)
		}
	}
}

func TestBaseImages(t *testing.T) {
	dockerfile := "\ufeffARG TAG=20 BASE\r\n# FROM commented\r\nfrom --platform=linux/amd64 \\\r\n  node:${TAG} AS Build\r\n" +
		"ARG TAG=late\nFROM ${BASE:-debian}\nCOPY --from=build /a /a\nCOPY --from=0 /a /a\nCOPY --from=tools:1 /b /b\n" +
		"FROM build\nFROM scratch\nFROM python:$TAG"
	for want, args := range map[[4]string]map[string]string{
		{"node:20", "debian", "tools:1", "python:20"}: nil,
		{"node:22", "mine", "tools:1", "python:22"}:   {"TAG": "22", "BASE": "mine"},
	} {
		if got := baseImages(dockerfile, args); !slices.Equal(got, want[:]) {
			t.Errorf("with %v: got %q, want %q", args, got, want)
		}
	}
}
