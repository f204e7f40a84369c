//go:build linux

package server

import (
	"context"
	"os"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/internal/cost"
	"github.com/thothcheck/thothcheck/internal/probed/proc"
)

var oneCallBy = map[string]cost.Callers{probe.ByHarness: {Harness: 1}, probe.ByBackend: {Backend: 1},
	probe.ByPi: {Pi: 1}, probe.ByTht: {Tht: 1}}

// spend counts a call, or the CPU of a shim or a tracer, which the kernel puts down to the probe's descendants.
func (s *server) spend(part cost.Cost) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spent.Add(part)
}

func (s *server) cost(context.Context) (cost.Cost, error) {
	live, err := proc.Descendants(os.Getpid())
	below := cost.ReapedCPU()
	for _, p := range live {
		below += p.CPU
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	total := s.spent
	total.Add(cost.Cost{TargetCPU: max(below-total.HarnessCPU, 0), HarnessCPU: cost.OwnCPU()})
	return total, err
}
