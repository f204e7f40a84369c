package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/scenario"
)

func isScenarioFile(arg string) bool {
	return slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(arg)))
}

// addScenarios adds the scenarios of the target's profile, and those among the arguments, to the suite. It returns
// the arguments with each file's id in its place.
func (a *App) addScenarios(target string, args []string) (ids []string, err error) {
	var files []string
	// A profile that does not load has none: whatever needs it says why.
	if p, loadErr := profile.Load(cmp.Or(target, defaultProfile)); loadErr == nil && !a.IsReference(target) {
		files, err = p.ScenarioFiles()
	}
	failures := []error{err}
	for _, file := range files {
		_, err := a.addScenario(file)
		failures = append(failures, err)
	}
	for _, arg := range args {
		if isScenarioFile(arg) {
			arg, err = a.addScenario(arg)
			failures = append(failures, err)
		}
		ids = append(ids, arg)
	}
	if err := errors.Join(failures...); err != nil || a.scenarios == nil {
		return ids, err
	}
	added := scenario.Suite(a.scenarios)
	a.Suite, err = a.builtInSuite.With(added)
	a.Findings = slices.Concat(a.builtInFindings, added.Findings())
	return ids, err
}

// addListed is addScenarios for a command that only lists, and so opens no target that would show a bad profile.
func (a *App) addListed(target string) error {
	if target != "" && !a.IsReference(target) {
		if _, err := profile.Load(target); err != nil {
			a.cleaner.Hide(profile.SecretsIn(target)...)
			return err
		}
	}
	_, err := a.addScenarios(target, nil)
	return err
}

func (a *App) addScenario(file string) (id string, err error) {
	s, err := scenario.Read(file)
	if err != nil {
		return "", err
	}
	group, _, _ := strings.Cut(s.ID, "/")
	for _, finding := range a.builtInFindings {
		if finding.ID == group {
			return "", fmt.Errorf("%s: the id %s starts with that of the finding %s; give it a group of your own", file, s.ID, group)
		}
	}
	for _, other := range a.scenarios {
		if other.ID == s.ID && slices.Equal(other.Marshal(), s.Marshal()) {
			return s.ID, nil
		} else if other.ID == s.ID {
			return "", fmt.Errorf("%s: the id %s is that of %s too", file, s.ID, other.File)
		}
	}
	a.scenarios = append(a.scenarios, s)
	return s.ID, nil
}
