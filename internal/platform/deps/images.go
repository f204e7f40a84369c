package deps

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/thothcheck/thothcheck/internal/platform/cache"
	"github.com/thothcheck/thothcheck/internal/platform/engine"
	"github.com/thothcheck/thothcheck/internal/platform/tools"
)

// source is where one of the two base images comes from.
type source struct{ setting, public, standIn string }

var (
	nodeSource     = source{"THOTHCHECK_NODE_IMAGE", "node:22", "thothcheck-stand-in-node:22"}
	postgresSource = source{"THOTHCHECK_POSTGRES_IMAGE", "postgres:15", "thothcheck-stand-in-postgres:15"}
)

// obtain prefers the user's setting, then what the engine has, then a pull, and builds the stand-in last.
func (s source) obtain(ctx context.Context, note func(string)) (engine.Image, error) {
	e, err := engine.Connect()
	if err != nil {
		return engine.Image{}, err
	}
	if name := os.Getenv(s.setting); name != "" {
		return e.Obtain(ctx, name)
	}
	for _, name := range []string{s.public, s.standIn} {
		if image, err := e.Inspect(ctx, name); !errors.Is(err, engine.ErrNoImage) {
			return image, err
		}
	}
	if !engine.NoPull() {
		note("Pulling " + s.public + ".")
	}
	image, absent := e.Obtain(ctx, s.public)
	if absent == nil || ctx.Err() != nil {
		return image, absent
	}
	if err := StandIns(ctx, note); err != nil {
		return image, fmt.Errorf("%w; nor could its stand-in be built: %w", absent, err)
	}
	return e.Inspect(ctx, s.standIn)
}

// PostgresImage returns the image of the stacks' database server.
func PostgresImage(ctx context.Context, note func(string)) (engine.Image, error) {
	return postgresSource.obtain(ctx, note)
}

// StandIns builds the stand-ins for the public Node and Postgres images from Debian's packages, unless they are there.
func StandIns(ctx context.Context, note func(string)) error {
	e, err := engine.Connect()
	if err != nil {
		return err
	}
	unlock, err := cache.Lock(ctx, "stand-ins")
	if err != nil {
		return err
	}
	defer unlock()
	_, noNode := e.Inspect(ctx, nodeSource.standIn)
	if _, noPostgres := e.Inspect(ctx, postgresSource.standIn); noNode == nil && noPostgres == nil {
		return nil
	}
	if !onPath("mmdebstrap") {
		if err := installPackages(ctx, note, "mmdebstrap"); err != nil {
			return err
		}
	}
	if err := installNodeAndPi(ctx, note); err != nil {
		return err
	}
	node, err := tools.Find("node")
	if err != nil {
		return err
	}
	libexec, err := tools.Libexec()
	if err != nil {
		return err
	}
	note("Building stand-ins for the Node and Postgres images from Debian's packages. This takes a minute or two.")
	return run(ctx, "", "sh", filepath.Join(libexec, "docker", "stand-ins.sh"), node, nodeSource.standIn, postgresSource.standIn)
}

func installNodeAndPi(ctx context.Context, note func(string)) error {
	if !missing("node") && !missing("pi") {
		return nil
	}
	unlock, err := cache.Lock(ctx, "tools")
	if err != nil {
		return err
	}
	defer unlock()
	return errors.Join(fromConda(ctx, note, "node", cache.Node(), nodeSpec), installPi(ctx, note))
}

// ReferenceImages returns the base of the reference's Dockerfile, its build argument NODE_IMAGE: the Node
// image with this machine's Pi on PATH. It is built once. The error wraps engine.ErrNoEngine when none answers.
func ReferenceImages(ctx context.Context) (nodeBase string, err error) {
	return referenceBase(ctx, func(string) {})
}

// baseDockerfile also fills Node's compile cache.
const baseDockerfile = `FROM %s
COPY . /opt/pi/node_modules
RUN ln -s "/opt/pi/node_modules/%s" /usr/local/bin/pi && install -d -o node /thothcheck/compiled
USER node
RUN NODE_COMPILE_CACHE=/thothcheck/compiled PI_OFFLINE=1 PI_SKIP_VERSION_CHECK=1 PI_TELEMETRY=0 pi --version
USER root
ENV REFERENCE_ARCH=%s
`

func referenceBase(ctx context.Context, note func(string)) (string, error) {
	e, err := engine.Connect()
	if err != nil {
		return "", err
	}
	node, err := nodeSource.obtain(ctx, note)
	if err != nil {
		return "", err
	}
	pi, err := tools.Find("pi")
	if err != nil {
		return "", err
	}
	_, version := cache.PiPackage(pi)
	script, _ := filepath.EvalSymlinks(pi)
	project, script, found := strings.Cut(script, "/node_modules/")
	if !found {
		return "", fmt.Errorf("%s cannot be put in an image: it was not installed by npm", pi)
	}
	dockerfile := fmt.Sprintf(baseDockerfile, node.ID, script, node.Arch)
	tag := fmt.Sprintf("thothcheck-pi:%s-%.6x", version, sha256.Sum256([]byte(dockerfile)))
	if _, err := e.Inspect(ctx, tag); !errors.Is(err, engine.ErrNoImage) {
		return tag, err
	}
	unlock, err := cache.Lock(ctx, "base")
	if err != nil {
		return "", err
	}
	defer unlock()
	if _, err := e.Inspect(ctx, tag); err == nil {
		return tag, nil
	}
	note("Building " + tag + ", the Node image with Pi.")
	files, err := loadedFiles(filepath.Join(project, "node_modules"))
	if err != nil {
		return "", err
	}
	return tag, e.BuildFiles(ctx, tag, append(files, engine.File{Name: "Dockerfile", Mode: 0o644, Content: []byte(dockerfile)}))
}

// loadedFiles leaves out source maps and type declarations, which are half of the files and never loaded.
func loadedFiles(modules string) (files []engine.File, err error) {
	err = filepath.Walk(modules, func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == modules || strings.HasSuffix(path, ".map") || strings.HasSuffix(path, ".d.ts") {
			return err
		}
		file := engine.File{Name: path[len(modules)+1:], Mode: info.Mode().Perm() | 0o444}
		switch {
		case info.IsDir():
			file.Name, file.Mode = file.Name+"/", 0o755
		case info.Mode().IsRegular():
			file.Content, err = os.ReadFile(path)
		default:
			file.Link, err = os.Readlink(path)
		}
		files = append(files, file)
		return err
	})
	return files, err
}
