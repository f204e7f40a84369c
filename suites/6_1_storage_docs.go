package suites

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/source"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

var _ = Finding(About{
	ID: "6.1", Severity: Medium, Title: "The docs describe storage that no longer exists",
	Harm:   "The documents that people and coding agents read first say that there is no database and that settings sit in a JSON file. Anyone who trusts them backs up, migrates or debugs the wrong store.",
	Where:  "CLAUDE.md, PROJECT_STATE.md",
	Method: "A session and a setting with unique texts are stored, on each repository, and then looked for in the files and tables. With the truth known, the documents are read sentence by sentence against the profile's patterns.",
	Blind:  "The second half is a text check. It knows claims by their wording, so an unusual phrase may need a pattern of its own in the profile.",
	Fix:    "Say that session_storage selects Postgres and that files are used without it, and that settings go through tht, with the JSON file as a fallback.",
}, "create_session save_setting stack.state docs.files docs.obsolete docs.describes",

	Required("obsolete-claims-gone", "no document keeps an obsolete claim",
		func(ctx context.Context, app *thoth.App) {
			observeStorage(ctx, app)
			claims := app.Profile.Docs.Obsolete
			Prove(len(claims) > 0, "docs.obsolete", "the profile lists no obsolete claim")
			for _, document := range documents(app) {
				for _, name := range slices.Sorted(maps.Keys(claims)) {
					Row("docs.obsolete."+name, func() {
						Then("the documents make no obsolete claim", func() {
							for _, found := range source.Claims(document.text, claims[name].Pattern, claims[name].Unless) {
								Expect(found).To(BeZero(), Observed("%s:%d says %q", document.name, found.Line, found.Text))
							}
						})
					})
				}
			}
		}).OnEachStorage(),

	Required("both-paths-described", "one document describes both repositories",
		func(ctx context.Context, app *thoth.App) {
			observeStorage(ctx, app)
			claims := app.Profile.Docs.Describes
			Prove(len(claims) > 0, "docs.describes", "the profile lists nothing that the documents must describe")
			all := documents(app)
			var gaps []string
			for _, document := range all {
				missing := slices.DeleteFunc(slices.Sorted(maps.Keys(claims)), func(name string) bool {
					return len(source.Claims(document.text, claims[name].Pattern, claims[name].Unless)) > 0
				})
				if len(missing) > 0 {
					gaps = append(gaps, fmt.Sprintf("%s does not describe %q", document.name, missing))
				}
			}
			Then("one document describes every storage path", func() {
				Expect(len(gaps)).To(BeNumerically("<", len(all)), Observed("%s", few(gaps)))
			})
		}).OnEachStorage(),
)

// observeStorage proves that the target stores things as the audit says that it does.
func observeStorage(ctx context.Context, app *thoth.App) {
	Given("sessions and settings land in the "+app.Storage+" repository", func() {
		setting := thoth.Marker("setting")
		session := app.Find(ctx, app.NewSession(ctx).Question)
		app.Do(ctx, "save_setting", thoth.With{"text": setting})
		saved := app.Find(ctx, setting)
		app.Trail.Note("on %s storage a session lands in %q and a setting in %q", app.Storage,
			slices.Concat(session.Tables, session.Files), slices.Concat(saved.Tables, saved.Files))
		Prove(len(session.Files)+len(session.Tables) > 0, "stack.state", "a new session's question is in no state folder and no table")
		Prove((len(session.Tables) > 0) == (app.Storage == "postgres"), "stack.storage."+app.Storage,
			"on %s storage a new session is in the tables %q and the files %q", app.Storage, session.Tables, session.Files)
		Prove(len(saved.Files)+len(saved.Tables) > 0, app.Key("save_setting"), "the saved setting is in no state folder and no table")
	})
}

type document struct{ name, text string }

func documents(app *thoth.App) (all []document) {
	Prove(len(app.Profile.Docs.Files) > 0, "docs.files", "the profile lists no document")
	for _, name := range app.Profile.Docs.Files {
		text, err := os.ReadFile(filepath.Join(app.Profile.Checkout, name))
		Prove(err == nil, "docs.files", "%v", err)
		all = append(all, document{name, string(text)})
	}
	return all
}
