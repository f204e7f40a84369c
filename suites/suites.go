// Package suites holds the audit's specs, a file for each finding. They use only what a team's own specs can.
package suites

import (
	"context"
	"encoding/json"
	"regexp"
	"time"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/helpers/vary"
)

// Audit returns the audit's 18 findings, and four guards on what it found sound.
func Audit() Suite {
	return NewSuite("",
		toolsThrow,
		phaseLabels, forcedAdvance,
		staleCursor, transportState,
		rejectedConfigure, noTimeout, missingWorkspace, resumeFinished, ollamaEnsure, staleResponse,
		reopenCrash, halfWrittenReview, bashWrites,
		storageDocs, lintErrors, replayDrift, silentFailSession,
		onePi, cliContract, toolPrivacy, phaseFolding,
	).WhenFixed(fixed)
}

// What a finding needs of the profile, by the scenes that it sets.
var (
	toReachAPhase = Needs{op.CreateSession, op.CurrentPhase, op.CompletePhase}
	toRunAnAgent  = Needs{op.CreateSession, op.StartRuntime, op.StartSession, op.Prompt, Key("stack.shims.pi")}
	toStream      = Needs{toRunAnAgent, op.Events}
	toAnswer      = Needs{toStream, op.Answer, Key("events.gate"), Key("events.gate_id")}
	toReview      = Needs{toReachAPhase, toAnswer, op.Ledger, op.Artifacts, Key("stack.state")}
	thtShim       = Key("stack.shims.tht")
)

// The phases that the audit names.
const (
	memory        thoth.Phase = 2
	schemaLinking thoth.Phase = 4
	cte           thoth.Phase = 6
	finalSQL      thoth.Phase = 7
)

var digits = regexp.MustCompile(`\d+`)

func isJSON(text string) bool { return json.Valid([]byte(text)) }

// upholds is the body of a Then that judges the history by the rules. Each must have been exercised.
func upholds(ctx context.Context, app *thoth.App, rules ...history.Rule) func() {
	return func() {
		for _, rule := range rules {
			Expect(app.History(ctx)).To(history.Uphold(rule))
		}
	}
}

// timed runs a control and tells how long it took.
func timed(control func()) time.Duration {
	began := time.Now()
	control()
	return time.Since(began)
}

// expectBackendAlive keeps a crash from passing for a refusal.
func expectBackendAlive(ctx context.Context, app *thoth.App) {
	Then("the backend keeps serving", func() {
		Expect(app.BackendRuns(ctx)).To(BeTrue(), Observed("it has exited"))
	})
}

// expectNeighbourSpared guards against a fix that goes too far.
func expectNeighbourSpared(ctx context.Context, s *vary.Scene) {
	if s.Neighbour != nil {
		lives := s.NeighbourLives(ctx)
		Then("another session keeps its Pi", func() { Expect(lives).To(BeTrue(), Observed("that one's Pi was ended too")) })
	}
}
