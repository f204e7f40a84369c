package thoth

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/probe"
)

const longPoll = 20 * time.Second

// record is an entry of the probe's log, with its RPC line decoded.
type record struct {
	probe.Record
	rpc rpcLine
}

// rpcLine holds the fields of Pi's protocol that checks read.
type rpcLine struct {
	Type       string          `json:"type"`
	Method     string          `json:"method"`
	ToolCallID string          `json:"toolCallId"`
	IsError    bool            `json:"isError"`
	Result     json.RawMessage `json:"result"`
}

// journal mirrors the probe's log for one check, and copies it to the timeline.
type journal struct {
	client *probe.Client
	trail  *evidence.Trail
	vitals *vitals

	mu      sync.Mutex
	records []record
	changed chan struct{}
	// lost is why the journal is no longer followed.
	lost error
}

// follow keeps the journal current until stop is called.
func (j *journal) follow(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var following sync.WaitGroup
	following.Go(func() {
		var err error
		for err == nil {
			err = j.fetch(ctx, longPoll)
		}
		j.mu.Lock()
		j.lost = err
		j.mu.Unlock()
		j.wake()
	})
	return func() {
		last, done := context.WithTimeout(ctx, time.Second)
		defer done()
		_ = j.fetch(last, 0)
		cancel()
		following.Wait()
	}
}

func (j *journal) fetch(ctx context.Context, wait time.Duration) error {
	fresh, err := j.client.Records(ctx, lastSeq(j.from(0)), wait)
	j.mu.Lock()
	for _, entry := range fresh {
		if entry.Seq > lastSeq(j.records) {
			next := record{Record: entry}
			if entry.Kind == probe.KindFromPi && isChatter(entry.Text) {
				next.Text = ""
			} else if entry.Kind == probe.KindToPi || entry.Kind == probe.KindFromPi {
				_ = json.Unmarshal([]byte(entry.Text), &next.rpc) // A line that is not JSON has no type.
			} else if entry.Program == probe.Pi {
				j.vitals.startedPi.Store(true)
			}
			j.records = append(j.records, next)
			if lane, text := next.describe(); text != "" {
				j.trail.Add(entry.At, lane, text)
			}
		}
	}
	j.mu.Unlock()
	if len(fresh) > 0 {
		j.wake()
	}
	return err
}

// chatter starts the lines in which Pi repeats its messages as they grow. They are most of what it prints.
var chatter = []string{`{"type":"message_`, `{"type":"turn_`, `{"type":"tool_execution_update"`}

func isChatter(line string) bool {
	return slices.ContainsFunc(chatter, func(start string) bool { return strings.HasPrefix(line, start) })
}

func lastSeq(records []record) int {
	if len(records) == 0 {
		return 0
	}
	return records[len(records)-1].Seq
}

func (j *journal) from(index int) []record {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.records[index:len(j.records):len(j.records)]
}

// wake has every wait look at its condition again.
func (j *journal) wake() {
	j.mu.Lock()
	defer j.mu.Unlock()
	close(j.changed)
	j.changed = make(chan struct{})
}

// next is closed at the next change. It raises whatever has ended the journal.
func (j *journal) next() <-chan struct{} {
	j.mu.Lock()
	defer j.mu.Unlock()
	raise(j.lost)
	return j.changed
}

// describe is the record's line in a timeline, or no text for one that would only be noise.
func (r record) describe() (evidence.Lane, string) {
	switch r.Kind {
	case probe.KindCall:
		if r.Program == probe.Pi {
			return evidence.Pi, fmt.Sprintf("Pi %d starts", r.PID)
		} else if r.Caller != probe.ByHarness {
			return evidence.Tht, fmt.Sprintf("%s runs %s", r.Caller, shellLine(append([]string{r.Program}, r.Args...)))
		}
	case probe.KindExit:
		if r.Program == probe.Pi {
			return evidence.Pi, fmt.Sprintf("Pi %d has gone", r.PID)
		}
	case probe.KindStdout:
		return evidence.Tht, "prints " + r.Text
	case probe.KindToPi:
		return evidence.Pi, fmt.Sprintf("to Pi %d: %s", r.PID, r.Text)
	case probe.KindFromPi:
		if r.Text != "" {
			return evidence.Pi, fmt.Sprintf("from Pi %d: %s", r.PID, r.Text)
		}
	case probe.KindFault:
		return evidence.Fault, fmt.Sprintf("%s: %s", shellLine(append([]string{r.Program}, r.Args...)), r.Text)
	case probe.KindOutput:
		return evidence.Backend, r.Service + " prints " + r.Text
	case probe.KindStart:
		return evidence.Backend, r.Service + " starts"
	case probe.KindStop:
		return evidence.Backend, r.Service + " has gone: " + r.Text
	}
	return "", ""
}
