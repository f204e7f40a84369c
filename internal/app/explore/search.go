package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/scenario"
)

const (
	// randomEvery is how often a random scenario comes between the planned ones, once the likely ones are done.
	// Before that it would find what they do, and take far longer to shrink.
	randomEvery = 5
	// maxFailures is how many scenarios in a row may be unplayable before a worker stops.
	maxFailures = 12
	// draws is how many random scenarios are drawn for the one that covers most that is new.
	draws = 8
	// cheapness is what a scenario gains by starting no Pi, which makes it several times quicker.
	cheapness = 0.3
)

// search is the state that the workers share. Its size does not grow with the number of scenarios.
type search struct {
	Plan
	deadline time.Time
	workers  sync.WaitGroup
	// spares holds idle stages for pursuing a suspicion. That is mostly waiting, so the search goes on meanwhile.
	spares chan stage

	// accounts holds what the target did in the plain twin of each planned scenario.
	accounts sync.Map

	mu      sync.Mutex
	random  *rand.Rand
	actions []action
	// planned holds the candidates that have not been played.
	planned []candidate
	// tried counts how often each tag has been chosen, and covered how often each action has met each fault.
	tried   map[string]int
	covered map[[2]string]int
	// seen holds each way in which a step has gone.
	seen map[string]bool
	// clean holds the surveys that broke nothing, which is often what a cut comes to.
	clean   map[string]bool
	found   []*finding
	leftOut []string
	// usualStart is a moving average of how long an undisturbed start takes. leastHaste grows when it proves too short.
	usualStart, leastHaste                 time.Duration
	begun, played, steps, agents, unplayed int
	// exercised counts the scenarios that put each rule to the test. misbound holds, by its key, each line of the profile that does not work.
	exercised map[string]int
	misbound  map[string]error
	// obstacle is why the last scenario that could not be played was not.
	obstacle error
}

func newSearch(plan Plan) *search {
	s := &search{Plan: plan, random: rand.New(rand.NewPCG(uint64(plan.Seed), uint64(plan.Shard.Index))),
		leastHaste: 2 * time.Second, clean: map[string]bool{}, seen: map[string]bool{},
		tried: map[string]int{}, covered: map[[2]string]int{},
		exercised: map[string]int{}, misbound: map[string]error{}}
	s.actions, s.leftOut = boundActions(plan.Profile, plan.Storages[0])
	files, _ := os.ReadDir(plan.Dir) // There is none before the first search.
	for _, file := range files {
		if saved, err := scenario.Read(filepath.Join(plan.Dir, file.Name())); err != nil {
			plan.Tell(fmt.Sprintf("not replayed: %v", err))
		} else {
			for _, storage := range plan.Storages {
				s.planned = append(s.planned, candidate{steps: saved.Steps, tier: replay, storage: storage})
			}
		}
	}
	s.planned = append(s.planned, slices.DeleteFunc(opening(s.actions), func(c candidate) bool { return !s.mine(c) })...)
	return s
}

// mine reports whether the candidate is this shard's. What follows from a candidate stays in its shard.
func (s *search) mine(c candidate) bool {
	hash := fnv.New32a()
	_, _ = fmt.Fprint(hash, c.steps)
	return s.Shard.Count == 0 || int(hash.Sum32()>>8)%s.Shard.Count == s.Shard.Index-1
}

func (s *search) work(ctx context.Context, play stage) {
	for failures := 0; failures < maxFailures && ctx.Err() == nil; {
		c, more := s.next()
		if !more {
			return
		}
		var t trial
		if how := (manner{storage: c.storage, haste: s.haste()}); c.uses != nil {
			t = s.playTwins(ctx, play, c.steps, how)
		} else {
			t = play(ctx, c.steps, how) // The twin of a random scenario would serve no other.
		}
		if ctx.Err() != nil {
			return
		}
		failures++
		if t.err == nil {
			failures = 0
		}
		if suspect := s.learn(c, t); suspect != nil {
			select {
			case spare := <-s.spares:
				s.workers.Go(func() {
					s.pursue(ctx, spare, suspect)
					s.spares <- spare
				})
			default:
				s.pursue(ctx, play, suspect)
			}
		}
	}
}

