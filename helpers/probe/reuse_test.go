//go:build linux

package probe_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/internal/dev/stacktest"
)

// tally is a counter in a file, with a command that adds to it and one that prints it. Each run leaves a line in runs.
type tally struct {
	t          *testing.T
	toy        stacktest.Toy
	add, print probe.Command
	empty      int
}

func newTally(t *testing.T, file string) tally {
	toy := start(t)
	run(t, toy, ": > runs; : > "+file)
	empty, err := toy.Probe.Snapshot(t.Context())
	must(t, err)
	return tally{t, toy, sh("echo >> runs; echo >> " + file + `; echo >> "$DATA/log"`), sh("echo >> runs; wc -l < " + file), empty}
}

// walk restores the state, and prints the counter before and after adding to it.
func (c tally) walk() (printed string, runs int) {
	must(c.t, c.toy.Probe.Restore(c.t.Context(), c.empty))
	run(c.t, c.toy, ": > runs")
	for i, command := range []probe.Command{c.print, c.add, c.print} {
		output, err := c.toy.Probe.RunOnce(c.t.Context(), command, i != 1)
		must(c.t, err)
		printed += strings.TrimSpace(output.Stdout)
	}
	return printed, len(run(c.t, c.toy, "cat runs"))
}

func TestResultsAreReusedOnceTheStateIsShownToDecideThem(t *testing.T) {
	g, counter := NewWithT(t), newTally(t, `"$DATA/count"`)
	for _, wantRuns := range []int{3, 1, 0} {
		printed, runs := counter.walk()
		g.Expect(printed).To(Equal("01"))
		g.Expect(runs).To(Equal(wantRuns))
		g.Expect(run(t, counter.toy, `cat "$DATA/count" "$DATA/log"`)).To(Equal("\n\n"), "the effect is reused with the output")
	}
}

func TestNothingIsReusedWhenStateIsKeptElsewhere(t *testing.T) {
	g, counter := NewWithT(t), newTally(t, "count")
	for _, want := range []string{"01", "12", "23"} {
		printed, runs := counter.walk()
		g.Expect(printed).To(Equal(want))
		g.Expect(runs).To(Equal(3))
	}
}

func TestAFailureIsNeverReused(t *testing.T) {
	g, counter := NewWithT(t), newTally(t, `"$DATA/count"`)
	counter.walk()
	counter.walk()
	for range 2 {
		g.Expect(counter.toy.Probe.RunOnce(t.Context(), sh("exit 3"), false)).To(Equal(probe.Output{Exit: 3}))
	}
}

func TestAReadingIsReusedOnlyWhileTimestampsKeepTheirOrder(t *testing.T) {
	g, counter := NewWithT(t), newTally(t, `"$DATA/count"`)
	counter.walk()
	counter.walk()
	read := func(command, stored string) probe.Output {
		run(t, counter.toy, "echo "+stored+` > "$DATA/times"`)
		output, err := counter.toy.Probe.RunOnce(t.Context(), sh(command+` "$DATA/times"`), false)
		must(t, err)
		return output
	}
	const first, later = "2026-01-01T10:00:00Z 2026-01-01T10:00:01Z", "2026-01-01T11:00:00Z 2026-01-01T11:00:01Z"
	g.Expect(read("wc -w <", first).Reused).To(BeFalse())
	g.Expect(read("wc -w <", later).Reused).To(BeTrue())
	g.Expect(read("wc -w <", "2026-01-01T11:00:01Z 2026-01-01T11:00:00Z").Reused).To(BeFalse(), "their order has changed")
	g.Expect(read("wc -w <", "2026-01-01T11:00:00Z 2026-01-01T11:00:00Z").Reused).To(BeFalse(), "they have become equal")
	read("cat", first)
	g.Expect(read("cat", later).Stdout).To(Equal(later+"\n"), "a reading that prints a timestamp depends on its value")
}
