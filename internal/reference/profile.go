package reference

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/thothcheck/thothcheck/internal/platform/deps"
	"github.com/thothcheck/thothcheck/internal/platform/tools"
)

const systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// profileKeys are the build's switches, and what a profile must say for the reference to run on this machine. With the driver
// auto it prepares for both as far as it can, and leaves it to the driver that is chosen to say what is missing.
func (b Build) profileKeys(ctx context.Context) (map[string]any, error) {
	env := map[string]any{}
	stack := map[string]any{"env": env}
	keys := map[string]any{"name": b.Name, "stack": stack}
	if b.Driver != "docker" {
		if path, err := localPath(); err == nil {
			env["PATH"] = path
		} else if b.Driver == "local" {
			return nil, err
		}
	}
	if b.Driver != "local" {
		if image, err := deps.ReferenceImages(ctx); err != nil && b.Driver == "docker" {
			return nil, err
		} else if image != "" {
			stack["build_args"] = map[string]string{"NODE_IMAGE": image}
		}
	}

	var switches []string
	for _, defect := range b.Defects {
		if defect.Switch {
			switches = append(switches, defect.Finding)
		}
	}
	if switches != nil {
		env["REFERENCE_DEFECTS"] = strings.Join(switches, ",")
	}
	if len(b.Habits) > 0 {
		env["REFERENCE_HABITS"] = strings.Join(b.Habits, ",")
	}
	if os.Getenv("REFERENCE_REAL_TIMEOUTS") == "1" {
		// Null removes a shortened limit, which leaves the audit's: the default on both sides.
		env["THT_PING_TIMEOUT"], env["THT_TIMEOUT"], env["THT_SLOW_TIMEOUT"] = nil, nil, nil
		keys["timeouts"] = map[string]any{"ping": nil, "default": nil, "preview": nil, "search": nil}
	}
	return keys, ctx.Err()
}

// localPath finds this machine's Node and Pi. In a container its first folders are simply absent.
func localPath() (string, error) {
	var folders []string
	for _, name := range []string{"node", "pi"} {
		program, err := tools.Find(name)
		if err != nil {
			return "", err
		}
		folders = append(folders, filepath.Dir(program))
	}
	return strings.Join(append(folders, systemPath), ":"), nil
}
