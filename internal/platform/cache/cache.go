// Package cache is the layout of the per-user folder where thothcheck keeps what it downloads.
package cache

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/thothcheck/thothcheck/internal/platform/home"
)

// The versions that thothcheck installs.
const (
	RuffVersion = "0.16.9"
	PinnedPi    = "0.80.10"
)

// Dir is THOTHCHECK_CACHE, or else thothcheck in the user's cache folder.
func Dir() string {
	dir := home.Expand(os.Getenv("THOTHCHECK_CACHE"))
	if base, err := os.UserCacheDir(); dir == "" && err == nil {
		dir = filepath.Join(base, "thothcheck")
	}
	dir, _ = filepath.Abs(cmp.Or(dir, ".thothcheck-cache"))
	return dir
}

// Node is the prefix of the Node from conda-forge.
func Node() string { return filepath.Join(Dir(), "node-22") }

// Ruff is the prefix of the ruff from conda-forge.
func Ruff() string { return filepath.Join(Dir(), "ruff-"+RuffVersion) }

// PiVersion is the version of Pi that the reference runs on.
func PiVersion() string { return cmp.Or(os.Getenv("THOTHCHECK_PI_VERSION"), PinnedPi) }

// Pi is the npm project that holds that Pi.
func Pi() string { return filepath.Join(Dir(), "pi-"+PiVersion()) }

// PiCommand is that Pi's executable.
func PiCommand() string { return filepath.Join(Pi(), "node_modules", ".bin", "pi") }

// Compiled holds Pi's compiled code, as `thothcheck deps` left it. Each run on the local driver starts from a copy.
func Compiled() string { return filepath.Join(Dir(), "compiled") }

// PiPackage returns the folder and version of the npm package behind a pi executable, or nothing.
func PiPackage(command string) (dir, version string) {
	path, err := filepath.EvalSymlinks(command)
	for dir = filepath.Dir(path); err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		var manifest struct{ Name, Version string }
		text, _ := os.ReadFile(filepath.Join(dir, "package.json"))
		if json.Unmarshal(text, &manifest) == nil && strings.HasSuffix(manifest.Name, "pi-coding-agent") {
			return dir, manifest.Version
		}
	}
	return "", ""
}

// Lock waits until no other process of this user holds the named lock.
func Lock(ctx context.Context, name string) (unlock func(), err error) {
	if err := os.MkdirAll(Dir(), 0o755); err != nil {
		return nil, fmt.Errorf("cannot make the cache folder (set THOTHCHECK_CACHE): %w", err)
	}
	file, err := os.OpenFile(filepath.Join(Dir(), name+".lock"), os.O_CREATE|os.O_RDWR, 0o644)
	if err != nil {
		return nil, err
	}
	unlock = func() { _ = file.Close() }
	for ctx.Err() == nil {
		if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); !errors.Is(err, syscall.EWOULDBLOCK) {
			return unlock, err
		}
		time.Sleep(100 * time.Millisecond)
	}
	unlock()
	return nil, ctx.Err()
}
