package spec

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/onsi/ginkgo/v2/types"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

// outcomes is all that decides a check's status.
type outcomes struct {
	list   []outcome
	scenes []verdict.Scene
	// held counts the Then steps that held, and failedAt is the first that did not.
	held     atomic.Int64
	failedAt types.CodeLocation
	// skipped is why the check does not apply.
	skipped       string
	backendExited bool
}

// outcome is how a row ended, or with no name, what stopped the check outside its rows.
type outcome struct {
	row    string
	status verdict.Status
	// reason is why it does not apply.
	expected, observed, reason string
	// err is what kept it from being judged.
	err error
}

// voided is the outcome of a check whose observations cannot be trusted.
func voided(err error) *outcomes {
	return &outcomes{list: []outcome{{status: verdict.Inconclusive, err: err}}}
}

func (o *outcomes) unjudged() (count int) {
	for _, row := range o.list {
		if row.status == verdict.Inconclusive {
			count++
		}
	}
	return count
}

// obstacle is the first error that no waiver may cover, or failing that the first error.
func (o *outcomes) obstacle() (first error) {
	for _, row := range o.list {
		if row.err == nil {
			continue
		}
		if obstacle := obstacleOf(row.err); obstacle == verdict.InStack || obstacle == verdict.InHarness {
			return row.err
		} else if first == nil {
			first = row.err
		}
	}
	if first == nil {
		first = bug{errors.New("the check ended without judging anything")}
	}
	return first
}

func (o *outcomes) result(p *profile.Profile) (result verdict.Result) {
	unjudged := func(err error) verdict.Result {
		if o.backendExited && obstacleOf(err) != verdict.InHarness {
			err = &thoth.StackError{Err: fmt.Errorf("the backend exited during this check: %s", err.Error())}
		}
		return Unjudged(p, err)
	}
	var expected, observed []string
	var rows []verdict.Row
	for _, found := range o.list {
		row := verdict.Row{Name: found.row, Status: found.status, Expected: found.expected, Observed: found.observed, Reason: found.reason}
		if found.err != nil {
			why := unjudged(found.err)
			row.Reason, row.LookAt, row.Obstacle = why.Reason, why.LookAt, why.Obstacle
		}
		if found.status == verdict.Fail {
			observed = append(observed, strings.TrimPrefix(found.row+": "+found.observed, ": "))
			if !slices.Contains(expected, found.expected) {
				expected = append(expected, found.expected)
			}
		}
		rows = append(rows, row)
	}
	switch {
	case len(observed) > 0:
		result = verdict.Result{Status: verdict.Fail, Expected: strings.Join(expected, "; "), Observed: strings.Join(observed, "\n")}
	case o.unjudged() == 0 && o.skipped != "":
		result = verdict.Result{Status: verdict.Skipped, Reason: o.skipped}
	case o.unjudged() == 0 && o.held.Load() == 0 && len(rows) > 0:
		result = verdict.Result{Status: verdict.Skipped, Reason: rows[0].Reason}
	case o.unjudged() > 0 || o.held.Load() == 0:
		result = unjudged(o.obstacle())
	default:
		result.Status = verdict.Pass
	}
	if len(rows) > 1 || len(rows) == 1 && rows[0].Name != "" {
		result.Rows = rows
	}
	result.Scenes = o.scenes
	return result
}

func obstacleOf(err error) verdict.Obstacle {
	binding, isBinding := errors.AsType[*thoth.BindingError](err)
	switch {
	case errors.As(err, new(*thoth.StackError)), isBinding && (binding.Key == "stack" || binding.Key == "timeouts.step"):
		return verdict.InStack
	case isBinding:
		return verdict.InBinding
	case errors.As(err, new(*thoth.TargetError)), errors.As(err, new(*unmet)), errors.As(err, new(history.Unexercised)):
		return verdict.InTarget
	}
	return verdict.InHarness
}

// Unjudged is the inconclusive result for an error, pointing at the profile line or the tool behind it.
func Unjudged(p *profile.Profile, err error) verdict.Result {
	result := verdict.Result{Status: verdict.Inconclusive, Reason: err.Error(), Obstacle: obstacleOf(err)}
	if binding, ok := errors.AsType[*thoth.BindingError](err); ok {
		result.LookAt = fmt.Sprintf("%s (%s)", p.Where(binding.Key), binding.Key)
	} else if failure, ok := errors.AsType[*thoth.StackError](err); ok {
		result.LookAt = failure.Tool
	}
	return result
}
