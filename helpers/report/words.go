package report

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/helpers/catalog"
	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/verdict"
)

// This file holds the wording that the formats share.

// fallbackEntries is how much of a timeline's end stands in when no entry is marked as key.
const fallbackEntries = 8

// item is a check with its finding.
type item struct {
	finding verdict.Finding
	verdict.Check
}

type field struct{ Name, Value string }

// items lists the checks that have one of the statuses, the gravest findings' first.
func (r *Report) items(statuses ...verdict.Status) []item {
	var items []item
	for _, finding := range r.bySeverity() {
		for _, check := range finding.Checks {
			if slices.Contains(statuses, check.Status) {
				items = append(items, item{finding, check})
			}
		}
	}
	return items
}

func (r *Report) bySeverity() []verdict.Finding {
	rank := func(f verdict.Finding) int {
		return slices.Index([]catalog.Severity{catalog.Low, catalog.Medium, catalog.High}, f.Severity)
	}
	return slices.SortedStableFunc(slices.Values(r.Findings), func(a, b verdict.Finding) int { return rank(b) - rank(a) })
}

// failures splits the failed checks into those that reject the run and those that are only reported.
func (r *Report) failures() (rejecting, reported []item) {
	for _, it := range r.items(verdict.Fail) {
		if it.Rejects {
			rejecting = append(rejecting, it)
		} else {
			reported = append(reported, it)
		}
	}
	return rejecting, reported
}

// blocker is one reason for inconclusive results, with the checks that it blocks.
type blocker struct {
	reason, lookAt string
	checks         []string
	deciding       bool
}

func (r *Report) blockers() []blocker {
	var blockers []blocker
	for _, it := range r.items(verdict.Inconclusive) {
		at := slices.IndexFunc(blockers, func(b blocker) bool { return b.reason == it.Message && b.lookAt == it.Worst().LookAt })
		if at < 0 {
			at, blockers = len(blockers), append(blockers, blocker{reason: it.Message, lookAt: it.Worst().LookAt})
		}
		blockers[at].checks = append(blockers[at].checks, it.ID)
		blockers[at].deciding = blockers[at].deciding || it.Deciding
	}
	return blockers
}

// otherCauses lists the reasons for the verdict that no check's own entry shows.
func (r *Report) otherCauses() []verdict.Cause {
	return slices.DeleteFunc(slices.Clone(r.Causes), func(c verdict.Cause) bool {
		return c.Kind == verdict.Failed || c.Kind == verdict.Unjudged
	})
}

// details explains a check that did not pass to someone who has not read its spec.
func (r *Report) details(it item) []field {
	run := it.Worst()
	var fields []field
	add := func(name, value string) {
		if value != "" {
			fields = append(fields, field{name, value})
		}
	}
	if it.Status == verdict.Waived {
		until, _, _ := strings.Cut(it.Message, "\n")
		add("waived", strings.TrimPrefix(until, "waived "))
	}
	switch {
	case it.Status == verdict.Pass:
	case it.Status == verdict.Skipped || it.Status == verdict.NotRun:
		add("reason", it.Message)
	case run.Status == verdict.Fail:
		add("expected", run.Expected)
		add("observed", run.Observed)
		add("look at", it.finding.Where)
	default:
		add("reason", cmp.Or(run.Reason, it.Message))
		add("look at", run.LookAt)
	}
	if len(it.Runs) > 1 && it.Status != verdict.Skipped {
		add("runs", rate(it.Check))
	}
	if it.Status == verdict.Fail || it.Status == verdict.Inconclusive || it.Status == verdict.Waived {
		add("repeat", r.reproCommand(it.Check))
	}
	return fields
}

// rate says how many runs passed on each storage.
func rate(check verdict.Check) string {
	var storages, parts []string
	passed, ran := map[string]int{}, map[string]int{}
	for _, run := range check.Runs {
		if ran[run.Storage]++; ran[run.Storage] == 1 {
			storages = append(storages, run.Storage)
		}
		if run.Status == verdict.Pass {
			passed[run.Storage]++
		}
	}
	for _, storage := range storages {
		parts = append(parts, fmt.Sprintf("%d of %d on %s", passed[storage], ran[storage], storage))
	}
	text := "passed " + strings.Join(parts, ", ")
	if check.Flaky {
		text = "flaky: " + text
	}
	return text
}

