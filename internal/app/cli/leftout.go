package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/report"
)

// unlisted are the operations that a profile may leave unbound without a word here. No check judges seed, and whatever
// needs one of the others says so itself.
var unlisted = []op.Name{op.Seed, op.SaveWorkspace, op.Delete, op.ReadSetting}

// leftOut lists what the profile and --storage keep from being judged, as far as it concerns the selected checks.
func (a *App) leftOut(p *profile.Profile, storages []string, selected []catalog.Check) (omissions []report.Omission) {
	all, _ := catalog.Select(a.Findings, nil, catalog.Required)
	wholeRun := !slices.ContainsFunc(all, func(c catalog.Check) bool {
		return !slices.ContainsFunc(selected, func(s catalog.Check) bool { return s.ID == c.ID })
	})
	where := func(concerns func(catalog.Check) bool) (ids []string) {
		for _, check := range selected {
			if concerns(check) {
				ids = append(ids, check.ID)
			}
		}
		return ids
	}
	needed := func(operation string) bool {
		return wholeRun || where(func(c catalog.Check) bool { return slices.Contains(c.Needs, "operations."+operation) }) != nil
	}
	add := func(checks []string, format string, args ...any) {
		omissions = append(omissions, report.Omission{Text: a.cleaner.Text(fmt.Sprintf(format, args...)), Checks: checks})
	}

	stored := where(func(c catalog.Check) bool { return c.Stored && !c.FilesOnly })
	for _, part := range slices.Sorted(maps.Keys(p.Lacks)) {
		checks := where(func(c catalog.Check) bool { return c.Part == part })
		if part == profile.Postgres {
			checks = append(checks, where(func(c catalog.Check) bool { return c.Part != part && slices.Contains(stored, c.ID) })...)
		}
		if checks != nil || needed(part) {
			add(checks, "The profile says that the target lacks %s: %s", part, p.Lacks[part])
		}
	}
	for _, storage := range []string{"files", profile.Postgres} {
		if _, lacks := p.Lacks[storage]; !lacks && stored != nil && !slices.Contains(storages, storage) {
			add(stored, "Storage on %s was not selected.", storage)
		}
	}

	var unbound []string
	for _, verb := range profile.Verbs() {
		_, lacks := p.Lacks[verb.Name]
		if !lacks && !slices.Contains(unlisted, op.Name(verb.Name)) && !p.Binds(verb.Name) && needed(verb.Name) {
			unbound = append(unbound, verb.Name)
		}
	}
	if unbound != nil {
		add(nil, "The profile does not bind these operations: %s.", strings.Join(unbound, ", "))
	}
	return omissions
}
