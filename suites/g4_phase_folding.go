package suites

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

var phaseFolding = Define(About{
	ID: "G4", Severity: Medium, Title: "Guard: the ledger folds to the right phase",
	Harm:   "The audit found this sound. A session's phase is worked out from its ledger, so a slip there puts sessions in the wrong phase, or rewrites their history.",
	Where:  "harness/tht/cli/phase_cmd.py, harness/tht/session",
	Method: "A seeded random run of approvals and reopens goes through tht. After each step the phase must be the one that simple counting predicts, and the raw ledger must have grown at its end only.",
	Blind:  "Ledger entries other than approvals and reopens, and the end of the workflow.",
	Fix:    "Fold the entries in order, and only ever append.",
}, Needs{toReachAPhase, op.Reopen, op.Ledger, Key("stack.state")},

	Required("ledger-folds-like-model", "random approvals and reopens fold to the predicted phase, and the ledger only grows",
		func(ctx context.Context, app *thoth.App) {
			Given("a session can be taken forward and reopened", func() {
				control := app.NewSession(ctx)
				control.Reach(ctx, schemaLinking)
				Prove(len(control.Ledger(ctx).Entries) > 0, app.Op(op.Ledger).Key(), "the ledger reads as empty after three approvals")
				reopen, start := control.Op(op.Reopen), app.Checkpoint(ctx)
				sent := reopen.In(memory).Do(ctx).Sent
				start.Restore(ctx)
				Prove(reopen.In(memory+1).Do(ctx).Sent != sent, reopen.Key(), "the step uses neither {{phase}} nor {{phase_number}}")
			})
			random, session := rand.New(rand.NewPCG(uint64(app.Seed), 0)), app.NewSession(ctx)
			read := func() history.State {
				return history.State{Phase: session.Phase(ctx), Ledger: session.Ledger(ctx)}
			}
			move := history.Move{After: read()}
			for step := range 24 {
				phase := move.After.Phase
				operation := session.Op(op.CompletePhase).In(phase)
				move = history.Move{Before: move.After}
				// Every run reopens at its sixth step, whatever else the seed draws.
				if phase > thoth.FirstPhase && (phase == thoth.LastPhase || step == 5 || random.IntN(4) == 0) {
					earlier := thoth.FirstPhase + thoth.Phase(random.IntN(int(phase)-1))
					move.Reopened, operation = earlier, session.Op(op.Reopen).In(earlier)
				}
				When(fmt.Sprintf("at %s: %s", phase, move), func() { operation.Do(ctx) })
				move.After = read()
				app.Record(move)
				Then("the ledger folds as the model does", upholds(ctx, app, history.PhaseFollowsMoves, history.LedgerOnlyGrows))
			}
		}).OnEachStorage(),
)
