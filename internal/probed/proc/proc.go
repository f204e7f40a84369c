// Package proc reads the process table of Linux.
package proc

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Stat is one process.
type Stat struct {
	PID, PPID, Session int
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
	text, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))
	if len(fields) < 20 {
		return Stat{}, false
	}
	p := Stat{PID: pid, Dead: fields[0] == "X" || fields[0] == "Z" && fields[17] == "1"}
	p.PPID, _ = strconv.Atoi(fields[1])
	p.Session, _ = strconv.Atoi(fields[3])
	p.Started, _ = strconv.ParseUint(fields[19], 10, 64)
	for _, field := range fields[11:15] {
		used, _ := strconv.ParseFloat(field, 64)
		p.CPU += used / ticks
	}
	return p, true
}

// Alive reports whether that very process still runs.
func (p Stat) Alive() bool {
	now, ok := Read(p.PID)
	return ok && now.Started == p.Started && !now.Dead
}

// latest is the last scan. Within reuseFor of it, no pid can have gone round to another process.
var latest struct {
	sync.Mutex
	at    time.Time
	table map[int]Stat
}

const reuseFor = time.Second

// scan reads the process table. Most of it is older than the time asked for, and that part is not read again.
func scan(since uint64) (map[int]Stat, error) {
	latest.Lock()
	defer latest.Unlock()
	if time.Since(latest.at) > reuseFor {
		latest.table = nil
	}
	latest.at = time.Now()
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	table := make(map[int]Stat, len(entries))
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		p, ok := latest.table[pid]
		if !ok || p.Started >= since {
			p, ok = Read(pid)
		}
		if ok {
			table[pid] = p
		}
	}
	latest.table = table
	return table, nil
}

// Descendants lists the live processes below root, parents first.
func Descendants(root int) ([]Stat, error) {
	top, _ := Read(root)
	table, err := scan(top.Started)
	if err != nil {
		return nil, err
	}
	children := map[int][]Stat{}
	for _, p := range table {
		if p.Started < top.Started {
			continue // It is no descendant, and the parent that the scan remembers may be another process by now.
		}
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
