// Package thoth gives specs ThothII's verbs, over a profile and a live stack.
//
// A verb that cannot do its job panics with a *BindingError or a *StackError instead of returning
// an error. The spec package turns either into an inconclusive result, wherever it is raised.
package thoth

import (
	"errors"
	"fmt"

	"github.com/thothcheck/thothcheck/helpers/stack"
)

// BindingError says that a line of the profile does not fit the target.
type BindingError struct {
	// Key is the profile's key, such as operations.resume.
	Key     string
	Problem string
	// Reply is the exchange that went wrong, when there was one.
	Reply *Reply
}

func (e *BindingError) Error() string {
	if e.Reply == nil {
		return e.Problem
	}
	return e.Problem + ": " + e.Reply.String()
}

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

// Catch runs verbs and returns the BindingError or StackError that stopped them, if any.
func Catch(verbs func()) (err error) {
	defer func() {
		switch raised := recover().(type) {
		case nil:
		case *BindingError:
			err = raised
		case *StackError:
			err = raised
		default:
			panic(raised)
		}
	}()
	verbs()
	return nil
}

// Classify turns a failure of the stack into a BindingError when it names a key, and else a StackError.
func Classify(err error) error {
	if failure, ok := errors.AsType[*stack.Error](err); ok && failure.Key != "" {
		return &BindingError{Key: failure.Key, Problem: err.Error()}
	}
	return &StackError{Err: err}
}

// raise stops the check on a failure of the stack.
func raise(err error) {
	if err != nil {
		panic(Classify(err))
	}
}

// must passes on a result from the stack, or raises its error.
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
