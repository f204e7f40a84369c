package deps

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/thothcheck/thothcheck/internal/platform/cache"
	"github.com/thothcheck/thothcheck/internal/platform/tools"
)

const piPackage = "@earendil-works/pi-coding-agent"

var exactVersion = regexp.MustCompile(`^\d+\.\d+\.\d+(-[\w.]+)?$`)

// installPi installs the pinned Pi from the reference's lockfile, or the version that THOTHCHECK_PI_VERSION names.
func installPi(ctx context.Context, note func(string)) error {
	if _, err := tools.Find("pi"); err == nil || os.Getenv("THOTHCHECK_PI") != "" {
		return err
	}
	version := cache.PiVersion()
	if !exactVersion.MatchString(version) {
		return fmt.Errorf("THOTHCHECK_PI_VERSION is %q, and must be a version such as %s", version, cache.PinnedPi)
	}
	node, err := tools.Find("node")
	if err != nil {
		return fmt.Errorf("cannot install Pi: %w", err)
	}
	libexec, err := tools.Libexec()
	if err != nil {
		return err
	}
	note("Installing Pi " + version + " into " + cache.Pi() + ".")
	// The folder gets its name last, so that an interrupted install is not taken for a whole one.
	partial := cache.Pi() + ".partial"
	for _, dir := range []string{partial, cache.Pi()} {
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
	}
	if err := os.CopyFS(partial, os.DirFS(filepath.Join(libexec, "reference", "pi"))); err != nil {
		return err
	}
	args := []string{"ci"}
	if version != cache.PinnedPi {
		args = []string{"install", "--save-exact", piPackage + "@" + version}
	}
	// env finds npm on the new PATH, where the one beside Node comes first.
	npm := []string{"env", "PATH=" + filepath.Dir(node) + ":" + os.Getenv("PATH"), "npm", "--ignore-scripts", "--no-audit", "--no-fund"}
	if err := run(ctx, partial, append(npm, args...)...); err != nil {
		return err
	}
	if err := os.Rename(partial, cache.Pi()); err != nil {
		return err
	}
	// Node saves compiled code only when it exits by itself, which a Pi under test seldom gets to do.
	return run(ctx, "", "env", "NODE_COMPILE_CACHE="+cache.Compiled(), "PI_OFFLINE=1", "PI_SKIP_VERSION_CHECK=1", "PI_TELEMETRY=0",
		"PI_CODING_AGENT_DIR="+filepath.Join(cache.Pi(), "agent"), node, cache.PiCommand(), "--version")
}
