//go:build e2e

package e2e

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/thothcheck/thothcheck/internal/dev/stacktest"
)

// The build's one step never ends, so a run that waits for it never exits.
func TestFaultCtrlCStopsAnImageBuild(t *testing.T) {
	t.Setenv("DOCKER_BUILDKIT", "0") // Only the classic builder's steps are containers.
	needEngine(t)
	for _, name := range []string{"mine", "reference"} {
		dir, mark := t.TempDir(), rand.Text()
		p, err := stacktest.Checkout(dir, map[string]string{"thothcheck.yaml": "extends: thothii\nname: " + name + "\nstack: {dockerfile: Dockerfile}",
			"Dockerfile": fmt.Sprintf("FROM scratch\nCOPY toy /%s\nRUN [\"/%[1]s\"]\n", mark)})
		stacktest.Must(t, err)
		building := func() bool {
			return strings.Contains(dockerCLI(t, "ps", "--all", "--no-trunc", "--format", "{{.Command}}"), `"/`+mark)
		}
		var output bytes.Buffer
		cmd := command(t, dir, "run", "--target", p.Path(), "--driver", "docker", "--out", t.TempDir(), "4.5")
		cmd.Stdout, cmd.Stderr = &output, &output
		stacktest.Must(t, cmd.Start())
		stacktest.Eventually(t, "the build's step runs", building)
		stacktest.Must(t, cmd.Process.Signal(syscall.SIGINT))
		stacktest.Eventually(t, "the build's container has gone", func() bool { return !building() })
		_ = cmd.Wait()
		outcome{cmd.ProcessState.ExitCode(), output.String()}.want(t, 130)
	}
}

func TestADockerSocketWithoutPermissionIsNamed(t *testing.T) {
	dir := ownTemp(t)
	socket := filepath.Join(dir, "docker.sock")
	listener, err := net.Listen("unix", socket)
	stacktest.Must(t, err)
	defer listener.Close()
	stacktest.Must(t, os.Chmod(socket, 0))
	t.Setenv("DOCKER_HOST", "unix://"+socket)
	imageOnly := writeFile(t, filepath.Join(dir, "image.yaml"), "extends: thothii\nstack: {image: app}")
	either := writeFile(t, filepath.Join(dir, "either.yaml"), "extends: thothii\nstack: {image: app, command: [/bin/false]}")
	for _, args := range [][]string{
		{"doctor", "--target", imageOnly, "--driver", "docker"}, {"doctor", "--target", imageOnly}, {"doctor", "--target", either}, {"clean"},
	} {
		cmd := command(t, dir, args...)
		if os.Getuid() == 0 { // Without this capability, root is bound by the socket's mode too.
			cmd.Path, cmd.Args = "/usr/bin/setpriv", append([]string{"setpriv", "--bounding-set=-dac_override"}, cmd.Args...)
		}
		if result := finish(t, cmd); !strings.Contains(strings.Join(strings.Fields(result.Output), " "), "permission denied on "+socket) {
			t.Errorf("%q does not name the cause:\n%s", args, result.Output)
		}
	}
}
