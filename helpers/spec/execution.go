package spec

import (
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
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

// maxUnjudged is how many rows may go unjudged before a table is abandoned, since each may have waited long.
const maxUnjudged = 3

// current is the check that this process is running. A worker runs one at a time.
var current *execution

type execution struct {
	trail   *evidence.Trail
	narrate func(string)
	// pause is nil unless the user steps through the check.
	pause func()
	// sceneOnly is set by TryScene.
	sceneOnly bool
	// asserted grows with each assertion.
	asserted atomic.Int64
	outcomes

	// mu guards rows, the names of the open rows, against steps that run beside the check.
	mu   sync.Mutex
	rows []string
	// optional is set inside a RowIfPossible.
	optional bool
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
	line, location, before := e.rowName(kind+" "+text), types.NewCodeLocation(0), e.asserted.Load()
	e.trail.Add(time.Now(), evidence.Step, line)
	if e.narrate(line); e.pause != nil && kind != "given" {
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
	if body(); kind != "then" {
		return
	}
	if e.asserted.Load() == before {
		panic(bug{fmt.Errorf("the step %q asserts nothing", line)})
	}
	e.held.Add(1)
}

func (e *execution) row(name string, optional bool, body func()) {
	outer, wasOptional := e.rows, e.optional
	e.setRows(append(slices.Clone(outer), name))
	defer func() {
		e.setRows(outer)
		e.optional = wasOptional
	}()
	if e.unjudged() >= maxUnjudged {
		e.list = append(e.list, outcome{row: e.rowName(), status: verdict.NotRun, err: e.obstacle()})
		return
	}
	held, listed := e.held.Load(), len(e.list)
	if e.optional = wasOptional || optional; e.attempt(body) && len(e.list) == listed && e.held.Load() > held {
		e.list = append(e.list, outcome{row: e.rowName(), status: verdict.Pass})
	}
}

// attempt runs a body, records whatever stops it, and reports whether it ran to its end.
func (e *execution) attempt(body func()) (ended bool) {
	defer func() {
		raised := recover()
		err, _ := raised.(error)
		_, isExpectation := errors.AsType[*unmet](err)
		switch raised := raised.(type) {
		case nil:
		case notApplicable:
			e.skipped = e.trail.Stable(string(raised))
		case bug, *thoth.BindingError, *thoth.TargetError, *thoth.StackError:
			e.record(err)
		default:
			if !isExpectation {
				err = bug{fmt.Errorf("the check itself broke: %v\n%s", raised, debug.Stack())}
			}
			e.record(err)
		}
	}()
	body()
	return true
}

// record files what stopped a row or the check. This is the one place where a fail is told from an inconclusive.
func (e *execution) record(err error) {
	failure, isExpectation := errors.AsType[*unmet](err)
	tool, _ := errors.AsType[*thoth.StackError](err)
	switch obstacle := obstacleOf(err); {
	case isExpectation && failure.step == "then":
		if e.failedAt.FileName == "" {
			e.failedAt = failure.location
		}
		e.trail.Failed()
		e.list = append(e.list, outcome{row: e.trail.Stable(e.rowName()), status: verdict.Fail,
			expected: e.trail.Stable(failure.expected), observed: e.trail.Stable(failure.observed)})
	case e.optional && (obstacle == verdict.InBinding || obstacle == verdict.InTarget || tool != nil && tool.Tool != ""):
		e.trail.NotJudged("%s: %v", e.rowName(), err)
	case isExpectation:
		e.record(&thoth.TargetError{Problem: e.rowName(e.trail.Clip(failure.Error()))})
	default:
		e.list = append(e.list, outcome{row: e.trail.Stable(e.rowName()), status: verdict.Inconclusive, err: err})
	}
}
