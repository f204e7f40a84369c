// Package cost counts what a run used.
package cost

import (
	"syscall"
	"time"
)

// Cost is what a run, or a part of it, used. CPU is in seconds, user and system together.
type Cost struct {
	Stacks   int `json:"stacks"`
	PiStarts int `json:"pi_starts"`
	ThtCalls int `json:"tht_calls"`
	// ThtCallsBy splits ThtCalls by who made them.
	ThtCallsBy Callers `json:"tht_calls_by,omitzero"`
	// ThtForked counts those that a fork server made.
	ThtForked int `json:"tht_forked,omitempty"`
	// TargetCPU is that of the backend, Pi, tht and all else that the stacks ran.
	TargetCPU   float64 `json:"target_cpu"`
	PostgresCPU float64 `json:"postgres_cpu"`
	// HarnessCPU is that of thothcheck, its workers, probes, shims and tracers.
	HarnessCPU float64 `json:"harness_cpu"`
}

// Callers counts the calls of thothcheck itself, and those of each part of the target.
type Callers struct {
	Harness int `json:"harness"`
	Backend int `json:"backend"`
	Pi      int `json:"pi"`
	Tht     int `json:"tht"`
}

// Add adds another part.
func (c *Cost) Add(other Cost) {
	c.Stacks += other.Stacks
	c.PiStarts += other.PiStarts
	c.ThtCalls += other.ThtCalls
	c.ThtForked += other.ThtForked
	c.ThtCallsBy.Harness += other.ThtCallsBy.Harness
	c.ThtCallsBy.Backend += other.ThtCallsBy.Backend
	c.ThtCallsBy.Pi += other.ThtCallsBy.Pi
	c.ThtCallsBy.Tht += other.ThtCallsBy.Tht
	c.TargetCPU = sum(c.TargetCPU, other.TargetCPU)
	c.PostgresCPU = sum(c.PostgresCPU, other.PostgresCPU)
	c.HarnessCPU = sum(c.HarnessCPU, other.HarnessCPU)
}

// sum rounds to the microsecond, which keeps a report's figures short.
func sum(a, b float64) float64 {
	return float64(int64((a+b)*1e6+0.5)) / 1e6
}

// OwnCPU is what this process has used so far.
func OwnCPU() float64 { return used(syscall.RUSAGE_SELF) }

// ReapedCPU is what its dead children used, and theirs.
func ReapedCPU() float64 { return used(syscall.RUSAGE_CHILDREN) }

func used(who int) float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(who, &usage) // It fails only on an unknown who.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}
