package suites

import (
	"context"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// stored is a session's ledger and artifacts, read raw.
type stored struct {
	ledger    thoth.Ledger
	artifacts map[string]string
}

// reopenScene is a session about to be reopened, for 5.1. Which phase an artifact belongs to is learnt
// by watching when it appears.
type reopenScene struct {
	app      *thoth.App
	session  *thoth.Session
	from, to thoth.Phase
	// earlier, own and later name the artifacts of the phases before, at and after the reopened one.
	earlier, own, later []string
	// old and reopened are the session before and after an undisturbed reopen, and so are the two sets of files.
	old, reopened      stored
	oldFiles, newFiles map[string]string
	start              thoth.Checkpoint
	sweep              thoth.Sweep
}

func beforeReopen(ctx context.Context, app *thoth.App) *reopenScene {
	s := &reopenScene{app: app, session: app.NewSession(ctx), from: thoth.ParsePhase(app.Profile.Reopen.From), to: thoth.ParsePhase(app.Profile.Reopen.To)}
	Given(fmt.Sprintf("a session at %s has artifacts from phases after %s", s.from, s.to), func() {
		s.session.Reach(ctx, s.to)
		entering := s.session.Artifacts(ctx)
		s.session.Reach(ctx, s.to+1)
		leaving := s.session.Artifacts(ctx)
		s.session.Reach(ctx, s.from)
		s.session.Do(ctx, "load_session", nil)
		s.old, s.oldFiles, s.start = s.read(ctx), app.StateFiles(ctx), app.Checkpoint(ctx)
		for _, name := range slices.Sorted(maps.Keys(s.old.artifacts)) {
			content, wasThere := entering[name]
			switch _, byItsEnd := leaving[name]; {
			case wasThere && content == s.old.artifacts[name]:
				s.earlier = append(s.earlier, name)
			case byItsEnd:
				s.own = append(s.own, name)
			default:
				s.later = append(s.later, name)
			}
		}
		Prove(len(s.later) > 0, app.Key("artifacts"), "completing the phases after %s left no artifact that this binding reads", s.to)
		Prove(len(s.old.ledger.Entries) > 0, app.Key("ledger"), "the ledger reads as empty at %s", s.from)
	})
	Given("a dry run under the tracer lists the reopen's writes", func() {
		s.sweep = s.session.DryRun(ctx, "reopen", thoth.In(s.to))
		s.reopened, s.newFiles = s.read(ctx), app.StateFiles(ctx)
		phase := s.session.Phase(ctx)
		Prove(phase == s.to, app.Key("reopen"), "after reopening %s the session is at %s", s.to, phase)
		Prove(s.reopened.ledger.Reopenings > s.old.ledger.Reopenings, app.Key("ledger"), "after a reopen the ledger reads as having no new reopening")
		Prove(len(s.sweep.Points) > 0, "stack.state", "the tracer saw the reopen write nothing under the state folders or to Postgres")
	})
	return s
}

func (s *reopenScene) read(ctx context.Context) stored {
	return stored{s.session.Ledger(ctx), s.session.Artifacts(ctx)}
}

func (s *reopenScene) restart(ctx context.Context) {
	s.start.Restore(ctx)
	Prove(reflect.DeepEqual(s.read(ctx), s.old), "stack.state", "restoring the state folders and the database did not bring the session back; it is stored elsewhere too")
}

// crash kills a reopen before one of its writes, and reads what that left before anything can repair it.
func (s *reopenScene) crash(ctx context.Context, index int) stored {
	When("the reopen gets SIGKILL", func() {
		s.restart(ctx)
		s.sweep.KillBefore(ctx, index)
	})
	return s.read(ctx)
}

// inWindow reports whether the reopening is recorded and the teardown not finished.
func (s *reopenScene) inWindow(raw stored) bool {
	return raw.ledger.Reopenings > s.old.ledger.Reopenings && len(present(s.later, raw)) > 0
}

// torn lists the files that a kill before a write to them has left cut short.
func (s *reopenScene) torn(ctx context.Context, point string) (names []string) {
	for name, content := range s.app.StateFiles(ctx) {
		before, after := s.oldFiles[name], s.newFiles[name]
		beingWritten := strings.HasPrefix(point, "write ") && path.Base(strings.TrimPrefix(point, "write ")) == path.Base(name)
		if beingWritten && before != "" && content != before && len(content) < len(after) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func present(names []string, in stored) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, there := in.artifacts[name]
		return !there
	})
}

func changed(names []string, before, after stored) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		content, there := after.artifacts[name]
		return there && content == before.artifacts[name]
	})
}
