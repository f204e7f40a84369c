package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

// Baseline is what a report keeps of earlier runs: each check's last judged result.
type Baseline struct {
	Target  string    `json:"target"`
	Commit  string    `json:"commit,omitempty"`
	Started time.Time `json:"started"`
	// Shard is set when it comes from one shard's report, and so differs from what the other shards are compared with.
	Shard  catalog.Shard     `json:"shard,omitzero"`
	Checks []verdict.Earlier `json:"checks"`
	// FailedOn lists the storages on which each failing check failed.
	FailedOn map[string][]string `json:"failed_on,omitempty"`
}

func (b *Baseline) find(check string) int {
	return slices.IndexFunc(b.Checks, func(e verdict.Earlier) bool { return e.Check == check })
}

// take copies a check's result from another baseline, if that has one.
func (b *Baseline) take(other *Baseline, check string) {
	from := other.find(check)
	if from < 0 {
		return
	}
	result := other.Checks[from]
	result.At = cmp.Or(result.At, other.Started)
	if at := b.find(check); at >= 0 {
		b.Checks[at] = result
	} else {
		b.Checks = append(b.Checks, result)
	}
	b.FailedOn[check] = other.FailedOn[check]
	if b.FailedOn[check] == nil {
		delete(b.FailedOn, check)
	}
}

// With returns b with each result that other has judged more lately. Either may be nil.
func (b *Baseline) With(other *Baseline) *Baseline {
	if b == nil || other == nil {
		return cmp.Or(b, other)
	}
	both := *b
	both.Checks, both.FailedOn, both.Shard = slices.Clone(b.Checks), map[string][]string{}, cmp.Or(b.Shard, other.Shard)
	maps.Copy(both.FailedOn, b.FailedOn)
	for _, theirs := range other.Checks {
		at := b.find(theirs.Check)
		if at < 0 || theirs.Judged() && (!b.Checks[at].Judged() || theirs.At.After(b.Checks[at].At)) {
			both.take(other, theirs.Check)
		}
	}
	return &both
}

// Baseline returns what a later report keeps of r. A check that r did not judge keeps the result that it had
// in the report that r was compared with, or that r replaced.
func (r *Report) Baseline() *Baseline {
	earlier := cmp.Or(r.Against, r.Replaced, &Baseline{})
	next := &Baseline{Target: r.Target.Name, Commit: r.Target.Commit, Started: r.Started, Shard: r.Shard, FailedOn: map[string][]string{}}
	for _, check := range r.Checks() {
		switch at := earlier.find(check.ID); {
		case at >= 0 && r.keeps(earlier.Checks[at], earlier.FailedOn[check.ID], check):
			next.take(earlier, check.ID)
		case check.Status != verdict.NotRun:
			next.Checks = append(next.Checks, verdict.Remember(check, r.Started))
			if failedOn := check.Storages(verdict.Fail); failedOn != nil {
				next.FailedOn[check.ID] = failedOn
			}
		}
	}
	return next
}

// keeps says whether a check's earlier result stays in the baseline, in place of this run's.
func (r *Report) keeps(earlier verdict.Earlier, failedOn []string, check verdict.Check) bool {
	switch {
	case !earlier.Judged():
		return false
	case check.Status == verdict.Pass:
		// A pass on files says nothing of a failure on Postgres.
		passedOn := check.Storages(verdict.Pass)
		return slices.ContainsFunc(failedOn, func(storage string) bool {
			return !slices.Contains(passedOn, storage) && !slices.Contains(r.Storages, storage)
		})
	case check.Status == verdict.Fail:
		// An interrupted run's exit code does not tell of a regression, so the next run must.
		return earlier.BrokenIn(check) && (r.Interrupted || r.HoldRegressions)
	}
	return check.Status != verdict.Waived || check.Worst().Status != verdict.Fail
}

// Title heads the changes since the baseline.
func (b *Baseline) Title() string {
	return "Changes since " + strings.TrimSpace(b.Target+" "+short(b.Commit)) + " on " + stamp(b.Started)
}
