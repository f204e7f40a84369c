//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/thothcheck/thothcheck/internal/platform/engine"
)

// inDocker reports whether the tests' runs use containers.
func inDocker() bool {
	_, err := engine.Connect()
	return driver() == "docker" || driver() == "auto" && err == nil
}

// needEngine skips a test of containers on the local driver. With THOTHCHECK_DRIVER=docker it never skips.
func needEngine(t *testing.T) {
	t.Helper()
	if !inDocker() {
		t.Skip("needs the docker driver")
	}
}

func dockerCLI(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.Command("docker", args...)
	cmd.Env = append(os.Environ(), "DOCKER_BUILDKIT=0")
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v", cmd, err)
	}
	return strings.TrimSpace(string(output))
}

func engineSocket(t *testing.T) string {
	t.Helper()
	path, isUnix := strings.CutPrefix(dockerCLI(t, "context", "inspect", "--format", "{{.Endpoints.docker.Host}}"), "unix://")
	if !isUnix {
		t.Skip("the engine is not on a Unix socket")
	}
	return path
}
