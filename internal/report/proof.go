package report

import (
	"slices"

	"github.com/thothcheck/thothcheck/internal/verdict"
)

// ToProve marks the findings as ones to prove on that tree, but for any of which a required check was not selected.
// It returns the checks to run there: those that pass now, in a finding that does not fail.
func (r *Report) ToProve(findings []string, tree string) (checks []string) {
	for i, finding := range r.Findings {
		required := finding.Required()
		if !slices.Contains(findings, finding.ID) || slices.ContainsFunc(required, func(c verdict.Check) bool { return !c.Selected }) {
			continue
		}
		r.Findings[i].Proof = &verdict.Proof{Tree: tree}
		for _, check := range required {
			if (check.Status == verdict.Pass || check.Status == verdict.Waived) && !slices.ContainsFunc(required, verdict.Check.Fails) {
				checks = append(checks, check.ID)
			}
		}
	}
	return checks
}

// SetWithout gives the findings' checks their runs on the other tree, and reports whether those prove every one of the findings.
func (r *Report) SetWithout(results []verdict.Result, findings []string) (proved bool) {
	proved = true
	for _, finding := range r.Findings {
		if !slices.Contains(findings, finding.ID) {
			continue
		}
		for i, check := range finding.Checks {
			finding.Checks[i].Without = where(results, func(run verdict.Result) bool { return run.Check == check.ID })
		}
		proved = proved && slices.ContainsFunc(finding.Checks, verdict.Check.Proves)
	}
	return proved
}

// proofs lists the findings that were to be proved.
func (r *Report) proofs() []standing {
	return where(r.standings(), func(s standing) bool { return s.Proof != nil })
}
