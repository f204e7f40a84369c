package suites

import (
	"cmp"
	"context"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/helpers/vary"
)

var reopenCrash = Define(About{
	ID: "5.1", Severity: Medium, Title: "A crash during phase reopen loses artifacts",
	Harm:   "Reopen deletes the later phases' artifacts before it records the reopening. A crash in between leaves a session in its old phase without the artifacts that the phase needs.",
	Where:  "harness/tht/cli/phase_cmd.py",
	Method: "A dry run under ptrace lists the reopen's state-changing system calls. The reopen is then killed with SIGKILL before each of them, from the same state, and the session is loaded. It must be wholly in the old phase, or wholly reopened. Both the profile's reopen and a session's second one, from F8 to F1, are tried.",
	Blind:  "SIGKILL says nothing about fsync: a power cut can lose writes that this check sees as done. Writes through mmap or io_uring are not traced. Logs, locks and files that change in every phase are taken for no phase's artifacts.",
	Fix:    "Append phase_reopened first and tear down after, and have each load finish an interrupted teardown. One transaction for both works too.",
}, Needs{toReachAPhase, op.Ledger, op.Artifacts, op.Reopen, op.LoadSession, Key("stack.state")},

	Required("crash-at-every-write", "a reopen killed before any write loads as the old phase or the reopened one",
		Story(func(ctx context.Context, s *vary.Scene) {
			scene := beforeReopen(ctx, s)
			for i, point := range scene.sweep.Points {
				Row("killed before "+point, func() {
					scene.rewind(ctx)
					When("the reopen gets SIGKILL", func() { scene.sweep.KillBefore(ctx, i) })
					scene.expectWhole(ctx, point)
				})
			}
			Row("the sweep of kills", func() {
				Prove(scene.sawOld, "stack.state", "no kill came before the ledger append, so the tracer missed that write")
			})
			Row("not killed", func() {
				scene.rewind(ctx)
				scene.reopen.Do(ctx)
				scene.expectWhole(ctx, "the end (not killed)")
			})
			s.Trail.Note("%s fell between the ledger append and teardown", cmp.Or(scene.window, "no kill"))
		})).Under(vary.Axis{vary.Stored, vary.Reopened}).OnEachStorage().
		TriedByDoctor(Trial{Name: "tracing", After: []string{"reopen", "ledger", "artifacts", "load_session"}, Rows: []string{"not killed"},
			Shows: "ptrace works, and it saw a reopen's writes"}),

	Hardening("crash-during-repair", "the load that repairs an interrupted reopen can itself be killed",
		Story(func(ctx context.Context, s *vary.Scene) {
			scene := beforeReopen(ctx, s)
			Given("a reopen was killed between its ledger append and teardown", func() { scene.stopHalfway(ctx) })
			halfway := s.Checkpoint(ctx)
			repair := scene.session.Op(op.LoadSession).DryRun(ctx)
			Row("not killed", func() { scene.expectWhole(ctx, "the end of the repair (not killed)") })
			for i, point := range repair.Points {
				Row("repair killed before "+point, func() {
					halfway.Restore(ctx)
					When("the load gets SIGKILL", func() { repair.KillBefore(ctx, i) })
					scene.expectWhole(ctx, point)
				})
			}
		})).OnEachStorage(),

	Hardening("no-torn-files", "no kill leaves any file half written",
		Story(func(ctx context.Context, s *vary.Scene) {
			scene := beforeReopen(ctx, s)
			for i, point := range scene.sweep.Points {
				Row("killed before "+point, func() {
					scene.rewind(ctx)
					When("the reopen gets SIGKILL", func() { scene.sweep.KillBefore(ctx, i) })
					torn := scene.torn(ctx, point)
					Then("every file is whole", func() { Expect(torn).To(BeEmpty(), Observed("%s is torn", history.Few(torn))) })
				})
			}
		})).OnFiles(),
)

func (s *reopenScene) expectWhole(ctx context.Context, point string) {
	load := s.load(ctx, point)
	Then("the session loads", func() { Expect(load).To(thoth.BeServed()) })
	Then("the session is whole", upholds(ctx, s.app, history.ReopenIsAtomic))
}
