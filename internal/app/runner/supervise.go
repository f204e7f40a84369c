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

	"github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/internal/platform/cost"
)

// workerFlag is the first argument of a worker, which is this same program.
const workerFlag = "--internal-worker"

// assignment is what a worker reads on its standard input. The pipe then stays open as its lifeline.
type assignment struct {
	Profile string
	Site    string
	// Cases are those that it may take, in the order in which it tries to.
	Cases []spec.Case
	// Scratch is where workers claim cases, and keep their temporary files.
	Scratch string
	Seed    int64
	Keep    bool
}

// message is what a worker sends back, on file descriptor 3.
type message struct {
	Event
	Index     int       `json:"index"`
	PiVersion string    `json:"pi_version,omitempty"`
	Kept      *Kept     `json:"kept,omitempty"`
	Cost      cost.Cost `json:"cost,omitzero"`
}

// supervise runs one worker to its end. The error holds the output of one that crashed.
func supervise(ctx context.Context, assigned assignment, hear func(message)) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	news, newsEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = news.Close() }()
	var output bytes.Buffer
	worker := exec.CommandContext(ctx, self, workerFlag)
	worker.Env = append(os.Environ(), "TMPDIR="+assigned.Scratch)
	worker.Stdout, worker.Stderr, worker.ExtraFiles = &output, &output, []*os.File{newsEnd}
	// In a group of its own, Ctrl-C reaches only the parent, and the browser goes with the worker.
	worker.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	worker.Cancel = func() error { return syscall.Kill(-worker.Process.Pid, syscall.SIGKILL) }
	worker.WaitDelay = time.Second
	lifeline, err := worker.StdinPipe()
	if err == nil {
		err = worker.Start()
	}
	_ = newsEnd.Close()
	if err != nil {
		return err
	}
	// A worker that cannot read this has died, which Wait reports.
	_ = json.NewEncoder(lifeline).Encode(assigned)
	for decoder := json.NewDecoder(news); ; {
		var next message
		if decoder.Decode(&next) != nil {
			break
		}
		hear(next)
	}
	if err := worker.Wait(); err != nil {
		lines := strings.Split(strings.TrimSpace(output.String()), "\n")
		return fmt.Errorf("a worker broke down (%w): %s", err, strings.Join(lines[:min(len(lines), 20)], "\n"))
	}
	return nil
}
