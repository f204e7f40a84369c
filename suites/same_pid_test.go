package suites

import (
	"fmt"
	"testing"

	"github.com/thothcheck/thothcheck/helpers/events"
	"github.com/thothcheck/thothcheck/helpers/history"
)

func TestACursorIsMovedOnlyWhenTheProcessIDAloneTellsBackendsApart(t *testing.T) {
	numbered := func(format string, first, last int) (all history.Events) {
		for seq := first; seq <= last; seq++ {
			all = append(all, events.Event{ID: fmt.Sprintf(format, seq)})
		}
		return all
	}
	for name, c := range map[string]struct {
		seen, published history.Events
		want            string
	}{
		"the pid":                     {numbered("43:%d", 1, 4), numbered("90:%d", 1, 5), "90:4"},
		"the pid and a count":         {numbered("p43-1:%d", 1, 4), numbered("p90-1:%d", 1, 5), "p90-1:4"},
		"the pid in base 36":          {numbered("17.%d", 1, 4), numbered("2i.%d", 1, 5), "2i.4"},
		"a sequence equal to the pid": {numbered("43:%d", 1, 43), numbered("90:%d", 1, 44), "90:43"},
		"the pid and a clock":         {numbered("43-1001:%d", 1, 4), numbered("90-1007:%d", 1, 5), ""},
		"a clock that ends like it":   {numbered("1043:%d", 1, 4), numbered("1090:%d", 1, 5), ""},
		"a counter that lasts":        {numbered("%d", 40, 43), numbered("%d", 44, 95), ""},
	} {
		if got := cursorUnderSamePID(c.seen, c.published, []int{12, 43}, []int{77, 90}); got != c.want {
			t.Errorf("%s: the cursor is %q, want %q", name, got, c.want)
		}
	}
}
