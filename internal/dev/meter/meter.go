// Package meter measures a run of thothcheck from outside, through Linux's /proc.
package meter

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const (
	samplePeriod = 500 * time.Millisecond
	// ticks is how many units of CPU time the kernel reports for a second.
	ticks = 100
)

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

func busy() (seconds float64) {
	text, _ := os.ReadFile("/proc/stat")
	line, _, _ := strings.Cut(string(text), "\n")
	for i, field := range strings.Fields(line) {
		// user, nice, system, irq and softirq
		if used, _ := strconv.ParseFloat(field, 64); i >= 1 && i <= 3 || i == 6 || i == 7 {
			seconds += used / ticks
		}
	}
	return seconds
}

func harnessMB() (total float64) {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		arguments, _ := os.ReadFile(process + "/cmdline")
		program, _, _ := strings.Cut(string(arguments), "\x00")
		if name := filepath.Base(program); name != "thothcheck" && name != "probe" {
			continue
		}
		// Pss splits shared pages among their users. For another user's process only the larger VmRSS can be read.
		kilobytes, found := figure(process+"/smaps_rollup", "Pss:")
		if !found {
			kilobytes, _ = figure(process+"/status", "VmRSS:")
		}
		total += kilobytes * 1024 / 1e6
	}
	return total
}

func figure(file, label string) (float64, bool) {
	text, _ := os.ReadFile(file)
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == label {
			value, err := strconv.ParseFloat(fields[1], 64)
			return value, err == nil
		}
	}
	return 0, false
}
