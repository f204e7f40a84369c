package spec

import (
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/helpers/verdict"
)

// A table is given up after this many rows that could not be judged, since each may have waited long.
const maxDoubts = 3

// current is the check that this process is running. A worker runs one at a time.
var current *execution

type execution struct {
	trail   *evidence.Trail
	narrate func(string)
	// kind and text are those of the innermost step, and rows the names of the open rows.
	kind, text string
	rows       []string
	judgement  judgement
}

// judgement is all that decides a check's status.
type judgement struct {
	// thens counts the Then steps that held.
	thens    int
	failures []unmet
	// doubts are the reasons why something could not be judged.
	doubts []error
}

func (e *execution) inRow(text string) string {
	return strings.Join(append(slices.Clone(e.rows), text), ": ")
}

func (e *execution) step(kind, text string, body func()) {
	line := e.inRow(kind + " " + text)
	e.trail.Add(time.Now(), evidence.Step, line)
	e.narrate(line)
	outerKind, outerText := e.kind, e.text
	e.kind, e.text = kind, text
	body()
	e.kind, e.text = outerKind, outerText
	if kind == "then" {
		e.judgement.thens++
	}
}

func (e *execution) row(name string, body func()) {
	if len(e.judgement.doubts) >= maxDoubts {
		return
	}
	kind, text := e.kind, e.text
	e.rows = append(e.rows, name)
	e.attempt(body)
	e.rows, e.kind, e.text = e.rows[:len(e.rows)-1], kind, text
}

// attempt runs a body and files whatever stops it. This is the one place where a fail is told from an inconclusive.
func (e *execution) attempt(body func()) {
	defer func() {
		found := &e.judgement
		switch raised := recover().(type) {
		case nil:
		case unmet:
			if raised.judged {
				raised.expected, raised.observed = e.trail.Stable(raised.expected), e.trail.Stable(e.inRow(raised.observed))
				found.failures = append(found.failures, raised)
				e.trail.Failed()
			} else {
				found.doubts = append(found.doubts, errors.New(e.inRow("the scene could not be set: "+e.trail.Clip(raised.observed))))
			}
		case *thoth.BindingError:
			found.doubts = append(found.doubts, raised)
		case *thoth.StackError:
			found.doubts = append(found.doubts, raised)
		default:
			found.doubts = append(found.doubts, fmt.Errorf("the check itself broke: %v\n%s", raised, debug.Stack()))
		}
	}()
	body()
}

func (j judgement) result(p *profile.Profile) verdict.Result {
	switch {
	case len(j.failures) > 0:
		var expected, observed []string
		for _, failure := range j.failures {
			if !slices.Contains(expected, failure.expected) {
				expected = append(expected, failure.expected)
			}
			observed = append(observed, failure.observed)
		}
		return verdict.Result{Status: verdict.Fail, Expected: strings.Join(expected, "; "), Observed: strings.Join(observed, "\n")}
	case len(j.doubts) > 0:
		return Unjudged(p, j.doubts[0])
	case j.thens == 0:
		return verdict.Result{Status: verdict.Inconclusive, Reason: "the check ended without judging anything"}
	}
	return verdict.Result{Status: verdict.Pass}
}

// Unjudged is the inconclusive result for an error, pointing at the profile line or the tool behind it.
func Unjudged(p *profile.Profile, err error) verdict.Result {
	result := verdict.Result{Status: verdict.Inconclusive, Reason: err.Error()}
	if binding, ok := errors.AsType[*thoth.BindingError](err); ok {
		result.LookAt = fmt.Sprintf("%s (%s)", p.Where(binding.Key), binding.Key)
	} else if failure, ok := errors.AsType[*thoth.StackError](err); ok {
		result.LookAt = failure.Tool
	}
	return result
}
