package engine

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"os"
	"testing"

	"github.com/moby/moby/api/types/container"
	. "github.com/onsi/gomega"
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

func TestAnImageOfAnotherPlatformIsRefused(t *testing.T) {
	for platform, runs := range map[string]bool{"": true, "linux/arm64": true, "linux/arm64/v8": true, "linux/amd64": false} {
		if err := (Image{Arch: "arm64"}).RunsAs(platform); (err == nil) != runs {
			t.Errorf("%q gave %v", platform, err)
		}
	}
}

func TestFilesArePackedWithTheirKindsAndModes(t *testing.T) {
	g := NewWithT(t)
	stream := packed([]File{{Name: "/d/", Mode: 0o755}, {Name: "/d/secret", Mode: 0o600, Content: []byte("x")}, {Name: "l", Link: "/d/secret"}})
	defer stream.Close()
	var seen []string
	for archive := tar.NewReader(stream); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		g.Expect(err).NotTo(HaveOccurred())
		content, _ := io.ReadAll(archive)
		seen = append(seen, fmt.Sprint(header.FileInfo().Mode(), " ", header.Name, " ", header.Linkname, string(content)))
	}
	g.Expect(seen).To(Equal([]string{"drwxr-xr-x d/ ", "-rw------- d/secret x", "L--------- l /d/secret"}))
}
