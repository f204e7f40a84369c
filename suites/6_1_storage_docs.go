package suites

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/source"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

var storageDocs = Define(About{
	ID: "6.1", Severity: Medium, Title: "The docs describe storage that no longer exists",
	Harm:   "The documents that people and coding agents read first say that there is no database and that settings sit in a JSON file. Anyone who trusts them backs up, migrates or debugs the wrong store.",
	Where:  "CLAUDE.md, PROJECT_STATE.md",
	Method: "A session and a setting with unique texts are stored, on each repository, and then looked for in the files and tables. With the truth known, the documents are read against the profile's patterns, a sentence, a list item or a table row at a time.",
	Blind:  "The second half is a text check, which knows claims by their wording. An obsolete claim in unusual words goes unseen. A description in unusual words, or a claim in a table or with a qualifier that the profile does not know, is inconclusive, with its lines quoted, until the profile has a pattern for it.",
	Fix:    "Say that session_storage selects Postgres and that files are used without it, and that settings go through tht, with the JSON file as a fallback.",
}, Needs{op.CreateSession, op.SaveSetting, Key("stack.state"), Key("docs")},

	Required("obsolete-claims-gone", "no document keeps an obsolete claim",
		func(ctx context.Context, app *thoth.App) {
			observeStorage(ctx, app)
			claims := app.Profile.Docs.Obsolete
			Prove(len(claims) > 0, "docs.obsolete", "the profile lists no obsolete claim")
			for _, document := range documents(app) {
				for _, name := range slices.Sorted(maps.Keys(claims)) {
					Row("docs.obsolete."+name, func() {
						found := document.stillClaims(claims[name])
						stated := slices.DeleteFunc(slices.Clone(found), source.Sentence.InDoubt)
						Then("the documents make no obsolete claim", func() { Expect(stated).To(BeEmpty(), Observed("%s", document.quote(stated))) })
						Prove(len(found) == 0, "docs.obsolete."+name,
							"this may or may not keep the claim; if it does not, add its words to unless: %s", document.quote(found))
					})
				}
			}
		}).OnEachStorage().TriedByDoctor(Trial{Name: "docs", After: []string{"create_session", "save_setting"}}),

	Required("both-paths-described", "one document describes both repositories",
		func(ctx context.Context, app *thoth.App) {
			observeStorage(ctx, app)
			claims := app.Profile.Docs.Describes
			Prove(len(claims) > 0, "docs.describes", "the profile lists nothing that the documents must describe")
			all := documents(app)
			var gaps, unread []string
			for _, document := range all {
				missing := slices.DeleteFunc(slices.Sorted(maps.Keys(claims)), func(name string) bool {
					return len(source.ClaimsInContext(document.text, claims[name].Pattern, claims[name].Unless)) > 0
				})
				if len(missing) > 0 {
					gaps = append(gaps, fmt.Sprintf("%s does not describe %q", document.name, missing))
					unread = append(unread, document.mightDescribe(app, missing)...)
				}
			}
			Prove(len(gaps) < len(all) || len(unread) == 0, "docs.describes",
				"no pattern knows these lines, which may describe the storage: %s", history.Few(unread))
			Then("one document describes every storage path", func() {
				Expect(len(gaps)).To(BeNumerically("<", len(all)), Observed("%s", history.Few(gaps)))
			})
		}).OnEachStorage(),
)

// observeStorage proves that the target stores things as the audit says that it does.
func observeStorage(ctx context.Context, app *thoth.App) {
	Given("sessions and settings land in the "+app.Storage+" repository", func() {
		setting := thoth.Marker("setting")
		session := app.Find(ctx, app.NewSession(ctx).Question)
		app.Op(op.SaveSetting).With("text", setting).Do(ctx)
		saved := app.Find(ctx, setting)
		app.Trail.Saw("the session is stored in %q", slices.Concat(session.Tables, session.Files))
		app.Trail.Note("on %s storage a session lands in %q and a setting in %q", app.Storage,
			slices.Concat(session.Tables, session.Files), slices.Concat(saved.Tables, saved.Files))
		Prove(len(session.Files)+len(session.Tables) > 0, "stack.state", "a new session's question is in no state folder and no table")
		Prove((len(session.Tables) > 0) == (app.Storage == "postgres"), "stack.storage."+app.Storage,
			"on %s storage a new session is in the tables %q and the files %q", app.Storage, session.Tables, session.Files)
		Prove(len(saved.Files)+len(saved.Tables) > 0, app.Op(op.SaveSetting).Key(), "the saved setting is in no state folder and no table")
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

func (d document) stillClaims(claim profile.Claim) []source.Sentence {
	return source.StillClaims(d.text, claim.Pattern, claim.Unless)
}

func (d document) quote(sentences []source.Sentence) string {
	var quotes []string
	for _, sentence := range sentences {
		quotes = append(quotes, fmt.Sprintf("%s:%d says %q", d.name, sentence.Line, sentence.Text))
	}
	return history.Few(quotes)
}

// topics match any talk of a repository, by a word in the name of the claim about it.
var topics = map[string]string{
	"postgres": `postgres|\bpg\b|database|session_storage`,
	"file":     `file ?system|\bfiles\b|\bdisk|\bdisco\b|folder|cartell|director|\blocal|sessions/`,
}

// mightDescribe quotes the lines that touch on each of the missing claims. It returns none if one of them is never
// touched on, or if the document still makes an obsolete claim.
func (d document) mightDescribe(app *thoth.App, missing []string) (quotes []string) {
	for _, claim := range app.Profile.Docs.Obsolete {
		if len(d.stillClaims(claim)) > 0 {
			return nil
		}
	}
	for _, name := range missing {
		word, _, _ := strings.Cut(name, "-")
		lines := source.Claims(d.text, cmp.Or(topics[word], regexp.QuoteMeta(word)), "")
		if len(lines) == 0 {
			return nil
		}
		quotes = append(quotes, d.quote(lines))
	}
	return quotes
}
