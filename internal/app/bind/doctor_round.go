package bind

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/platform/yamlfile"
	"github.com/thothcheck/thothcheck/internal/pool"
	"github.com/thothcheck/thothcheck/internal/stack"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

// trial is a row on one storage. Its result is set once done is closed.
type trial struct {
	row
	storage string
	done    chan struct{}
	result
}

type result struct {
	// status is ok, warn, skip or wait, unless err says why the trial failed.
	status, said string
	err          error
	// blocks is set if the trials that need this one cannot be made.
	blocks bool
	// unjudged holds the rows of a scene's check that could not be judged.
	unjudged []verdict.Row
}

// selectTrials picks the named rows and those that they need, on each storage. No name means all.
func selectTrials(suite spec.Suite, only []string) ([]*trial, error) {
	for _, name := range only {
		if names := Names(suite); !slices.Contains(names, name) {
			return nil, fmt.Errorf("doctor tries nothing called %q; the nearest name is %q", name, yamlfile.Nearest(name, names))
		}
	}
	rows := doctorRows(suite)
	stored := keep(rows, func(r row) bool { return r.lane == storedLane || r.scene.Stored })
	return append(trialsOn("files", rows, only), trialsOn("postgres", stored, only)...), nil
}

func trialsOn(storage string, rows []row, only []string) (trials []*trial) {
	for _, r := range slices.Backward(rows) {
		isNeeded := slices.ContainsFunc(trials, func(later *trial) bool { return later.follows(r) })
		if len(only) == 0 || isNeeded || slices.Contains(only, string(r.name)) {
			trials = slices.Insert(trials, 0, &trial{row: r, storage: storage, done: make(chan struct{})})
		}
	}
	return trials
}

// follows reports whether the row needs an earlier one to have worked.
func (r row) follows(earlier row) bool {
	return earlier.name == "stack" || slices.Contains(r.needs, earlier.name)
}

// round makes the trials, and prints them in their order. The lanes run side by side, and cannot wait for each other in a
// ring, since a trial needs only earlier ones. All scenes share a lane, because a process can run one check at a time.
func (e *examination) round(ctx context.Context, site *stack.Site, trials []*trial) error {
	lanes := map[string][]*trial{}
	for _, t := range trials {
		lane := t.lane + " on " + t.storage
		if t.lane == sceneLane || pool.OneStackAtATime(site, e.profile) {
			lane = sceneLane
		}
		lanes[lane] = append(lanes[lane], t)
	}
	var running errgroup.Group
	for _, lane := range lanes {
		running.Go(func() error {
			stacks := pool.New(site, e.profile)
			e.tryLane(ctx, stacks, lane, trials)
			return stacks.Close()
		})
	}
	e.report(ctx, trials)
	return errors.Join(running.Wait(), ctx.Err())
}

func (e *examination) tryLane(ctx context.Context, stacks *pool.Pool, lane, all []*trial) {
	var v *visit
	leave := func() {
		if v != nil {
			v.Close()
		}
		v = nil
	}
	defer leave()
	var made []trial
	try := func(t *trial) (forked bool) {
		if v != nil && (v.Storage != t.storage || t.lane == sceneLane) {
			leave()
		}
		if t.lane == sceneLane {
			app := thoth.NewApp(stacks.Lease(t.storage), 1)
			t.rehearsed(e.Suite.Rehearse(ctx, t.scene.ID, app))
			return app.Lease().Forked()
		}
		if v == nil {
			made = nil
			v, t.err = boot(ctx, stacks, t.storage)
		}
		made = append(made, *t)
		e.prove(t, v)
		return v != nil && v.Lease().Forked()
	}
	stacks.Forks = true
	for _, t := range lane {
		blocker := t.awaitNeeds(all)
		switch reason, lacks := e.profile.Lacks[t.part]; {
		case lacks:
			t.status, t.said = "skip", "the target lacks it: "+reason
		case blocker != "" || ctx.Err() != nil:
			t.status, t.said, t.blocks = "wait", "needs "+string(blocker), true
		case t.optional && !e.profile.Binds(string(t.name)):
			t.status, t.said = "skip", "not bound"
		default:
			if !try(t) || t.err == nil && len(t.unjudged) == 0 {
				break
			}
			// A problem is confirmed cold, after the trials that led up to it on the same stack.
			leave()
			stacks.Forks = false
			if t.lane != sceneLane {
				for _, earlier := range made[:len(made)-1] {
					try(&earlier)
				}
			}
			t.result = result{}
			try(t)
		}
		close(t.done)
	}
}

