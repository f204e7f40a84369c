package source

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestClaimsSeeThroughWrappingAndEmphasis(t *testing.T) {
	const document = "\ufeff# Storage\r\nThe backend has **no\r\ndatabase** (e.g. no SQL). It had no database, but no longer.\r\n- No\r\n- database here\r\n"
	want := []Sentence{{Line: 2, Text: "The backend has **no database** (e.g. no SQL)."}}
	if got := Claims(document, "no database", "no longer"); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestBasePatternsTellOldClaimsFromCorrectOnes(t *testing.T) {
	p := baseProfile(t)
	claims := maps.Clone(p.Docs.Obsolete)
	maps.Copy(claims, p.Docs.Describes)
	for sentence, want := range map[string]string{
		"- **backend**: Fastify, no database.":                                  "no-database",
		"Settings are kept in `backend/data/settings.json`.":                    "settings-in-a-file",
		"Settings go through tht, with the JSON file as a fallback.":            "",
		"Without it no database is needed, and a session is a folder on disk.":  "file-sessions",
		"With `session_storage` set, sessions are rows in PostgreSQL.":          "postgres-sessions",
		"Sessions go to Postgres on a server, and to the filesystem elsewhere.": "file-sessions postgres-sessions",
		"ThothII is database-free in every mode.":                               "no-database",
		"It doesn't need a database.":                                           "no-database",
		"Settings live only in a JSON file.":                                    "settings-in-a-file",
		"Settings are read from settings.json only while tht is down.":          "",
		"Earlier, there was no database.":                                       "",
		"On a laptop a session is kept under `harness/data/`.":                  "file-sessions",
		"The warehouse is Postgres.":                                            "",
	} {
		made := slices.DeleteFunc(slices.Sorted(maps.Keys(claims)), func(name string) bool {
			return len(StillClaims(sentence, claims[name].Pattern, claims[name].Unless)) == 0
		})
		if got := strings.Join(made, " "); got != want {
			t.Errorf("%q claims %q, want %q", sentence, got, want)
		}
	}
}

func TestATableRowIsReadWithItsHeader(t *testing.T) {
	const document = "## Sessions\n\n| Mode | Store | Fallback |\n| --- | --- | --- |\n| server | Postgres | |\n| settings | tht. | settings.json |\n"
	if found := Claims(document, "session.*postgres", ""); len(found) != 0 {
		t.Errorf("without its context the row makes no such claim, but got %v", found)
	}
	if found := ClaimsInContext(document, "session.*postgres", ""); len(found) != 1 || found[0].Line != 5 {
		t.Errorf("got %v, want line 5", found)
	}
	if found := Claims(document, `settings.*settings\.json`, "fallback"); len(found) != 0 {
		t.Errorf("the header excuses the row, but got %v", found)
	}
}

func TestClaimsAreReadInAnyMarkdown(t *testing.T) {
	for document, want := range map[string][]Sentence{
		"> It has no\n> database.\n":                                   {{1, "> It has no database.", false}},
		"- It has no database.\n":                                      {{1, "- It has no database.", false}},
		"```sh\n# no database\n```\n\n#\n\n-\n\n<p>no database</p>\n":  {{2, "# no database", false}, {9, "<p>no database</p>", false}},
		"History\n---\n\n```sh\n# start\n```\n\n- Old. No database.\n": nil,
		"Store | History\n--- | ---\nno database | yes\n":              nil,
		"Store | Now\n--- | ---\nfiles | no\ndatabase | no database\n": {{4, "database | no database", true}},
	} {
		if got := Claims(document, "no database", "history"); !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", document, got, want)
		}
	}
}

func TestOnlyARealRowOrAQualifierLeavesADoubt(t *testing.T) {
	for document, want := range map[string]bool{
		"Part | Store\n--- | ---\nBackend | no database":         true,
		"The stack is Fastify | React, with no database.":        false,
		"| The backend has no database.":                         false,
		"The backend has no database while it runs on a laptop.": true,
	} {
		if found := StillClaims(document, "no database", ""); len(found) != 1 || found[0].InDoubt() != want {
			t.Errorf("%q gave %+v", document, found)
		}
	}
}
