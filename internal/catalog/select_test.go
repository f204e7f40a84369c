package catalog

import (
	"slices"
	"strings"
	"testing"
)

var selectable = []Finding{
	{ID: "3.1", Checks: []Check{{ID: "3.1/stale-cursor", Tier: Required}, {ID: "3.1/garbage-cursor", Tier: Hardening}}},
	{ID: "3.10", Checks: []Check{{ID: "3.10/other", Tier: Required}}},
	{ID: "G4", Checks: []Check{{ID: "G4/ledger-folds", Tier: Required}}},
}

func idsOf(checks []Check) (ids []string) {
	for _, check := range checks {
		ids = append(ids, check.ID)
	}
	return ids
}

func TestSelect(t *testing.T) {
	for _, c := range []struct {
		ids  string
		tier Tier
		want string
	}{
		{"", "", "3.1/stale-cursor 3.1/garbage-cursor 3.10/other G4/ledger-folds"},
		{"3.1", "", "3.1/stale-cursor 3.1/garbage-cursor"},
		{"G4 3.1/stale-cursor 3.1/stale-cursor", "", "3.1/stale-cursor G4/ledger-folds"},
		{"", Hardening, "3.1/garbage-cursor"},
		{"3.1/garbage-cursor 3.10", Required, "3.1/garbage-cursor 3.10/other"},
	} {
		checks, err := Select(selectable, strings.Fields(c.ids), c.tier)
		if got := strings.Join(idsOf(checks), " "); err != nil || got != c.want {
			t.Errorf("%q %q: got %q, %v", c.ids, c.tier, got, err)
		}
	}
}

func TestAnUnknownIDNamesTheNearest(t *testing.T) {
	for typed, want := range map[string]string{"3,1": "3.1", "g4": "G4", "garbage-cursor": "3.1/garbage-cursor", "3.1/stale": "3.1/stale-cursor"} {
		if _, err := Select(selectable, []string{typed}, ""); err == nil || !strings.HasSuffix(err.Error(), "the nearest is "+want) {
			t.Errorf("%q: got %v", typed, err)
		}
	}
}

func TestShardsHoldEachCheckOnce(t *testing.T) {
	all, _ := Select(selectable, nil, "")
	for count := 1; count <= len(all)+2; count++ {
		var dealt []string
		for index := 1; index <= count; index++ {
			dealt = append(dealt, idsOf(Shard{index, count}.Of(all))...)
		}
		if slices.Sort(dealt); !slices.Equal(dealt, slices.Sorted(slices.Values(idsOf(all)))) {
			t.Errorf("%d shards hold %q", count, dealt)
		}
	}
}

func TestParseShard(t *testing.T) {
	if shard, err := ParseShard("2/3"); err != nil || shard != (Shard{2, 3}) {
		t.Errorf("got %v, %v", shard, err)
	}
	for _, text := range []string{"", "1", "0/2", "3/2", "1/0", "-1/2", "a/b", "1/2/3"} {
		if _, err := ParseShard(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
