package history

import (
	"slices"
	"strings"
)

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
var RequestInPlace = Rule{"workspace/request", "a request runs in the workspace that it names, or not at all",
	each(func(_ Log, p Placed) []Case {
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
	return brokenIf(!Uses(p.Agent, p.Workspace),
		"step %d started a session in %s, but its agent ran tht under %s", p.Step, p.Workspace, p.Agent[0])
})}
