package runner

import (
	"testing"
	"time"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

func TestTimeLeftFollowsThePaceAndTheLongestLimit(t *testing.T) {
	for _, c := range []struct {
		done     int
		slowOpen bool
		want     time.Duration
	}{{7, false, 0}, {10, false, 60 * time.Second}, {30, false, 20 * time.Second / 3}, {30, true, 100 * time.Second}, {40, true, 0}} {
		r := &run{plan: Plan{Profile: &profile.Profile{}}, results: map[int]verdict.Result{}, began: time.Now()}
		r.plan.Profile.Timeouts.Preview.Duration = 2 * time.Minute
		for i := range 40 {
			r.cases = append(r.cases, spec.Case{Index: i, Check: catalog.Check{Slow: c.slowOpen && i == 39}})
			if i < c.done {
				r.results[i] = verdict.Result{}
			}
		}
		if got := r.timeLeft(20 * time.Second); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
