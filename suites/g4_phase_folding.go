package suites

import (
	"context"
	"fmt"
	"math/rand/v2"

	. "github.com/onsi/gomega"

	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

var _ = Finding(About{
	ID: "G4", Severity: Medium, Title: "Guard: the ledger folds to the right phase",
	Harm:   "The audit found this sound. A session's phase is worked out from its ledger, so a slip there puts sessions in the wrong phase, or rewrites their history.",
	Where:  "harness/tht/cli/phase_cmd.py, harness/tht/session",
	Method: "A seeded random run of approvals and reopens goes through tht. After each step the phase must be the one that simple counting predicts, and the raw ledger must have grown at its end only.",
	Blind:  "Ledger entries other than approvals and reopens, and the end of the workflow.",
	Fix:    "Fold the entries in order, and only ever append.",
}, toReachAPhase+"reopen ledger stack.state",

	Required("ledger-folds-like-model", "random approvals and reopens fold to the predicted phase, and the ledger only grows",
		func(ctx context.Context, app *thoth.App) {
			Given("a session can be taken forward and reopened", func() {
				control := app.NewSession(ctx)
				control.Reach(ctx, schemaLinking)
				Prove(len(control.Ledger(ctx).Entries) > 0, app.Key("ledger"), "the ledger reads as empty after three approvals")
				start, sent := app.Checkpoint(ctx), control.Do(ctx, "reopen", thoth.In(memory)).Sent
				start.Restore(ctx)
				Prove(control.Do(ctx, "reopen", thoth.In(memory+1)).Sent != sent, app.Key("reopen"), "the step uses neither {{phase}} nor {{phase_number}}")
			})
			random, session := rand.New(rand.NewPCG(uint64(app.Seed), 0)), app.NewSession(ctx)
			phase, ledger := thoth.FirstPhase, session.Ledger(ctx)
			for step := range 24 {
				operation, in, next := "complete_phase", phase, phase+1
				// Every run reopens at its sixth step, whatever else the seed draws.
				if phase > thoth.FirstPhase && (phase == thoth.LastPhase || step == 5 || random.IntN(4) == 0) {
					next = thoth.FirstPhase + thoth.Phase(random.IntN(int(phase)-1))
					operation, in = "reopen", next
				}
				When(fmt.Sprintf("at %s: %s %s", phase, operation, in), func() { session.Do(ctx, operation, thoth.In(in)) })
				before := ledger
				phase, ledger = session.Phase(ctx), session.Ledger(ctx)
				Then("the phase is the predicted one, and the ledger has only grown", func() {
					Expect(phase).To(Equal(next), Observed("after %s %s the session is at %s, not %s", operation, in, phase, next))
					Expect(ledger.Extends(before) && len(ledger.Entries) > len(before.Entries)).To(BeTrue(),
						Observed("%s %s did not append to the ledger: it had %d entries, and has %d", operation, in, len(before.Entries), len(ledger.Entries)))
				})
			}
		}).OnEachStorage(),
)
