// Package thothcheck is the whole command, for the built-in binary and for a team's own:
//
//	func main() { thothcheck.Main(suites.Audit(), team.Checks()) }
package thothcheck

import (
	"fmt"
	"os"
	"runtime/debug"

	"github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/internal/app/cli"
	"github.com/thothcheck/thothcheck/internal/app/explore"
	"github.com/thothcheck/thothcheck/internal/app/runner"
	"github.com/thothcheck/thothcheck/internal/reference"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

// version is set by the linker. Without that, Go's own record of the build is used.
var version string

// Main runs the command line on the suites' checks, and exits. The program starts itself again for each
// worker, so it must pass the same suites every time.
func Main(suites ...spec.Suite) {
	suite, err := spec.Join(suites...)
	if err != nil {
		fmt.Fprintln(os.Stderr, "thothcheck:", err)
		os.Exit(verdict.ExitBadInput)
	}
	if runner.IsWorker() {
		os.Exit(runner.Work(suite))
	}
	if build, ok := debug.ReadBuildInfo(); ok && version == "" {
		version = build.Main.Version
	}
	app := cli.App{
		Version:          version,
		Suite:            suite,
		Findings:         suite.Findings(),
		Stdout:           os.Stdout,
		Stderr:           os.Stderr,
		Count:            runner.Count,
		Run:              runner.Run,
		Explore:          explore.Run,
		IsReference:      reference.IsName,
		Stage:            reference.Stage,
		ErrUnknownDefect: reference.ErrUnknownDefect,
	}
	os.Exit(app.Main(cli.Interruptible(), os.Args[1:]))
}
