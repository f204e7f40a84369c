package report

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/cost"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

// Merge joins every shard of one run, and judges the whole. It refuses a missing or repeated shard,
// and shards that differ in their target or their options.
func Merge(shards []*Report) (*Report, error) {
	shards = slices.SortedFunc(slices.Values(shards), func(a, b *Report) int { return a.Shard.Index - b.Shard.Index })
	if err := oneOfEach(shards); err != nil {
		return nil, err
	}
	for i, a := range shards {
		for _, b := range shards[i+1:] {
			if what := targetDifference(a.Target, b.Target); what != "" {
				return nil, fmt.Errorf("shards %s and %s judged different targets: %s", a.Shard, b.Shard, what)
			}
			if what := optionDifference(a, b); what != "" {
				return nil, fmt.Errorf("shards %s and %s are not of one run: they differ in %s", a.Shard, b.Shard, what)
			}
		}
	}

	whole := *shards[0]
	whole.Shard, whole.Notes, whole.Findings = catalog.Shard{}, nil, slices.Clone(whole.Findings)
	whole.Cost, whole.LeftOut, whole.Against, whole.Replaced = cost.Cost{}, nil, joinBaselines(shards), nil
	for i := range whole.Findings {
		whole.Findings[i].Checks = slices.Clone(whole.Findings[i].Checks)
		for k := range whole.Findings[i].Checks {
			check, err := joinCheck(shards, i, k)
			if err != nil && whole.Exploration == nil {
				return nil, err
			}
			whole.Findings[i].Checks[k] = check
		}
	}
	for _, shard := range shards {
		whole.addShard(shard)
	}
	if whole.Exploration != nil {
		whole.joinExplorations(shards)
	}
	whole.Judge()
	return &whole, nil
}

// joinBaselines compares each check with what its own shard compared it with.
func joinBaselines(shards []*Report) *Baseline {
	at := slices.IndexFunc(shards, func(shard *Report) bool { return shard.Against != nil })
	if at < 0 {
		return nil
	}
	first := shards[at].Against
	joined := &Baseline{Target: first.Target, Commit: first.Commit, Started: first.Started, FailedOn: map[string][]string{}}
	for _, shard := range shards {
		joined = joined.With(shard.Against)
	}
	for _, shard := range shards {
		for _, it := range shard.items() {
			if it.Planned > 0 && shard.Against != nil {
				joined.take(shard.Against, it.ID)
			}
		}
	}
	return joined
}

func oneOfEach(sorted []*Report) error {
	if len(sorted) == 0 {
		return errors.New("there are no reports to merge")
	}
	count := sorted[0].Shard.Count
	for i, r := range sorted {
		switch {
		case r.Shard.Count == 0:
			return errors.New("one of the reports is of a whole run, not of a shard")
		case r.Shard.Count != count:
			return fmt.Errorf("shards %s and %s split the run differently", sorted[0].Shard, r.Shard)
		case i > 0 && r.Shard == sorted[i-1].Shard:
			return fmt.Errorf("shard %s is given twice", r.Shard)
		}
	}
	for i := range count {
		if i >= len(sorted) || sorted[i].Shard.Index != i+1 {
			return fmt.Errorf("shard %d/%d is missing", i+1, count)
		}
	}
	return nil
}

// targetDifference names the first fact in which two shards' targets differ.
func targetDifference(x, y Target) string {
	type fact struct {
		name, a, b string
		// compared is false for a fact that says nothing about these two shards.
		compared bool
	}
	// The first release's reports have no identity. A shard that started nothing has no driver.
	identified, started := x.Identity != nil && y.Identity != nil, x.Driver != "" && y.Driver != ""
	reference := x.Reference || y.Reference
	for _, f := range []fact{
		// A profile with no name takes that of its folder, while the reference's name lists its defects.
		{"name", x.Name, y.Name, reference || !identified},
		// The reference's profile holds the paths of this machine's tools.
		{"profile hash", x.ProfileHash, y.ProfileHash, !reference || !identified},
		{"commit", x.Commit, y.Commit, true},
		{"uncommitted edits", x.Edits, y.Edits, true},
		{"driver", x.Driver, y.Driver, started},
		{"Pi version", x.PiVersion, y.PiVersion, x.PiVersion != "" && y.PiVersion != ""},
		// Two builds of one source give two image ids, so the id counts only where nothing else names the source.
		{"image", x.Image, y.Image, started && !identified && !reference && x.Commit == ""},
	} {
		if f.compared && f.a != f.b {
			return fmt.Sprintf("%s %q against %q", f.name, f.a, f.b)
		}
	}
	parts := where(differences(x.Identity, y.Identity), func(part string) bool {
		return identified && (started || x.Identity[part] != "" && y.Identity[part] != "")
	})
	if len(parts) > 0 {
		return "they differ in " + oneLine(firstFew(parts))
	}
	return ""
}

