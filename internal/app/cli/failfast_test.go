package cli

import (
	"testing"

	"github.com/thothcheck/thothcheck/internal/verdict"
)

func TestFailFastStopsOnlyForAFailureThatRejects(t *testing.T) {
	for _, c := range []struct {
		flags, failing string
		exit           int
		stops          bool
	}{
		{"", "3.1/stale-cursor", 1, true},
		{"", "3.1/garbage", 0, false},
		{"--strict", "3.1/garbage", 1, true},
		{"--fail-on high", "G1/guard", 0, false},
		{"--waivers waivers.yaml", "G1/guard", 0, false},
	} {
		r := newRig(t)
		r.write("waivers.yaml", "waivers:\n  - {id: G1, reason: known, expires: 2999-01-01}\n")
		r.statuses[c.failing] = verdict.Fail
		r.want("run --fail-fast "+c.flags, c.exit)
		failure := verdict.Result{Check: c.failing, Storage: "files", Repeat: 1, Status: verdict.Fail, Observed: r.said}
		if got := r.plans[0].Enough([]verdict.Result{failure}); got != c.stops {
			t.Errorf("%+v: stops is %v", c, got)
		}
	}
}
