package stack

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/thothcheck/thothcheck/internal/platform/hide"
	"github.com/thothcheck/thothcheck/internal/probed/wire"
)

// whiteout makes the entry that, in an overlay's upper layer, removes the same name from the lower one.
func whiteout(file string) error {
	return os.NewSyscallError("mknod", syscall.Mknod(file, syscall.S_IFCHR, 0))
}

// fillUpperLayer hides the omitted paths, and makes the rest the user's to change, as a copy would be.
func fillUpperLayer(ctx context.Context, m wire.Mount, omit map[string]bool) error {
	for file := range omit {
		if hide.Within(file, m.Target) {
			upper := moved(file, m.Target, m.Source)
			if err := cmp.Or(os.MkdirAll(filepath.Dir(upper), 0o755), whiteout(upper)); err != nil {
				return err
			}
		}
	}
	if os.Getuid() == 0 || m.Built != "" { // The build's layer has those copies already.
		return nil
	}
	return treeCopy{from: m.Target, to: m.Source, lenient: true, omit: func(path string) bool { return omit[path] },
		only: func(path string, entry fs.DirEntry) bool { return needsCopy(path[len(m.Target):], entry) }}.run(ctx)
}

// needsCopy picks the read-only folders, and what belongs to another user or group: the overlay could not copy that up,
// since the namespace has no id for them. Installed packages stay as they are, being most of the files and never edited.
func needsCopy(name string, entry fs.DirEntry) bool {
	if entry.Type().IsRegular() && (strings.Contains(name, "/node_modules/") || strings.Contains(name, "/site-packages/")) {
		return false
	}
	info, err := entry.Info()
	if err != nil {
		return false
	}
	owner := info.Sys().(*syscall.Stat_t)
	return int(owner.Uid) != os.Getuid() || int(owner.Gid) != os.Getgid() || info.IsDir() && info.Mode()&0o700 != 0o700
}