// differences lists the keys that have different values.
func differences(a, b map[string]string) []string {
	return where(slices.Sorted(maps.Keys(union(a, b))), func(key string) bool { return a[key] != b[key] })
}

func union(a, b map[string]string) map[string]string {
	both := map[string]string{}
	maps.Copy(both, a)
	maps.Copy(both, b)
	return both
}

// optionDifference names an option in which two shards differ.
func optionDifference(a, b *Report) string {
	// A shard that was compared with its own last report has a baseline of its own.
	own := a.Against != nil && a.Against.Shard.Count > 0 || b.Against != nil && b.Against.Shard.Count > 0
	return strings.Join(where(differences(a.options(), b.options()), func(name string) bool { return name != "--against" || !own }), ", ")
}

// options spells out all that the shards of one run have in common.
func (r *Report) options() map[string]string {
	options := map[string]string{
		"thothcheck's version":                  r.Version,
		"whether they are of explore or of run": fmt.Sprint(r.Exploration != nil),
		"the checks named":                      fmt.Sprint(slices.Sorted(slices.Values(r.Policy.Named))),
		"--strict":                              fmt.Sprint(r.Policy.Strict),
		"--fail-on":                             string(r.Policy.FailOn),
		"--storage":                             fmt.Sprint(r.Storages),
		"--repeat":                              fmt.Sprint(r.Repeat),
		"--hold-regressions":                    fmt.Sprint(r.HoldRegressions),
	}
	for _, finding := range r.Findings {
		if finding.Proof != nil {
			options["what they were to prove"] += finding.ID + finding.Proof.Tree
		}
		for _, check := range finding.Checks {
			options["the catalog of checks"] += finding.ID + check.ID
			options["the checks selected"] += fmt.Sprint(check.Selected)
		}
	}
	for _, waiver := range r.Policy.Waivers {
		waiver.Source = "" // The file may sit elsewhere on each machine.
		options["--waivers"] += jsonread.JSON(waiver)
	}
	if r.Against != nil {
		options["--against"] = jsonread.JSON(r.Against.Checks)
	}
	return options
}

func joinCheck(shards []*Report, finding, index int) (verdict.Check, error) {
	joined, owners := shards[0].Findings[finding].Checks[index], 0
	for _, shard := range shards {
		if check := shard.Findings[finding].Checks[index]; check.Planned > 0 || len(check.Runs) > 0 {
			joined = check
			joined.Runs = slices.Clone(check.Runs)
			owners++
		}
	}
	if owners > 1 || owners == 0 && joined.Selected {
		return joined, fmt.Errorf("check %s is in %d shards, and must be in one", joined.ID, owners)
	}
	return joined, nil
}

// addShard takes in the facts about a shard's run. The latest start is kept, because waivers expire by it.
func (r *Report) addShard(shard *Report) {
	r.Target.Driver = cmp.Or(r.Target.Driver, shard.Target.Driver)
	r.Target.Image = cmp.Or(r.Target.Image, shard.Target.Image)
	r.Target.PiVersion = cmp.Or(r.Target.PiVersion, shard.Target.PiVersion)
	if shard.Target.networkOpen() || r.Target.Network == "" {
		r.Target.Network = shard.Target.Network
	}
	if shard.Target.Identity != nil {
		r.Target.Identity = union(r.Target.Identity, shard.Target.Identity)
	}
	r.Started = slices.MaxFunc([]time.Time{r.Started, shard.Started}, time.Time.Compare)
	r.Seconds = max(r.Seconds, shard.Seconds)
	r.Cost.Add(shard.Cost)
	r.Interrupted = r.Interrupted || shard.Interrupted
	r.ShardSeeds = append(r.ShardSeeds, shard.Seed)
	for _, omission := range shard.LeftOut {
		r.LeftOut = WithOmission(r.LeftOut, omission.Text, omission.Checks...)
	}
	for _, note := range shard.Notes {
		if !slices.Contains(r.Notes, note) {
			r.Notes = append(r.Notes, note)
		}
	}
}
