//go:build linux

// Command thothcheck-probe runs inside a stack. thothcheck starts it; it is not meant to be run by hand.
package main

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/thothcheck/thothcheck/internal/probed/sandbox"
	"github.com/thothcheck/thothcheck/internal/probed/server"
	"github.com/thothcheck/thothcheck/internal/probed/shim"
	"github.com/thothcheck/thothcheck/internal/probed/survey"
	"github.com/thothcheck/thothcheck/internal/probed/tracer"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "thothcheck probe:", err)
		os.Exit(127)
	}
}

func run(args []string) error {
	switch {
	case len(args) >= 2 && args[0] == "shim":
		return shim.Run(args[1], args[2:])
	case len(args) == 1 && args[0] == "hold":
		shim.Hold()
	case len(args) == 2 && args[0] == "serve":
		return server.Serve(args[1])
	case len(args) >= 2 && args[0] == "sandbox":
		return sandbox.Run(args[1], args[2:])
	case len(args) == 2 && args[0] == "survey":
		return survey.Main(args[1])
	case len(args) == 1 && args[0] == "trace":
		return tracer.Main()
	case len(args) >= 3 && args[0] == "filter":
		return tracer.Filter(args[1], args[2:])
	case len(args) == 2 && args[0] == "writable":
		return unix.Access(args[1], unix.W_OK)
	case len(args) >= 3 && args[0] == "exec":
		return server.Enter(args[1], args[2:])
	}
	return errors.New("this program is started by thothcheck")
}
