package report

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

func shardsOf(count int) (shards []*Report) {
	for i := range count {
		shard := sample("text", catalog.Shard{Index: i + 1, Count: count})
		shard.Target.Image, shard.Seed = fmt.Sprint("sha256:built-on-machine-", i), int64(i)
		shards = append(shards, shard)
	}
	return shards
}

func TestMergedShardsEqualTheWholeRun(t *testing.T) {
	whole := sample("text", catalog.Shard{})
	for count := 1; count <= 9; count++ {
		shards := shardsOf(count)
		if count > 7 { // It has no checks, so it started nothing.
			shards[7].Target.Driver, shards[7].Target.PiVersion = "", ""
		}
		slices.Reverse(shards)
		merged, err := Merge(shards)
		if err != nil || !reflect.DeepEqual(merged.Judgement, whole.Judgement) || !merged.Complete || len(merged.ShardSeeds) != count {
			t.Errorf("%d shards gave %+v, %v", count, merged, err)
		}
	}
}

func TestAMergeAddsUpTheCost(t *testing.T) {
	shards := shardsOf(2)
	shards[0].Cost.PiStarts, shards[1].Cost.PiStarts = 2, 3
	if merged, err := Merge(shards); err != nil || merged.Cost.PiStarts != 5 {
		t.Errorf("got %+v, %v", merged, err)
	}
}

func TestAnInterruptedShardSpoilsTheMerge(t *testing.T) {
	shards := shardsOf(2)
	shards[1].Interrupted = true
	merged, err := Merge(shards)
	if err != nil || merged.Complete || !slices.ContainsFunc(merged.Causes, func(c verdict.Cause) bool { return c.Kind == verdict.Interrupted }) {
		t.Errorf("got %+v, %v", merged, err)
	}
}

func TestMergeRefuses(t *testing.T) {
	for want, spoil := range map[string]func(s []*Report){
		"1/3 is given twice": func(s []*Report) { s[1] = s[0] },
		"split the run":      func(s []*Report) { s[2].Shard.Count = 4 },
		"3/4 is missing": func(s []*Report) {
			s[0].Shard.Count, s[1].Shard.Count, s[2].Shard = 4, 4, catalog.Shard{Index: 4, Count: 4}
		},
		"of a whole run":      func(s []*Report) { s[0].Shard = catalog.Shard{} },
		"targets: name":       func(s []*Report) { s[1].Target.Name = "other" },
		"targets: commit":     func(s []*Report) { s[1].Target.Commit, s[1].Target.Image = "decaf", s[0].Target.Image },
		"targets: profile":    func(s []*Report) { s[1].Target.ProfileHash = "other" },
		"uncommitted edits":   func(s []*Report) { s[1].Target.Edits = "some" },
		"targets: Pi version": func(s []*Report) { s[0].Target.PiVersion, s[2].Target.PiVersion = "", "9" },
		"targets: image":      func(s []*Report) { s[0].Target.Commit, s[1].Target.Commit, s[2].Target.Commit = "", "", "" },
		"--strict":            func(s []*Report) { s[2].Policy.Strict = true },
		"--waivers":           func(s []*Report) { s[2].Policy.Waivers = nil },
		"--against":           func(s []*Report) { s[2].Against = nil },
		"the catalog":         func(s []*Report) { s[1].Findings = s[1].Findings[:1] },
		"the checks selected": func(s []*Report) { s[1].Findings[0].Checks[0].Selected = false },
		"is in 2 shards":      func(s []*Report) { s[1].Findings[0].Checks[0].Planned = 1 },
	} {
		shards := shardsOf(3)
		spoil(shards)
		_, err := Merge(shards)
		contains(t, fmt.Sprint(err), want)
	}
}
