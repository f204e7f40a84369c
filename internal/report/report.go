// Package report stores a run as report.json, and renders every other format from that record.
package report

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/cost"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

// Schema is the version of report.json that this release writes. Fields may be added without a new one.
const Schema = 1

// Report is the record of a run. It needs no catalog or profile to be rendered, compared or merged.
type Report struct {
	Schema int `json:"schema"`
	// Version is that of the thothcheck that made the report.
	Version string `json:"thothcheck"`
	// Program is the command's name, when it is a team's own build and not thothcheck.
	Program     string    `json:"program,omitempty"`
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
	// Replaced is set, when Against is not, from the report of the same target that this one took the place of.
	Replaced *Baseline `json:"replaced,omitempty"`
	// HoldRegressions keeps a newly broken check newly broken for a run that is compared with this one.
	HoldRegressions bool `json:"hold_regressions,omitempty"`
	// LeftOut is what the profile and the options kept from being judged.
	LeftOut []Omission `json:"left_out,omitempty"`
	// ScenarioFiles maps each check that is a scenario to its file.
	ScenarioFiles map[string]string `json:"scenario_files,omitempty"`
	// Searched marks a night whose checks were followed by a search, which has a report of its own.
	Searched bool `json:"searched,omitempty"`
	// Exploration is set on the report of a search.
	Exploration *Exploration `json:"exploration,omitempty"`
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
	// Network is "open" when the target could reach whatever the machine can, and "closed" when it could not.
	Network string `json:"network,omitempty"`
	// Identity maps each part of what a shard ran to a digest that is equal on any machine that runs the same.
	Identity map[string]string `json:"identity,omitempty"`
	// Reference marks thothcheck's own fixture.
	Reference bool `json:"reference,omitempty"`
	// Flags select this target on a command line.
	Flags []string `json:"flags,omitempty"`
}

// networkOpen also reads the first release's reports, whose local driver never cut the network.
func (t Target) networkOpen() bool {
	return t.Network == "open" || t.Network == "" && t.Driver == "local"
}

// SetResults gives the report an entry for each finding and check of the catalog. planned has a key for
// each selected check, and says how many runs it is to have in this shard.
func (r *Report) SetResults(findings []catalog.Finding, planned map[string]int, results []verdict.Result) {
	runs := map[string][]verdict.Result{}
	for _, result := range results {
		runs[result.Check] = append(runs[result.Check], result)
	}
	r.Findings = make([]verdict.Finding, len(findings))
	for i, f := range findings {
		r.Findings[i] = verdict.Finding{ID: f.ID, Severity: f.Severity, Title: f.Title, Fixed: f.Fixed, Harm: f.Harm, Where: f.Where, Fix: f.Fix}
		for _, c := range f.Checks {
			check := verdict.Check{ID: c.ID, Tier: c.Tier, Title: c.Title, Stored: c.Stored && !c.FilesOnly,
				Circumstances: c.Circumstances, Runs: runs[c.ID]}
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
	r.inferObstacles()
	run := verdict.Run{
		Policy:      r.Policy,
		Sampled:     r.Exploration != nil,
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

// bindingKey matches the end of a "look at" that names a key of the profile.
var bindingKey = regexp.MustCompile(` \(([^ .()]+)[^ ()]*\)$`)

// inferObstacles lets the first release's reports be judged again, as a merge does. They have no obstacles, so for
// an inconclusive run that they waived, it is read from the wording of that release.
func (r *Report) inferObstacles() {
	for _, it := range r.items(verdict.Waived) {
		for i, run := range it.Runs {
			if run.Status != verdict.Inconclusive || run.Obstacle != "" {
				continue
			}
			switch key := bindingKey.FindStringSubmatch(run.LookAt); {
			case key != nil && (key[1] == "stack" || key[1] == "services"):
				it.Runs[i].Obstacle = verdict.InStack
			case key != nil:
				it.Runs[i].Obstacle = verdict.InBinding
			case strings.Contains(run.Reason, "the scene could not be set: "):
				it.Runs[i].Obstacle = verdict.InTarget
			}
		}
	}
}
