//go:build linux

package server

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/thothcheck/thothcheck/helpers/probe"
)

type rule struct {
	probe.Rule
	id, matched int
	// caught holds the first words of the call that a lasting rule has caught.
	caught []string
}

// subcommandWords is how many of a call's first words a lasting rule takes for its subcommand.
const subcommandWords = 2

// rulebook holds the rules in force, oldest first.
type rulebook struct {
	mu     sync.Mutex
	rules  []*rule
	lastID int
}

func (b *rulebook) add(_ context.Context, r probe.Rule) (int, error) {
	switch {
	case r.Caller != "" && r.Caller != probe.ByBackend && r.Caller != probe.ByPi:
		return 0, fmt.Errorf("a rule cannot touch calls by %q", r.Caller)
	case r.AfterReal && r.Reply == nil && !r.Hang:
		return 0, errors.New("a rule with AfterReal needs a Reply")
	case r.RPC == "" && (r.Silence || r.Freeze):
		return 0, errors.New("a rule with Silence or Freeze needs an RPC command")
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lastID++
	b.rules = append(b.rules, &rule{Rule: r, id: b.lastID})
	return b.lastID, nil
}

func (b *rulebook) remove(_ context.Context, id int) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if id < 1 || id > b.lastID {
		return fmt.Errorf("there is no rule %d", id)
	}
	b.rules = slices.DeleteFunc(b.rules, func(r *rule) bool { return r.id == id })
	return nil
}

func (b *rulebook) clear() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.rules = nil
}

// fire returns the newest rule that matches and is neither skipping nor spent, or nil.
func (b *rulebook) fire(args []string, matches func(probe.Rule) bool) *rule {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, r := range slices.Backward(b.rules) {
		if !matches(r.Rule) || !containsInOrder(args, r.caught) {
			continue
		}
		r.matched++
		if r.matched > r.Skip && (r.Times == 0 || r.matched <= r.Skip+r.Times) {
			if r.Lasting && r.caught == nil {
				r.caught = args[:min(len(args), subcommandWords)]
			}
			return r
		}
	}
	return nil
}

// noise is how much a program that starts now is to print, and where.
func (b *rulebook) noise() (size int, onStdout bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, r := range b.rules {
		size, onStdout = max(size, r.Noise), onStdout || r.OnStdout
	}
	return size, onStdout
}

// containsInOrder reports whether args holds the words, in that order, with anything between them.
func containsInOrder(args, words []string) bool {
	for _, arg := range args {
		if len(words) > 0 && arg == words[0] {
			words = words[1:]
		}
	}
	return len(words) == 0
}

// describe says what a rule does, for the record of its fault.
func (r *rule) describe() string {
	var parts []string
	note := func(applies bool, text string) {
		if applies {
			parts = append(parts, text)
		}
	}
	note(r.Grandchild, "left a grandchild holding its output")
	note(r.Delay > 0, "delayed by "+r.Delay.String())
	note(r.AfterReal, "ran the real tht")
	if r.Reply != nil {
		note(true, fmt.Sprintf("answered in its place with exit %d", r.Reply.Exit))
	}
	note(r.Hold && r.AtWrite == 0, "held at its start")
	note(r.Hold && r.AtWrite > 0, fmt.Sprintf("held before its write %d", r.AtWrite))
	note(!r.Hold && r.AtWrite > 0, fmt.Sprintf("killed before its write %d", r.AtWrite))
	note(r.Hang, "hung")
	note(r.Hang && r.Drip > 0, "dripping output")
	note(r.IgnoreTerm, "ignoring SIGTERM")
	note(r.Tap, "tapped its output")
	note(r.Freeze, "froze Pi")
	note(r.RPC != "" && r.Silence, "dropped the response to "+r.RPC)
	note(r.RPC != "" && !r.Silence, "refused "+r.RPC)
	note(len(parts) == 0, "let it through")
	return strings.Join(parts, ", ")
}
