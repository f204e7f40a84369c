package spec

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/catalog"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/helpers/verdict"
)

// Case is one run of a check.
type Case struct {
	// Index is its place among the cases.
	Index   int
	Check   catalog.Check
	Storage string
	// Repeat counts from 1.
	Repeat int
	// Group is set on the cases that can share an agent, if one worker runs them in a row.
	Group string
	// Offline cases need no stack, and Browser ones need Chromium.
	Offline, Browser bool
}

// Cases spells checks out over storages and repeats. One that is not of stored state runs on the first storage.
func Cases(checks []catalog.Check, storages []string, repeats int) []Case {
	var cases []Case
	for repeat := 1; repeat <= max(repeats, 1); repeat++ {
		for _, check := range checks {
			on := storages[:1]
			if check.FilesOnly {
				on = []string{"files"}
			} else if check.Stored {
				on = storages
			}
			for _, storage := range on {
				own := declared[check.ID]
				c := Case{Index: len(cases), Check: check, Storage: storage, Repeat: repeat, Offline: own.offline, Browser: own.browser}
				if finding, _, _ := strings.Cut(check.ID, "/"); own.sharing {
					c.Group = fmt.Sprint(finding, "-", storage, "-", repeat)
				}
				cases = append(cases, c)
			}
		}
	}
	return cases
}

// Host is the process that runs the specs: thothcheck's worker, or a test binary.
type Host interface {
	// Claim returns the target for the case, or nil when this process is not to run it.
	Claim(c Case) *thoth.App
	// Narrate hears each step as it begins.
	Narrate(c Case, step string)
	// Report hears the result, while the stack is still as the check left it.
	Report(ctx context.Context, c Case, app *thoth.App, result verdict.Result)
}

// Declare makes a Ginkgo spec of each case, labelled with its finding, its tier and its storage.
func Declare(cases []Case, host Host) bool {
	return ginkgo.Describe("check", func() { declareEach(cases, host) })
}

func declareEach(cases []Case, host Host) {
	for _, c := range cases {
		finding, _, _ := strings.Cut(c.Check.ID, "/")
		name := fmt.Sprintf("%s on %s: %s", c.Check.ID, c.Storage, c.Check.Title)
		ginkgo.It(name, ginkgo.Label(finding, string(c.Check.Tier), c.Storage), func(ctx ginkgo.SpecContext) {
			app := host.Claim(c)
			if app == nil {
				ginkgo.Skip("not this worker's")
			}
			result := run(ctx, c, app, func(step string) { host.Narrate(c, step) })
			host.Report(ctx, c, app, result)
			switch result.Status {
			case verdict.Skipped:
				ginkgo.Skip(result.Reason)
			case verdict.Fail:
				ginkgo.Fail(fmt.Sprintf("expected  %s\nobserved  %s", result.Expected, result.Observed))
			case verdict.Inconclusive:
				ginkgo.Fail(fmt.Sprintf("inconclusive: %s\nlook at %s", result.Reason, result.LookAt))
			}
		})
	}
}

// Rehearse runs a check outside Ginkgo. It reports whether the check failed, and otherwise returns
// whatever kept it from being judged.
func Rehearse(ctx context.Context, id string, app *thoth.App) (failed bool, err error) {
	found := execute(ctx, declared[id], app, func(string) {})
	if len(found.failures) == 0 && len(found.doubts) > 0 {
		err = found.doubts[0]
	}
	return len(found.failures) > 0, err
}

func execute(ctx context.Context, check Check, app *thoth.App, narrate func(string)) judgement {
	current = &execution{trail: app.Trail, narrate: narrate}
	gomega.RegisterFailHandler(failExpectation)
	defer gomega.RegisterFailHandler(ginkgo.Fail)
	limit := longestCheck(app.Profile.Timeouts)
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	current.attempt(func() {
		if !check.offline {
			app.Boot(limited)
		}
		check.body(limited, app)
	})
	app.Close()
	found := current.judgement
	if limited.Err() != nil && ctx.Err() == nil {
		found = judgement{doubts: []error{&thoth.BindingError{Key: "timeouts.step", Problem: fmt.Sprintf("the check had not ended after %s", limit)}}}
	}
	if !check.offline {
		if err := app.Conclude(ctx, len(found.failures)+len(found.doubts) == 0); err != nil {
			found = judgement{doubts: []error{thoth.Classify(err)}}
		}
	}
	return found
}

// longestCheck is the last resort against a wait that has no limit of its own. No healthy check comes near it.
func longestCheck(t profile.Timeouts) time.Duration {
	longest := max(t.Ping.Duration, t.Default.Duration, t.Preview.Duration, t.Search.Duration, t.Configure.Duration)
	return 20*t.Step.Duration + t.Start.Duration + 2*(longest+t.Grace.Duration+t.Settle.Duration)
}

func run(ctx context.Context, c Case, app *thoth.App, narrate func(string)) (result verdict.Result) {
	began := time.Now()
	if reason, lacks := app.Profile.Lacks[c.Check.Part]; lacks {
		result = verdict.Result{Status: verdict.Skipped, Reason: reason}
	} else {
		app.ShareAgent(c.Group)
		result = execute(ctx, declared[c.Check.ID], app, narrate).result(app.Profile)
	}
	result.Check, result.Storage, result.Repeat = c.Check.ID, c.Storage, c.Repeat
	result.Seconds = time.Since(began).Round(time.Millisecond).Seconds()
	result.Evidence = app.Trail.Evidence()
	return result
}
