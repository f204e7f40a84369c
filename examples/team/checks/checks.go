// Package checks holds one team's own findings.
package checks

import (
	"context"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/op"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// Acme returns the team's findings, whose ids start with "acme.".
func Acme() Suite { return NewSuite("acme", straySession) }

var straySession = Define(About{
	ID: "1", Severity: Medium, Title: "A mistyped workspace leaves a stray session",
	Harm:   "The user's question is stored in the default workspace, where other people can read it.",
	Where:  "backend/src/routes/sessions.ts",
	Method: "A session is started in a workspace that does not exist, and its question is looked for in every file and table.",
	Blind:  "Copies of the question in a log.",
	Fix:    "Resolve the workspace before anything is stored.",
}, Needs{op.StartSession, Key("workspaces.named"), Key("stack.state")},

	Required("nothing-is-stored", "a start in a missing workspace stores nothing",
		func(ctx context.Context, app *thoth.App) {
			start := func(workspace string) (storedIn []string) {
				question := thoth.Marker("question")
				app.Op(op.StartSession).With("question", question).With("workspace", workspace).Try(ctx)
				places := app.Find(ctx, question)
				return append(places.Files, places.Tables...)
			}
			Given("a start in a real workspace stores its question", func() {
				Prove(len(start(app.Profile.Workspaces.Named)) > 0, app.Op(op.StartSession).Key(), "the question is in no state folder and no table")
			})
			var storedIn []string
			When("a session is started in a workspace that does not exist", func() { storedIn = start(thoth.Marker("missing")) })
			Then("its question is stored nowhere", func() { Expect(storedIn).To(BeEmpty(), Observed("it is in %q", storedIn)) })
		}).OnEachStorage(),
)
