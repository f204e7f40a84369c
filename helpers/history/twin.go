package history

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Account says what came of a play: how each action was answered, and what is stored at the end. It holds no id or time.
type Account map[string]string

// How an account tells of an action, and of a session that the close has started again.
const (
	Served  = "served"
	Resumes = "resumes"
)

// Answer is how one step of a play was answered.
type Answer struct {
	Step int
	// Key is its name in an account, and Told the whole exchange.
	Key, Told string
	// MayFail is set if a circumstance entitles the target to refuse it, or to report a failure.
	MayFail bool
}

// Twin is a play under some circumstances, beside the account of the same play without them.
type Twin struct {
	Plain, Got Account
	Answers    []Answer
}

// SameOutcome is exercised by a play that has a plain twin. Once the target has openly answered in another way, all that
// it still owes is that its sessions can be resumed.
var SameOutcome = Rule{"twin/same-outcome", "a circumstance changes nothing, but for what the target openly refuses or reports as failed",
	each(func(_ Log, t Twin) []Case {
		open, keys := false, slices.Sorted(maps.Keys(t.Plain))
		for _, answer := range t.Answers {
			plain, got := t.Plain[answer.Key], t.Got[answer.Key]
			keys = slices.DeleteFunc(keys, func(key string) bool { return key == answer.Key })
			if !open && !answer.MayFail && strings.HasPrefix(plain, Served) && !strings.HasPrefix(got, Served) {
				return differs(answer.Key, "step %d is served in a plain play, but here: %s", answer.Step, answer.Told)
			}
			open = open || answer.MayFail && plain != got
		}
		for _, key := range keys {
			if got, known := t.Got[key]; known && got != t.Plain[key] && (!open || strings.HasSuffix(key, Resumes)) {
				return differs(key, "at the end, %s is %q in a plain play, but %q here", key, t.Plain[key], got)
			}
		}
		return []Case{{}}
	})}

func differs(key, format string, args ...any) []Case {
	return []Case{{Violation: fmt.Sprintf(format, args...), Spot: key}}
}

// Placed lists the configurations under which tht ran for a step that named a workspace.
type Placed struct {
	Step      int
	Workspace string
	// Own are those of the call that the request is for, and Agent those of the calls of the agent that it started.
	Own, Agent []string
}

// Uses reports whether one of the configurations is that workspace's file, or in its folder.
func Uses(configs []string, workspace string) bool {
	return slices.ContainsFunc(configs, func(config string) bool {
		return strings.Contains(config[strings.LastIndex(config, "/")+1:], workspace) || strings.Contains(config, "/"+workspace+"/")
	})
}

// RequestInPlace is exercised by a request that names a workspace, and gets as far as its own tht call.
var RequestInPlace = Rule{"workspace/request", "a request runs in the workspace that it names, or not at all", each(func(_ Log, p Placed) []Case {
	if len(p.Own) == 0 {
		return nil
	}
	return brokenIf(!Uses(p.Own, p.Workspace), "step %d named the workspace %s, but tht ran under %s", p.Step, p.Workspace, p.Own[0])
})}

// AgentInPlace is exercised by the tht calls of an agent whose session was stored in a named workspace.
var AgentInPlace = Rule{"workspace/agent", "a session's agent works in that session's workspace", each(func(_ Log, p Placed) []Case {
	if len(p.Agent) == 0 || !Uses(p.Own, p.Workspace) {
		return nil
	}
	return brokenIf(!Uses(p.Agent, p.Workspace), "step %d started a session in %s, but its agent ran tht under %s", p.Step, p.Workspace, p.Agent[0])
})}
