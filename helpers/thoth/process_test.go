package thoth

import (
	"slices"
	"strings"
	"testing"

	"github.com/thothcheck/thothcheck/helpers/probe"
)

func TestSIGTERMReachesTheBackendBehindItsLaunchers(t *testing.T) {
	for chain, want := range map[string][]int{
		"node server.js > node worker.js":                    {1},
		"/bin/sh -c x > node server.js > sh -c y":            {1, 2},
		"npm start > sh -c node server.js > node server.js":  {2, 3},
		"node /opt/yarn/bin/yarn.js start > node server.js":  {2},
		"node npm-registry-server.js > node some-worker.mjs": {1},
	} {
		var processes []probe.Process
		for i, command := range strings.Split(chain, " > ") {
			processes = append(processes, probe.Process{PID: i + 1, PPID: i, Argv: strings.Fields(command)})
		}
		if got := behindLaunchers(processes, 1); !slices.Equal(got, want) {
			t.Errorf("%s: %v, and not %v", chain, got, want)
		}
	}
}
