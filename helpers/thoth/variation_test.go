package thoth

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

func TestRejectingTheLastItem(t *testing.T) {
	for answer, want := range map[string]string{
		`["a","b"]`:                                         `["a"]`,
		`{"approved":["a","b"],"rejected":[]}`:              `{"approved":["a"],"rejected":["b"]}`,
		`{"t":[{"id":1,"keep":true},{"id":2,"keep":true}]}`: `{"t":[{"id":1,"keep":true},{"id":2,"keep":false}]}`,
		`{"items":{"a":true,"b":true}}`:                     `{"items":{"a":true,"b":false}}`,
		`{"approved":true}`:                                 "",
		`["a"]`:                                             "",
	} {
		got, rejected := rejectLast(jsonread.Loose(answer))
		if rejected != (want != "") || rejected && jsonread.JSON(got) != want {
			t.Errorf("%s became %s (%t), want %q", answer, jsonread.JSON(got), rejected, want)
		}
	}
}

func TestWideningCopiesTheInnermostItem(t *testing.T) {
	for value, want := range map[string]string{
		`{"columns":["a","b"],"none":[]}`: `{"columns":["a","b","b_copy1","b_copy2"],"none":[]}`,
		`[{"columns":["b"],"name":"t"}]`:  `[{"columns":["b","b_copy1","b_copy2"],"name":"t"}]`,
		`[{"keep":true,"name":"b"}]`:      `[{"keep":true,"name":"b"},{"keep":true,"name":"b_copy1"},{"keep":true,"name":"b_copy2"}]`,
		`{"b":true}`:                      `{"b":true,"b_copy1":true,"b_copy2":true}`,
	} {
		NewWithT(t).Expect(jsonread.JSON(widened(jsonread.Loose(value), "b", 2))).To(MatchJSON(want))
	}
}

func TestUnsentParametersAreTheOutermostOnes(t *testing.T) {
	p := &profile.Profile{Recipes: map[string]profile.Operation{"other": {Step: profile.Step{Tool: "link", Args: map[string]any{"advance": true}}}}}
	parameters := []string{"advance", "joins", "joins[].on", "tables", "tables[].columns", "tables[].name"}
	NewWithT(t).Expect(unsentParameters(p, "link", jsonread.Loose(`{"tables":[{"name":"a"}]}`), parameters)).To(Equal([]string{"joins", "tables[].columns"}))
}
