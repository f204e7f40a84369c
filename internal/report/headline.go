package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

// causeWording has, for each kind of cause, what a headline says of one and of several.
var causeWording = []struct {
	kind      verdict.CauseKind
	one, many string
}{
	{verdict.Interrupted, "the run was interrupted", ""},
	{verdict.NothingToDecide, "there was nothing to decide", ""},
	{verdict.Failed, "1 deciding check failed", "deciding checks failed"},
	{verdict.Regressed, "1 check is newly broken", "checks are newly broken"},
	{verdict.Flaky, "1 check is flaky", "checks are flaky"},
	{verdict.StaleWaiver, "1 waiver is stale", "waivers are stale"},
	{verdict.ExpiredWaiver, "1 waiver has expired", "waivers have expired"},
	{verdict.Unjudged, "1 deciding check was not judged", "deciding checks were not judged"},
	{verdict.Unproved, "1 finding is not proved", "findings are not proved"},
}

// headline gives the reason for the verdict in one sentence.
func (r *Report) headline() string {
	var parts []string
	for _, wording := range causeWording {
		if n := len(where(r.Causes, func(c verdict.Cause) bool { return c.Kind == wording.kind })); n == 1 {
			parts = append(parts, wording.one)
		} else if n > 1 {
			parts = append(parts, fmt.Sprintf("%d %s", n, wording.many))
		}
	}
	if r.Verdict == verdict.Accept {
		parts = []string{r.acceptance()}
	}
	switch proofs := r.proofs(); {
	case r.Shard.Count > 1:
		parts = append(parts, "this is only shard "+r.Shard.String())
	case len(proofs) > 0:
		proved := where(proofs, func(s standing) bool { return s.Proof.Standing == verdict.Proved })
		parts = append(parts, fmt.Sprintf("%d of %d fixed and proved", len(proved), len(proofs)))
	case !r.Complete && r.Verdict == verdict.Accept:
		parts = append(parts, "not every check was run")
	}
	if r.Target.networkOpen() {
		parts = append(parts, openNetwork)
	}
	return strings.Join(parts, "; ")
}

// remarks go beside the headline: the causes that no check's own entry shows, and the warnings.
func (r *Report) remarks() (remarks []string) {
	for _, cause := range r.Causes {
		if cause.Kind != verdict.Failed && cause.Kind != verdict.Unjudged {
			remarks = append(remarks, cut(firstLine(cause.Text), lineRunes))
		}
	}
	return append(remarks, r.Warnings...)
}

const openNetwork = "the target ran with an open network"

func (r *Report) acceptance() string {
	deciding := func(it item) bool { return it.Deciding }
	judged := func(it item) bool { return it.Deciding && it.Worst().Status != verdict.Inconclusive }
	switch {
	case !slices.ContainsFunc(r.items(verdict.Pass, verdict.Waived), deciding):
		return "no deciding check ran"
	case !slices.ContainsFunc(r.items(verdict.Pass, verdict.Waived), judged):
		return "no deciding check was judged, and each that ran is waived"
	case slices.ContainsFunc(r.items(verdict.Waived, verdict.Skipped), deciding):
		return "every deciding check passed, or is waived or skipped"
	}
	return "every deciding check passed"
}

// facts say what was judged, and how.
func (r *Report) facts() []field {
	commit := short(r.Target.Commit)
	if r.Target.Dirty {
		commit += " with uncommitted edits"
	}
	deciding := "required checks"
	if r.Policy.Strict {
		deciding = "all checks"
	}
	if r.Policy.FailOn != "" && r.Policy.FailOn != catalog.Low {
		deciding += ", " + string(r.Policy.FailOn) + " and up"
	}
	if len(r.Policy.Named) > 0 {
		deciding += ", and those named"
	}
	facts := []field{
		{"driver", r.Target.Driver},
		{"network", r.Target.Network},
		{"commit", commit},
		{"image", short(r.Target.Image)},
		{"profile", short(r.Target.ProfileHash)},
		{"Pi", r.Target.PiVersion},
		{"storage", strings.Join(r.Storages, ", ")},
		{"deciding", deciding},
		{"seed", r.seeds()},
		{"started", stamp(r.Started)},
		{"took", time.Duration(r.Seconds * float64(time.Second)).Round(100 * time.Millisecond).String()},
	}
	if r.Repeat > 1 {
		facts = append(facts, field{"repeats", fmt.Sprint(r.Repeat)})
	}
	return slices.DeleteFunc(facts, func(f field) bool { return f.Value == "" })
}

// seeds gives the run's seed, or each shard's.
func (r *Report) seeds() string {
	if len(r.ShardSeeds) == 0 {
		return fmt.Sprint(r.Seed)
	}
	return strings.Trim(fmt.Sprint(r.ShardSeeds), "[]")
}
