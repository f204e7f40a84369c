package report

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/thothcheck/thothcheck/internal/verdict"
)

var plainWord = regexp.MustCompile(`^[\w@%+:,./-]+$`)

// reproCommand is the shell command that repeats the run behind a check's status.
func (r *Report) reproCommand(check verdict.Check) string {
	run := check.Worst()
	words := append([]string{cmp.Or(r.Program, "thothcheck"), "repro", r.reproTarget(check)}, r.Target.Flags...)
	if r.Target.Driver != "" && !slices.Contains(r.Target.Flags, "--driver") {
		words = append(words, "--driver", r.Target.Driver)
	}
	if run.Storage != "" && run.Storage != "files" {
		words = append(words, "--storage", run.Storage)
	}
	at := slices.IndexFunc(run.Scenes, func(s verdict.Scene) bool { return s.Status == run.Status })
	if at >= 0 && run.Status != verdict.Pass {
		words = append(words, "--under", strings.Join(run.Scenes[at].Under, ","))
	}
	// Each repeat runs with the next seed.
	words = append(words, "--seed", strconv.FormatInt(r.seedOf(check)+int64(max(run.Repeat, 1)-1), 10))
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// seedOf is the run's seed or, in a merged report, that of the check's shard. Shards take the selected checks in turn.
func (r *Report) seedOf(check verdict.Check) int64 {
	selected := where(r.Checks(), func(c verdict.Check) bool { return c.Selected || c.ID == check.ID })
	if turn := slices.IndexFunc(selected, func(c verdict.Check) bool { return c.ID == check.ID }); turn >= 0 && len(r.ShardSeeds) > 0 {
		return r.ShardSeeds[turn%len(r.ShardSeeds)]
	}
	return r.Seed
}
