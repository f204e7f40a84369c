package suites

import (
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
)

// reopenScene is a session about to be reopened, for 5.1.
type reopenScene struct {
	history.Reopen
	app     *thoth.App
	session *thoth.Session
	reopen  thoth.Operation
	// oldFiles and newFiles are the state folders before and after an undisturbed reopen.
	oldFiles, newFiles map[string]string
	start              thoth.Checkpoint
	sweep              thoth.Sweep
}

// beforeReopen sets the scene that the profile chooses.
func beforeReopen(ctx context.Context, app *thoth.App) *reopenScene {
	return beforeReopenOf(ctx, app, app.NewSession(ctx), thoth.ParsePhase(app.Profile.Reopen.From), thoth.ParsePhase(app.Profile.Reopen.To))
}

func beforeReopenOf(ctx context.Context, app *thoth.App, session *thoth.Session, from, to thoth.Phase) *reopenScene {
	s := &reopenScene{app: app, session: session, reopen: session.Op(op.Reopen).In(to)}
	ledgerKey := session.Op(op.Ledger).Key()
	Given(fmt.Sprintf("a session at %s has artifacts from phases after %s", from, to), func() {
		session.Reach(ctx, to)
		entering := session.Stored(ctx)
		session.Reach(ctx, to+1)
		leaving := session.Stored(ctx)
		session.Reach(ctx, from)
		session.Op(op.LoadSession).Do(ctx)
		s.Before, s.oldFiles, s.start = session.Stored(ctx), app.StateFiles(ctx), app.Checkpoint(ctx)
		s.Before.Phase = history.Phase(from)
		s.SortArtifacts(entering, leaving)
		Prove(len(s.Later) > 0, session.Op(op.Artifacts).Key(), "completing the phases after %s left no artifact that this binding reads", to)
		Prove(len(s.Before.Ledger.Entries) > 0, ledgerKey, "the ledger reads as empty at %s", from)
	})
	Given("a dry run under the tracer lists the reopen's writes", func() {
		s.sweep = s.reopen.DryRun(ctx)
		s.newFiles = app.StateFiles(ctx)
		s.After = session.State(ctx)
		Prove(s.After.Phase == history.Phase(to), s.reopen.Key(), "after reopening %s the session is at %s", to, s.After.Phase)
		Prove(s.After.Ledger.Reopenings > s.Before.Ledger.Reopenings, ledgerKey, "after a reopen the ledger reads as having no new reopening")
		Prove(len(s.sweep.Points) > 0, "stack.state", "the tracer saw the reopen write nothing under the state folders or to Postgres")
	})
	return s
}

func (s *reopenScene) rewind(ctx context.Context) {
	s.start.Restore(ctx)
	now := s.session.Stored(ctx)
	Prove(slices.Equal(now.Ledger.Entries, s.Before.Ledger.Entries) && maps.Equal(now.Artifacts, s.Before.Artifacts), "stack.state",
		"restoring the state folders and the database did not bring the session back; it is stored elsewhere too")
}

// load loads the session twice after a kill, given what the kill left, and adds the point to the report's sweep.
func (s *reopenScene) load(ctx context.Context, point string, raw history.State) (recovery history.Recovery, judged bool) {
	result := evidence.CrashPoint{Before: point, Outcome: "does not load", Window: s.Halfway(raw)}
	defer func() { s.app.Trail.Crash(result) }()
	torn, load := s.torn(ctx, point), s.session.Op(op.LoadSession)
	first := load.Try(ctx)
	if !first.OK && len(torn) > 0 && raw.Ledger.Extends(s.Before.Ledger) && len(raw.Changed(s.Before, s.Earlier)) == 0 {
		// The audit's own fix leaves this open, so it is for the hardening check to report.
		result.Outcome = "an unrelated file is torn"
		s.app.Trail.Note("the session does not load after %s is torn; see 5.1/no-torn-files", history.Few(torn))
		return recovery, false
	}
	Then("the session loads", func() { Expect(first).To(thoth.BeServed(), Observed("it does not load: %s", first.Got)) })
	result.Outcome = "could not be judged"
	recovery = history.Recovery{Reopen: s.Reopen, Loaded: s.session.State(ctx)}
	load.Do(ctx)
	recovery.Reloaded = s.session.Stored(ctx)
	s.app.Trail.Saw("once loaded, the session is at %s with the artifacts %q; before the reopen it had %q", recovery.Loaded.Phase,
		slices.Sorted(maps.Keys(recovery.Loaded.Artifacts)), slices.Sorted(maps.Keys(s.Before.Artifacts)))
	if result.Outcome = history.ReopenIsAtomic.Violation(recovery); result.Outcome == "" {
		result.Outcome, result.Sound = fmt.Sprint("whole at ", recovery.Loaded.Phase), true
	}
	return recovery, true
}

func (s *reopenScene) expectWhole(ctx context.Context, point string) {
	if recovery, judged := s.load(ctx, point, s.session.Stored(ctx)); judged {
		Then("the session is whole", func() { Expect(recovery).To(history.Uphold(history.ReopenIsAtomic)) })
	}
}

// torn lists the files that a kill before a write to them has left cut short. One that has only grown is a log.
func (s *reopenScene) torn(ctx context.Context, point string) (names []string) {
	written, isWrite := strings.CutPrefix(point, "write ")
	for name, content := range s.app.StateFiles(ctx) {
		before, after := s.oldFiles[name], s.newFiles[name]
		if isWrite && path.Base(written) == path.Base(name) && path.Ext(name) != ".lock" && !strings.HasPrefix(content, before) && len(content) < len(after) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
