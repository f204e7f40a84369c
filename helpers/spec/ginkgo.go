package spec

import (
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
	// Claim returns the target for the case, or nil when this process is not to run it.
	Claim(c Case) *thoth.App
	// Narrate hears each step as it begins.
	Narrate(c Case, step string)
	// Report hears the result, while the stack is still as the check left it.
	Report(ctx context.Context, c Case, app *thoth.App, result verdict.Result)
}

// Declare makes a Ginkgo spec of each case. Its labels are the finding, the check's name, the check's id with a dot
// for its slash, which Ginkgo keeps for itself, the tier and the storage. Its steps are By entries, and its
// verdict.Result, with all the evidence, is the report entry named "evidence".
func (s Suite) Declare(cases []Case, host Host) bool {
	return ginkgo.Describe("check", func() {
		for _, c := range cases {
			finding, name, _ := strings.Cut(c.Check.ID, "/")
			labels := ginkgo.Label(finding, name, finding+"."+name, string(c.Check.Tier), c.Storage)
			check := s.check(c.Check.ID)
			ginkgo.It(fmt.Sprintf("%s on %s: %s", c.Check.ID, c.Storage, c.Check.Title), labels, check.location, func(ctx ginkgo.SpecContext) {
				runSpec(ctx, check, c, host)
			})
		}
	})
}

func runSpec(ctx context.Context, check Check, c Case, host Host) {
	app := host.Claim(c)
	if app == nil {
		ginkgo.Skip("this process does not run it")
	}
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
	host.Report(ctx, c, app, result)
	result = cleaner.Result(result)
	ginkgo.AddReportEntry("evidence", evidenceEntry{result}, ginkgo.ReportEntryVisibilityFailureOrVerbose)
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

// evidenceEntry is a result in Ginkgo's reports: whole in JSON, and as its excerpt and notes in text.
type evidenceEntry struct{ verdict.Result }

func (e evidenceEntry) String() string {
	lines := []string{string(e.Status)}
	for _, entry := range e.Timeline {
		if entry.Key {
			lines = append(lines, fmt.Sprintf("%7.3fs  %-7s  %s", entry.At.Sub(e.Timeline[0].At).Seconds(), entry.Lane, entry.Text))
		}
	}
	for _, row := range e.Rows {
		if row.Status == verdict.Inconclusive || row.Status == verdict.NotRun {
			lines = append(lines, fmt.Sprintf("%s: %s: %s", row.Status, row.Name, row.Reason))
		}
	}
	for _, gap := range e.NotJudged {
		lines = append(lines, "not judged: "+gap)
	}
	return strings.Join(append(lines, e.Notes...), "\n")
}
