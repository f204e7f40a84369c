//go:build linux

package server

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/internal/cost"
	"github.com/thothcheck/thothcheck/internal/probed/fork"
	"github.com/thothcheck/thothcheck/internal/probed/proc"
)

const (
	// forkOwner owns the fork servers, which outlive the checks.
	forkOwner = "(fork server)"
	// maxSettings bounds the servers of a target whose calls each have a folder of their own, say.
	maxSettings = 6
)

// forks says which fork server makes a call.
type forks struct {
	mu      sync.Mutex
	allowed bool
	// addresses has an abstract socket for each setting, and turns counts the calls of each subcommand.
	addresses map[string]string
	turns     map[string]int
}

func (f *forks) allow(_ context.Context, allowed bool) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.allowed, f.turns = allowed, map[string]int{}
	return nil
}

// address is empty for a call that is to run cold. Forks share their server's hash seed, which would hide a key that is
// made from the order of a set. So each setting has two servers, and a command that is repeated goes to the other one.
func (f *forks) address(setting string, args []string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.allowed || setting == "" || f.addresses[setting] == "" && len(f.addresses) >= maxSettings {
		return ""
	}
	if f.addresses[setting] == "" {
		f.addresses[setting] = "@thothcheck-" + rand.Text()
	}
	subcommand := strings.Join(args[:min(len(args), subcommandWords)], " ")
	f.turns[subcommand]++
	return fmt.Sprint(f.addresses[setting], f.turns[subcommand]%2)
}

// hearOfFork reads the pid of the fork that makes the call. A shim that runs cold after all sends none.
func (s *server) hearOfFork(c *call, shim *json.Decoder) {
	var pid int
	if shim.Decode(&pid) != nil {
		return
	}
	if p, ok := proc.Read(pid); ok {
		c.fork.Store(&p)
	}
	s.spend(cost.Cost{ThtForked: 1})
	s.log.add(probe.Record{Kind: probe.KindForked, PID: c.PID, Program: c.program})
}

// shimOf returns the pid of the shim whose call the process makes, if it is a fork.
func shimOf(p proc.Stat) (pid int, isFork bool) {
	number, named := strings.CutPrefix(p.Name, fork.CallPrefix)
	pid, err := strconv.Atoi(number)
	return pid, named && err == nil && p.Session == p.PID
}
