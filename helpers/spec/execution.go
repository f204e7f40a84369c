package spec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/helpers/vary"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

// maxLongWaits is how many rows may go unjudged after a long wait before a table is abandoned.
const maxLongWaits = 3

// current is the check that this process is running. A worker runs one at a time.
var current *execution

type execution struct {
	Check
	plan    vary.Plan
	ctx     context.Context
	app     *thoth.App
	narrate func(string)
	// pause is nil unless the user steps through the check.
	pause func()
	// rehearsed, if set, names the rows whose scenes doctor sets. Nothing is then judged.
	rehearsed []string
	// asserted grows with each assertion.
	asserted atomic.Int64
	outcomes

	// mu guards rows, the names of the open rows, against steps that run beside the check.
	mu   sync.Mutex
	rows []string
	// longWaits counts the rows that went unjudged after one, and vouched the faults that an earlier row has answered for.
	longWaits int
	vouched   map[*thoth.Fault]bool
}

// bug is a fault in the check's own code, or in thothcheck's.
type bug struct{ error }

func (e *execution) rowName(texts ...string) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return strings.Join(slices.Concat(e.rows, texts), ": ")
}

func (e *execution) setRows(rows []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.rows = rows
}

func (e *execution) step(kind, text string, body func()) {
	ginkgo.GinkgoHelper()
	if e.rehearsed != nil && kind != "given" && len(e.rows) > 0 {
		panic(history.Inapplicable("its scene can be set"))
	} else if e.rehearsed != nil && kind == "then" {
		return
	}
	line, location, before := e.rowName(kind+" "+text), types.NewCodeLocation(0), e.asserted.Load()
	e.app.Trail.Add(time.Now(), evidence.Step, line)
	e.narrate(line)
	if e.pause != nil && kind != "given" {
		e.pause()
	}
	defer func() {
		raised := recover()
		if failure, ok := raised.(*unmet); ok && failure.step == "" {
			failure.step, failure.location = kind, location
			failure.expected = strings.TrimSuffix(text+": "+failure.expected, ": ")
		}
		if raised != nil {
			panic(raised)
		}
	}()
	body()
	if kind != "then" {
		return
	}
	if e.asserted.Load() == before {
		panic(bug{fmt.Errorf("the step %q asserts nothing", line)})
	}
	e.held.Add(1)
}

func (e *execution) row(name string, body func()) {
	outer := e.rows
	if e.rehearsed != nil && !slices.Contains(e.rehearsed, name) {
		return
	}
	e.setRows(append(slices.Clone(outer), name))
	defer e.setRows(outer)
	if e.longWaits >= maxLongWaits {
		e.list = append(e.list, outcome{row: e.rowName(), status: verdict.NotRun, err: e.obstacle()})
		return
	}
	e.app.Record(history.RowBoundary{})
	defer e.app.Record(history.RowBoundary{})
	held, listed, began := e.held.Load(), len(e.list), time.Now()
	e.attempt(body)
	if e.rehearsed != nil {
		e.held.Add(1)
	}
	switch {
	case len(e.list) == listed && e.held.Load() > held:
		e.list = append(e.list, outcome{row: e.app.Trail.Stable(e.rowName()), status: verdict.Pass})
	case len(e.list) == listed+1 && e.list[listed].err != nil && time.Since(began) > e.app.Profile.Timeouts.Settle.Duration:
		e.longWaits++
	}
}

// attempt runs a row or the whole check, and records whatever stops it. It is judged only if each of its faults fired.
func (e *execution) attempt(body func()) {
	earlier := e.app.Faults()
	err := stopOf(body)
	failure, _ := errors.AsType[*unmet](err)
	if err == nil || failure != nil && failure.step == "then" {
		err = cmp.Or(stopOf(func() { e.proveFired(earlier) }), err)
	}
	for _, fault := range e.app.Faults() {
		e.vouched[fault] = e.vouched[fault] || !slices.Contains(earlier, fault)
	}
	if err != nil {
		e.record(err)
	}
}

func (e *execution) proveFired(earlier []*thoth.Fault) {
	for _, fault := range e.app.Faults() {
		if !e.vouched[fault] && !slices.Contains(earlier, fault) {
			thoth.ProveOfTarget(fault.Fired(e.ctx), "%s never fired", fault.What)
		}
	}
}

// stopOf runs a body, and returns what stopped it.
func stopOf(body func()) (err error) {
	defer func() {
		raised := recover()
		err, _ = raised.(error)
		switch raised.(type) {
		case nil, bug, history.Inapplicable, history.Unexercised, *thoth.BindingError, *thoth.TargetError, *thoth.StackError:
		default:
			if !errors.As(err, new(*unmet)) {
				err = bug{fmt.Errorf("the check itself broke: %v\n%s", raised, debug.Stack())}
			}
		}
	}()
	body()
	return nil
}

// record files what stopped a row or the check. This is the one place where a fail is told from an inconclusive.
func (e *execution) record(err error) {
	trail := e.app.Trail
	row := outcome{row: trail.Stable(e.rowName()), status: verdict.Inconclusive, err: err}
	failure, isExpectation := errors.AsType[*unmet](err)
	switch reason, skips := errors.AsType[history.Inapplicable](err); {
	case skips && row.row == "":
		e.skipped = trail.Stable(string(reason))
		return
	case skips && e.rehearsed != nil:
		return
	case skips:
		row = outcome{row: row.row, status: verdict.Skipped, reason: trail.Stable(string(reason))}
	case isExpectation && failure.step == "then":
		if e.failedAt.FileName == "" {
			e.failedAt = failure.location
		}
		trail.Failed()
		row = outcome{row: row.row, status: verdict.Fail, expected: trail.Stable(failure.expected), observed: trail.Stable(failure.observed)}
	case isExpectation:
		row.err = &thoth.TargetError{Problem: e.rowName(trail.Clip(failure.Error()))}
	}
	e.list = append(e.list, row)
}

// noteOtherRules reports the rules that the history breaks and that the check does not own. They do not decide it.
func (e *execution) noteOtherRules(log history.Log) {
	for _, broken := range history.Judge(log) {
		observed := e.app.Trail.Stable(broken.Observed)
		if !slices.ContainsFunc(e.list, func(row outcome) bool { return row.observed == observed || row.row == broken.Check }) {
			e.app.Trail.Note("%s was broken too, which does not decide this check: %s", broken.Check, observed)
		}
	}
}
