// Package meter measures a run of thothcheck from outside, through Linux's /proc.
package meter

import (
	"path/filepath"
	"time"

	"github.com/prometheus/procfs"
)

const samplePeriod = 500 * time.Millisecond

// Reading is what was used between Start and its end.
type Reading struct {
	// Wall and Busy are seconds. Busy is the CPU time of the whole machine.
	Wall, Busy float64
	// PeakMB is the most memory that thothcheck, its workers, probes and shims held together, in any container.
	PeakMB float64
}

// Start begins a measurement. It counts every thothcheck on the machine, so only one may run.
func Start() (end func() Reading) {
	began, busyBefore := time.Now(), busy()
	stop, peak := make(chan struct{}), make(chan float64)
	go func() {
		most := 0.0
		for {
			select {
			case <-stop:
				peak <- most
				return
			case <-time.After(samplePeriod):
				most = max(most, harnessMB())
			}
		}
	}()
	return func() Reading {
		wall := time.Since(began).Seconds()
		close(stop)
		return Reading{wall, busy() - busyBefore, <-peak}
	}
}

func busy() float64 {
	system, _ := procfs.NewDefaultFS()
	stat, _ := system.Stat()
	used := stat.CPUTotal
	return used.User + used.Nice + used.System + used.IRQ + used.SoftIRQ
}

func harnessMB() (total float64) {
	processes, _ := procfs.AllProcs()
	for _, process := range processes {
		argv, _ := process.CmdLine()
		if len(argv) == 0 || filepath.Base(argv[0]) != "thothcheck" && filepath.Base(argv[0]) != "probe" {
			continue
		}
		// Pss splits shared pages among their users. For another user's process only the larger resident size can be read.
		if memory, err := process.ProcSMapsRollup(); err == nil {
			total += float64(memory.Pss) / 1e6
		} else if stat, err := process.Stat(); err == nil {
			total += float64(stat.ResidentMemory()) / 1e6
		}
	}
	return total
}
