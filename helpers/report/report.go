// Package report stores a run as report.json, and renders every other format from that record.
package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/helpers/catalog"
	"github.com/thothcheck/thothcheck/helpers/verdict"
	"github.com/thothcheck/thothcheck/internal/platform/cost"
)

// Schema is the version of report.json that this release writes. Fields may be added without a new one.
const Schema = 1

// Report is the record of a run. It needs no catalog or profile to be rendered, compared or merged.
type Report struct {
	Schema int `json:"schema"`
	// Version is that of the thothcheck that made the report.
	Version     string    `json:"thothcheck"`
	Target      Target    `json:"target"`
	Started     time.Time `json:"started"`
	Seconds     float64   `json:"seconds"`
	Interrupted bool      `json:"interrupted,omitempty"`
	Seed        int64     `json:"seed"`
	// ShardSeeds holds each shard's seed in a merged report.
	ShardSeeds []int64        `json:"shard_seeds,omitempty"`
	Shard      catalog.Shard  `json:"shard,omitzero"`
	Storages   []string       `json:"storages"`
	Repeat     int            `json:"repeat"`
	Policy     verdict.Policy `json:"policy"`
	Against    *Baseline      `json:"against,omitempty"`
	// Cost lacks the stacks of a worker that was interrupted.
	Cost cost.Cost `json:"cost,omitzero"`
	// Notes are about the run as a whole.
	Notes []string `json:"notes,omitempty"`
	verdict.Judgement
}

// Target is what was judged.
type Target struct {
	Name string `json:"name"`
	// Driver is empty when nothing was started.
	Driver string `json:"driver"`
	// Image is the image's id, which differs between machines that each built it.
	Image  string `json:"image,omitempty"`
	Commit string `json:"commit,omitempty"`
	// Dirty says that tracked files differ from Commit, and Edits is a hash of that difference.
	Dirty       bool   `json:"dirty,omitempty"`
	Edits       string `json:"edits,omitempty"`
	ProfileHash string `json:"profile_hash"`
	PiVersion   string `json:"pi_version,omitempty"`
	// Reference marks thothcheck's own fixture.
	Reference bool `json:"reference,omitempty"`
	// Flags select this target on a command line.
	Flags []string `json:"flags,omitempty"`
}

// Baseline is what a report keeps of the earlier one that it is compared with.
type Baseline struct {
	Target  string            `json:"target"`
	Commit  string            `json:"commit,omitempty"`
	Started time.Time         `json:"started"`
	Checks  []verdict.Earlier `json:"checks"`
}

// Baseline returns what a later report keeps of r.
func (r *Report) Baseline() *Baseline {
	return &Baseline{Target: r.Target.Name, Commit: r.Target.Commit, Started: r.Started, Checks: verdict.Remember(r.Findings)}
}

// Lay gives the report an entry for each finding and check of the catalog. planned has a key for
// each selected check, and says how many runs it is owed in this shard.
func (r *Report) Lay(findings []catalog.Finding, planned map[string]int, results []verdict.Result) {
	runs := map[string][]verdict.Result{}
	for _, result := range results {
		runs[result.Check] = append(runs[result.Check], result)
	}
	r.Findings = make([]verdict.Finding, len(findings))
	for i, f := range findings {
		r.Findings[i] = verdict.Finding{ID: f.ID, Severity: f.Severity, Title: f.Title, Harm: f.Harm, Where: f.Where, Fix: f.Fix}
		for _, c := range f.Checks {
			check := verdict.Check{ID: c.ID, Tier: c.Tier, Title: c.Title, Runs: runs[c.ID]}
			check.Planned, check.Selected = planned[c.ID]
			slices.SortStableFunc(check.Runs, func(a, b verdict.Result) int {
				return cmp.Or(strings.Compare(a.Storage, b.Storage), a.Repeat-b.Repeat)
			})
			r.Findings[i].Checks = append(r.Findings[i].Checks, check)
		}
	}
}

// Judge sets the statuses and the verdict from the rest of the report.
func (r *Report) Judge() {
	run := verdict.Run{
		Policy:      r.Policy,
		Findings:    r.Findings,
		Today:       r.Started.UTC().Format(time.DateOnly),
		Sharded:     r.Shard.Count > 1,
		Interrupted: r.Interrupted,
	}
	if r.Against != nil {
		run.Earlier, run.Compared = r.Against.Checks, true
	}
	r.Judgement = verdict.Judge(run)
}
