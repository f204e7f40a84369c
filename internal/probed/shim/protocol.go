//go:build linux

package shim

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/internal/probed/tracer"
)

// Stub is the content of a shim's file. That file is a script whose interpreter is the probe, so a shim
// keeps the pid it was started with, and finds the probe without a shell or an environment.
type Stub struct {
	Program string
	// Socket is the probe's abstract Unix socket.
	Socket string
	// Real is the program to run, and Name is its argv[0].
	Real, Name string
	// Before goes before the call's arguments, when Real is an interpreter.
	Before []string
}

// BeforeVariable is how an entry file tells its shim what the interpreter was given, its own flags included. It holds a JSON
// list, which takes the place of Before.
const BeforeVariable = "THOTHCHECK_BEFORE"

// maxInterpreter is the longest interpreter line that every kernel reads whole.
const maxInterpreter = 120

// Script returns the text of the shim's file.
func (s Stub) Script(executable string) ([]byte, error) {
	for _, c := range executable {
		if c <= ' ' {
			return nil, errors.New("the temporary folder's path has white space in it: set TMPDIR to another")
		}
	}
	if len(executable) > maxInterpreter {
		return nil, errors.New("the temporary folder's path is too long: set TMPDIR to a shorter one")
	}
	text, err := json.Marshal(s)
	return fmt.Appendf(nil, "#!%s shim\n%s\n", executable, text), err
}

// Call is what a shim tells the probe first.
type Call struct {
	Program string
	Args    []string
	Dir     string
	// Env is a Pi's environment. The probe may not read that of another user's process.
	Env []string
	// CPU is the seconds that the shim took to get this far.
	CPU float64
	// Setting is that of a program that could be forked.
	Setting string
}

// Order is the probe's answer to a Call. When it is Armed, the shim sends one byte back with the
// descriptors of its taps, and goes on once the probe has closed the connection.
type Order struct {
	// Args, unless nil, take the place of the call's.
	Args []string
	Env  map[string]string
	// Rule says how to disturb the call.
	Rule                probe.Rule
	TapStdin, TapStdout bool
	Armed               bool
	// ForkServer is the address of the server that may make the call. The shim then sends back the pid of the fork.
	ForkServer string
	// Trace has the real program run under the tracer. The shim fills in its path and arguments.
	Trace *tracer.Job
}
