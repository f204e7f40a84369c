package spec

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/vary"
	"github.com/thothcheck/thothcheck/internal/catalog"
)

// idPart is a finding's id or a check's name. Each must do as a Ginkgo label, and as an argument in a shell.
var idPart = regexp.MustCompile(`^\w[\w.-]*$`)

// Definition is a finding and its checks.
type Definition struct {
	about  About
	checks []Check
}

// Define describes a finding, for NewSuite.
func Define(about About, needs Needs, checks ...Check) Definition {
	checks = slices.Clone(checks)
	for i := range checks {
		checks[i].entry.Needs = needs.Keys()
	}
	return Definition{about, checks}
}

// Suite is a list of findings.
type Suite struct {
	findings []About
	checks   []Check
}

// NewSuite gives findings their ids. With the prefix acme, the finding 1 is acme.1, and its checks are acme.1/NAME.
// The empty prefix is the audit's.
func NewSuite(prefix string, definitions ...Definition) (suite Suite) {
	for _, definition := range definitions {
		about := definition.about
		about.ID, about.Checks = strings.Trim(prefix+"."+about.ID, "."), nil
		for _, check := range definition.checks {
			check.entry.ID = about.ID + "/" + check.entry.ID
			about.Checks, suite.checks = append(about.Checks, check.entry), append(suite.checks, check)
		}
		suite.findings = append(suite.findings, about)
	}
	return suite
}

// Join makes one suite of several. It refuses an id that is taken, or that cannot be typed.
func Join(suites ...Suite) (whole Suite, err error) {
	for _, suite := range suites {
		whole = whole.and(suite)
	}
	ids := catalog.IDs(whole.findings)
	for i, id := range ids {
		finding, name, isCheck := strings.Cut(id, "/")
		if !idPart.MatchString(finding) || isCheck && !idPart.MatchString(name) {
			return Suite{}, fmt.Errorf("%q cannot be an id: use letters, digits, dots and hyphens", id)
		}
		if slices.Contains(ids[:i], id) {
			return Suite{}, fmt.Errorf("two findings or checks have the id %s; give each suite a prefix of its own", id)
		}
	}
	for _, finding := range whole.findings {
		if len(finding.Checks) == 0 || !slices.Contains([]catalog.Severity{High, Medium, Low}, finding.Severity) {
			return Suite{}, fmt.Errorf("the finding %s needs a check, and a severity of high, medium or low", finding.ID)
		}
	}
	return whole, nil
}

func (s Suite) and(other Suite) Suite {
	return Suite{slices.Concat(s.findings, other.findings), slices.Concat(s.checks, other.checks)}
}

// Findings returns the suite's catalog.
func (s Suite) Findings() []catalog.Finding { return slices.Clone(s.findings) }

// WhenFixed gives the findings, by id, their About.Fixed. Those that it leaves out are guards.
func (s Suite) WhenFixed(sentences map[string]string) Suite {
	s.findings = slices.Clone(s.findings)
	for i := range s.findings {
		s.findings[i].Fixed = cmp.Or(sentences[s.findings[i].ID], s.findings[i].Title)
	}
	return s
}

func (s Suite) check(id string) Check {
	if at := slices.IndexFunc(s.checks, func(c Check) bool { return c.entry.ID == id }); at >= 0 {
		return s.checks[at]
	}
	return Check{}
}

// Trial returns how doctor uses the check. Its Name is empty if it does not.
func (s Suite) Trial(id string) Trial { return s.check(id).trial }

// Case is one run of a check.
type Case struct {
	// Index is its place among the cases.
	Index   int
	Check   catalog.Check
	Storage string
	// Repeat counts from 1.
	Repeat int
	// Scenes chooses its circumstances.
	Scenes vary.Plan
	// Offline cases need no stack, and Browser ones need Chromium.
	Offline, Browser bool
}

// Cases spells checks out over storages and repeats. One that is not of stored state runs on the first storage.
func (s Suite) Cases(checks []catalog.Check, storages []string, repeats int) []Case {
	var cases []Case
	for repeat := 1; repeat <= max(repeats, 1); repeat++ {
		for _, check := range checks {
			on := storages[:1]
			if check.FilesOnly {
				on = []string{"files"}
			} else if check.Stored {
				on = storages
			}
			for share, storage := range on {
				own := s.check(check.ID)
				c := Case{Index: len(cases), Check: check, Storage: storage, Repeat: repeat, Offline: own.offline, Browser: own.browser}
				c.Scenes.Share, c.Scenes.Shares = share, len(on)
				cases = append(cases, c)
			}
		}
	}
	return cases
}
