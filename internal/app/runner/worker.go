package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"syscall"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/extensions/globals"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/cost"
	"github.com/thothcheck/thothcheck/internal/pool"
	"github.com/thothcheck/thothcheck/internal/scenario"
	"github.com/thothcheck/thothcheck/internal/stack"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

// IsWorker reports whether this process was started as a worker.
func IsWorker() bool {
	return len(os.Args) == 2 && os.Args[1] == workerFlag
}

// Work is a worker's whole life, and returns its exit code.
func Work(suite spec.Suite) int {
	if err := work(suite); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func work(suite spec.Suite) error {
	const messagesFD = 3
	syscall.CloseOnExec(messagesFD)
	w := &worker{messages: json.NewEncoder(os.NewFile(messagesFD, "messages")), resumes: make(chan resume, 1)}
	// A worker mostly waits, and idle threads that spin cost more than its work.
	runtime.GOMAXPROCS(1)
	// Most of its heap is garbage from parsing events, and several workers run at once.
	debug.SetGCPercent(40)
	input, jobs := json.NewDecoder(os.Stdin), make(chan job, 1)
	if err := input.Decode(&w.settings); err != nil {
		return err
	}
	go func() {
		for next := (job{}); input.Decode(&next) == nil; next = (job{}) {
			if next.Resume != nil {
				w.resumes <- *next.Resume
			} else {
				jobs <- next
			}
		}
		_ = os.RemoveAll(w.Scratch)
		_ = syscall.Kill(0, syscall.SIGKILL) // The parent has gone, so the worker's own process group goes too.
	}()
	p, err := profile.Load(w.Profile)
	if err != nil {
		return err
	}
	p = p.In(w.Copy)
	site, err := stack.Attach(w.Site, p)
	if err != nil {
		return err
	}
	if suite, err = suite.With(scenario.Suite(w.Scenarios)); err != nil {
		return err
	}
	w.pool, w.siteID = pool.New(site, p), site.ID()
	if w.Logs {
		w.pool.Echo = func(service, line string) { w.send(message{Event: Event{Output: service + " | " + line}}) }
	}
	// Ginkgo's report is read as data, so its account on the console is not wanted.
	if os.Stdout, err = os.OpenFile(os.DevNull, os.O_WRONLY, 0); err != nil {
		return err
	}
	for next := <-jobs; next.Case != nil; next = <-jobs {
		result, differed := w.judge(suite, next)
		w.report(next, message{Event: Event{Result: &result}, Differed: differed})
	}
	if w.Standing {
		w.failure = errors.Join(w.failure, w.pool.Close())
	}
	w.pool.Leave()
	spent := site.Cost()
	spent.Add(cost.Cost{HarnessCPU: cost.OwnCPU()})
	w.send(message{Cost: spent})
	return w.failure
}

type ignoreFailure struct{}

func (ignoreFailure) Fail() {}

type worker struct {
	settings
	pool    *pool.Pool
	siteID  string
	resumes chan resume
	knowsPi bool
	// app is the target of the latest case.
	app *thoth.App

	mu       sync.Mutex
	messages *json.Encoder
	failure  error
}

// run runs the case as a Ginkgo suite of its own, since Ginkgo must know a suite's specs before it begins.
func (w *worker) run(suite spec.Suite, c spec.Case) (result verdict.Result) {
	w.app = thoth.NewApp(w.pool.Lease(c.Storage), w.Seed+int64(c.Repeat-1))
	var host spec.Host = w
	if w.Pause {
		host = &pausingWorker{worker: w}
	}
	globals.Reset()
	suite.Declare([]spec.Case{c}, host)
	ginkgo.ReportAfterEach(func(ran ginkgo.SpecReport) { result = spec.ResultOf(c, ran) })
	config := types.NewDefaultSuiteConfig()
	config.Timeout = 0 // Every wait in a check has a limit of its own, so the suite as a whole needs none.
	ginkgo.RunSpecs(ignoreFailure{}, "thothcheck", config)
	return result
}

func (w *worker) send(next message) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.failure = errors.Join(w.failure, w.messages.Encode(next))
}

func (w *worker) Claim(spec.Case) *thoth.App { return w.app }

func (w *worker) Narrate(c spec.Case, step string) {
	w.send(message{Event: Event{Check: c.Check.ID, Step: step}})
}

// report ends a job, while the stack is still as the check left it.
func (w *worker) report(done job, end message) {
	ctx, result := context.Background(), end.Result
	end.NoStack = result.Status == verdict.Inconclusive && !done.Case.Offline && w.pool.Broken(done.Case.Storage) != nil
	if !w.knowsPi {
		end.PiVersion = w.app.PiVersion(ctx)
		w.knowsPi = end.PiVersion != ""
	}
	if w.Keep && (result.Status == verdict.Fail || result.Status == verdict.Inconclusive || done.Last) {
		if url, commands, err := w.app.Keep(ctx); err != nil {
			w.send(message{Event: Event{Note: "nothing was kept: " + err.Error()}})
		} else {
			end.Kept = &Kept{URL: url, Commands: commands, Remove: "thothcheck clean " + w.siteID}
		}
	}
	w.send(end)
}
