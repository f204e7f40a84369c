package report

import (
	"slices"
	"time"

	"github.com/thothcheck/thothcheck/internal/verdict"
)

// Baseline is what a report keeps of earlier runs: each check's last judged result.
type Baseline struct {
	Target  string            `json:"target"`
	Commit  string            `json:"commit,omitempty"`
	Started time.Time         `json:"started"`
	Checks  []verdict.Earlier `json:"checks"`
	// FailedOn lists the storages on which each failing check failed.
	FailedOn map[string][]string `json:"failed_on,omitempty"`
}

// Baseline returns what a later report keeps of r. A check that r did not judge keeps the result that it had
// in the report that r was compared with, or that r replaced.
func (r *Report) Baseline() *Baseline {
	earlier := r.Against
	if earlier == nil {
		earlier = r.Replaced
	}
	if earlier == nil {
		earlier = &Baseline{}
	}
	next := &Baseline{Target: r.Target.Name, Commit: r.Target.Commit, Started: r.Started, FailedOn: map[string][]string{}}
	for _, finding := range r.Findings {
		for _, check := range finding.Checks {
			at := slices.IndexFunc(earlier.Checks, func(e verdict.Earlier) bool { return e.Check == check.ID })
			var failedOn []string
			switch {
			case at >= 0 && r.keeps(earlier.Checks[at], earlier.FailedOn[check.ID], check):
				next.Checks, failedOn = append(next.Checks, earlier.Checks[at]), earlier.FailedOn[check.ID]
			case check.Status != verdict.NotRun:
				next.Checks = append(next.Checks, verdict.Earlier{Check: check.ID, Status: check.Status, Observed: check.Worst().Observed})
				failedOn = storagesWith(check, verdict.Fail)
			}
			if len(failedOn) > 0 {
				next.FailedOn[check.ID] = failedOn
			}
		}
	}
	return next
}

// keeps says whether a check's earlier result stays in the baseline, in place of this run's.
func (r *Report) keeps(earlier verdict.Earlier, failedOn []string, check verdict.Check) bool {
	earlierJudged := earlier.Status == verdict.Pass || earlier.Status == verdict.Fail || earlier.Status == verdict.Waived && earlier.Observed != ""
	switch {
	case !earlierJudged:
		return false
	case check.Status == verdict.Pass:
		// A pass on files says nothing of a failure on Postgres.
		passedOn := storagesWith(check, verdict.Pass)
		return slices.ContainsFunc(failedOn, func(storage string) bool {
			return !slices.Contains(passedOn, storage) && !slices.Contains(r.Storages, storage)
		})
	case check.Status == verdict.Fail:
		// An interrupted run's exit code does not tell of a regression, so the next run must.
		return earlier.Status == verdict.Pass && (r.Interrupted || r.HoldRegressions)
	}
	return check.Status != verdict.Waived || check.Worst().Status != verdict.Fail
}

func storagesWith(check verdict.Check, status verdict.Status) (storages []string) {
	for _, run := range check.Runs {
		if run.Status == status && !slices.Contains(storages, run.Storage) {
			storages = append(storages, run.Storage)
		}
	}
	return storages
}
