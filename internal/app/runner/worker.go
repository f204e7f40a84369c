package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/stack"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/helpers/verdict"
	"github.com/thothcheck/thothcheck/internal/platform/cost"
)

// IsWorker reports whether this process was started as a worker.
func IsWorker() bool {
	return len(os.Args) == 2 && os.Args[1] == workerFlag
}

// Work is a worker's whole life, and returns its exit code. Each worker walks its cases, and runs
// those that it is first to claim.
func Work() int {
	if err := work(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func work() error {
	const newsFD = 3
	syscall.CloseOnExec(newsFD)
	w := &worker{news: json.NewEncoder(os.NewFile(newsFD, "news")), claimed: map[string]bool{}}
	// A worker mostly waits, and idle threads that spin cost more than its work.
	runtime.GOMAXPROCS(1)
	if err := json.NewDecoder(os.Stdin).Decode(&w.assignment); err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		_ = os.RemoveAll(w.Scratch)
		_ = syscall.Kill(0, syscall.SIGKILL) // The parent has gone, so the worker's own process group goes too.
	}()
	p, err := profile.Load(w.Profile)
	if err != nil {
		return err
	}
	site, err := stack.Attach(w.Site, p)
	if err != nil {
		return err
	}
	w.pool = thoth.NewPool(site, p)
	ginkgo.Describe("worker", ginkgo.Ordered, ginkgo.ContinueOnFailure, func() { spec.Declare(w.Cases, w) })
	suite, reporter := types.NewDefaultSuiteConfig(), types.NewDefaultReporterConfig()
	// Every wait in a check has a limit of its own, so the suite as a whole needs none.
	suite.Timeout = 0
	reporter.Succinct, reporter.SilenceSkips, reporter.NoColor = true, true, true
	// Verdicts travel as results, so Ginkgo's own account of them is not wanted.
	if os.Stdout, err = os.OpenFile(os.DevNull, os.O_WRONLY, 0); err != nil {
		return err
	}
	ginkgo.RunSpecs(ignoreFailure{}, "thothcheck", suite, reporter)
	w.pool.Leave()
	spent := site.Cost()
	spent.Add(cost.Cost{HarnessCPU: cost.OwnCPU()})
	w.send(message{Cost: spent})
	return w.failure
}

type ignoreFailure struct{}

func (ignoreFailure) Fail() {}

type worker struct {
	assignment
	pool     *thoth.Pool
	news     *json.Encoder
	claimed  map[string]bool
	knowsPi  bool
	kept     bool
	reported int
	failure  error
}

func (w *worker) send(news message) {
	w.failure = errors.Join(w.failure, w.news.Encode(news))
}

func (w *worker) Claim(c spec.Case) *thoth.App {
	if w.kept {
		return nil
	}
	if job := jobOf(c); !w.claimed[job] {
		if err := os.Mkdir(filepath.Join(w.Scratch, "claim-"+job), 0o700); err != nil {
			if !errors.Is(err, fs.ErrExist) {
				w.failure = errors.Join(w.failure, err)
			}
			return nil
		}
		w.claimed[job] = true
	}
	return w.pool.App(c.Storage, w.Seed+int64(c.Repeat-1))
}

func (w *worker) Narrate(c spec.Case, step string) {
	w.send(message{Event: Event{Check: c.Check.ID, Step: step}})
}

func (w *worker) Report(ctx context.Context, c spec.Case, app *thoth.App, result verdict.Result) {
	news := message{Index: c.Index, Event: Event{Result: &result}}
	if !w.knowsPi {
		news.PiVersion = app.PiVersion(ctx)
		w.knowsPi = news.PiVersion != ""
	}
	w.send(news)
	w.reported++
	if w.Keep && (result.Status == verdict.Fail || result.Status == verdict.Inconclusive || w.reported == len(w.Cases)) {
		url, commands, err := app.Keep(ctx)
		if w.kept = err == nil; w.kept {
			w.send(message{Kept: &Kept{URL: url, Commands: commands, Remove: "thothcheck clean"}})
		} else {
			w.send(message{Event: Event{Note: "nothing was kept: " + err.Error()}})
		}
	}
}
