//go:build linux

package server

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/thothcheck/thothcheck/helpers/probe"
)

const (
	// Beyond largestState bytes, comparing states would cost more than it saves.
	largestState = 1 << 20
	// maxRemembered bounds the bytes of the states and outputs that are kept. An entry counts for entrySize more.
	maxRemembered = 8 << 20
	entrySize     = 1 << 10
)

// memory holds what commands did from each state. It is of use only if the state folders and the database hold all
// that decides their results. So nothing is reused until a witness has changed its answer and then, on the earlier
// state, given the earlier answer again. A witness with two answers for one state ends all reuse.
// A command that changed nothing and printed no timestamp is taken to depend on the order of timestamps, and not on their values.
type memory struct {
	mu      sync.Mutex
	results map[[2]digest]result
	size    int
	// latest is what each witness last printed.
	latest          map[digest]string
	proved, useless bool
}

type result struct {
	output probe.Output
	// after is nil if the command changed nothing.
	after *snapshot
}

func (s *server) runOnce(ctx context.Context, command probe.Command, witness bool) (probe.Output, error) {
	if s.memory.isUseless() {
		return s.run(ctx, command)
	}
	calls, idle := s.targetCalls()
	before, err := s.capture(ctx)
	if err != nil {
		return s.run(ctx, command) // A state that cannot be read is for the command to meet.
	}
	name, from := digest(sha256.Sum256(fmt.Appendf(nil, "%q", command))), before.state()
	if known, ok := s.memory.recall(name, from); ok && (idle || known.after == nil) {
		if known.output.Reused = true; known.after != nil {
			err = s.putBack(ctx, known.after)
		}
		return known.output, err
	}
	output, err := s.run(ctx, command)
	if err != nil || output.Exit != 0 {
		return output, err
	}
	if after, err := s.capture(ctx); err == nil {
		key := [2]digest{name, from.exact}
		if now := after.state(); now == from {
			if !timestamp.MatchString(output.Stdout) {
				key[1] = from.timeless
			}
			s.memory.remember(key, result{output: output}, 0, witness)
		} else if later, _ := s.targetCalls(); idle && later == calls && !witness { // Otherwise the change may be another's.
			s.memory.remember(key, result{output, after}, now.size, false)
		}
	}
	return output, nil
}

// targetCalls counts the tht calls that the backend and Pi have made, and reports whether no call is under way.
func (s *server) targetCalls() (made int, idle bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	idle = !slices.ContainsFunc(slices.Collect(maps.Values(s.calls)), func(c *call) bool { return c.program == probe.Tht && c.Alive() })
	return s.spent.ThtCallsBy.Backend + s.spent.ThtCallsBy.Pi, idle
}

func (m *memory) isUseless() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.useless
}

func (m *memory) recall(command digest, from state) (result, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.useless = m.useless || from.size > largestState
	known, ok := m.results[[2]digest{command, from.exact}]
	if !ok {
		known, ok = m.results[[2]digest{command, from.timeless}]
	}
	return known, ok && m.proved && !m.useless
}

func (m *memory) remember(key [2]digest, found result, stateSize int, witness bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.results == nil || m.size > maxRemembered {
		m.results, m.latest, m.size = map[[2]digest]result{}, map[digest]string{}, 0
	}
	if printed := found.output.Stdout; witness {
		if known, ok := m.results[key]; ok {
			m.useless = m.useless || known.output.Stdout != printed
			m.proved = m.proved || m.latest[key[0]] != printed
		}
		m.latest[key[0]] = printed
	}
	m.results[key] = found
	m.size += entrySize + stateSize + len(found.output.Stdout) + len(found.output.Stderr)
}
