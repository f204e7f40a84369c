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

type digest [sha256.Size]byte

// memory holds what commands did from each state. It is of use only if the state folders and the database hold all
// that decides their results. So nothing is reused until a witness has changed its answer and then, on the earlier
// state, given the earlier answer again. A witness with two answers for one state ends all reuse.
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
	state, size := before.digest()
	key := [2]digest{sha256.Sum256(fmt.Appendf(nil, "%q", command)), state}
	if known, ok := s.memory.recall(key, size); ok && (idle || known.after == nil) {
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
		now, size := after.digest()
		if now == state {
			s.memory.remember(key, result{output: output}, 0, witness)
		} else if later, _ := s.targetCalls(); idle && later == calls && !witness { // Otherwise the change may be another's.
			s.memory.remember(key, result{output, after}, size, false)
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

func (m *memory) recall(key [2]digest, stateSize int) (result, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.useless = m.useless || stateSize > largestState
	known, ok := m.results[key]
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

// digest identifies the saved content, and tells its size.
func (s *snapshot) digest() (sum digest, size int) {
	hash := sha256.New()
	add := func(format string, args ...any) {
		n, _ := fmt.Fprintf(hash, format, args...)
		size += n
	}
	for _, top := range slices.Sorted(maps.Keys(s.trees)) {
		for _, e := range s.trees[top] {
			add("%q %v %d %s", e.path, e.mode, len(e.content), e.content)
		}
	}
	add("%q %q", s.db.tables, s.db.sequences)
	return digest(hash.Sum(nil)), size
}
