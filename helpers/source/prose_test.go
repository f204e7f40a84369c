package source

import (
	"slices"
	"testing"
)

func TestClaimsSeeThroughWrappingAndEmphasis(t *testing.T) {
	const document = "\ufeff# Storage\r\nThe backend has **no\r\ndatabase** (e.g. no SQL). It had no database, but no longer.\r\n- No\r\n- database here\r\n"
	want := []Sentence{{2, "The backend has **no database** (e.g. no SQL)."}}
	if got := Claims(document, "no database", "no longer"); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