// news returns the first of a trial's violations that no finding accounts for.
func (s *search) news(c candidate, t trial) *history.Violation {
	for _, violation := range t.Broken {
		if !slices.ContainsFunc(s.found, func(f *finding) bool { return f.explains(violation, c.steps) }) {
			return &violation
		}
	}
	return nil
}

// haste is how long a search waits for what a confirmation waits much longer for. It follows the machine's pace.
func (s *search) haste() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.usualStart == 0 {
		return s.Profile.Timeouts.Settle.Duration
	}
	return max(s.usualStart*3/2, s.leastHaste)
}

func (s *search) next() (c candidate, more bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Now().After(s.deadline) || s.Most > 0 && s.begun == s.Most || len(s.actions) == 0 {
		return c, false
	}
	s.begun++
	s.planned = slices.DeleteFunc(s.planned, s.pointless)
	switch {
	case len(s.planned) > 0 && s.begun%randomEvery != 0 || slices.ContainsFunc(s.planned, func(c candidate) bool { return c.tier <= likely }):
		at := s.best(s.planned)
		c = s.planned[at]
		s.planned = slices.Delete(s.planned, at, at+1)
	default:
		drawn := s.swarm()
		c = drawn[s.best(drawn)]
	}
	if c.storage == "" {
		c.storage = s.storageFor(c)
	}
	for _, tag := range c.tags() {
		s.tried[tag]++
	}
	return c, true
}

// storageFor keeps to the first storage, whose plain twins are known, unless the storage bears on the candidate.
func (s *search) storageFor(c candidate) string {
	has := func(names ...string) bool {
		return slices.ContainsFunc(causes(c.steps), func(cause string) bool { return slices.Contains(names, cause) })
	}
	switch {
	case slices.Contains(s.Storages, "postgres") && (has("drop_connections") || has("refuse_writes") && c.tier != random):
		return "postgres"
	case c.tier == random || has("kill_tht", "race", "refuse_connections") || has(scenario.AwkwardKinds...):
		return pick(s.random, s.Storages)
	}
	return s.Storages[0]
}

// pointless reports whether a candidate would only show a known fault again, or uses an action that was left out.
func (s *search) pointless(c candidate) bool {
	if c.tier == replay {
		return false
	}
	if c.storage != "" && !slices.Contains(s.Storages, c.storage) {
		return true
	}
	has := features(c.steps)
	return slices.ContainsFunc(s.found, func(f *finding) bool {
		return f.reproduced > 0 && len(causes(f.steps)) > 0 && subset(features(f.steps), has)
	}) ||
		slices.ContainsFunc(c.uses, func(name string) bool {
			return !slices.ContainsFunc(s.actions, func(a action) bool { return a.name == name })
		})
}

// best picks, among the candidates of the earliest tier, the one whose tags have been tried least for its cost.
func (s *search) best(candidates []candidate) (at int) {
	most := 0.0
	for i, c := range candidates {
		score, tags := 0.0, c.tags()
		for _, tag := range tags {
			score += 1 / float64(1+s.tried[tag])
		}
		score /= float64(len(tags) + 1)
		if c.tier == broad && !startsPi(c.steps) {
			score += cheapness
		}
		score += s.random.Float64()/10 - 2*float64(c.tier)
		if i == 0 || score > most {
			at, most = i, score
		}
	}
	return at
}

