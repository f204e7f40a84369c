package stack

import (
	"context"

	"github.com/thothcheck/thothcheck/internal/cost"
)

// costOf asks the probes what they and their descendants have used. One that has gone counts for nothing.
func costOf(nodes []*node) (total cost.Cost) {
	ctx, cancel := context.WithTimeout(context.Background(), healthTime)
	defer cancel()
	for _, n := range nodes {
		var part cost.Cost
		if len(n.held) > 0 && n.conn.Call(ctx, "cost", &part) == nil {
			total.Add(part)
		}
	}
	return total
}

func (s *Site) spend(part cost.Cost) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spent.Add(part)
}

// Cost is what was used by the stacks that this process has closed, and by the Postgres that it opened.
func (s *Site) Cost() cost.Cost {
	shared := costOf(s.nodes)
	s.mu.Lock()
	defer s.mu.Unlock()
	total := s.spent
	total.Add(cost.Cost{PostgresCPU: shared.TargetCPU, HarnessCPU: shared.HarnessCPU})
	return total
}
