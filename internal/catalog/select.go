package catalog

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// IDs lists the id of each finding, followed by those of its checks.
func IDs(findings []Finding) (ids []string) {
	for _, finding := range findings {
		ids = append(ids, finding.ID)
		for _, check := range finding.Checks {
			ids = append(ids, check.ID)
		}
	}
	return ids
}

// Lookup returns the finding that has that id, or has a check with it. The error names the nearest id.
func Lookup(findings []Finding, id string) (Finding, error) {
	for _, finding := range findings {
		if slices.Contains(IDs([]Finding{finding}), id) {
			return finding, nil
		}
	}
	return Finding{}, fmt.Errorf("no finding or check has the id %q; the nearest is %s", id, nearest(IDs(findings), id))
}

func nearest(ids []string, typed string) string {
	typed = strings.ToLower(typed[:min(len(typed), 200)])
	best, least := "", 0
	for _, id := range ids {
		lower := strings.ToLower(id)
		distance := 2 * levenshtein.ComputeDistance(lower, typed)
		if len(typed) > 4 && strings.Contains(lower, typed) {
			distance = min(distance, 1) // A check's name alone, or the start of its id.
		}
		if best == "" || distance < least {
			best, least = id, distance
		}
	}
	return best
}

// Select returns, in the catalog's order, the checks that ids name singly or by their finding. No
// ids means every finding. A tier, unless empty, narrows a finding to its checks of that tier.
func Select(findings []Finding, ids []string, tier Tier) ([]Check, error) {
	for _, id := range ids {
		if _, err := Lookup(findings, id); err != nil {
			return nil, err
		}
	}
	var checks []Check
	for _, finding := range findings {
		whole := len(ids) == 0 || slices.Contains(ids, finding.ID)
		for _, check := range finding.Checks {
			if slices.Contains(ids, check.ID) || whole && (tier == "" || check.Tier == tier) {
				checks = append(checks, check)
			}
		}
	}
	return checks, nil
}

// Shard is one of Count parts of a run. Index counts from 1. The zero Shard is the whole run.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// ParseShard reads "I/N".
func ParseShard(text string) (Shard, error) {
	left, right, _ := strings.Cut(text, "/")
	index, errIndex := strconv.Atoi(left)
	count, errCount := strconv.Atoi(right)
	if errIndex != nil || errCount != nil || index < 1 || index > count {
		return Shard{}, fmt.Errorf("%q is not a shard: write I/N, with I from 1 to N, such as 2/3", text)
	}
	return Shard{Index: index, Count: count}, nil
}

func (s Shard) String() string {
	return fmt.Sprintf("%d/%d", s.Index, s.Count)
}

// Of deals checks out in turn and returns this shard's. The same checks always split the same way,
// whatever the seed or the machine.
func (s Shard) Of(checks []Check) []Check {
	if s.Count == 0 {
		return checks
	}
	var mine []Check
	for i, check := range checks {
		if i%s.Count == s.Index-1 {
			mine = append(mine, check)
		}
	}
	return mine
}

// Under keeps the checks that have all the circumstances.
func Under(checks []Check, circumstances []string) (kept []Check, err error) {
	offered := []string{}
	for _, check := range checks {
		if !slices.ContainsFunc(circumstances, func(name string) bool { return !slices.Contains(check.Circumstances, name) }) {
			kept = append(kept, check)
		} else if len(check.Circumstances) > 0 {
			offered = append(offered, "\n  "+check.ID+": "+strings.Join(check.Circumstances, ", "))
		}
	}
	if len(kept) == 0 && len(circumstances) > 0 {
		return nil, fmt.Errorf("none of these checks is judged under %s%s", strings.Join(circumstances, " and "), strings.Join(offered, ""))
	}
	return kept, nil
}
