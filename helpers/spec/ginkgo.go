package spec

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/onsi/ginkgo/v2"

	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/report"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

// Host is the process that runs the specs: thothcheck's worker, or a test binary.
type Host interface {
	// Claim returns the target for the case.
	Claim(c Case) *thoth.App
	// Narrate hears each step as it begins.
	Narrate(c Case, step string)
}

// Declare makes a Ginkgo spec of each case. Its labels are the finding, the check's name, the check's id with a dot
// for its slash, which Ginkgo keeps for itself, the tier, the storage and its circumstances. Its steps are By entries,
// and its verdict.Result, with all the evidence, is the report entry named "evidence".
func (s Suite) Declare(cases []Case, host Host) bool {
	return ginkgo.Describe("check", func() {
		for _, c := range cases {
			finding, name, _ := strings.Cut(c.Check.ID, "/")
			labels := append(ginkgo.Label(finding, name, finding+"."+name, string(c.Check.Tier), c.Storage), c.Check.Circumstances...)
			check := s.check(c.Check.ID)
			ginkgo.It(fmt.Sprintf("%s on %s: %s", c.Check.ID, c.Storage, c.Check.Title), labels, check.location, func(ctx ginkgo.SpecContext) {
				runSpec(ctx, check, c, host)
			})
		}
	})
}

func runSpec(ctx context.Context, check Check, c Case, host Host) {
	app := host.Claim(c)
	if host, ok := host.(pauser); ok {
		ctx = context.WithValue(ctx, pauseKey{}, func() { host.Pause(ctx, c, app) })
	}
	var cleaner report.Cleaner
	cleaner.Hide(app.Profile.Secrets()...)
	result, found := run(ctx, check, c, app, func(step string) {
		ginkgo.GinkgoHelper()
		ginkgo.By(cleaner.Text(step))
		host.Narrate(c, step)
	})
	entry := evidenceEntry{cleaner.Result(result), result}
	ginkgo.AddReportEntry("evidence", entry, ginkgo.ReportEntryVisibilityFailureOrVerbose)
	ginkgo.AddReportEntry("operations", app.Used(), ginkgo.ReportEntryVisibilityNever)
	result = entry.Result
	switch result.Status {
	case verdict.Skipped:
		ginkgo.Skip(result.Reason)
	case verdict.Fail:
		ginkgo.Fail(fmt.Sprintf("expected  %s\nobserved  %s\nat        %s", result.Expected,
			strings.ReplaceAll(result.Observed, "\n", "\n          "), found.failedAt))
	case verdict.Inconclusive:
		ginkgo.Fail(strings.TrimSuffix(fmt.Sprintf("inconclusive: %s\nlook at %s", result.Reason, result.LookAt), "\nlook at "))
	}
}

// ResultOf reads a case's result from Ginkgo's report of its spec. A spec that broke down, by a panic or in its
// clean-up, is inconclusive.
func ResultOf(c Case, ran ginkgo.SpecReport) verdict.Result {
	for _, entry := range ran.ReportEntries {
		found, ok := entry.GetRawValue().(evidenceEntry)
		if ok && (found.raw.Status != verdict.Pass || !ran.Failed()) {
			return found.raw
		}
	}
	reason := fmt.Sprintf("the spec %s at %s: %s", ran.State, ran.Failure.Location, cmp.Or(ran.Failure.ForwardedPanic, ran.Failure.Message))
	return verdict.Result{Check: c.Check.ID, Storage: c.Storage, Repeat: c.Repeat, Seconds: ran.RunTime.Seconds(),
		Status: verdict.Inconclusive, Obstacle: verdict.InHarness, Reason: reason}
}

// evidenceEntry is a result in Ginkgo's reports: whole in JSON, and as its excerpt and notes in text.
type evidenceEntry struct {
	verdict.Result
	// raw has no secret hidden yet. The runner hides them all at once, since hiding one may break up another.
	raw verdict.Result
}

func (e evidenceEntry) String() string {
	lines := []string{string(e.Status)}
	for _, entry := range e.Timeline {
		if entry.Key {
			lines = append(lines, fmt.Sprintf("%7.3fs  %-7s  %s", entry.At.Sub(e.Timeline[0].At).Seconds(), entry.Lane, entry.Text))
		}
	}
	for _, row := range e.Rows {
		if row.Status != verdict.Pass && row.Status != verdict.Fail {
			lines = append(lines, fmt.Sprintf("%s: %s: %s", row.Status, row.Name, row.Reason))
		}
	}
	return strings.Join(append(lines, e.Notes...), "\n")
}
