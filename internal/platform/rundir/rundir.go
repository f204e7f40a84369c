// Package rundir makes the temporary folders of a run. Each holds a lock for as long as its owner lives,
// which is how a later run knows what a killed one has left.
package rundir

import (
	"cmp"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// A folder's name is Prefix and an id, and its lock is on LockFile.
const (
	Prefix   = "thothcheck-run-"
	LockFile = "run.lock"
)

// DefaultOut is where reports go. It lies in the checkout of anyone who runs thothcheck there.
const DefaultOut = "thothcheck-out"

// longestRoot leaves room for Chromium's socket in a Scratch, since a socket's path has at most 107 bytes.
const longestRoot = 35

// Root is the temporary folder, or /tmp when that one will not do. A shim's interpreter line must hold
// its path, and root's Postgres, as another user, must be able to reach it.
func Root() string {
	dir, _ := filepath.Abs(os.TempDir())
	dir, err := filepath.EvalSymlinks(dir)
	usable := err == nil && len(dir) <= longestRoot && !strings.ContainsAny(dir, " \t\n")
	for above := dir; usable && os.Getuid() == 0 && above != "/"; above = filepath.Dir(above) {
		info, err := os.Stat(above)
		usable = err == nil && info.Mode()&0o001 != 0
	}
	if !usable {
		return "/tmp"
	}
	return dir
}

// NewID returns a random id that suits a folder, a container and a database.
func NewID() string { return strings.ToLower(rand.Text()[:8]) }

// Claim makes the folder with that id. The lock has its name only once it is held, so no sweep sees it free.
func Claim(id string) (dir string, lock *os.File, err error) {
	dir = filepath.Join(Root(), Prefix+id)
	if err := cmp.Or(os.Mkdir(dir, 0o711), os.Chmod(dir, 0o711)); err != nil {
		return "", nil, err
	}
	if lock, err = os.CreateTemp(dir, ""); err == nil {
		err = cmp.Or(syscall.Flock(int(lock.Fd()), syscall.LOCK_EX), os.Rename(lock.Name(), filepath.Join(dir, LockFile)))
	}
	if err != nil {
		return "", nil, errors.Join(err, os.RemoveAll(dir))
	}
	return dir, lock, nil
}

// keptFile, in a run's folder, spares it until `thothcheck clean`.
const keptFile = "kept"

// Keep lets the folder that Claim made, and that is or holds path, outlive its owner. For any other path it does nothing.
// run is the id of the run that needs it.
func Keep(path, run string) error {
	name, _, _ := strings.Cut(strings.TrimPrefix(path, Root()+"/"), "/")
	if !strings.HasPrefix(name, Prefix) {
		return nil
	}
	return os.WriteFile(filepath.Join(Root(), name, keptFile), []byte(run), 0o600)
}

// Kept reports whether Keep has marked a folder that Claim made.
func Kept(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, keptFile))
	return err == nil
}

// KeptFor is the run that Keep has marked a folder for, if any.
func KeptFor(dir string) string {
	run, _ := os.ReadFile(filepath.Join(dir, keptFile))
	return string(run)
}

// Scratch returns an empty folder that only this user can enter, and the function that removes it unless it was kept.
func Scratch() (dir string, remove func(), err error) {
	top, lock, err := Claim(NewID())
	if err != nil {
		return "", nil, err
	}
	remove = func() {
		if !Kept(top) {
			_ = os.RemoveAll(top)
		}
		_ = lock.Close()
	}
	dir = filepath.Join(top, "s")
	if err := os.Mkdir(dir, 0o700); err != nil {
		remove()
		return "", nil, err
	}
	return dir, remove, nil
}
