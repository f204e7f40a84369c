package history

import (
	"fmt"
	"slices"
	"strings"
)

// Canary is a secret in the target's configuration.
type Canary struct{ What, Text string }

// SecretsStay is exercised by each HTTP answer and each event, once there is a canary.
var SecretsStay = Rule{"secrets/reach-no-client", "a password in the configuration reaches no client", func(log Log) (cases []Case) {
	for _, canary := range Select[Canary](log, nil) {
		for _, x := range log.Exchanges() {
			if x.Status != 0 {
				leaks := strings.Contains(x.Body, canary.Text)
				cases = append(cases, brokenIf(leaks, "%s%s was in the answer to %s: %s", log.stepAt(x.Sent), canary.What, x.Op, x.Told)...)
			}
		}
		for _, event := range Select[Received](log, nil) {
			cases = append(cases, brokenIf(strings.Contains(event.Data, canary.Text), "the event %s held %s", event.Name, canary.What)...)
		}
	}
	return cases
}}

// Usage is what the backend holds at the end of a cycle.
type Usage struct{ Descriptors, Processes, MiB int }

// leakMiB is more than a runtime's heap grows by in one cycle, before its collector has run.
const leakMiB = 32

// Cycles is how many in a row must each end with more, for that to be a leak and no pool or cache that fills.
const Cycles = 4

// LevelsOff is exercised by that many cycles.
var LevelsOff = Rule{"resources/level-off", "the backend's descriptors, connections, processes and memory level off", func(log Log) []Case {
	cycles := Select[Usage](log, nil)
	if len(cycles) < Cycles {
		return nil
	}
	leak := func(what string, least int, count func(Usage) int) []Case {
		var counts []int
		grows := true
		for i, usage := range cycles[len(cycles)-Cycles:] {
			counts = append(counts, count(usage))
			grows = grows && (i == 0 || counts[i]-counts[i-1] >= least)
		}
		return brokenIf(grows, "each cycle left %s: %v", what, counts)
	}
	return slices.Concat(
		leak("more processes", 1, func(u Usage) int { return u.Processes }),
		leak("the backend with more open descriptors", 1, func(u Usage) int { return u.Descriptors }),
		leak("the backend with more MiB of memory", leakMiB, func(u Usage) int { return u.MiB }))
}}

// StepBegan is the start of a scenario's step. They count from 1.
type StepBegan struct{ Number int }

// stepAt names the step in which that place lies, as the start of a sentence.
func (l Log) stepAt(at int) string {
	if step, _ := Last[StepBegan](l[:at], nil); step.Number > 0 {
		return fmt.Sprintf("in step %d, ", step.Number)
	}
	return ""
}
