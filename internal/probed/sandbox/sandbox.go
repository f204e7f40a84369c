//go:build linux

// Package sandbox sets up the mount and network namespaces of a local stack, before its probe starts in them.
package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/thothcheck/thothcheck/internal/probed/wire"
)

// Run sets up the namespaces that this process was started in, from a file that holds a wire.Sandbox.
// It then becomes argv, if there is one, without the capabilities that it was lent.
func Run(planFile string, argv []string) error {
	runtime.LockOSThread() // Capabilities belong to a thread.
	text, err := os.ReadFile(planFile)
	if err != nil {
		return err
	}
	var plan wire.Sandbox
	if err := json.Unmarshal(text, &plan); err != nil {
		return err
	}
	if err := mountAll(plan); err != nil {
		return err
	}
	if plan.CutNetwork {
		if err := raiseLoopback(); err != nil {
			return fmt.Errorf("cannot bring up the loopback interface: %w", err)
		}
	}
	if len(argv) == 0 {
		return nil
	}
	if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0); err != nil {
		return err
	}
	return syscall.Exec(argv[0], argv, os.Environ())
}

// handle names a folder by a descriptor: a mount cannot cover that, and it has no comma or colon to escape.
func handle(dir string) (string, error) {
	fd, err := unix.Open(dir, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", &fs.PathError{Op: "open", Path: dir, Err: err}
	}
	return fmt.Sprint("/proc/self/fd/", fd), nil
}

func mountAll(plan wire.Sandbox) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("cannot mount: %w", err)
	}
	runDir, err := handle(plan.RunDir)
	if err != nil {
		return err
	}
	for _, file := range plan.Masks {
		if err := mask(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("cannot hide %s: %w", file, err)
		}
	}
	for _, m := range plan.Mounts {
		if err := mount(m); err != nil {
			return fmt.Errorf("cannot mount over %s: %w", m.Target, err)
		}
		if _, err := os.Stat(plan.RunDir); err != nil { // It lay in that folder.
			if err := errors.Join(os.MkdirAll(plan.RunDir, 0o700), unix.Mount(runDir, plan.RunDir, "", unix.MS_BIND, "")); err != nil {
				return fmt.Errorf("cannot mount %s: %w", plan.RunDir, err)
			}
		}
	}
	return nil
}

func mount(m wire.Mount) error {
	if m.Work == "" {
		return unix.Mount(m.Source, m.Target, "", unix.MS_BIND, "")
	}
	lower, errLower := handle(m.Target)
	upper, errUpper := handle(m.Source)
	work, errWork := handle(m.Work)
	if err := errors.Join(errLower, errUpper, errWork); err != nil {
		return err
	}
	// volatile spares the sync of the whole upper file system when the stack ends.
	return unix.Mount("overlay", m.Target, "overlay", 0, "userxattr,volatile,lowerdir="+lower+",upperdir="+upper+",workdir="+work)
}

// mask covers a file or a folder with an empty one.
func mask(file string) error {
	info, err := os.Stat(file)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return unix.Mount("tmpfs", file, "tmpfs", unix.MS_RDONLY, "")
	}
	return unix.Mount(os.DevNull, file, "", unix.MS_BIND, "")
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
