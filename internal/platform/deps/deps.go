// Package deps installs what thothcheck and its reference need: programs, Pi and images.
package deps

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/thothcheck/thothcheck/internal/platform/cache"
	"github.com/thothcheck/thothcheck/internal/platform/engine"
	"github.com/thothcheck/thothcheck/internal/platform/tools"
)

const (
	nodeSpec  = "nodejs>=22.19,<23"
	macEngine = "On a Mac every stack runs in Docker. Start Docker Desktop (`brew install --cask docker-desktop`), " +
		"or Colima (`brew install colima docker docker-buildx`, then `colima start`)"
)

// Install installs what is missing, and says so on out. It tries everything before it reports what it could not do.
func Install(ctx context.Context, out io.Writer) error {
	note := func(text string) { _, _ = fmt.Fprintln(out, text) }
	_, down := engine.Connect()
	err := installTools(ctx, note, down == nil)
	if down == nil {
		_, noPostgres := PostgresImage(ctx, note)
		_, noBase := referenceBase(ctx, note)
		err = errors.Join(err, noPostgres, noBase)
	} else if runtime.GOOS != "linux" {
		err = errors.Join(err, fmt.Errorf("%w.\n%s", down, macEngine))
	} else if errors.Is(down, fs.ErrPermission) {
		note("The docker driver's images were not prepared: " + down.Error() + ".")
	}
	return err
}

func installTools(ctx context.Context, note func(string), hasEngine bool) error {
	unlock, err := cache.Lock(ctx, "tools")
	if err != nil {
		return err
	}
	defer unlock()
	var packages []string
	_, noBrowser := tools.Find("chromium")
	if noBrowser != nil && runtime.GOOS == "linux" {
		packages, noBrowser = append(packages, "chromium"), nil
	}
	if local := localPackages(ctx); len(local) > 0 && hasEngine && !canInstall() {
		note("The docker driver will work. For the local one, " + installHint(local))
	} else {
		packages = append(packages, local...)
	}
	return errors.Join(noBrowser, installPackages(ctx, note, packages...),
		fromConda(ctx, note, "node", cache.Node(), nodeSpec),
		fromConda(ctx, note, "ruff", cache.Ruff(), "ruff="+cache.RuffVersion),
		installPi(ctx, note))
}

// localPackages lists what the local driver lacks.
func localPackages(ctx context.Context) (packages []string) {
	if runtime.GOOS != "linux" {
		return nil
	}
	if missing("postgres") {
		packages = append(packages, "postgresql")
	}
	// Some of the commands that 5.3 tries are Python, and the reference's PATH has only the system's.
	if _, err := exec.LookPath("/usr/bin/python3"); err != nil && (isDebian() || !onPath("python3")) {
		packages = append(packages, "python3")
	}
	// Only thothcheck's own tests need these, so they are never demanded.
	if canInstall() && exec.CommandContext(ctx, "/usr/bin/python3", "-c", "import psycopg, yaml").Run() != nil {
		packages = append(packages, "python3-psycopg", "python3-yaml")
	}
	return packages
}

func onPath(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

func missing(tool string) bool {
	_, err := tools.Find(tool)
	return err != nil
}

// fromConda installs a missing tool from conda-forge.
func fromConda(ctx context.Context, note func(string), tool, prefix, spec string) error {
	_, absent := tools.Find(tool)
	if absent == nil || !onPath("micromamba") || os.Getenv("THOTHCHECK_"+strings.ToUpper(tool)) != "" {
		return absent
	}
	note("Installing " + spec + " from conda-forge into " + prefix + ".")
	err := os.RemoveAll(prefix)
	if err == nil {
		err = run(ctx, "", "micromamba", "create", "--yes", "--quiet", "--prefix", prefix,
			"--override-channels", "--channel", "conda-forge", spec)
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(prefix))
	}
	return nil
}

// run runs a program in dir, and is silent unless it fails. The program gets the chance to tidy up when ctx ends.
func run(ctx context.Context, dir string, argv ...string) error {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.Dir, cmd.WaitDelay = dir, 30*time.Second
	output, err := cmd.CombinedOutput()
	if err != nil {
		lines := bytes.Split(bytes.TrimSpace(output), []byte("\n"))
		return fmt.Errorf("%s: %w\n%s", strings.Join(cmd.Args, " "), err, bytes.Join(lines[max(0, len(lines)-20):], []byte("\n")))
	}
	return nil
}
