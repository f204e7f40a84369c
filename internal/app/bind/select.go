package bind

import (
	"fmt"
	"slices"

	"github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/internal/platform/yamlfile"
)

func allTrials(suite spec.Suite) []trial {
	return slices.Concat(inLane("stored", storedTrials()), inLane("agent", append(agentTrials(), toolTrials()...)),
		startTrials(), inLane("routes", routeTrials()), sceneTrials(suite))
}

// Names lists the trials, in their order.
func Names(suite spec.Suite) (names []string) {
	for _, next := range allTrials(suite) {
		names = append(names, next.name)
	}
	return names
}

// selectTrials picks the named trials and those that they need, for each storage.
func selectTrials(suite spec.Suite, only []string) (onFiles, onPostgres []trial, err error) {
	onFiles = allTrials(suite)
	// One lane, so that there is one stack on Postgres.
	onPostgres = inLane("stored", append(storedTrials(), slices.DeleteFunc(sceneTrials(suite), func(t trial) bool { return !t.scene.Stored })...))
	if len(only) == 0 {
		return onFiles, onPostgres, nil
	}
	for _, name := range only {
		if names := Names(suite); !slices.Contains(names, name) {
			return nil, nil, fmt.Errorf("doctor tries nothing called %q; the nearest name is %q", name, yamlfile.Nearest(name, names))
		}
	}
	return needed(onFiles, only), needed(onPostgres, only), nil
}

func needed(trials []trial, names []string) (kept []trial) {
	for _, next := range slices.Backward(trials) {
		if slices.Contains(names, next.name) {
			names = slices.Concat(names, next.after, []string{"stack"})
			kept = append(kept, next)
		}
	}
	slices.Reverse(kept)
	return kept
}
