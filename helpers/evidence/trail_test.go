package evidence

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestClipNeverShowsHalfASecret(t *testing.T) {
	const secret = "correct-horse-battery"
	if got := NewTrail([]string{secret}).Clip(strings.Repeat("x", maxText-10) + secret); strings.Contains(got, "correct") {
		t.Errorf("got %q", got)
	}
}

func TestLongTimelineKeepsWhatLedToTheFailure(t *testing.T) {
	trail, start := NewTrail(nil), time.Now().Add(-time.Hour)
	for i := range 2000 {
		lane := map[bool]Lane{true: Fault, false: Client}[i == 1000]
		trail.Add(start.Add(time.Duration(i)), lane, fmt.Sprint(i))
	}
	trail.Failed()
	found := trail.Evidence()
	var key []string
	for _, entry := range found.Timeline {
		if entry.Key {
			key = append(key, entry.Text)
		}
	}
	if want := []string{"1000", "1997", "1998", "1999"}; !slices.Equal(key, want) {
		t.Errorf("key entries are %v, want %v", key, want)
	}
	if len(found.Timeline) != maxEntries+leadUp+1 {
		t.Errorf("kept %d entries", len(found.Timeline))
	}
}

func TestATalkativeTargetCostsNoMemory(t *testing.T) {
	const entries = 20_000
	trail, start := NewTrail(nil), time.Now().Add(-time.Hour)
	for i := range entries {
		trail.Add(start.Add(time.Duration(i)), Client, fmt.Sprint("before ", i))
	}
	trail.Failed()
	for range entries {
		trail.Add(start.Add(2*time.Hour), Client, "after")
	}
	if held := len(trail.found.Timeline); held > 2*(maxEntries+maxRecent) {
		t.Errorf("it holds %d entries", held)
	}
	found := trail.Evidence()
	if last := found.Timeline[len(found.Timeline)-1]; last.Text != "before 19999" || !last.Key {
		t.Errorf("the timeline ends with %+v", last)
	}
}

func TestStableTextIsTheSameInEveryRun(t *testing.T) {
	trail := NewTrail(nil)
	trail.Alias("s-abc123", "<session>")
	trail.Alias("1", "<session>")
	got := trail.Stable("POST /s-abc123 shop" + Nonce() + " 4b909ab1-7f61-417f-9cbb-02f938f9b639 exit 1")
	if want := "POST /<session> shop<random> <random> exit 1"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
