//go:build linux

package server

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
)

type digest [sha256.Size]byte

// timestamp matches a date and time in ISO 8601, or as Postgres prints it.
var timestamp = regexp.MustCompile(`20\d\d-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?`)

// state identifies what is stored.
type state struct {
	exact digest
	// timeless is the same for two states that differ only in their timestamps, as long as those are in the same order.
	timeless digest
	size     int
}

func (s *snapshot) state() state {
	var text []byte
	for _, top := range slices.Sorted(maps.Keys(s.trees)) {
		for _, e := range s.trees[top] {
			text = fmt.Appendf(text, "%q %v %q\n", e.path, e.mode, e.content)
		}
	}
	text = fmt.Appendf(text, "%q %q", s.db.tables, s.db.sequences)
	if len(text) > largestState {
		return state{size: len(text)}
	}
	return state{exact: sha256.Sum256(text), timeless: sha256.Sum256(rankTimestamps(text)), size: len(text)}
}

// rankTimestamps replaces each timestamp with its place among them all.
func rankTimestamps(text []byte) []byte {
	inOrder := slices.Compact(slices.Sorted(slices.Values(timestamp.FindAllString(string(text), -1))))
	return timestamp.ReplaceAllFunc(text, func(found []byte) []byte {
		rank, _ := slices.BinarySearch(inOrder, string(found))
		return fmt.Appendf(nil, "\x00%d\x00", rank)
	})
}
