package report

import (
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/internal/verdict"
)

// grid holds the worst status of each of a finding's checks under each of its circumstances.
type grid struct {
	Circumstances []string
	Statuses      map[string]map[string]verdict.Status
}

// gridOf is nil if no check that ran has any circumstance.
func gridOf(checks []verdict.Check) *grid {
	order := []verdict.Status{verdict.NotRun, verdict.Skipped, verdict.Pass, verdict.Inconclusive, verdict.Fail}
	g := &grid{Statuses: map[string]map[string]verdict.Status{}}
	for _, check := range checks {
		if len(check.Circumstances) == 0 || len(check.Runs) == 0 {
			continue
		}
		row := map[string]verdict.Status{}
		for _, name := range check.Circumstances {
			if row[name] = verdict.NotRun; !slices.Contains(g.Circumstances, name) {
				g.Circumstances = append(g.Circumstances, name)
			}
		}
		for _, run := range check.Runs {
			for _, scene := range run.Scenes {
				for _, name := range scene.Under {
					row[name] = order[max(slices.Index(order, row[name]), slices.Index(order, scene.Status), 0)]
				}
			}
		}
		g.Statuses[check.ID[strings.Index(check.ID, "/")+1:]] = row
	}
	if len(g.Statuses) == 0 {
		return nil
	}
	return g
}
