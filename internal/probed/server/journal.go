//go:build linux

package server

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/thothcheck/thothcheck/helpers/probe"
)

const (
	// maxJournal bounds the records kept. Past it the oldest go.
	maxJournal = 64 << 20
	// recordOverhead is about what a record takes beside its text.
	recordOverhead = 256
)

// journal is the probe's log.
type journal struct {
	mu      sync.Mutex
	records []probe.Record
	seq     int
	size    int
	// grown is closed at the next record.
	grown chan struct{}
}

func (j *journal) add(record probe.Record) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.seq++
	record.Seq, record.At = j.seq, time.Now()
	j.records = append(j.records, record)
	j.size += len(record.Text) + recordOverhead
	for j.size > maxJournal {
		j.size -= len(j.records[0].Text) + recordOverhead
		j.records[0] = probe.Record{}
		j.records = j.records[1:]
	}
	if j.grown != nil {
		close(j.grown)
		j.grown = nil
	}
}

func (j *journal) since(ctx context.Context, after int, wait time.Duration) ([]probe.Record, error) {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	for {
		j.mu.Lock()
		newer := min(max(j.seq-after, 0), len(j.records))
		records := slices.Clone(j.records[len(j.records)-newer:])
		if j.grown == nil {
			j.grown = make(chan struct{})
		}
		grown := j.grown
		j.mu.Unlock()
		if newer > 0 {
			return records, nil
		}
		select {
		case <-grown:
		case <-ctx.Done():
			return nil, nil
		}
	}
}

func (j *journal) clear() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.records, j.size = nil, 0
}
