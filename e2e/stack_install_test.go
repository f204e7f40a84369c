//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/thothcheck/thothcheck/internal/dev/stacktest"
)

// sourceCopy is a copy of the files that git tracks or would track.
func sourceCopy(t *testing.T) string {
	t.Helper()
	clone := t.TempDir()
	cmd := exec.Command("sh", "-c", `git ls-files -z --cached --others --exclude-standard | tar -c --null -T - | tar -x -C "$0"`, clone)
	cmd.Dir = repoPath(t)
	finish(t, cmd).want(t, 0)
	return clone
}

// runsWithoutGo installs what is missing and passes one check, from an empty folder, with no Go on PATH.
func runsWithoutGo(t *testing.T, executable string) {
	t.Helper()
	path := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		_, err := os.Stat(filepath.Join(dir, "go"))
		return err == nil
	})
	for _, args := range [][]string{{"deps"}, {"run", "4.5/valid-json-is-ok", "--target", "reference", "--driver", driver()}} {
		cmd := command(t, t.TempDir(), args...)
		cmd.Path = executable
		cmd.Env = append(cmd.Env, "PATH="+strings.Join(path, ":"), "THOTHCHECK_LIBEXEC=")
		finish(t, cmd).want(t, 0)
	}
}

func TestInstallAndArchiveOutliveTheClone(t *testing.T) {
	clone, prefix, unpacked := sourceCopy(t), t.TempDir(), t.TempDir()
	platform := runtime.GOOS + "-" + runtime.GOARCH
	finish(t, exec.Command("make", "-C", clone, "install", "PREFIX="+prefix)).want(t, 0)
	// One platform, and no -trimpath, so that nothing is compiled twice.
	dist := exec.Command(filepath.Join(clone, "scripts", "dist.sh"))
	dist.Env = append(os.Environ(), "PLATFORMS="+platform, "ARCHES="+runtime.GOARCH)
	finish(t, dist).want(t, 0)
	finish(t, exec.Command("tar", "-xzf", filepath.Join(clone, "dist", "thothcheck-"+platform+".tar.gz"), "-C", unpacked)).want(t, 0)
	stacktest.Must(t, os.RemoveAll(clone))

	t.Run("make install", func(t *testing.T) { runsWithoutGo(t, filepath.Join(prefix, "bin", "thothcheck")) })
	t.Run("archive, through a link", func(t *testing.T) {
		link := filepath.Join(t.TempDir(), "thothcheck")
		stacktest.Must(t, os.Symlink(filepath.Join(unpacked, "thothcheck-"+platform, "bin", "thothcheck"), link))
		runsWithoutGo(t, link)
	})
}
