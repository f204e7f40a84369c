package bind

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/stack"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

// workerFlag is the only argument of a worker, which is this same program. A process can run one check at a time.
const workerFlag = "--internal-doctor"

// settings is the first thing that a worker reads. Orders follow, and an empty one ends it.
type settings struct{ Profile, Site, Scratch string }

// order is a trial to make. Fresh begins a lane, which takes nothing over from the trials before.
type order struct {
	Storage, Trial string
	Fresh          bool
}

// finding is how a trial went. Status is ok, warn, skip or wait, or empty for one that failed.
type finding struct {
	Status, Said string
	// Blocks is set if the trials that need this one cannot be made.
	Blocks  bool
	Binding *thoth.BindingError
}

// IsWorker reports whether this process was started as one of doctor's workers.
func IsWorker() bool { return len(os.Args) == 2 && os.Args[1] == workerFlag }

// Work is a worker's whole life, and returns its exit code.
func Work(suite spec.Suite) int {
	if err := work(suite); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func work(suite spec.Suite) error {
	input, output, orders := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout), make(chan order, 1)
	os.Stdout = os.Stderr // Whatever a check prints must not pass for an finding.
	runtime.GOMAXPROCS(1) // A worker mostly waits, and idle threads that spin cost more than its work.
	var given settings
	if err := input.Decode(&given); err != nil {
		return err
	}
	go func() {
		for next := (order{}); input.Decode(&next) == nil; next = (order{}) {
			orders <- next
		}
		_ = os.RemoveAll(given.Scratch)
		_ = syscall.Kill(0, syscall.SIGKILL) // The parent has gone, so the worker's own process group goes too.
	}()
	p, err := profile.Load(given.Profile)
	if err != nil {
		return err
	}
	site, err := stack.Attach(given.Site, p)
	if err != nil {
		return err
	}
	pool, trials := thoth.NewPool(site, p), allTrials(suite)
	defer pool.Leave()
	var v *visit
	for next := <-orders; next.Trial != "" && err == nil; next = <-orders {
		if next.Fresh {
			if v != nil {
				v.Close()
			}
			v = &visit{App: pool.App(next.Storage, 1)}
		}
		err = output.Encode(v.try(context.Background(), suite, trials[slices.IndexFunc(trials, func(t trial) bool { return t.name == next.Trial })]))
	}
	return err
}

func (v *visit) try(ctx context.Context, suite spec.Suite, next trial) finding {
	if next.optional && !v.Op(op.Name(next.name)).Bound() {
		return finding{Status: "skip", Said: "not bound"}
	}
	var err error
	if v.said, v.warns = next.shows, false; next.run != nil {
		err = thoth.Catch(func() {
			if !v.booted {
				v.Boot(ctx)
				v.booted = true
			}
			next.run(ctx, v)
		})
	} else {
		var result verdict.Result
		if result, err = suite.TryScene(ctx, next.scene.ID, v.App); result.Status == verdict.Skipped {
			return finding{Status: "warn", Said: result.Reason + "; try it again once the target is fixed", Blocks: true}
		}
	}
	switch binding, _ := errors.AsType[*thoth.BindingError](err); {
	case err != nil:
		return finding{Said: err.Error(), Blocks: true, Binding: binding}
	case v.warns:
		return finding{Status: "warn", Said: v.said}
	}
	return finding{Status: "ok", Said: v.said}
}

// worker is the parent's end of one.
type worker struct {
	process  *exec.Cmd
	lifeline io.Writer
	outcomes *json.Decoder
	printed  bytes.Buffer
}

func startWorker(ctx context.Context, given settings) (*worker, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	w := &worker{process: exec.CommandContext(ctx, self, workerFlag)}
	w.process.Env, w.process.Stderr = append(os.Environ(), "TMPDIR="+given.Scratch), &w.printed
	// In a group of its own, Ctrl-C reaches only the parent, and the browser goes with the worker.
	w.process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	w.process.Cancel = func() error { return syscall.Kill(-w.process.Process.Pid, syscall.SIGKILL) }
	w.process.WaitDelay = time.Second
	output, outputErr := w.process.StdoutPipe()
	if w.lifeline, err = w.process.StdinPipe(); err != nil || outputErr != nil {
		return nil, errors.Join(err, outputErr)
	}
	if err := w.process.Start(); err != nil {
		return nil, err
	}
	w.outcomes = json.NewDecoder(output)
	w.send(given)
	return w, nil
}

// send needs no error: a worker that cannot read has died, which end reports.
func (w *worker) send(message any) { _ = json.NewEncoder(w.lifeline).Encode(message) }

func (w *worker) try(next order) (result finding) {
	if w.send(next); w.outcomes.Decode(&result) != nil {
		return finding{Said: "the process that tried this has gone", Blocks: true}
	}
	return result
}

func (w *worker) end() error {
	w.send(order{})
	if err := w.process.Wait(); err != nil {
		lines := strings.Split(strings.TrimSpace(w.printed.String()), "\n")
		return fmt.Errorf("a worker broke down (%w): %s", err, strings.Join(lines[:min(len(lines), 20)], "\n"))
	}
	return nil
}
