package pool

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/internal/binding"
)

const longPoll = 20 * time.Second

// Journal keeps the history of one check. It follows the probe's log, and copies that to the timeline.
type Journal struct {
	client   *probe.Client
	trail    *evidence.Trail
	patience *binding.Patience
	echo     func(service, line string)
	forked   atomic.Bool

	mu      sync.Mutex
	log     history.Log
	seq     int
	changed chan struct{}
	// asked is when the last request was sent, until the backend acts on it or answers. reaction is the longest that it took to act.
	asked    time.Time
	reaction time.Duration
	// lost is why the log is no longer followed.
	lost error
}

func (j *Journal) follow(ctx context.Context) {
	var err error
	for err == nil {
		err = j.fetch(ctx, longPoll)
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = j.Sync(last) // The timeline gets the check's last moments, if the probe is still there.
	j.mu.Lock()
	j.lost = err
	j.mu.Unlock()
	j.Wake()
}

// Sync brings the log up to this moment.
func (j *Journal) Sync(ctx context.Context) error { return j.fetch(ctx, 0) }

func (j *Journal) fetch(ctx context.Context, wait time.Duration) error {
	j.mu.Lock()
	after := j.seq
	j.mu.Unlock()
	fresh, err := j.client.Records(ctx, after, wait)
	j.mu.Lock()
	for _, record := range fresh {
		if record.Seq > j.seq {
			j.add(record)
		}
	}
	j.mu.Unlock()
	if len(fresh) > 0 {
		j.Wake()
	}
	return err
}

// streaming starts the lines in which Pi repeats its messages as they grow. They are most of what it prints.
var streaming = []string{`{"type":"message_`, `{"type":"turn_`, `{"type":"tool_execution_update"`}

func (j *Journal) add(record probe.Record) {
	j.seq = record.Seq
	if record.Kind == probe.KindForked {
		j.forked.Store(true)
		return
	}
	if record.Kind == probe.KindFromPi &&
		slices.ContainsFunc(streaming, func(start string) bool { return strings.HasPrefix(record.Text, start) }) {
		return
	}
	if record.Kind == probe.KindOutput && j.echo != nil {
		j.echo(record.Service, record.Text)
	}
	if record.Program == probe.Pi {
		j.patience.StartedPi.Store(true)
	}
	if fact := history.Observe(record); fact != nil {
		j.log = append(j.log, fact)
	}
	if acts := record.Caller == probe.ByBackend || record.Kind == probe.KindToPi; acts && !j.asked.IsZero() {
		j.reaction, j.asked = max(j.reaction, time.Since(j.asked)), time.Time{}
	}
	if lane, text := describe(record); text != "" {
		j.trail.Add(record.At, lane, text)
	}
}

// Record adds a verb's fact if accept, which may be nil, takes the history that ends with it.
func (j *Journal) Record(fact history.Fact, accept func(history.Log) bool) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	longer := append(j.log, fact)
	if accept != nil && !accept(longer) {
		return false
	}
	j.log = longer
	switch fact.(type) {
	case history.Request:
		j.asked = time.Now()
	case history.Reply:
		j.asked = time.Time{}
	}
	return true
}

// Reaction is the longest that the backend has taken to act on a request, with a call of tht or a command to Pi.
func (j *Journal) Reaction() time.Duration {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.reaction
}

// Log is what has arrived so far.
func (j *Journal) Log() history.Log {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clip(j.log)
}

// Wake has every wait look at its condition again.
func (j *Journal) Wake() {
	j.mu.Lock()
	defer j.mu.Unlock()
	close(j.changed)
	j.changed = make(chan struct{})
}

// Changed is closed at the next change. The error is whatever has ended the journal.
func (j *Journal) Changed() (<-chan struct{}, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.changed, j.lost
}

// describe is the record's line in a timeline, or no text for one that would only be noise.
func describe(r probe.Record) (evidence.Lane, string) {
	command := binding.ShellLine(append([]string{r.Program}, r.Args...)...)
	switch {
	case r.Kind == probe.KindCall && r.Program == probe.Pi:
		return evidence.Pi, fmt.Sprintf("Pi %d starts", r.PID)
	case r.Kind == probe.KindCall && r.Caller != probe.ByHarness:
		return evidence.Tht, r.Caller + " runs " + command
	case r.Kind == probe.KindExit && r.Program == probe.Pi:
		return evidence.Pi, fmt.Sprintf("Pi %d has gone", r.PID)
	case r.Kind == probe.KindStdout:
		return evidence.Tht, "prints " + r.Text
	case r.Kind == probe.KindToPi:
		return evidence.Pi, fmt.Sprintf("to Pi %d: %s", r.PID, r.Text)
	case r.Kind == probe.KindFromPi:
		return evidence.Pi, fmt.Sprintf("from Pi %d: %s", r.PID, r.Text)
	case r.Kind == probe.KindFault:
		return evidence.Fault, command + ": " + r.Text
	case r.Kind == probe.KindOutput:
		return evidence.Backend, r.Service + " prints " + r.Text
	case r.Kind == probe.KindStart:
		return evidence.Backend, r.Service + " starts"
	case r.Kind == probe.KindStop:
		return evidence.Backend, r.Service + " has gone: " + r.Text
	}
	return "", ""
}
