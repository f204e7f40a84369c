// Package thoth gives specs ThothII's verbs, over a profile and a live stack.
//
// A verb that cannot do its job panics with a *BindingError, a *TargetError or a *StackError instead of
// returning an error. The spec package turns each into an inconclusive result, wherever it is raised.
package thoth

import (
	"errors"
	"fmt"

	"github.com/thothcheck/thothcheck/internal/binding"
	"github.com/thothcheck/thothcheck/internal/stack"
)

// BindingError says that a line of the profile does not fit the target.
type BindingError struct {
	// Key is the profile's key, such as operations.resume.
	Key     string
	Problem string
	// Reply is the exchange that went wrong, when there was one.
	Reply *Reply

	stack error
}

func (e *BindingError) Error() string {
	if e.Reply == nil {
		return e.Problem
	}
	return e.Problem + ": " + e.Reply.String()
}

// Unwrap returns a *StackError when the stack did not start or did not answer. Key is then only where to look first.
func (e *BindingError) Unwrap() error { return e.stack }

// TargetError says that the target did something that leaves nothing to judge, though the profile fits it.
type TargetError struct{ Problem string }

func (e *TargetError) Error() string { return e.Problem }

// StackError says that the stack, or a tool on this machine, failed.
type StackError struct {
	// Tool is the program to look at, when one is to blame.
	Tool string
	Err  error
}

func (e *StackError) Error() string { return e.Err.Error() }

func (e *StackError) Unwrap() error { return e.Err }

// Prove raises a BindingError on the profile's key unless the fact holds.
func Prove(fact bool, key, format string, args ...any) {
	if !fact {
		panic(&BindingError{Key: key, Problem: fmt.Sprintf(format, args...)})
	}
}

// ProveOfTarget raises a TargetError unless the fact holds. The text says what the target did instead.
func ProveOfTarget(fact bool, format string, args ...any) {
	if !fact {
		panic(&TargetError{fmt.Sprintf(format, args...)})
	}
}

// Catch runs verbs and returns the BindingError, TargetError or StackError that stopped them, if any.
func Catch(verbs func()) (err error) {
	defer func() {
		switch raised := recover().(type) {
		case nil:
		case *BindingError, *TargetError, *StackError:
			err = raised.(error)
		default:
			panic(raised)
		}
	}()
	verbs()
	return nil
}

// Classify turns any error into one of the three: a BindingError when it names a key of the profile, and else a StackError.
func Classify(err error) error {
	switch err.(type) { //nolint:errorlint // A wrapped one has gained a meaning of its own.
	case *BindingError, *TargetError, *StackError:
		return err
	}
	if failure, ok := errors.AsType[*stack.Error](err); ok && failure.Key != "" {
		return &BindingError{Key: failure.Key, Problem: err.Error(), stack: &StackError{Err: err}}
	}
	step, ok := errors.AsType[*binding.Error](err)
	if !ok {
		return &StackError{Err: err}
	}
	classified := &BindingError{Key: step.Key, Problem: step.Problem}
	if step.Reply != nil {
		classified.Reply = new(replyOf(*step.Reply))
	}
	if step.Hung {
		classified.stack = &StackError{Err: err}
	}
	return classified
}

// raise stops the check on an error.
func raise(err error) {
	if err != nil {
		panic(Classify(err))
	}
}

// must passes on a result, or raises its error.
func must[T any](value T, err error) T {
	raise(err)
	return value
}

// bound does the same for a result that depends on a line of the profile.
func bound[T any](value T, err error) func(key string) T {
	return func(key string) T {
		Prove(err == nil, key, "%v", err)
		return value
	}
}
