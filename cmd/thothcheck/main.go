// Command thothcheck checks a build of ThothII against the findings of its audit.
package main

import (
	"os"
	"runtime/debug"

	"github.com/thothcheck/thothcheck/helpers/catalog"
	"github.com/thothcheck/thothcheck/helpers/stack"
	"github.com/thothcheck/thothcheck/internal/app/cli"
	"github.com/thothcheck/thothcheck/internal/app/doctor"
	"github.com/thothcheck/thothcheck/internal/app/reference"
	"github.com/thothcheck/thothcheck/internal/app/runner"
	"github.com/thothcheck/thothcheck/internal/platform/deps"
)

// version is set by the linker's -X main.version. Without that, Go's own record of the build is used.
var version string

func main() {
	if runner.IsWorker() {
		os.Exit(runner.Work())
	}
	if build, ok := debug.ReadBuildInfo(); ok && version == "" {
		version = build.Main.Version
	}
	app := cli.App{
		Version:          version,
		Findings:         catalog.Findings(),
		Stdout:           os.Stdout,
		Stderr:           os.Stderr,
		Count:            runner.Count,
		Run:              runner.Run,
		Doctor:           doctor.Run,
		Deps:             deps.Install,
		Clean:            stack.Clean,
		IsReference:      reference.IsName,
		Stage:            reference.Stage,
		ErrUnknownDefect: reference.ErrUnknownDefect,
	}
	os.Exit(app.Main(cli.Interruptible(), os.Args[1:]))
}
