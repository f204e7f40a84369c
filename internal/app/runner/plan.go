// Package runner runs a plan of checks against a target, in worker processes.
package runner

import (
	"context"
	"time"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/cost"
	"github.com/thothcheck/thothcheck/internal/scenario"
	"github.com/thothcheck/thothcheck/internal/stack"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

// Plan is what to run.
type Plan struct {
	Suite   spec.Suite
	Profile *profile.Profile
	Checks  []catalog.Check
	// Scenarios are those in Suite, which a worker must add to its own.
	Scenarios []scenario.Scenario
	// Driver is auto, docker or local.
	Driver string
	// Unisolated lets the target run on a machine that cannot isolate it.
	Unisolated bool
	// Storages holds files, postgres or both. A check that is not of stored state runs on the first.
	Storages []string
	Jobs     int
	Seed     int64
	Repeat   int
	// Pairs has every two circumstances of a check meet, and Under names those of a single case.
	Pairs bool
	Under []string
	// Isolate gives each case containers, a Postgres and an agent of its own, one case at a time.
	Isolate bool
	// Alone runs one case at a time, so that their steps can be followed.
	Alone bool
	// Keep stops at the first check that does not pass, or after the last, and leaves its stack up.
	Keep bool
	// Standing, if set, holds the site, which then outlives the run.
	Standing *Standing
	// Logs has each line that the target's services print told as an event.
	Logs bool
	// Pause, if set, holds each check before its When and Then steps. It follows an event with Paused, and returns when
	// the check is to go on. Once it has returned false, that check pauses no more.
	Pause func(context.Context) (again bool)
	// Enough, if set, is given the results so far after each failure. The run ends when it returns true.
	Enough func([]verdict.Result) bool
}

// Event is something that has happened in a run. One of Note, Step, Result, Output, Paused and Secrets is set.
type Event struct {
	// Note is about the run as a whole, such as the driver that was chosen.
	Note string `json:"note,omitempty"`
	// Step is what Check has just begun to do.
	Step   string          `json:"step,omitempty"`
	Check  string          `json:"check,omitempty"`
	Result *verdict.Result `json:"result,omitempty"`
	// Left goes with a Result, and is an estimate of the time that the run still needs, or 0.
	Left time.Duration `json:"-"`
	// Output is a line that a service printed, after the service's name.
	Output string `json:"output,omitempty"`
	// Paused says where the backend of a check runs that is held before its latest Step.
	Paused []string `json:"paused,omitempty"`
	// Secrets are sent once, before anything could show them.
	Secrets []string `json:"-"`
}

// Outcome is what a run found. An interrupted run lacks the results that it did not reach.
type Outcome struct {
	Results []verdict.Result
	Driver  string
	// Image is the digest of the image that was judged, under Docker.
	Image     string
	PiVersion string
	// NamedImages maps the backend and each service to the id of its image, unless that was built for the run.
	NamedImages map[string]string
	// OpenNetwork is set when the target could reach whatever this machine can.
	OpenNetwork bool
	// Secrets are the passwords and tokens that the run made up. No output may show them.
	Secrets []string
	Kept    *Kept
	Cost    cost.Cost
}

// Describe fills in what the site tells.
func (o *Outcome) Describe(site *stack.Site) {
	o.Driver, o.Image, o.NamedImages, o.OpenNetwork = site.Driver(), site.Image(), site.NamedImages(), site.OpenNetwork()
	o.Secrets = append(o.Secrets, site.Secrets()...)
}

// Kept says how to look at a stack that was left up. Each command is ready to paste into a shell.
type Kept struct {
	URL      string   `json:"url"`
	Commands []string `json:"commands"`
	Remove   string   `json:"remove"`
}
