package history

import (
	"fmt"
	"slices"
	"strings"
)

// Canary is a secret in the target's configuration.
type Canary struct{ Text string }

// SecretsStay is exercised by each HTTP answer and each event, once there is a canary.
var SecretsStay = Rule{"secrets/reach-no-client", "a password in the configuration reaches no client", func(log Log) (cases []Case) {
	for _, canary := range Select[Canary](log, nil) {
		for _, x := range log.Exchanges() {
			if x.Status != 0 {
				leaks := strings.Contains(x.Body, canary.Text)
				cases = append(cases, brokenIf(leaks, "%sthe password of the database was in the answer to %s: %s", log.stepAt(x.Sent), x.Op, x.Told)...)
			}
		}
		for _, event := range Select[Received](log, nil) {
			cases = append(cases, brokenIf(strings.Contains(event.Data, canary.Text), "a %s event held the database's password", event.Name)...)
		}
	}
	return cases
}}

// Usage is what the backend holds at the end of a cycle.
type Usage struct{ Descriptors, Processes int }

// Cycles is how many in a row must each end with more, for that to be a leak and no pool or cache that fills.
const Cycles = 4

// LevelsOff is exercised by that many cycles.
var LevelsOff = Rule{"resources/level-off", "the backend's descriptors, connections and processes level off", func(log Log) []Case {
	cycles := Select[Usage](log, nil)
	if len(cycles) < Cycles {
		return nil
	}
	var descriptors, processes []int
	for _, usage := range cycles[len(cycles)-Cycles:] {
		descriptors, processes = append(descriptors, usage.Descriptors), append(processes, usage.Processes)
	}
	grows := func(counts []int) bool {
		return slices.IsSorted(counts) && len(slices.Compact(slices.Clone(counts))) == len(counts)
	}
	if grows(processes) {
		return brokenIf(true, "each cycle left more processes: %v", processes)
	}
	return brokenIf(grows(descriptors), "each cycle left the backend with more open descriptors: %v", descriptors)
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
