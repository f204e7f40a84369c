package engine

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/docker/cli/cli/config"
	"github.com/docker/cli/cli/config/configfile"
	"github.com/moby/moby/client"
)

// endpoint is where the docker command would look for its engine.
type endpoint struct {
	host string
	// source says what chose it.
	source string
	// certs is the folder of a context's TLS files, if it has any.
	certs  string
	verify bool
}

func (e endpoint) String() string { return e.host + " (" + e.source + ")" }

func dockerConfig() (*configfile.ConfigFile, error) { return config.Load(os.Getenv("DOCKER_CONFIG")) }

// findEndpoint takes DOCKER_HOST, else DOCKER_CONTEXT, else the current context.
func findEndpoint() (endpoint, error) {
	if host := os.Getenv(client.EnvOverrideHost); host != "" {
		return endpoint{host: host, source: "from DOCKER_HOST"}, nil
	}
	// The docker command also goes on without a file that it cannot read.
	settings, _ := dockerConfig()
	name := cmp.Or(os.Getenv("DOCKER_CONTEXT"), settings.CurrentContext, "default")
	if name == "default" {
		return endpoint{host: client.DefaultDockerHost, source: "Docker's default"}, nil
	}
	contexts, id := filepath.Join(filepath.Dir(settings.Filename), "contexts"), fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	var meta struct {
		Endpoints struct {
			Docker struct {
				Host          string
				SkipTLSVerify bool
			}
		}
	}
	text, err := os.ReadFile(filepath.Join(contexts, "meta", id, "meta.json"))
	if err == nil {
		err = json.Unmarshal(text, &meta)
	}
	if err != nil {
		return endpoint{}, fmt.Errorf("the Docker context %q cannot be read (see `docker context ls`): %w", name, err)
	}
	found := endpoint{host: meta.Endpoints.Docker.Host, source: "the Docker context " + name, verify: !meta.Endpoints.Docker.SkipTLSVerify}
	if certs := filepath.Join(contexts, "tls", id, "docker"); exists(certs) {
		found.certs = certs
	}
	return found, nil
}

// export makes testcontainers, which reads no context, and every child process use this endpoint.
func (e endpoint) export() {
	_ = os.Setenv(client.EnvOverrideHost, e.host)
	_ = os.Unsetenv("DOCKER_CONTEXT")
	if e.certs != "" {
		_ = os.Setenv(client.EnvOverrideCertPath, e.certs)
		if e.verify {
			_ = os.Setenv(client.EnvTLSVerify, "1")
		}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
