//go:build linux

// Package sandbox sets up the namespaces in which a local stack, or one command of the target's, runs.
package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/thothcheck/thothcheck/internal/probed/wire"
)

// Run sets up the namespaces that this process was started in, from a file that holds a wire.Sandbox.
// It then becomes argv, if there is one, without the capabilities that could undo them.
func Run(planFile string, argv []string) error {
	runtime.LockOSThread() // Capabilities belong to a thread.
	plan, err := wire.ReadFile[wire.Sandbox](planFile)
	if err != nil {
		return err
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	if err := changeRoot(plan); err != nil {
		return err
	}
	if err := os.Chdir(dir); err != nil {
		return err
	}
	if !plan.CutNetwork {
		cutAbstractSockets()
	} else if err := raiseLoopback(); err != nil {
		return fmt.Errorf("cannot bring up the loopback interface: %w", err)
	}
	if len(argv) == 0 {
		return nil
	}
	if err := DropPrivileges(); err != nil {
		return err
	}
	path, err := exec.LookPath(argv[0])
	if err != nil {
		return err
	}
	return syscall.Exec(path, argv, os.Environ())
}

// harmless are the capabilities that root keeps. None can mount, or change the network.
var harmless = []uintptr{unix.CAP_CHOWN, unix.CAP_DAC_OVERRIDE, unix.CAP_DAC_READ_SEARCH, unix.CAP_FOWNER, unix.CAP_FSETID,
	unix.CAP_KILL, unix.CAP_SETGID, unix.CAP_SETUID, unix.CAP_SETPCAP, unix.CAP_NET_BIND_SERVICE, unix.CAP_SYS_PTRACE}

// DropPrivileges leaves the programs that this thread starts no capability but, for root, the harmless ones.
func DropPrivileges() error {
	var others []uintptr
	for capability := range uintptr(64) {
		if !slices.Contains(harmless, capability) {
			others = append(others, capability)
		}
	}
	return Withhold(others...)
}

// Withhold keeps those capabilities from the programs that this thread starts. The thread itself loses none.
func Withhold(capabilities ...uintptr) error {
	header, sets := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	sets[0].Inheritable, sets[1].Inheritable = 0, 0 // This empties the ambient set too.
	if err := unix.Capset(&header, &sets[0]); err != nil || os.Getuid() != 0 {
		return err
	}
	// Root's programs get the whole bounding set.
	for _, capability := range capabilities {
		if held, _ := unix.PrctlRetInt(unix.PR_CAPBSET_READ, capability, 0, 0, 0); held != 1 {
			continue
		}
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); err != nil {
			return fmt.Errorf("cannot drop capability %d: %w", capability, err)
		}
	}
	return nil
}

// cutAbstractSockets is for a stack that shares the machine's network, to which those belong. Linux can from 6.12 on.
func cutAbstractSockets() {
	rules := unix.LandlockRulesetAttr{Scoped: unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&rules)), unsafe.Sizeof(rules), 0)
	if errno == 0 {
		_, _, _ = unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0)
	}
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
