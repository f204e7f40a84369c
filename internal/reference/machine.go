package reference

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/thothcheck/thothcheck/internal/platform/deps"
	"github.com/thothcheck/thothcheck/internal/platform/tools"
)

const systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// machine is what a profile must say for the reference to run here.
type machine struct {
	// path finds this machine's Node and Pi. In a container its first folders are simply absent.
	path string
	// nodeImage is the base of the reference's image.
	nodeImage string
}

// inspect prepares for the driver. With auto it prepares for both as far as it can, and leaves it to
// the driver that is chosen to say what is missing.
func inspect(ctx context.Context, driver string) (m machine, err error) {
	if driver != "docker" {
		if m.path, err = localPath(); err != nil && driver == "local" {
			return m, err
		}
	}
	if driver != "local" {
		if m.nodeImage, err = deps.ReferenceImages(ctx); err != nil && driver == "docker" {
			return m, err
		}
	}
	return m, ctx.Err()
}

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
