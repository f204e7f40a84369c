// Package suites holds the specs, a file for each finding. Importing it registers them in the catalog.
package suites

import (
	"fmt"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// What a finding needs of the profile, by the scenes that it sets.
const (
	toReachAPhase = " create_session current_phase complete_phase "
	toRunAnAgent  = " create_session start_runtime stack.shims.pi "
	toStream      = toRunAnAgent + " events "
	toReview      = toReachAPhase + toStream + " answer events.gate events.gate_id "
)

// The phases that the audit names.
const (
	memory        thoth.Phase = 2
	schemaLinking thoth.Phase = 4
	cte           thoth.Phase = 6
	finalSQL      thoth.Phase = 7
)

// outage is how tht fails when its storage is away.
var outage = probe.Output{Exit: 1, Stderr: "storage is unavailable\n"}

// asking returns the values of a gate tool's call in the phase.
func asking(phase thoth.Phase, advance bool) thoth.With {
	return thoth.In(phase).With("advance", advance)
}

// few lists the first items, and counts the rest.
func few[T any](items []T) string {
	const shown = 4
	var texts []string
	for _, item := range items[:min(len(items), shown)] {
		texts = append(texts, fmt.Sprint(item))
	}
	if len(items) > shown {
		texts = append(texts, fmt.Sprintf("and %d more", len(items)-shown))
	}
	return strings.Join(texts, ", ")
}

// timed runs a control and tells how long it took.
func timed(control func()) time.Duration {
	began := time.Now()
	control()
	return time.Since(began)
}
