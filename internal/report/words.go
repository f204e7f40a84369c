package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/internal/verdict"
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
	return slices.SortedStableFunc(slices.Values(r.Findings), func(a, b verdict.Finding) int { return b.Severity.Rank() - a.Severity.Rank() })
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
	reason, lookAt, notWaived string
	checks                    []string
	deciding                  bool
}

func (r *Report) blockers() []blocker {
	var blockers []blocker
	for _, it := range r.items(verdict.Inconclusive) {
		next := blocker{reason: it.Message, lookAt: lookAt(it.Worst()), notWaived: notWaived(it.Check)}
		at := slices.IndexFunc(blockers, func(b blocker) bool {
			return b.reason == next.reason && b.lookAt == next.lookAt && b.notWaived == next.notWaived
		})
		if at < 0 {
			at, blockers = len(blockers), append(blockers, next)
		}
		blockers[at].checks = append(blockers[at].checks, it.ID)
		blockers[at].deciding = blockers[at].deciding || it.Deciding
	}
	return blockers
}

func (b blocker) fields() []field {
	return slices.DeleteFunc([]field{{"reason", b.reason}, {"look at", b.lookAt}, {"waiver", b.notWaived}, {"blocks", wrap(b.checks, 88)}},
		func(f field) bool { return f.Value == "" })
}

// lookAt is the place behind whatever a run could not judge.
func lookAt(run verdict.Result) string {
	place := run.LookAt
	for _, row := range run.Rows {
		place = cmp.Or(place, row.LookAt)
	}
	return place
}

func notWaived(check verdict.Check) string {
	if check.NotWaived == "" {
		return ""
	}
	return "does not apply: " + clip(check.NotWaived, lineRunes)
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
		add("observed", observed(run))
		add("look at", it.finding.Where)
		add("unjudged", rowSummary(rowsWith(run, verdict.Inconclusive, verdict.NotRun)))
	default:
		add("reason", cmp.Or(run.Reason, it.Message))
		add("look at", run.LookAt)
		add("unjudged", rowSummary(rowsWith(run, verdict.Inconclusive, verdict.NotRun)))
	}
	add("skipped", rowSummary(rowsWith(run, verdict.Skipped)))
	add("rows", rowTally(run))
	add("waiver", notWaived(it.Check))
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
