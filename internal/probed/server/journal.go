//go:build linux

package server

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/thothcheck/thothcheck/helpers/probe"
)

const (
	// recordOverhead is about what a record takes beside its text.
	recordOverhead = 256
	// linger lets a burst of records go out in one answer.
	linger = 3 * time.Millisecond
)

// journal is the probe's log. It never drops a record silently: past a limit, reading it is an error.
type journal struct {
	mu            sync.Mutex
	records       []probe.Record
	seq           int
	size, printed int
	exceeded      error
	// grown is closed at the next record.
	grown chan struct{}
	// echo, once set, gets each line that a service prints.
	echo func(line string)
}

func (j *journal) add(record probe.Record) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.exceeded != nil {
		return
	}
	j.seq++
	record.Seq, record.At = j.seq, time.Now()
	j.records = append(j.records, record)
	size := len(record.Text) + recordOverhead
	for _, arg := range record.Args {
		size += len(arg)
	}
	j.size += size
	if record.Kind == probe.KindOutput {
		j.printed += size
		j.print(record)
	}
	switch {
	case j.printed > maxPrinted:
		j.exceed(fmt.Errorf("%s floods its log: it printed over %d MiB during one check, so it was stopped. Its last line: %.200q",
			record.Service, maxPrinted>>20, record.Text))
	case j.size > maxJournal:
		j.exceed(fmt.Errorf("the target's tht calls and RPC lines came to over %d MiB during one check, so it was stopped", maxJournal>>20))
	}
	j.announce()
}

// echoTo writes what the services have printed during this check, and all that they print from now on.
func (j *journal) echoTo(echo func(line string)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.echo = echo
	for _, record := range j.records {
		j.print(record)
	}
}

func (j *journal) print(record probe.Record) {
	if j.echo != nil && record.Kind == probe.KindOutput {
		j.echo(record.Service + " | " + record.Text)
	}
}

func (j *journal) announce() {
	if j.grown != nil {
		close(j.grown)
		j.grown = nil
	}
}

func (j *journal) exceed(limit error) {
	j.exceeded, j.records = cmp.Or(j.exceeded, limit), nil
	j.announce()
}

// overrun records a limit that was passed, unless that is nil, and returns the first that was.
func (j *journal) overrun(limit error) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if limit != nil {
		j.exceed(limit)
	}
	return j.exceeded
}

func (j *journal) since(ctx context.Context, after int, wait time.Duration) ([]probe.Record, error) {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	for {
		j.mu.Lock()
		newer := min(max(j.seq-after, 0), len(j.records))
		records, exceeded := slices.Clone(j.records[len(j.records)-newer:]), j.exceeded
		if j.grown == nil {
			j.grown = make(chan struct{})
		}
		grown := j.grown
		j.mu.Unlock()
		if newer > 0 || exceeded != nil {
			return records, exceeded
		}
		select {
		case <-grown:
			time.Sleep(linger)
		case <-ctx.Done():
			return nil, nil
		}
	}
}

func (j *journal) clear() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.records, j.size, j.printed, j.exceeded = nil, 0, 0, nil
}
