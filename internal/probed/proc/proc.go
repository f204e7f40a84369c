// Package proc reads the process table of Linux.
package proc

import (
	"fmt"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
)

// Stat is one process.
type Stat struct {
	PID, PPID, Session int
	Name               string
	// Started tells two processes with one pid apart.
	Started uint64
	// Dead is set for a zombie whose threads have all gone.
	Dead bool
	// CPU is the seconds that it and its dead children have used.
	CPU float64
}

// ticks is how many units of CPU time the kernel reports for a second.
const ticks = 100

// Read reports on a process, if there is one with that pid.
func Read(pid int) (Stat, bool) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return Stat{}, false
	}
	stat, err := process.Stat()
	return Stat{PID: pid, PPID: stat.PPID, Session: stat.Session, Name: stat.Comm, Started: stat.Starttime,
		Dead: stat.State == "X" || stat.State == "Z" && stat.NumThreads == 1,
		CPU:  stat.CPUTime() + float64(stat.CUTime+stat.CSTime)/ticks}, err == nil
}

// Alive reports whether that very process still runs.
func (p Stat) Alive() bool {
	now, ok := Read(p.PID)
	return ok && now.Started == p.Started && !now.Dead
}

// Descendants lists the live processes below root, parents first.
func Descendants(root int) ([]Stat, error) {
	all, err := procfs.AllProcs()
	if err != nil {
		return nil, err
	}
	table := map[int]Stat{}
	for _, process := range all {
		if p, ok := Read(process.PID); ok {
			table[p.PID] = p
		}
	}
	children := map[int][]Stat{}
	for _, p := range table {
		if _, listed := table[p.PPID]; !listed && p.PPID != 0 {
			p, _ = Read(p.PID) // its parent went during the scan, and it has a new one
		}
		children[p.PPID] = append(children[p.PPID], p)
	}
	var live []Stat
	for queue := children[root]; len(queue) > 0; queue = queue[1:] {
		if !queue[0].Dead {
			live = append(live, queue[0])
		}
		queue = append(queue, children[queue[0].PID]...)
	}
	return live, nil
}

// Sockets maps the open TCP sockets of this network, as a descriptor's link names them, to their local ports.
// With listening it lists only those that listen.
//
//nolint:staticcheck // procfs points to netlink for speed, and a stack has only a few sockets.
func Sockets(listening bool) map[string]int {
	const listenState = 0x0a
	ports := map[string]int{}
	system, _ := procfs.NewDefaultFS()
	version4, _ := system.NetTCP()
	version6, _ := system.NetTCP6() // A machine may have no IPv6.
	for _, socket := range slices.Concat(version4, version6) {
		if !listening || socket.St == listenState {
			ports[fmt.Sprintf("socket:[%d]", socket.Inode)] = int(socket.LocalPort)
		}
	}
	return ports
}

// MayHold reports whether the process has the socket open, or its descriptors cannot be read.
func MayHold(pid int, socket string) bool {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return false
	}
	links, err := process.FileDescriptorTargets()
	unreadable := err != nil || strings.Join(links, "") == ""
	return unreadable || slices.Contains(links, socket)
}
