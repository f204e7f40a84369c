package suites

import (
	"context"
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

var _ = Finding(About{
	ID: "5.1", Severity: Medium, Title: "A crash during phase reopen loses artifacts",
	Harm:   "Reopen deletes the later phases' artifacts before it records the reopening. A crash in between leaves a session in its old phase without the artifacts that the phase needs.",
	Where:  "harness/tht/cli/phase_cmd.py",
	Method: "A dry run under ptrace lists the reopen's state-changing system calls. The reopen is then killed with SIGKILL before each of them, from the same state, and the session is loaded. It must be wholly in the old phase, or wholly reopened.",
	Blind:  "SIGKILL says nothing about fsync: a power cut can lose writes that this check sees as done. Writes through mmap or io_uring are not traced.",
	Fix:    "Append phase_reopened first and tear down after, and have each load finish an interrupted teardown. One transaction for both works too.",
}, toReachAPhase+"ledger artifacts reopen load_session stack.state",

	Required("crash-at-every-write", "a reopen killed before any write loads as the old phase or the reopened one",
		func(ctx context.Context, app *thoth.App) {
			scene := beforeReopen(ctx, app)
			sawOld, sawWindow := false, false
			for i, point := range scene.sweep.Points {
				Row("killed before "+point, func() {
					raw := scene.crash(ctx, i)
					sawOld = sawOld || raw.ledger.Reopenings == scene.old.ledger.Reopenings
					if scene.inWindow(raw) && !sawWindow {
						sawWindow = true
						app.Trail.Note("the kill before %s fell between the ledger append and teardown", point)
					}
					scene.expectSound(ctx, point, raw)
				})
			}
			Row("not killed", func() {
				scene.restart(ctx)
				scene.session.Do(ctx, "reopen", thoth.In(scene.to))
				scene.expectSound(ctx, "the end (not killed)", scene.read(ctx))
			})
			Prove(sawOld, "stack.state", "no kill came before the ledger append, so the tracer missed that write")
			if !sawWindow {
				app.Trail.Note("no kill fell between the ledger append and teardown")
			}
		}).OnEachStorage(),

	Hardening("crash-during-repair", "the load that repairs an interrupted reopen can itself be killed",
		func(ctx context.Context, app *thoth.App) {
			scene := beforeReopen(ctx, app)
			Given("a reopen was killed between its ledger append and teardown, if it has such a point", func() {
				for i := range scene.sweep.Points {
					if scene.inWindow(scene.crash(ctx, i)) {
						return
					}
				}
				app.Trail.Note("no kill leaves anything to repair")
				scene.restart(ctx)
				scene.session.Do(ctx, "reopen", thoth.In(scene.to))
			})
			halfway := app.Checkpoint(ctx)
			repair := scene.session.DryRun(ctx, "load_session", nil)
			Row("not killed", func() { scene.expectSound(ctx, "the end of the repair (not killed)", scene.read(ctx)) })
			for i, point := range repair.Points {
				Row("repair killed before "+point, func() {
					halfway.Restore(ctx)
					repair.KillBefore(ctx, i)
					scene.expectSound(ctx, point, scene.read(ctx))
				})
			}
		}).OnEachStorage(),

	Hardening("no-torn-files", "no kill leaves any file half written",
		func(ctx context.Context, app *thoth.App) {
			scene := beforeReopen(ctx, app)
			for i, point := range scene.sweep.Points {
				Row("killed before "+point, func() {
					scene.crash(ctx, i)
					Then("every file is whole", func() {
						Expect(scene.torn(ctx, point)).To(BeEmpty(), Observed("%s is torn", few(scene.torn(ctx, point))))
					})
				})
			}
		}).OnFiles(),
)

// expectSound loads the session after a crash, twice, and judges what it then is.
func (s *reopenScene) expectSound(ctx context.Context, point string, raw stored) {
	result := evidence.CrashPoint{Before: point, Outcome: "could not be judged", Window: s.inWindow(raw)}
	defer func() { s.app.Trail.Crash(result) }()
	torn := s.torn(ctx, point)
	load := s.session.Try(ctx, "load_session", nil)
	if !load.OK && len(torn) > 0 && raw.ledger.Extends(s.old.ledger) && len(changed(s.earlier, s.old, raw)) == 0 {
		// The audit's own fix leaves this open, so it is for the hardening check to report.
		result.Outcome = "an unrelated file is torn"
		s.app.Trail.Note("the session does not load after %s is torn; see 5.1/no-torn-files", few(torn))
		return
	}
	Then("the session loads as the old phase with all its artifacts, or as reopened with none of the later ones", func() {
		result.Outcome = "does not load"
		Expect(load.OK).To(BeTrue(), Observed("it does not load: %s", load.Got))
		loaded, phase := s.read(ctx), s.session.Phase(ctx)
		result.Outcome = s.flaw(loaded, phase)
		Expect(result.Outcome).To(BeEmpty(), Observed("%s", result.Outcome))

		result.Outcome = "a second load changes it"
		s.session.Do(ctx, "load_session", nil)
		Expect(s.read(ctx)).To(Equal(loaded), Observed("a second load changed the ledger or the artifacts"))
		result.Outcome, result.Sound = fmt.Sprint("whole at ", phase), true
	})
}

// flaw says what is wrong with a loaded session, or nothing.
func (s *reopenScene) flaw(now stored, phase thoth.Phase) string {
	reopenings := now.ledger.Reopenings - s.old.ledger.Reopenings
	switch lost := changed(s.earlier, s.old, now); {
	case !now.ledger.Extends(s.old.ledger):
		return "the ledger has lost entries"
	case len(lost) > 0:
		return fmt.Sprintf("earlier artifacts are gone or changed: %s", few(lost))
	case phase == s.from && reopenings == 0:
		if lost = changed(slices.Concat(s.own, s.later), s.old, now); len(lost) > 0 {
			return fmt.Sprintf("still at %s, but its artifacts are gone: %s", phase, few(lost))
		}
	case phase != s.to || reopenings != 1:
		return fmt.Sprintf("at %s with %d phase_reopened entries", phase, reopenings)
	case len(present(s.later, now)) > 0:
		return fmt.Sprintf("reopened at %s, but later artifacts remain: %s", phase, few(present(s.later, now)))
	default:
		// A reopen may drop the reopened phase's own artifacts. A repair may not drop those that it keeps.
		if kept := present(s.own, s.reopened); len(present(kept, now)) < len(kept) {
			return fmt.Sprintf("the load deleted artifacts of %s that the reopen keeps: %s", phase, strings.Join(kept, ", "))
		}
	}
	return ""
}
