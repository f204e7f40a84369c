package stack

import (
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// namespaces starts a process in new namespaces, perhaps with the network too, under the ids that it has here.
func namespaces(cutNetwork bool) *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC}
	if cutNetwork {
		attr.Cloneflags |= unix.CLONE_NEWNET
	}
	if os.Getuid() == 0 {
		setgroups, _ := os.ReadFile("/proc/self/setgroups")
		attr.UidMappings, attr.GidMappings = everyID("uid_map"), everyID("gid_map")
		attr.GidMappingsEnableSetgroups = strings.HasPrefix(string(setgroups), "allow")
		return attr
	}
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}}
	// An overlay works with the capabilities of whoever mounted it. The probe gives them up before it serves.
	attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_DAC_OVERRIDE, unix.CAP_DAC_READ_SEARCH,
		unix.CAP_FOWNER, unix.CAP_CHOWN, unix.CAP_FSETID}
	return attr
}

// everyID maps each id of this user namespace to itself, so that root keeps its access to everyone's files.
func everyID(table string) (ranges []syscall.SysProcIDMap) {
	text, _ := os.ReadFile("/proc/self/" + table)
	for line := range strings.Lines(string(text)) {
		var first, outer, size int
		if _, err := fmt.Sscan(line, &first, &outer, &size); err == nil {
			ranges = append(ranges, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
		}
	}
	return ranges
}
