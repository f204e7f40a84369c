package proc

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Listeners maps each listening TCP socket of this network, as a descriptor's link names it, to its port.
func Listeners() map[string]int {
	const listening = "0A"
	ports := map[string]int{}
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		text, _ := os.ReadFile(table)
		for line := range strings.Lines(string(text)) {
			if fields := strings.Fields(line); len(fields) > 9 && fields[3] == listening {
				port, _ := strconv.ParseUint(fields[1][strings.LastIndex(fields[1], ":")+1:], 16, 16)
				ports["socket:["+fields[9]+"]"] = int(port)
			}
		}
	}
	return ports
}

// MayHold reports whether the process has the socket open, or its descriptors cannot be read.
func MayHold(pid int, socket string) bool {
	descriptors, _ := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/fd/*")
	for _, descriptor := range descriptors {
		if link, err := os.Readlink(descriptor); link == socket || os.IsPermission(err) {
			return true
		}
	}
	return len(descriptors) == 0
}