func (r *Report) reproCommand(check verdict.Check) string {
	words := append([]string{"thothcheck", "repro", check.ID}, r.Target.Flags...)
	if storage := check.Worst().Storage; storage != "" && storage != "files" {
		words = append(words, "--storage", storage)
	}
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

var plainWord = regexp.MustCompile(`^[\w@%+:,./-]+$`)

// keyEntries returns the entries that show the fault, or else the last few.
func keyEntries(timeline []evidence.Entry) []evidence.Entry {
	if key := slices.DeleteFunc(slices.Clone(timeline), func(e evidence.Entry) bool { return !e.Key }); len(key) > 0 {
		return key
	}
	return timeline[max(0, len(timeline)-fallbackEntries):]
}

func offset(entry evidence.Entry, timeline []evidence.Entry) string {
	return fmt.Sprintf("%.3fs", entry.At.Sub(timeline[0].At).Seconds())
}

var statusOrder = []verdict.Status{verdict.Fail, verdict.Inconclusive, verdict.Waived, verdict.Pass, verdict.Skipped, verdict.NotRun}

func tally(statuses []verdict.Status) string {
	counts := map[verdict.Status]int{}
	for _, status := range statuses {
		counts[status]++
	}
	var parts []string
	for _, status := range statusOrder {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	return strings.Join(parts, ", ")
}

func checkTally(findings ...verdict.Finding) string {
	var statuses []verdict.Status
	for _, finding := range findings {
		for _, check := range finding.Checks {
			statuses = append(statuses, check.Status)
		}
	}
	return tally(statuses)
}

func (r *Report) findingTally() string {
	statuses := make([]verdict.Status, len(r.Findings))
	for i, finding := range r.Findings {
		statuses[i] = finding.Status
	}
	return tally(statuses)
}

// ran says whether a finding has anything to show in this report.
func ran(finding verdict.Finding) bool {
	return slices.ContainsFunc(finding.Checks, func(c verdict.Check) bool { return c.Status != verdict.NotRun || c.Planned > 0 })
}

// headline gives the reason for the verdict in one sentence.
func (r *Report) headline() string {
	counts := map[verdict.CauseKind]int{}
	for _, cause := range r.Causes {
		counts[cause.Kind]++
	}
	var parts []string
	for _, wording := range []struct {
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
	} {
		if n := counts[wording.kind]; n == 1 {
			parts = append(parts, wording.one)
		} else if n > 1 {
			parts = append(parts, fmt.Sprintf("%d %s", n, wording.many))
		}
	}
	if r.Verdict == verdict.Accept {
		parts = []string{r.acceptance()}
	}
	if r.Shard.Count > 1 {
		parts = append(parts, "this is only shard "+r.Shard.String())
	} else if !r.Complete && r.Verdict == verdict.Accept {
		parts = append(parts, "not every check was run")
	}
	return strings.Join(parts, "; ")
}

func (r *Report) acceptance() string {
	deciding := func(it item) bool { return it.Deciding }
	switch {
	case !slices.ContainsFunc(r.items(verdict.Pass, verdict.Waived), deciding):
		return "no deciding check ran"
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
		{"commit", commit},
		{"image", short(r.Target.Image)},
		{"profile", short(r.Target.ProfileHash)},
		{"Pi", r.Target.PiVersion},
		{"storage", strings.Join(r.Storages, ", ")},
		{"deciding", deciding},
		{"seed", fmt.Sprint(r.Seed)},
		{"started", stamp(r.Started)},
		{"took", time.Duration(r.Seconds * float64(time.Second)).Round(100 * time.Millisecond).String()},
	}
	if r.Repeat > 1 {
		facts = append(facts, field{"repeats", fmt.Sprint(r.Repeat)})
	}
	return slices.DeleteFunc(facts, func(f field) bool { return f.Value == "" })
}

func stamp(at time.Time) string {
	return at.UTC().Format("2006-01-02 15:04 UTC")
}

func short(hash string) string {
	hash = strings.TrimPrefix(hash, "sha256:")
	return hash[:min(len(hash), 12)]
}

func (b *Baseline) title() string {
	return "Changes since " + strings.TrimSpace(b.Target+" "+short(b.Commit)) + " on " + stamp(b.Started)
}

func changeName(change verdict.Change) string {
	if change.Kind == verdict.OtherChange {
		return "changed"
	}
	return strings.ReplaceAll(string(change.Kind), "-", " ")
}

// clip keeps the start and the end of a long text, since a program's last words tend to matter most.
func clip(text string, limit int) string {
	runes := []rune(text)
	if len(runes) <= limit {
		return text
	}
	return string(runes[:limit/2]) + " […] " + string(runes[len(runes)-limit/2:])
}

func oneLine(text string) string {
	return strings.Join(strings.Fields(Defuse(text)), " ")
}
