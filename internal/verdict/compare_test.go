package verdict

import "testing"

func TestCompare(t *testing.T) {
	const same = "row two: 500\nrow one: 200"
	for _, c := range []struct {
		before   Status
		was, now string
		want     ChangeKind
	}{
		{Pass, "", "pass", ""},
		{Pass, "", "fail", NewlyBroken},
		{Fail, same, "pass", NewlyFixed},
		{Waived, same, "pass", NewlyFixed},
		{Fail, same, "fail", ""},
		{Fail, "row one: 200", "fail", FailingDifferently},
		{Fail, same, "skipped", NoLongerRun},
		{Pass, "", "?", NoLongerRun},
		{Pass, "", "", ""}, // It is in another shard.
		{Pass, "", "inconclusive", OtherChange},
		{Inconclusive, "", "fail", OtherChange},
		{Inconclusive, "", "pass", OtherChange},
		{Skipped, "", "pass", ""},
	} {
		var got ChangeKind
		for _, change := range Compare([]Earlier{{Check: "1/a", Status: c.before, Observed: c.was}}, Judge(scene(given{"1/a": c.now})).Findings) {
			got += change.Kind
		}
		if got != c.want {
			t.Errorf("%s to %q is %q, want %q", c.before, c.now, got, c.want)
		}
	}
}

func TestACheckLeftOutOrRemovedIsNoLongerRun(t *testing.T) {
	changes := Compare([]Earlier{{Check: "1/b", Status: Pass}, {Check: "9/gone", Status: Fail}}, Judge(scene(given{"1/a": "pass"})).Findings)
	if len(changes) != 2 || changes[0].Kind != NoLongerRun || changes[1].Kind != NoLongerRun {
		t.Errorf("got %+v", changes)
	}
}
