package verdict

import (
	"fmt"
	"slices"

	"github.com/thothcheck/thothcheck/internal/catalog"
)

// Verdict is the answer for a whole run.
type Verdict string

// The verdicts.
const (
	Accept Verdict = "accept"
	Reject Verdict = "reject"
	// Unsure is the verdict of a run that could not tell.
	Unsure Verdict = "inconclusive"
)

// The exit codes of a run.
const (
	ExitAccept       = 0
	ExitReject       = 1
	ExitBadInput     = 2
	ExitInconclusive = 3
	// ExitBisectSkip tells `git bisect run` that this commit cannot be judged.
	ExitBisectSkip = 125
)

// Policy says which checks decide, and what is waived.
type Policy struct {
	Strict bool `json:"strict"`
	// FailOn is the lowest severity that decides. Empty means low.
	FailOn catalog.Severity `json:"fail_on"`
	// Named lists the checks asked for by their own id, which always decide.
	Named   []string `json:"named,omitempty"`
	Waivers []Waiver `json:"waivers,omitempty"`
}

// Decides says whether a selected check decides the verdict.
func (p Policy) Decides(severity catalog.Severity, id string, tier catalog.Tier) bool {
	severeEnough := severity.Rank() < 0 || severity.Rank() >= p.FailOn.Rank()
	return slices.Contains(p.Named, id) || severeEnough && (tier != catalog.Hardening || p.Strict)
}

// Run is all that a verdict depends on.
type Run struct {
	Policy   Policy
	Findings []Finding
	// Today is the day of the run in UTC, as 2006-01-02.
	Today string
	// Earlier is the run to compare with, when Compared is set.
	Earlier  []Earlier
	Compared bool
	// Sharded marks a part of a larger run, which may have nothing to decide.
	Sharded bool
	// Sampled marks a search. That it did not meet a fault does not show that the fault is gone, so no waiver is stale.
	Sampled     bool
	Interrupted bool
}

// CauseKind is a reason not to accept.
type CauseKind string

// The first five kinds reject a run. The rest make it inconclusive.
const (
	Failed          CauseKind = "failed"
	Flaky           CauseKind = "flaky"
	Regressed       CauseKind = "regressed"
	StaleWaiver     CauseKind = "stale-waiver"
	ExpiredWaiver   CauseKind = "expired-waiver"
	Unjudged        CauseKind = "unjudged"
	Unproved        CauseKind = "not-proved"
	Interrupted     CauseKind = "interrupted"
	NothingToDecide CauseKind = "nothing-to-decide"
)

// Cause is one reason why the verdict is not accept.
type Cause struct {
	Kind CauseKind `json:"kind"`
	// ID is the check's or the finding's, or the one that a waiver names.
	ID   string `json:"id,omitempty"`
	Text string `json:"text"`
}

// Judgement is the verdict, with all that led to it.
type Judgement struct {
	Verdict Verdict `json:"verdict"`
	// Complete is false when any check of the catalog was not run.
	Complete bool    `json:"complete"`
	Causes   []Cause `json:"causes,omitempty"`
	// Warnings do not change the verdict, and are shown beside it.
	Warnings []string  `json:"warnings,omitempty"`
	Changes  []Change  `json:"changes,omitempty"`
	Findings []Finding `json:"findings"`
}

// Checks lists the checks of every finding.
func (j Judgement) Checks() (checks []Check) {
	for _, finding := range j.Findings {
		checks = append(checks, finding.Checks...)
	}
	return checks
}

