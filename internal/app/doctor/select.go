package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/internal/platform/yamlfile"
)

func allTrials() []trial {
	return slices.Concat(storedTrials(), liveTrials(), sceneTrials())
}

// Names lists the trials, in their order.
func Names() (names []string) {
	for _, next := range allTrials() {
		names = append(names, next.name)
	}
	return names
}

// selectTrials picks the named trials and those that they need, for each storage.
func selectTrials(only []string) (onFiles, onPostgres []trial, err error) {
	onFiles, onPostgres = allTrials(), slices.Concat(storedTrials(), storedSceneTrials())
	if len(only) == 0 {
		return onFiles, onPostgres, nil
	}
	for _, name := range only {
		if !slices.Contains(Names(), name) {
			return nil, nil, fmt.Errorf("doctor tries nothing called %q; the nearest name is %q", name, yamlfile.Nearest(name, Names()))
		}
	}
	return needed(onFiles, only), needed(onPostgres, only), nil
}

func needed(trials []trial, names []string) (kept []trial) {
	for _, next := range slices.Backward(trials) {
		if slices.Contains(names, next.name) {
			names = slices.Concat(names, strings.Fields(next.after), []string{"stack"})
			kept = append(kept, next)
		}
	}
	slices.Reverse(kept)
	return kept
}
