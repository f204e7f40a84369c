package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/thothcheck/thothcheck/internal/platform/engine"
	"github.com/thothcheck/thothcheck/internal/platform/rundir"
)

// Labels of what a run makes in Docker.
const (
	labelRun   = "thothcheck.run"
	labelStack = "thothcheck.stack"
	// labelDir is the run's folder, labelHost its machine, and labelSince its start in Unix seconds.
	labelDir   = "thothcheck.dir"
	labelHost  = "thothcheck.host"
	labelSince = "thothcheck.since"
)

// abandoned is the age at which a run whose lock is out of sight, and that runs no container, counts as dead.
const abandoned = 2 * time.Hour

// Clean removes what kept runs and dead runs have left: containers, networks, volumes, processes
// and temporary folders. It never touches a live run.
func Clean(ctx context.Context, note func(string)) error {
	if note == nil {
		note = func(string) {}
	}
	return sweep(ctx, sweepOptions{kept: true, docker: true, note: note})
}

// ErrNoRun is wrapped by CleanRun when it finds nothing to remove.
var ErrNoRun = errors.New("no kept or dead run has the id")

// CleanRun is Clean for one run. It spares that one too if it is live.
func CleanRun(ctx context.Context, id string, note func(string)) error {
	return sweep(ctx, sweepOptions{kept: true, docker: true, only: &id, note: note})
}

type sweepOptions struct {
	// kept takes kept runs too. Without docker, the engine is left alone.
	kept, docker bool
	only         *string
	note         func(string)
}

// leftover is a run that has left something.
type leftover struct {
	dir string
	// inEngine is set for a run with resources in Docker, and foreign if they were made from another machine.
	inEngine, foreign, running bool
	since                      time.Time
}

func sweep(ctx context.Context, options sweepOptions) (err error) {
	runs := map[string]*leftover{}
	root := rundir.Root()
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		if id, ok := strings.CutPrefix(entry.Name(), rundir.Prefix); ok && entry.IsDir() {
			runs[id] = &leftover{dir: filepath.Join(root, entry.Name())}
		}
	}
	var e *engine.Engine
	if options.docker {
		var down error
		if e, down = engine.Connect(); down == nil {
			err = addEngineRuns(ctx, e, runs)
		} else if errors.Is(down, fs.ErrPermission) {
			options.note("Containers were not looked for: " + down.Error() + ".")
		}
	}
	found := false
	var others []string
	for id, run := range runs {
		// A run may have kept a second folder, which holds its checkout.
		owner := cmp.Or(rundir.KeptFor(run.dir), id)
		if options.only != nil && owner != *options.only {
			if owner == id && rundir.Kept(run.dir) {
				others = append(others, id)
			}
			continue
		}
		// A run that was kept under another temporary folder is someone else's business, unless it is named.
		kept := options.kept && (options.only != nil || filepath.Dir(run.dir) == root || !rundir.Kept(run.dir))
		removed, failure := run.remove(ctx, e, id, kept)
		err, found = errors.Join(err, failure), found || removed
		if removed && failure == nil && owner == id {
			options.note("Removed what run " + id + " left.")
		}
	}
	if options.only != nil && !found && err == nil {
		slices.Sort(others)
		return fmt.Errorf("%w %q; the kept ones are: %s", ErrNoRun, *options.only, cmp.Or(strings.Join(others, ", "), "none"))
	}
	return err
}

func addEngineRuns(ctx context.Context, e *engine.Engine, runs map[string]*leftover) error {
	resources, err := e.List(ctx, labelRun)
	host, _ := os.Hostname()
	for _, r := range resources {
		id, dir := r.Labels[labelRun], r.Labels[labelDir]
		if filepath.Base(dir) != rundir.Prefix+id {
			continue
		}
		run := cmp.Or(runs[id], &leftover{dir: dir})
		seconds, _ := strconv.ParseInt(r.Labels[labelSince], 10, 64)
		run.inEngine, run.foreign, run.since = true, r.Labels[labelHost] != host, time.Unix(seconds, 0)
		run.running = run.running || r.Running
		runs[id] = run
	}
	return err
}

func (run *leftover) remove(ctx context.Context, e *engine.Engine, id string, kept bool) (bool, error) {
	info, err := os.Lstat(run.dir)
	if errors.Is(err, fs.ErrNotExist) && run.inEngine {
		// A live run's containers run, and so do a kept one's: those of a dead one end with their lifelines.
		if run.running && (run.foreign || !kept) || run.foreign && time.Since(run.since) < abandoned {
			return false, nil
		}
		return true, e.Remove(ctx, labelRun+"="+id)
	}
	if err != nil || int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid() {
		return false, nil
	}
	lock, err := os.Open(filepath.Join(run.dir, rundir.LockFile))
	if err != nil {
		return false, nil
	}
	defer func() { _ = lock.Close() }()
	if syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		return false, nil
	}
	if rundir.Kept(run.dir) && !kept {
		return false, nil
	}
	err = stopProbes(ctx, run.dir, "")
	if run.inEngine {
		err = errors.Join(err, e.Remove(ctx, labelRun+"="+id))
	}
	return true, errors.Join(err, removeTree(run.dir))
}