// awaitNeeds returns the first trial that this one needs and that has not worked, if there is one.
func (t *trial) awaitNeeds(all []*trial) op.Name {
	for _, other := range all[:slices.Index(all, t)] {
		if other.storage == t.storage && t.follows(other.row) {
			<-other.done
			if other.blocks {
				return other.name
			}
		}
	}
	return ""
}

func boot(ctx context.Context, stacks *pool.Pool, storage string) (*visit, error) {
	v := &visit{App: thoth.NewApp(stacks.Lease(storage), 1), ctx: ctx}
	if err := thoth.Catch(func() { v.Boot(ctx) }); err != nil {
		v.Close()
		return nil, err
	}
	return v, nil
}

func (e *examination) prove(t *trial, v *visit) {
	if t.err == nil {
		v.caveat = caveat{}
		t.err = thoth.Catch(func() { t.proof(v, t.name) })
	}
	// The release gate does not need these two, so a wrong guess of the base's matters only to a scenario that uses it.
	isSpare := (t.name == op.Delete || t.name == op.ReadSetting) && len(e.scenariosUsing(t.name)) == 0
	switch {
	case t.err != nil && isSpare && e.profile.Inherited("operations."+string(t.name)):
		t.said = fmt.Sprintf("only scenarios use it, and the base's guess does not fit: %v; bind it, or set it to null", t.err)
		t.status, t.err = "warn", nil
	case t.err != nil:
		t.blocks = true
	case v.warns:
		t.status, t.said = "warn", v.said
	default:
		t.status, t.said = "ok", v.said
	}
}

// rehearsed takes the outcome of the trial's scene. Once a case has been judged, the bindings that others need do work.
func (t *trial) rehearsed(result verdict.Result, err error) {
	t.unjudged = keep(result.Rows, func(r verdict.Row) bool { return r.Status == verdict.Inconclusive && r.Name != "" })
	judged := slices.ContainsFunc(result.Rows, func(r verdict.Row) bool { return r.Status == verdict.Pass || r.Status == verdict.Fail })
	_, isTargets := errors.AsType[*thoth.TargetError](err)
	switch {
	case result.Status == verdict.Skipped:
		t.status, t.said, t.blocks = "warn", result.Reason+"; try it again once the target is fixed", true
	case err != nil && (!judged || !isTargets || len(t.unjudged) == 0):
		t.err, t.blocks = err, !judged
	case len(t.unjudged) > 0:
		t.status, t.said = "warn", "its bindings work, but a run would not judge all of "+t.scene.ID
	default:
		t.status, t.said = "ok", t.shows
	}
}

func (e *examination) report(ctx context.Context, trials []*trial) {
	noStack := false
	for _, t := range trials {
		<-t.done
		if ctx.Err() != nil {
			return
		}
		if t.name == "stack" {
			e.print("\nBindings on " + map[string]string{"files": "file", "postgres": "Postgres"}[t.storage] + " storage")
			noStack = t.blocks
		} else if noStack {
			continue
		}
		if t.err != nil {
			e.explain(string(t.name), t.err)
		} else {
			e.line(t.status, string(t.name), t.said)
		}
		for _, r := range t.unjudged {
			e.unjudged++
			e.detail("unjudged", fmt.Sprintf("%s, case %q: %s", t.scene.ID, r.Name, r.Reason))
			if r.LookAt != "" {
				e.detail("look at", r.LookAt)
			}
		}
	}
}