// learn takes in a trial, and returns a suspicion if it broke a promise in a way that is not known.
func (s *search) learn(c candidate, t trial) *finding {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer func() {
		s.Progress(fmt.Sprintf("%d scenarios, %d steps, %d pairs of an action and a fault, %d found or suspected; %s left",
			s.played, s.steps, len(s.covered), len(s.found), max(time.Until(s.deadline), 0).Round(time.Second)))
	}()
	if t.err != nil {
		s.noteMisbound(t.err)
		s.unplayed, s.obstacle = s.unplayed+1, t.err
		if c.surveys != "" && scenario.IsProfilesFault(t.err) {
			s.leaveOut(c, t.err.Error())
		}
		return nil
	}
	s.played, s.steps = s.played+1, s.steps+len(t.Steps)
	for _, rule := range t.exercised {
		s.exercised[rule]++
	}
	for _, gap := range t.Gaps {
		s.noteMisbound(gap.Err)
	}
	for _, pair := range coverage(c.steps, t.Steps) {
		s.covered[pair]++
	}
	if s.isNews(c.steps, t.Steps) {
		for _, tag := range c.tags() {
			s.tried[tag] /= 2 // So the search comes back to where the target did something new.
		}
	}
	if len(t.Steps) > 0 && c.steps[0].Verb == "start" && t.Steps[0].Refusal == "" && !t.GaveUp {
		s.agents, s.usualStart = s.agents+1, (cmp.Or(s.usualStart, t.Steps[0].Took)+t.Steps[0].Took)/2
	}
	if len(t.Steps) == len(c.steps) {
		if last := t.Steps[len(t.Steps)-1]; c.surveys != "" && last.Refusal != "" && t.Broken == nil {
			s.leaveOut(c, "it is refused with no fault in force: "+last.Refusal)
		} else if c.follow != nil {
			s.planned = append(s.planned, c.follow(t.Steps)...)
		}
	}
	if c.tier == survey && t.Broken == nil && !t.GaveUp {
		s.clean[fmt.Sprint(c.steps)] = true
	}
	violation := s.news(c, t)
	if violation == nil {
		return nil
	}
	suspect := &finding{Violation: *violation, steps: c.steps[:len(t.Steps)], storage: c.storage, trial: t}
	s.found = append(s.found, suspect)
	if c.surveys != "" && slices.Contains(assumed, violation.Check) {
		suspect.question, suspect.settled = true, true
		s.Tell(fmt.Sprintf("question   %s: %s", violation.Check, violation.Observed))
		return nil
	}
	s.Tell(fmt.Sprintf("suspected  %s: %s", violation.Check, violation.Observed))
	return suspect
}

// assumed lists the rules that assume what an action does. If one action breaks them with no fault and no rival, the
// target may simply work in another way.
var assumed = []string{history.RunAdvances.ID, history.SessionSerial.ID, history.SettingSerial.ID, history.RequestInPlace.ID}

// isNews reports whether a step went as none of its kind has: by its answer, or by the tht calls that it made.
func (s *search) isNews(all steps, played []scenario.Played) bool {
	known := len(s.seen)
	for i, how := range played {
		way := fmt.Sprint(rows(all[i]), how.Idle, how.Refusal == "")
		for _, args := range how.Calls {
			way += fmt.Sprint(thoth.Call{Args: args}.Words())
		}
		s.seen[way] = true
	}
	return len(s.seen) > known
}

// leaveOut drops the action that a survey tried, once it has failed twice. Once may be a busy machine's doing.
func (s *search) leaveOut(c candidate, why string) {
	name := c.surveys
	if !c.again {
		c.again = true
		s.planned = append(s.planned, c)
		return
	}
	s.actions = slices.DeleteFunc(s.actions, func(a action) bool { return a.name == name })
	s.leftOut = append(s.leftOut, fmt.Sprintf("%s was left out: %s", name, strings.TrimSpace(why)))
}

// noteMisbound keeps an error that a bound line of the profile explains. An operation that is not bound is only left out.
func (s *search) noteMisbound(err error) {
	if wrong, ok := errors.AsType[*thoth.BindingError](err); ok && scenario.IsProfilesFault(err) {
		name, isOperation := strings.CutPrefix(wrong.Key, "operations.")
		if _, key := s.Profile.Operation(name, s.Storages[0]); !isOperation || key != "" || strings.ContainsAny(name, "@.") {
			s.misbound[wrong.Key] = err
		}
	}
}
