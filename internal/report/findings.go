package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/internal/verdict"
)

// Open is what the reports call a failure that does not reject the run.
const Open verdict.Status = "open"

// shownStatus is a check's status as people are shown it.
func shownStatus(check verdict.Check) verdict.Status {
	if check.Status == verdict.Fail && !check.Rejects {
		return Open
	}
	return check.Status
}

func isShown(check verdict.Check) bool { return check.Status != verdict.NotRun || check.Planned > 0 }

// standing is a finding in words that are true of this run.
type standing struct {
	verdict.Finding
	// Label is the word that it goes by, Tone the status whose colour that has, and Says the sentence beside it.
	Label, Says string
	Tone        verdict.Status
}

// standings lists the findings that have anything to show, the gravest first.
func (r *Report) standings() (all []standing) {
	for _, finding := range r.bySeverity() {
		if slices.ContainsFunc(finding.Checks, isShown) {
			all = append(all, standingOf(finding))
		}
	}
	return all
}

func standingOf(f verdict.Finding) standing {
	s := standing{Finding: f, Label: string(f.Status), Says: f.Title, Tone: f.Status}
	required := f.Required()
	passes := func(c verdict.Check) bool { return c.Status == verdict.Pass }
	unsettled := func(c verdict.Check) bool { return !passes(c) && c.Status != verdict.Skipped }
	switch {
	case f.Status == verdict.Fail && !slices.ContainsFunc(f.Checks, func(c verdict.Check) bool { return c.Rejects }):
		s.Label, s.Tone = string(Open), Open
	case f.Status == verdict.Fail && f.Fixed == f.Title:
		s.Says = "Broken: " + f.Title
	case f.Status == verdict.Fail || f.Status == verdict.Waived && slices.ContainsFunc(f.Checks, verdict.Check.Fails):
	case f.Fixed == "" && f.Status == verdict.Pass:
		s.Says = "Passed its checks for: " + f.Title
	case f.Fixed == "" || f.Fixed == f.Title:
	case f.Status == verdict.Pass && slices.ContainsFunc(required, passes) && !slices.ContainsFunc(required, unsettled):
		s.Label, s.Says = "fixed", f.Fixed
	case f.Status == verdict.Pass:
		s.Says = "Checked only in part: " + f.Fixed
	default:
		s.Says = "Not shown: " + f.Fixed
	}
	if f.Proof != nil {
		s.Label = string(f.Proof.Standing)
		if f.Proof.Standing == verdict.NotProved {
			s.Tone = verdict.Inconclusive
		}
	}
	return s
}

// Tally counts the finding's checks.
func (s standing) Tally() string { return checkTally(s.Checks) }

// SignOff gives a proof's two pieces of evidence: what the present tree did, and what the other one did.
func (s standing) SignOff() []field {
	if s.Proof == nil {
		return nil
	}
	at := slices.IndexFunc(s.Checks, func(c verdict.Check) bool { return c.ID == s.Proof.Check })
	if at < 0 {
		return []field{{"now", s.Proof.Reason}, {"before", "not run"}}
	}
	check, other := s.Checks[at], s.Checks[at].OnOtherTree()
	now, before := check.ID+" passes: "+check.Title, s.Proof.Tree+", "+s.Proof.Reason
	switch {
	case s.Proof.Standing == verdict.Proved:
		before = s.Proof.Tree + ", it fails: " + gist(other)
	case s.Proof.Standing == verdict.StillFailing:
		now, before = check.ID+" fails: "+gist(check), "not run"
	case check.Status != verdict.Pass:
		now, before = check.ID+" could not be judged: "+gist(check), "not run"
	}
	return []field{{"now", now}, {"before", before}}
}

// undeciding gives a line to each of the finding's checks that did not pass, and does not decide the verdict.
func (s standing) undeciding() (lines []field) {
	for _, check := range s.Checks {
		switch status := shownStatus(check); {
		case status == Open, status == verdict.Inconclusive && !check.Deciding:
			lines = append(lines, field{string(status), fmt.Sprintf("%s (%s): %s", check.ID, check.Tier, gist(check))})
		case status == verdict.Waived:
			lines = append(lines, field{"waived", fmt.Sprintf("%s, %s (%s)", check.ID, waivedUntil(check), gist(check))})
		}
	}
	return lines
}

// gist is the start of what a check that did not pass has to say.
func gist(check verdict.Check) string {
	run := check.Worst()
	line, rest, _ := strings.Cut(strings.TrimSpace(cmp.Or(run.Observed, run.Reason, check.Message)), "\n")
	if short := cut(oneLine(line), gistRunes); rest == "" || strings.HasSuffix(short, "…") {
		return short
	}
	return oneLine(line) + " …"
}

func waivedUntil(check verdict.Check) string {
	return strings.TrimPrefix(firstLine(check.Message), "waived ")
}

// tallies count the findings and the checks.
func (r *Report) tallies() []field {
	var labels []string
	for _, finding := range r.Findings {
		labels = append(labels, standingOf(finding).Label)
	}
	return []field{{"findings", tally(labels)}, {"checks", checkTally(r.Checks())}}
}

func checkTally(checks []verdict.Check) string {
	var statuses []string
	for _, check := range checks {
		statuses = append(statuses, string(shownStatus(check)))
	}
	return tally(statuses)
}

var tallyOrder = []string{"fail", string(verdict.StillFailing), "inconclusive", string(verdict.NotProved), string(verdict.Proved),
	"fixed", "pass", "open", "waived", "skipped", "not-run"}

func tally(words []string) string {
	var parts []string
	for _, word := range tallyOrder {
		if n := len(where(words, func(other string) bool { return other == word })); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, word))
		}
	}
	return strings.Join(parts, ", ")
}
