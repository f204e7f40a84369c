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
		for _, change := range Compare([]Earlier{{"1/a", c.before, c.was}}, Judge(scene(given{"1/a": c.now})).Findings) {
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

func TestNormalizingKeepsWhatMatters(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"pid 412 lives after 1m2.5s", "pid 77 lives after 900ms", true},
		{"session 0b0e7d5c-12ab-4c1e-9a3f-0123456789ab on 127.0.0.1:40123", "session ffee7d5c-99ab-4c1e-8a3f-0123456789cd on 127.0.0.1:35001", true},
		{"at 2030-06-15T01:02:03.4Z", "at 2030-06-16T04:05:06Z", true},
		{"resume answered 200", "resume answered 500", false},
		{"5 events", "4 events", false},
	} {
		if (normalized(c.a) == normalized(c.b)) != c.same {
			t.Errorf("%q against %q: same should be %v", normalized(c.a), normalized(c.b), c.same)
		}
	}
}
