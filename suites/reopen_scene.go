package suites

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/helpers/vary"
)

// reopenScene is a session about to be reopened, for 5.1.
type reopenScene struct {
	history.Reopen
	app     *thoth.App
	session *thoth.Session
	reopen  thoth.Operation
	// oldFiles and newFiles are the state folders before and after an undisturbed reopen.
	oldFiles, newFiles map[thoth.StateFile]string
	start              thoth.Checkpoint
	sweep              thoth.Sweep
	// sawOld is set once a kill has come before the ledger append, and window names the first between that and the teardown.
	sawOld bool
	window string
}

// beforeReopen sets the scene that the profile chooses. A second reopen has the longest teardown, with every kind of
// artifact and phases that have none.
func beforeReopen(ctx context.Context, scene *vary.Scene) *reopenScene {
	scene.Store(ctx)
	app, session := scene.App, scene.Session
	from, to := thoth.ParsePhase(app.Profile.Reopen.From), thoth.ParsePhase(app.Profile.Reopen.To)
	if scene.Has(vary.Reopened) {
		from, to = thoth.LastPhase, thoth.FirstPhase
	}
	s := &reopenScene{app: app, session: session, reopen: session.Op(op.Reopen).In(to)}
	ledgerKey := session.Op(op.Ledger).Key()
	Given(fmt.Sprintf("a session at %s has artifacts from phases after %s", from, to), func() {
		session.Walk(ctx, from).Must()
		s.Reopen = session.BeforeReopen(ctx, to)
		if scene.Has(vary.Reopened) {
			s.expectNewWorkKept(ctx, from)
		}
		s.oldFiles, s.start = app.StateFiles(ctx), app.Checkpoint(ctx)
		Prove(s.Before.Phase == from, session.Op(op.CompletePhase).Key(),
			"after completing the phases before %s the session is at %s", from, s.Before.Phase)
		Prove(len(s.Later) > 0, session.Op(op.Artifacts).Key(), "completing the phases after %s left no artifact that this binding reads", to)
		Prove(len(s.Before.Ledger.Entries) > 0, ledgerKey, "the ledger reads as empty at %s", from)
	})
	Given("a dry run under the tracer lists the reopen's writes", func() {
		s.sweep = s.reopen.DryRun(ctx)
		s.newFiles = app.StateFiles(ctx)
		s.After = session.State(ctx)
		Prove(s.After.Phase == to, s.reopen.Key(), "after reopening %s the session is at %s", to, s.After.Phase)
		Prove(s.After.Ledger.Reopenings > s.Before.Ledger.Reopenings, ledgerKey, "after a reopen the ledger reads as having no new reopening")
		Prove(len(s.sweep.Points) > 0, "stack.state", "the tracer saw the reopen write nothing under the state folders or to Postgres")
	})
	return s
}

// expectNewWorkKept guards against a repair that goes on tearing down after the session has moved on.
func (s *reopenScene) expectNewWorkKept(ctx context.Context, phase thoth.Phase) {
	twin := s.app.NewSession(ctx)
	twin.Reach(ctx, phase)
	usual := twin.Stored(ctx).Names()
	Then("the work that was done after a reopen is kept", func() {
		Expect(len(s.Before.Names())).To(BeNumerically(">=", len(usual)),
			Observed("at %s it has the artifacts %q, where a session that was never reopened has %q", phase, s.Before.Names(), usual))
	})
}

func (s *reopenScene) rewind(ctx context.Context) {
	s.start.Restore(ctx)
	now := s.session.Stored(ctx)
	Prove(slices.Equal(now.Ledger.Entries, s.Before.Ledger.Entries) && maps.Equal(now.Artifacts, s.Before.Artifacts), "stack.state",
		"restoring the state folders and the database did not bring the session back; it is stored elsewhere too")
}

// stopHalfway leaves a reopen that a load must repair.
func (s *reopenScene) stopHalfway(ctx context.Context) {
	for i := range s.sweep.Points {
		s.rewind(ctx)
		s.sweep.KillBefore(ctx, i)
		if s.Halfway(s.session.Stored(ctx)) {
			return
		}
	}
	NotApplicable("no kill of a reopen leaves anything to repair")
}

// load reads what a kill has left, loads the session, and adds the point to the report's sweep.
func (s *reopenScene) load(ctx context.Context, point string) thoth.Reply {
	raw, torn := s.session.Stored(ctx), s.torn(ctx, point)
	s.sawOld = s.sawOld || raw.Ledger.Reopenings == s.Before.Ledger.Reopenings
	result := evidence.CrashPoint{Before: point, Outcome: "does not load", Window: s.Halfway(raw)}
	defer func() { s.app.Trail.Crash(result) }()
	if result.Window && s.window == "" {
		s.window = "the kill before " + point
	}
	load := s.session.Op(op.LoadSession).Try(ctx)
	if !load.OK && len(torn) > 0 && raw.Ledger.Extends(s.Before.Ledger) && len(raw.Changed(s.Before, s.Earlier)) == 0 {
		// The audit's own fix leaves this open.
		result.Outcome = "an unrelated file is torn"
		NotApplicable("this kill tears %s, which is for 5.1/no-torn-files to judge", history.Few(torn))
	}
	if load.OK {
		result.Outcome = "could not be judged"
		recovery := s.session.Recover(ctx, s.Reopen)
		result.Outcome, result.Sound = cmp.Or(recovery.Violation(), fmt.Sprint("whole at ", recovery.Loaded.Phase)), recovery.Violation() == ""
	}
	return load
}

// torn lists the files that a kill before a write to them has left cut short. One that has only grown is a log.
func (s *reopenScene) torn(ctx context.Context, point string) (names []string) {
	written, isWrite := strings.CutPrefix(point, "write ")
	for file, content := range s.app.StateFiles(ctx) {
		before, after := s.oldFiles[file], s.newFiles[file]
		if isWrite && path.Base(written) == path.Base(file.Name) && path.Ext(file.Name) != ".lock" &&
			!strings.HasPrefix(content, before) && len(content) < len(after) {
			names = append(names, file.Name)
		}
	}
	slices.Sort(names)
	return names
}
