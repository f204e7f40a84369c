package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/internal/cost"
	"github.com/thothcheck/thothcheck/internal/scenario"
)

// workerFlag is the first argument of a worker, which is this same program.
const workerFlag = "--internal-worker"

// settings is the first thing that a worker reads on its standard input. Jobs follow, and an empty one ends it.
// The pipe is also its lifeline.
type settings struct {
	Profile, Site string
	Copy          profile.Copy
	// Scratch is for temporary files.
	Scratch string
	Seed    int64
	// Scenarios travel whole, so that a file that changes during the run changes nothing.
	Scenarios []scenario.Scenario

	Keep, Logs, Pause, Standing bool
}

// job is a case to run. The message that has its result ends it.
type job struct {
	Case *spec.Case
	// Last is set on the run's last job.
	Last bool
	// Fork lets a fork server make the case's tht calls.
	Fork bool
	// Resume makes this no job, but the answer to a pause.
	Resume *resume
}

// message is what a worker sends back, on file descriptor 3.
type message struct {
	Event
	// Index is that of the case whose result this is. The parent sets it.
	Index     int       `json:"-"`
	PiVersion string    `json:"pi_version,omitempty"`
	Kept      *Kept     `json:"kept,omitempty"`
	Cost      cost.Cost `json:"cost,omitzero"`
	// NoStack is set on a result when the worker can start no stack on that storage.
	NoStack bool `json:"no_stack,omitempty"`
	// Differed is set on a result that is not the one that forked calls gave.
	Differed bool `json:"differed,omitempty"`
}

// supervise runs one worker to its end. The error holds the output of one that crashed.
func (r *run) supervise(ctx context.Context, settings settings, jobs *dispatcher, number int) error {
	defer jobs.leave(number)
	self, err := os.Executable()
	if err != nil {
		return err
	}
	messages, writeEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = messages.Close() }()
	var output bytes.Buffer
	worker := exec.CommandContext(ctx, self, workerFlag)
	worker.Env = append(os.Environ(), "TMPDIR="+settings.Scratch)
	worker.Stdout, worker.Stderr, worker.ExtraFiles = &output, &output, []*os.File{writeEnd}
	// In a group of its own, Ctrl-C reaches only the parent, and the browser goes with the worker.
	worker.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	worker.Cancel = func() error { return syscall.Kill(-worker.Process.Pid, syscall.SIGKILL) }
	worker.WaitDelay = time.Second
	lifeline, err := worker.StdinPipe()
	if err == nil {
		err = worker.Start()
	}
	_ = writeEnd.Close()
	if err != nil {
		return err
	}
	// A worker that cannot read these has died, which Wait reports.
	send, receive := json.NewEncoder(lifeline), json.NewDecoder(messages)
	_ = send.Encode(settings)
	for alive := true; alive; {
		next := jobs.next(number)
		next.Fork = next.Case != nil && r.forks.allows(r.plan, *next.Case)
		_ = send.Encode(next)
		alive = r.follow(receive, jobs, number, next.Case, func() {
			_ = json.NewEncoder(lifeline).Encode(job{Resume: &resume{Again: r.plan.Pause(ctx)}})
		})
	}
	if err := worker.Wait(); err != nil {
		lines := strings.Split(strings.TrimSpace(output.String()), "\n")
		return fmt.Errorf("a worker broke down (%w): %s", err, strings.Join(lines[:min(len(lines), 20)], "\n"))
	}
	return nil
}

// follow passes on a worker's messages until its job is done, and reports whether the worker is still there.
// After the last job, c is nil.
func (r *run) follow(receive *json.Decoder, jobs *dispatcher, number int, c *spec.Case, answerPause func()) (alive bool) {
	var handedBack *spec.Case
	if c != nil {
		defer func() { jobs.finish(handedBack) }()
	}
	for {
		var next message
		if receive.Decode(&next) != nil {
			return false
		}
		if next.NoStack && jobs.noStack(number, *c) {
			handedBack = c
			r.hearOfNoStack(next.Result.Reason)
			return true
		}
		if next.Result != nil {
			next.Index = c.Index
			r.forks.hear(*c, next)
		}
		if next.Differed {
			r.note("A check's result differed between forked and cold tht calls. The cold one stands, and the checks after it ran cold.")
		}
		r.hear(next)
		switch {
		case next.Kept != nil:
			jobs.stop()
			return true
		case next.Result != nil:
			return true
		case next.Paused != nil:
			go answerPause() // The backend's output goes on meanwhile.
		}
	}
}