// Judge folds a run's results into statuses and a verdict. It leaves run as it was.
func Judge(run Run) Judgement {
	j := Judgement{Complete: !run.Interrupted, Findings: slices.Clone(run.Findings)}
	live := slices.DeleteFunc(slices.Clone(run.Policy.Waivers), func(w Waiver) bool { return w.Expires < run.Today })
	decided := false
	for i := range j.Findings {
		finding := &j.Findings[i]
		finding.Checks = slices.Clone(finding.Checks)
		for k := range finding.Checks {
			check := &finding.Checks[k]
			check.Deciding = check.Selected && run.Policy.Decides(finding.Severity, check.ID, check.Tier)
			check.fold(live)
			j.judgeCheck(check, run.Earlier)
			j.Complete = j.Complete && check.Status != NotRun && len(check.Runs) >= check.Planned
			decided = decided || check.Deciding && check.inShard() && check.Status != Skipped
		}
		finding.fold()
		// A check of another shard may yet prove the finding.
		if proof := finding.Proof; proof != nil && proof.Standing == NotProved && finding.Deciding && !run.Sharded {
			j.addCause(Unproved, finding.ID, finding.ID+" is not proved: "+proof.Reason)
		}
	}
	j.judgeWaivers(run)
	if run.Compared {
		j.Changes = Compare(run.Earlier, j.Findings)
	}
	if run.Interrupted {
		j.addCause(Interrupted, "", "the run was interrupted")
	} else if !decided && !run.Sharded {
		j.addCause(NothingToDecide, "", "nothing to decide: every deciding check was skipped, or none was selected")
	}

	switch {
	case j.has(Failed, Flaky, Regressed, StaleWaiver, ExpiredWaiver):
		j.Verdict = Reject
	case len(j.Causes) > 0:
		j.Verdict = Unsure
	default:
		j.Verdict = Accept
	}
	return j
}

func (j *Judgement) judgeCheck(check *Check, earlier []Earlier) {
	passedBefore := slices.ContainsFunc(earlier, func(e Earlier) bool { return e.Check == check.ID && e.BrokenIn(*check) })
	check.Rejects = check.Status == Fail && (check.Deciding || check.Flaky || passedBefore)
	switch {
	case check.Rejects && check.Flaky:
		j.addCause(Flaky, check.ID, fmt.Sprintf("%s is flaky: it passed %d of %d runs", check.ID, check.Passed, len(check.Runs)))
	case check.Rejects && passedBefore:
		j.addCause(Regressed, check.ID, check.ID+" fails now where it passed in the earlier run")
	case check.Rejects:
		j.addCause(Failed, check.ID, check.ID+" failed")
	case check.Deciding && check.Status == Inconclusive:
		j.addCause(Unjudged, check.ID, check.ID+" could not be judged")
	case check.Deciding && check.Status == NotRun && check.inShard():
		j.addCause(Unjudged, check.ID, check.ID+" was not finished")
	}
}

func (j *Judgement) judgeWaivers(run Run) {
	for _, waiver := range run.Policy.Waivers {
		switch name := waiver.name(); {
		case !run.Sampled && waiver.stale(j.Checks()):
			j.addCause(StaleWaiver, waiver.ID, name+" is stale: what it covers passes now, so remove it")
		case waiver.Expires < run.Today:
			j.addCause(ExpiredWaiver, waiver.ID, name+" expired on "+waiver.Expires)
		case !run.Sampled && slices.ContainsFunc(j.Findings, waiver.tooWide):
			j.Warnings = append(j.Warnings, name+" covers a whole finding whose required checks pass now, and would hide "+
				"their next regression: remove it, or name only the checks that need it")
		}
	}
}

func (j *Judgement) addCause(kind CauseKind, id, text string) {
	j.Causes = append(j.Causes, Cause{Kind: kind, ID: id, Text: text})
}

func (j Judgement) has(kinds ...CauseKind) bool {
	return slices.ContainsFunc(j.Causes, func(cause Cause) bool { return slices.Contains(kinds, cause.Kind) })
}

// ExitCode is the command's exit code, signals aside.
func (j Judgement) ExitCode() int {
	switch {
	case j.Verdict == Accept:
		return ExitAccept
	case j.Verdict == Reject:
		return ExitReject
	case j.has(NothingToDecide):
		return ExitBadInput
	}
	return ExitInconclusive
}

// BisectCode is the exit code for `git bisect run`. Only a failing check makes a commit bad: a stale
// or expired waiver says nothing about the commit.
func (j Judgement) BisectCode() int {
	switch {
	case j.has(Failed, Flaky, Regressed):
		return ExitReject
	case j.has(Unjudged, Interrupted, NothingToDecide):
		return ExitBisectSkip
	}
	return ExitAccept
}
